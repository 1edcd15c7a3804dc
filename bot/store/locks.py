"""Stores the lock of each branch in each landing of the train. Kept for ever, as landings are."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Index, Select, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import insert_new
from bot.store.tables import branch_table
from rules.keys import Branch, RepoId, Sha


@dataclass(frozen=True, slots=True)
class LandingLock:
    """The lock of one branch, as one landing left it."""

    event: int
    """The landing's id in the train's history."""
    branch: Branch
    commit: Sha
    content: str
    """The text of its `integration.lock.json`."""
    url: str | None = None
    """Of the check run that shows it, once there is one."""


locks = branch_table(
    "landing_locks",
    Column("event", BigInteger, primary_key=True),
    Column("commit", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("url", Text),
    Column("published", Boolean, nullable=False, default=False),
    Index(None, "event"),
    Index(None, "repo", "published"),
)


async def record(connection: AsyncConnection, lock: LandingLock) -> None:
    row = _key(lock) | {"commit": lock.commit, "content": lock.content}
    await insert_new(connection, locks, row)


async def mark_published(connection: AsyncConnection, lock: LandingLock, url: str | None) -> None:
    await connection.execute(locks.update().filter_by(**_key(lock)).values(url=url, published=True))


def _key(lock: LandingLock) -> dict[str, object]:
    return {"repo": lock.branch.repo, "branch": lock.branch.name, "event": lock.event}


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
