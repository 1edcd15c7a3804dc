"""What people have asked for: commands in comments and reviews, and presses of Re-run."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from enum import StrEnum
from typing import Literal

from sqlalchemy import BigInteger, Boolean, Column, ColumnElement, Index, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import KEPT_FOR, is_long_gone, repositories
from bot.store.database import insert_for, upsert
from bot.store.tables import SafeText, UtcDateTime, metadata, prune_when
from rules.keys import RepoId, Sha

PostKind = Literal["comment", "review"]
PostKey = tuple[PostKind, int]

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
    Column("doubt", Text),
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

_PER_QUERY = 1000


def _too_old_to_run(table: Table, time: str, now: datetime) -> ColumnElement[bool]:
    """Its row is no longer what keeps it from running again."""
    floor = select(repositories.c.commands_since).where(repositories.c.id == table.c.repo)
    behind = table.c[time] < floor.correlate(table).scalar_subquery()
    return behind & (table.c[time] < now - KEPT_FOR)


prune_when(skipped_posts, lambda now: _too_old_to_run(skipped_posts, "passed_at", now))
prune_when(
    received_commands,
    lambda now: received_commands.c.handled & _too_old_to_run(received_commands, "posted_at", now),
)
prune_when(reruns, lambda now: is_long_gone(reruns.c.repo, now))


class PostDoubt(StrEnum):
    """Why a post does not simply run. Of all but a receipt, only what restricts takes effect."""

    EDITED = "edited"
    DELETED = "deleted"
    OUT_OF_REACH = "out_of_reach"
    """It was written while the App could not reach the repository."""
    ANSWERED = "answered"
    """The bot has answered it, though the store does not know with what outcome."""
    RECEIPT = "receipt"
    """The same, but GitHub shows which of its commands were accepted."""


@dataclass(frozen=True, slots=True)
class CommandPost:
    """A comment or review that holds a `/merge-train` line, as it was written."""

    kind: PostKind
    id: int
    repo: RepoId
    number: int
    is_pull: bool
    author: str
    body: str
    """Under a doubt, only its commands: one on each line, or for a receipt a JSON list."""
    url: str
    posted_at: datetime
    seen_head: Sha | None
    """The commit that was reviewed, or the head that the bot knew before the comment, if any."""
    current_head: Sha | None
    """The head just after the bot read the post. None on an issue."""
    doubt: PostDoubt | None = None
    added: str | None = None
    """More commands, which someone other than its author may have put there."""


@dataclass(frozen=True, slots=True)
class Rerun:
    repo: RepoId
    commit: Sha
    asked_at: datetime


async def unhandled(
    connection: AsyncConnection, repos: Collection[RepoId], limit: int | None = None
) -> list[CommandPost]:
    """In the order in which they were written."""
    columns = received_commands.c
    query = (
        select(*(columns[each.name] for each in fields(CommandPost)))
        .where(columns.repo.in_(repos), ~columns.handled)
        .order_by(columns.posted_at, columns.kind, columns.id)
        .limit(limit)
    )
    found = [CommandPost(*row) for row in await connection.execute(query)]
    return [replace(each, doubt=each.doubt and PostDoubt(each.doubt)) for each in found]


async def update(connection: AsyncConnection, post: CommandPost) -> None:
    this = (received_commands.c.kind == post.kind) & (received_commands.c.id == post.id)
    await connection.execute(received_commands.update().where(this).values(asdict(post)))


async def mark_handled(connection: AsyncConnection, command: CommandPost) -> bool:
    """False if another lane has handled it meanwhile. Then its effect must not be stored."""
    columns = received_commands.c
    this = (columns.kind == command.kind) & (columns.id == command.id) & ~columns.handled
    result = await connection.execute(received_commands.update().where(this).values(handled=True))
    return bool(result.rowcount)


async def known_ids(connection: AsyncConnection, kind: PostKind, ids: Iterable[int]) -> set[int]:
    """Which of these have been received or passed over."""
    return await _among(connection, (received_commands, skipped_posts), kind, ids)


async def received_ids(connection: AsyncConnection, kind: PostKind, ids: Iterable[int]) -> set[int]:
    """Which of these have been received."""
    return await _among(connection, (received_commands,), kind, ids)


async def _among(
    connection: AsyncConnection, tables: Iterable[Table], kind: PostKind, ids: Iterable[int]
) -> set[int]:
    wanted = sorted(ids)
    found: set[int] = set()
    for table in tables:
        for first in range(0, len(wanted), _PER_QUERY):
            among = table.c.id.in_(wanted[first : first + _PER_QUERY])
            query = select(table.c.id).where(table.c.kind == kind, among)
            found.update(await connection.scalars(query))
    return found


async def receive(connection: AsyncConnection, commands: Collection[CommandPost]) -> None:
    if commands:
        insert = insert_for(connection, received_commands).on_conflict_do_nothing()
        await connection.execute(insert, [asdict(command) for command in commands])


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
    """One that was asked for again meanwhile stays."""
    this = (reruns.c.repo == rerun.repo) & (reruns.c.commit == rerun.commit)
    await connection.execute(reruns.delete().where(this, reruns.c.asked_at <= rerun.asked_at))
