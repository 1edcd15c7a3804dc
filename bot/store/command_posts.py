"""Stores what people have asked for: commands, labellings, and presses of a check's buttons."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from enum import StrEnum
from itertools import product
from typing import Literal

from sqlalchemy import BigInteger, Boolean, Column, ColumnElement, Index, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import KEPT_FOR, prune_with_repository, repositories
from bot.store.database import insert_for, upsert
from bot.store.tables import SafeText, UtcDateTime, in_chunks, metadata, prune_when
from rules.keys import PullKey, RepoId, Sha

PostKind = Literal["comment", "review", "label", "button"]
PostKey = tuple[PostKind, int]
WRITTEN_KINDS = ("comment", "review")

received_commands = Table(
    "received_commands",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("id", BigInteger, primary_key=True),
    Column("repo", BigInteger, nullable=False),
    Column("number", BigInteger, nullable=False),
    Column("is_pull", Boolean, nullable=False),
    Column("author", Text, nullable=False),
    Column("body", SafeText, nullable=False),
    Column("url", Text, nullable=False),
    Column("posted_at", UtcDateTime, nullable=False),
    Column("seen_head", Text),
    Column("current_head", Text),
    Column("handled", Boolean, nullable=False, default=False),
    Column("doubt", Text, key="state"),
    Column("added", SafeText),
    Index(None, "repo", "handled"),
)

# Posts that must never run, whatever they say later. GitHub does not tell that a review was edited.
skipped_posts = Table(
    "passed_posts",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("id", BigInteger, primary_key=True),
    Column("repo", BigInteger, nullable=False, index=True),
    Column("passed_at", UtcDateTime, nullable=False),
)

reruns = Table(
    "reruns",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("commit", SafeText, primary_key=True),
    Column("asked_at", UtcDateTime, nullable=False),
)


def _too_old_to_run(table: Table, time: str, now: datetime) -> ColumnElement[bool]:
    """Selects the posts whose age alone keeps them from running, so that their rows can go."""
    floor = select(repositories.c.commands_since).where(repositories.c.id == table.c.repo)
    behind = table.c[time] < floor.correlate(table).scalar_subquery()
    return behind & (table.c[time] < now - KEPT_FOR)


prune_when(skipped_posts, lambda now: _too_old_to_run(skipped_posts, "passed_at", now))
# A labelling stays, as its label may be on for any length of time, and must then come off.
_finished = received_commands.c.handled & (received_commands.c.kind != "label")
prune_when(
    received_commands, lambda now: _finished & _too_old_to_run(received_commands, "posted_at", now)
)
prune_with_repository(reruns)


class PostState(StrEnum):
    """Why a post does not simply run. Except under `RECEIPT`, only its restrictions take effect."""

    EDITED = "edited"
    DELETED = "deleted"
    OUT_OF_REACH = "out_of_reach"
    """It was written while the App could not reach the repository, or did not read labels."""
    ANSWERED = "answered"
    """The bot has answered it, though the store does not know with what outcome."""
    RECEIPT = "receipt"
    """The same, but GitHub shows which of its commands were accepted."""


@dataclass(frozen=True, slots=True)
class CommandPost:
    """A comment or review that holds a `/merge-train` line, as it was written.

    Adding the queueing label, and pressing the check's button, each count as that bare line.
    """

    kind: PostKind
    id: int
    """For a label, that of its event. For a button, a digest of its delivery's."""
    repo: RepoId
    number: int
    is_pull: bool
    author: str
    body: str
    """If `state` is set, only its commands: one on each line, or for a receipt a JSON list."""
    url: str
    posted_at: datetime
    seen_head: Sha | None
    """The commit of the review or the button, or the head that the bot knew before, if any."""
    current_head: Sha | None
    """The head just after the bot read the post. None on an issue."""
    state: PostState | None = None
    added: str | None = None
    """More commands, which someone other than its author may have put there."""

    @property
    def is_written(self) -> bool:
        return self.kind in WRITTEN_KINDS


@dataclass(frozen=True, slots=True)
class Rerun:
    """A press of Re-run on a commit's checks."""

    repo: RepoId
    commit: Sha
    asked_at: datetime


async def unhandled(
    connection: AsyncConnection, repos: Collection[RepoId], limit: int | None = None
) -> list[CommandPost]:
    """In the order in which they were written."""
    columns = received_commands.c
    return await _where(connection, columns.repo.in_(repos) & ~columns.handled, limit)


async def last_labellings(
    connection: AsyncConnection, pulls: Collection[PullKey]
) -> dict[PullKey, CommandPost]:
    """The last labelling of each of these, unless one of its labellings has yet to run."""
    columns, found = received_commands.c, dict[PullKey, CommandPost]()
    for repo in sorted({key.repo for key in pulls}):
        for chunk in in_chunks(key.number for key in pulls if key.repo == repo):
            these = (columns.kind == "label") & (columns.repo == repo) & columns.number.in_(chunk)
            found |= {PullKey(repo, it.number): it for it in await _where(connection, these)}
            for waiting in await _where(connection, these & ~columns.handled):
                found.pop(PullKey(repo, waiting.number), None)
    return found


async def _where(
    connection: AsyncConnection, condition: ColumnElement[bool], limit: int | None = None
) -> list[CommandPost]:
    columns = received_commands.c
    query = (
        select(*(columns[each.name] for each in fields(CommandPost)))
        .where(condition)
        .order_by(columns.posted_at, columns.kind, columns.id)
        .limit(limit)
    )
    found = [CommandPost(*row) for row in await connection.execute(query)]
    return [replace(each, state=each.state and PostState(each.state)) for each in found]


async def update(connection: AsyncConnection, post: CommandPost) -> None:
    change = received_commands.update().filter_by(kind=post.kind, id=post.id)
    await connection.execute(change.values(asdict(post)))


async def mark_handled(connection: AsyncConnection, post: CommandPost) -> bool:
    """False if another lane has handled it meanwhile. Then its effect must not be stored."""
    change = received_commands.update().filter_by(kind=post.kind, id=post.id, handled=False)
    return bool((await connection.execute(change.values(handled=True))).rowcount)


async def known_ids(connection: AsyncConnection, kind: PostKind, ids: Iterable[int]) -> set[int]:
    """Which of these have been received or skipped."""
    return await _among(connection, (received_commands, skipped_posts), kind, ids)


async def received_ids(connection: AsyncConnection, kind: PostKind, ids: Iterable[int]) -> set[int]:
    return await _among(connection, (received_commands,), kind, ids)


async def _among(
    connection: AsyncConnection, tables: Iterable[Table], kind: PostKind, ids: Iterable[int]
) -> set[int]:
    found: set[int] = set()
    for table, chunk in product(tables, in_chunks(ids)):
        query = select(table.c.id).where(table.c.kind == kind, table.c.id.in_(chunk))
        found.update(await connection.scalars(query))
    return found


async def receive(connection: AsyncConnection, posts: Collection[CommandPost]) -> None:
    if posts:
        insert = insert_for(connection, received_commands).on_conflict_do_nothing()
        await connection.execute(insert, [asdict(post) for post in posts])


async def mark_skipped(
    connection: AsyncConnection, repo: RepoId, posts: Collection[PostKey], now: datetime
) -> None:
    rows = [{"kind": kind, "id": post, "repo": repo, "passed_at": now} for kind, post in posts]
    await upsert(connection, skipped_posts, *rows)


async def request_reruns(
    connection: AsyncConnection, repo: RepoId, commits: Collection[Sha], now: datetime
) -> None:
    rows = [{"repo": repo, "commit": commit, "asked_at": now} for commit in sorted(commits)]
    await upsert(connection, reruns, *rows)


async def pending_reruns(connection: AsyncConnection, repos: Collection[RepoId]) -> list[Rerun]:
    query = select(reruns).where(reruns.c.repo.in_(repos)).order_by(reruns.c.asked_at)
    return [Rerun(*row) for row in await connection.execute(query)]


async def finish_rerun(connection: AsyncConnection, rerun: Rerun) -> None:
    """Delete the request, unless Re-run was pressed again meanwhile."""
    delete = reruns.delete().filter_by(repo=rerun.repo, commit=rerun.commit)
    await connection.execute(delete.where(reruns.c.asked_at <= rerun.asked_at))
