"""Stores each release, with all its commits, from before its first tag. Kept for ever."""

from sqlalchemy import BigInteger, Column, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import Transaction, upsert
from bot.store.tables import JsonColumn, UtcDateTime, metadata
from rules.keys import RepoId
from rules.releases.record import Release, ReleaseState

LANE = "releases"

releases = Table(
    "releases",
    metadata,
    Column("home", BigInteger, primary_key=True),
    Column("tag", Text, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("stored_at", UtcDateTime, nullable=False),
    Column("record", JsonColumn(Release), nullable=False),
)


async def put(connection: AsyncConnection, home: RepoId, release: Release) -> None:
    row = {"home": home, "tag": release.tag, "channel": release.channel, "record": release}
    now = Transaction.of(connection).database.clock.now()
    await upsert(connection, releases, row | {"state": release.state.value, "stored_at": now})


async def delete(connection: AsyncConnection, home: RepoId, tag: str) -> None:
    await connection.execute(releases.delete().filter_by(home=home, tag=tag))


async def get(connection: AsyncConnection, home: RepoId, tag: str) -> Release | None:
    return next(iter(await _read(connection, home=home, tag=tag)), None)


async def next_pending(connection: AsyncConnection, home: RepoId) -> Release | None:
    return next(iter(await _read(connection, home=home, state=ReleaseState.PENDING.value)), None)


async def last_release(connection: AsyncConnection, home: RepoId, channel: str) -> Release | None:
    """The channel's latest published release. `commit_in` gives its commit in a repository."""
    found = await _read(connection, home=home, channel=channel, state=ReleaseState.PUBLISHED.value)
    return found[-1] if found else None


async def _read(connection: AsyncConnection, **where: object) -> list[Release]:
    """In the order in which they were asked for. GitHub's times are whole seconds, and may tie."""
    query = select(releases.c.record).filter_by(**where).order_by(releases.c.stored_at)
    return sorted(await connection.scalars(query), key=lambda release: release.at)
