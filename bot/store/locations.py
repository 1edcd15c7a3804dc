"""Where each change is in each channel, and the rules that name it, in words. Disposable."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import BigInteger, Column, Table, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repositories import long_gone
from bot.store.database import upsert
from bot.store.pruning import prune_when
from bot.store.tables import JsonColumn, metadata
from rules.content import Evidence, State
from rules.keys import PullKey, RepoId, Sha
from rules.vocabulary import Kind


@dataclass(frozen=True, slots=True)
class Place:
    channel: str
    branch: str
    state: State
    evidence: Evidence | None
    commits: tuple[Sha, ...]
    detail: str


@dataclass(frozen=True, slots=True)
class SaidRule:
    kind: Kind
    statement: str
    reason: str
    source: str


@dataclass(frozen=True, slots=True)
class Whereabouts:
    """Its texts are Markdown, for those who can read the whole project."""

    head: Sha
    places: tuple[Place, ...]
    rules: tuple[SaidRule, ...]
    private: frozenset[RepoId]
    """The private repositories that its words may tell of."""


whereabouts = Table(
    "whereabouts",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("found", JsonColumn(Whereabouts), nullable=False),
)
prune_when(whereabouts, lambda now: long_gone(whereabouts.c.repo, now))


async def get(connection: AsyncConnection, key: PullKey) -> Whereabouts | None:
    here = (whereabouts.c.repo == key.repo) & (whereabouts.c.number == key.number)
    found: Whereabouts | None = await connection.scalar(select(whereabouts.c.found).where(here))
    return found


async def put(connection: AsyncConnection, found: Mapping[PullKey, Whereabouts]) -> None:
    rows = [{"repo": key.repo, "number": key.number, "found": found[key]} for key in sorted(found)]
    await upsert(connection, whereabouts, *rows)


async def keys_in(connection: AsyncConnection, repos: Collection[RepoId]) -> set[PullKey]:
    columns = whereabouts.c
    query = select(columns.repo, columns.number).where(columns.repo.in_(repos))
    return {PullKey(*row) for row in await connection.execute(query)}


async def drop(connection: AsyncConnection, key: PullKey) -> None:
    here = (whereabouts.c.repo == key.repo) & (whereabouts.c.number == key.number)
    await connection.execute(whereabouts.delete().where(here))
