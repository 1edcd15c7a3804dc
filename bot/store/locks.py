"""The lock of each branch in each landing of the train. Kept for ever, as landings are."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Index, Select, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import insert_new
from bot.store.tables import metadata
from rules.keys import Branch, RepoId, Sha


@dataclass(frozen=True, slots=True)
class LandingLock:
    event: int
    """The landing's id in the train's history."""
    branch: Branch
    commit: Sha
    content: str
    """The text of its `integration.lock.json`."""
    url: str | None = None
    """Of the check run that shows it, once there is one."""


locks = Table(
    "landing_locks",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("branch", Text, primary_key=True),
    Column("event", BigInteger, primary_key=True),
    Column("commit", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("url", Text),
    Column("published", Boolean, nullable=False, default=False),
    Index(None, "event"),
    Index(None, "repo", "published"),
)


async def record(connection: AsyncConnection, lock: LandingLock) -> None:
    where = {"repo": lock.branch.repo, "branch": lock.branch.name, "event": lock.event}
    await insert_new(connection, locks, {**where, "commit": lock.commit, "content": lock.content})


async def mark_published(connection: AsyncConnection, lock: LandingLock, url: str | None) -> None:
    this = (locks.c.repo == lock.branch.repo, locks.c.branch == lock.branch.name)
    update = locks.update().where(*this, locks.c.event == lock.event)
    await connection.execute(update.values(url=url, published=True))


async def of_landings(connection: AsyncConnection, events: Collection[int]) -> list[LandingLock]:
    """Newest first."""
    query = select(locks).where(locks.c.event.in_(events))
    return await _read(connection, query.order_by(locks.c.event.desc(), locks.c.repo))


async def latest_on(connection: AsyncConnection, branch: Branch) -> LandingLock | None:
    query = select(locks).where(locks.c.repo == branch.repo, locks.c.branch == branch.name)
    return next(iter(await _read(connection, query.order_by(locks.c.event.desc()).limit(1))), None)


async def unpublished(
    connection: AsyncConnection, repos: Collection[RepoId], limit: int
) -> list[LandingLock]:
    query = select(locks).where(locks.c.repo.in_(repos), ~locks.c.published)
    return await _read(connection, query.order_by(locks.c.event, locks.c.repo).limit(limit))


async def _read(connection: AsyncConnection, query: Select[Any]) -> list[LandingLock]:
    return [
        LandingLock(row.event, Branch(row.repo, row.branch), row.commit, row.content, row.url)
        for row in await connection.execute(query)
    ]
