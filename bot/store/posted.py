"""Digests of what stands on GitHub, so that nothing is written twice. Disposable.

A digest is cleared before each write. After a crash it then says "unknown", never something false.
"""

from collections.abc import Collection
from dataclasses import asdict, dataclass

from sqlalchemy import BigInteger, Column, ColumnElement, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import is_long_gone
from bot.store.database import upsert
from bot.store.tables import metadata, prune_when
from rules.keys import RepoId

posted = Table(
    "posted",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("on", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("github_id", BigInteger),
    Column("digest", Text),
)
prune_when(posted, lambda now: is_long_gone(posted.c.repo, now))


@dataclass(frozen=True, slots=True)
class PostedKey:
    """Where one check run, or one kept comment, stands."""

    repo: RepoId
    on: str
    """A commit for a check run; `#12` for a comment."""
    name: str


@dataclass(frozen=True, slots=True)
class PostedState:
    github_id: int | None = None
    """What to edit. None: make a new one."""
    digest: str | None = None


async def get(connection: AsyncConnection, slot: PostedKey) -> PostedState:
    row = (await connection.execute(select(posted).where(*_at(slot)))).first()
    return PostedState() if row is None else PostedState(row.github_id, row.digest)


async def put(connection: AsyncConnection, slot: PostedKey, state: PostedState) -> None:
    await upsert(connection, posted, asdict(slot) | asdict(state))


async def checks_in(connection: AsyncConnection, repos: Collection[RepoId]) -> list[PostedKey]:
    columns = posted.c
    query = select(columns.repo, columns.on, columns.name).where(columns.repo.in_(repos))
    return [
        PostedKey(*row) for row in await connection.execute(query.where(~columns.on.like("#%")))
    ]


async def forget(connection: AsyncConnection, slot: PostedKey) -> None:
    await connection.execute(posted.delete().where(*_at(slot)))


def _at(slot: PostedKey) -> list[ColumnElement[bool]]:
    return [posted.c[name] == value for name, value in asdict(slot).items()]
