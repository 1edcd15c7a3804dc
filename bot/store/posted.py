"""Stores digests of what the bot has posted, so that nothing is written twice. Disposable.

A digest is cleared before each write. After a crash it then says "unknown", never something false.
"""

from collections.abc import Collection
from dataclasses import asdict, dataclass

from sqlalchemy import BigInteger, Column, Table, Text, bindparam, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import prune_with_repository
from bot.store.database import upsert
from bot.store.tables import metadata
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
prune_with_repository(posted)
_GET = select(posted).filter_by(repo=bindparam("repo"), on=bindparam("on"), name=bindparam("name"))


@dataclass(frozen=True, slots=True)
class PostedKey:
    """Identifies one check run, or one comment that the bot keeps up to date."""

    repo: RepoId
    on: str
    """A commit for a check run; `#12` for a comment."""
    name: str


@dataclass(frozen=True, slots=True)
class PostedState:
    """What the bot last posted under a key."""

    github_id: int | None = None
    """What to edit. None: make a new one."""
    digest: str | None = None


async def get(connection: AsyncConnection, key: PostedKey) -> PostedState:
    row = (await connection.execute(_GET, asdict(key))).first()
    return PostedState() if row is None else PostedState(row.github_id, row.digest)


async def put(connection: AsyncConnection, key: PostedKey, state: PostedState) -> None:
    await upsert(connection, posted, asdict(key) | asdict(state))


async def checks_in(connection: AsyncConnection, repos: Collection[RepoId]) -> list[PostedKey]:
    columns = posted.c
    query = select(columns.repo, columns.on, columns.name).where(columns.repo.in_(repos))
    rows = await connection.execute(query.where(~columns.on.like("#%")))
    return [PostedKey(*row) for row in rows]


async def forget(connection: AsyncConnection, key: PostedKey) -> None:
    await connection.execute(posted.delete().filter_by(**asdict(key)))
