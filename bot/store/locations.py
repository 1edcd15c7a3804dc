"""Where each change is in each channel, and the rules that name it, in words. Disposable."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import BigInteger, Column, Table, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import is_long_gone
from bot.store.database import upsert
from bot.store.tables import JsonColumn, metadata, prune_when
from rules.content import Evidence, PresenceState
from rules.keys import PullKey, RepoId, Sha
from rules.vocabulary import RuleKind


@dataclass(frozen=True, slots=True)
class ChannelLocation:
    channel: str
    branch: str
    state: PresenceState
    evidence: Evidence | None
    commits: tuple[Sha, ...]
    detail: str


@dataclass(frozen=True, slots=True)
class RenderedRule:
    kind: RuleKind
    statement: str
    reason: str
    source: str


@dataclass(frozen=True, slots=True)
class ChangeLocations:
    """Its texts are Markdown, for those who can read the whole project."""

    head: Sha
    places: tuple[ChannelLocation, ...]
    rules: tuple[RenderedRule, ...]
    private: frozenset[RepoId]
    """The private repositories that its words may tell of."""


change_locations = Table(
    "whereabouts",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("found", JsonColumn(ChangeLocations), nullable=False),
)
prune_when(change_locations, lambda now: is_long_gone(change_locations.c.repo, now))


async def get(connection: AsyncConnection, key: PullKey) -> ChangeLocations | None:
    here = (change_locations.c.repo == key.repo) & (change_locations.c.number == key.number)
    found: ChangeLocations | None = await connection.scalar(
        select(change_locations.c.found).where(here)
    )
    return found


async def put(connection: AsyncConnection, found: Mapping[PullKey, ChangeLocations]) -> None:
    rows = [{"repo": key.repo, "number": key.number, "found": found[key]} for key in sorted(found)]
    await upsert(connection, change_locations, *rows)


async def keys_in(connection: AsyncConnection, repos: Collection[RepoId]) -> set[PullKey]:
    columns = change_locations.c
    query = select(columns.repo, columns.number).where(columns.repo.in_(repos))
    return {PullKey(*row) for row in await connection.execute(query)}


async def drop(connection: AsyncConnection, key: PullKey) -> None:
    here = (change_locations.c.repo == key.repo) & (change_locations.c.number == key.number)
    await connection.execute(change_locations.delete().where(here))
