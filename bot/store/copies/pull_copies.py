"""Stores copies of pull requests, and the descriptions that they merged with."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Index, Table, Text, select, type_coerce
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import next_revision, prune_with_repository
from bot.store.database import insert_for, upsert
from bot.store.tables import JsonColumn, SafeText, UtcDateTime, at_pull, in_chunks, pull_table
from rules.keys import PullKey, RepoId, Sha
from rules.pulls import Pull, PullState

pulls = pull_table(
    "pulls",
    Column("pull", JsonColumn(Pull), nullable=False),
    Column("state", Text, nullable=False),
    Column("head_seen_at", UtcDateTime),
    Column("revision", BigInteger, nullable=False),
    Index(None, "repo", "revision"),
)
# Ended ones stay, as their rules still bind. A closed one may have been picked by hand.
prune_with_repository(pulls)

# A description's rules are fixed when its pull request merges. Not disposable.
merged_descriptions = pull_table(
    "merged_descriptions", Column("body", SafeText, nullable=False), Column("seen_open", Boolean)
)


@dataclass(frozen=True, slots=True)
class PullCopy:
    """A pull request, as it was last read."""

    pull: Pull
    head_seen_at: datetime | None = None
    """Set once the bot has read this head, and after it the comments. So whatever comment it finds
    later was written when this head was there to see."""


async def changed_since(connection: AsyncConnection, revisions: Mapping[RepoId, int]) -> list[Pull]:
    """The pull requests stored after these revisions of their repositories. 0 gives all."""
    found: list[Pull] = []
    for repo, revision in sorted(revisions.items()):
        query = select(pulls.c.pull).where(pulls.c.repo == repo, pulls.c.revision > revision)
        found += await connection.scalars(query.order_by(pulls.c.number))
    return found


async def get(connection: AsyncConnection, key: PullKey) -> PullCopy | None:
    return (await by_number(connection, key.repo, [key.number])).get(key.number)


async def is_open_head(connection: AsyncConnection, repo: RepoId, commit: Sha) -> bool:
    """Whether an open pull request has this head, without parsing any."""
    # A title or description cannot match, as JSON escapes its quotes.
    has_it = type_coerce(pulls.c.pull, Text).contains(f'"head":"{commit}"', autoescape=True)
    wanted = (pulls.c.repo == repo) & (pulls.c.state == PullState.OPEN.value) & has_it
    return await connection.scalar(select(pulls.c.number).where(wanted).limit(1)) is not None


async def by_number(
    connection: AsyncConnection, repo: RepoId, numbers: Iterable[int]
) -> dict[int, PullCopy]:
    rows = await _rows(connection, pulls, repo, numbers)
    return {row.number: PullCopy(row.pull, row.head_seen_at) for row in rows}


async def heads_seen_at(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[PullKey, datetime]:
    """When each open pull request's head was seen, if it has been."""
    query = select(pulls.c.repo, pulls.c.number, pulls.c.head_seen_at).where(
        pulls.c.repo.in_(repos), pulls.c.state == PullState.OPEN.value
    )
    return {PullKey(repo, number): at for repo, number, at in await connection.execute(query) if at}


async def numbers_to_refresh(connection: AsyncConnection, repo: RepoId) -> set[int]:
    """The open pull requests, and the merged ones whose copy has been lost."""
    ours = select(pulls.c.number).where(pulls.c.repo == repo)
    frozen = select(merged_descriptions.c.number).where(merged_descriptions.c.repo == repo)
    return {
        *await connection.scalars(ours.where(pulls.c.state == PullState.OPEN.value)),
        *await connection.scalars(frozen.except_(ours)),
    }


async def store(
    connection: AsyncConnection, repo: RepoId, copies: Collection[PullCopy]
) -> list[Pull]:
    """Returns them as stored: a merged one with the description that it merged with."""
    if not copies:
        return []
    revision = await next_revision(connection, repo)
    stored = await _with_frozen_bodies(connection, repo, [copy.pull for copy in copies])
    rows = [
        {
            "repo": repo,
            "number": pull.key.number,
            "pull": pull,
            "state": pull.state.value,
            "head_seen_at": copy.head_seen_at,
            "revision": revision,
        }
        for copy, pull in zip(copies, stored, strict=True)
    ]
    await upsert(connection, pulls, *rows)
    return stored


async def store_fetched(connection: AsyncConnection, pull: Pull) -> Pull:
    """Store a pull request that another lane fetched. If there is a copy by now, return that."""
    await next_revision(connection, pull.key.repo)
    if known := await get(connection, pull.key):
        return known.pull
    return (await store(connection, pull.key.repo, [PullCopy(pull)]))[0]


async def mark_landed(connection: AsyncConnection, pull: Pull) -> None:
    """Fix the rules of a pull request that the train has closed in place of a merge."""
    await next_revision(connection, pull.key.repo)
    await _freeze(connection, [pull])
    if known := await get(connection, pull.key):
        await store(connection, pull.key.repo, [known])


async def _with_frozen_bodies(
    connection: AsyncConnection, repo: RepoId, fresh: list[Pull]
) -> list[Pull]:
    await _freeze(connection, [pull for pull in fresh if pull.state is PullState.MERGED])
    rows = await _rows(connection, merged_descriptions, repo, (pull.key.number for pull in fresh))
    bodies = {row.number: row.body for row in rows}
    seen = {row.number for row in rows if row.seen_open}
    still_open = {pull.key.number for pull in fresh if pull.is_open} & bodies.keys()
    for number, before in (await by_number(connection, repo, still_open)).items():
        if before.pull.landed:  # It was reopened, and may yet merge with other rules.
            this = at_pull(merged_descriptions, PullKey(repo, number))
            await connection.execute(merged_descriptions.delete().where(this))
    return [
        pull
        if pull.is_open or pull.key.number not in bodies
        else replace(
            pull,
            body=bodies[pull.key.number],
            landed=pull.state is PullState.CLOSED,
            seen_open=pull.key.number in seen,
        )
        for pull in fresh
    ]


async def _freeze(connection: AsyncConnection, merged: Collection[Pull]) -> None:
    if merged:
        await connection.execute(
            insert_for(connection, merged_descriptions).on_conflict_do_nothing(),
            [
                {
                    "repo": it.key.repo,
                    "number": it.key.number,
                    "body": it.body,
                    "seen_open": it.seen_open,
                }
                for it in merged
            ],
        )


async def _rows(
    connection: AsyncConnection, table: Table, repo: RepoId, numbers: Iterable[int]
) -> list[Any]:
    rows: list[Any] = []
    for chunk in in_chunks(numbers):
        among = table.c.number.in_(chunk)
        rows += await connection.execute(select(table).where(table.c.repo == repo, among))
    return rows
