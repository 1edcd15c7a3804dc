"""Stores where each change is in each channel, and the rules that name it, in words. Disposable."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Column, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import prune_with_repository
from bot.store.database import upsert
from bot.store.tables import JsonColumn, at_pull, pull_table
from rules.content import Evidence, PresenceState
from rules.keys import PullKey, RepoId, Sha
from rules.vocabulary import RuleKind


@dataclass(frozen=True, slots=True)
class ChannelLocation:
    """Whether a change is in one channel, and by what evidence."""

    channel: str
    branch: str
    state: PresenceState
    evidence: Evidence | None
    commits: tuple[Sha, ...]
    detail: str


@dataclass(frozen=True, slots=True)
class RenderedRule:
    """A rule that names a change, in Markdown."""

    kind: RuleKind
    statement: str
    reason: str
    source: str


@dataclass(frozen=True, slots=True)
class ChangeLocations:
    """A change's place in each channel, in Markdown for those who can read the whole project."""

    head: Sha
    places: tuple[ChannelLocation, ...]
    rules: tuple[RenderedRule, ...]
    private: frozenset[RepoId]
    """The private repositories that its words may tell of."""


change_locations = pull_table(
    "whereabouts", Column("found", JsonColumn(ChangeLocations), nullable=False)
)
prune_with_repository(change_locations)


async def get(connection: AsyncConnection, key: PullKey) -> ChangeLocations | None:
    query = select(change_locations.c.found).where(at_pull(change_locations, key))
    found: ChangeLocations | None = await connection.scalar(query)
    return found


async def put(connection: AsyncConnection, found: Mapping[PullKey, ChangeLocations]) -> None:
    rows = [{"repo": key.repo, "number": key.number, "found": found[key]} for key in sorted(found)]
    await upsert(connection, change_locations, *rows)


async def keys_in(connection: AsyncConnection, repos: Collection[RepoId]) -> set[PullKey]:
    columns = change_locations.c
    query = select(columns.repo, columns.number).where(columns.repo.in_(repos))
    return {PullKey(*row) for row in await connection.execute(query)}


async def drop(connection: AsyncConnection, key: PullKey) -> None:
    await connection.execute(change_locations.delete().where(at_pull(change_locations, key)))
