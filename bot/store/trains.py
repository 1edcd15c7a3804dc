"""Stores each project's train as one value, so that all changes to it share one lock."""

from sqlalchemy import BigInteger, Column, Table, Text, bindparam, select, type_coerce
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import insert_new
from bot.store.tables import JsonColumn, metadata
from rules.keys import RepoId
from rules.train.state import Train

trains = Table(
    "trains",
    metadata,
    Column("home", BigInteger, primary_key=True, autoincrement=False),
    Column("state", JsonColumn(Train), nullable=False),
)
_AT_HOME = trains.c.home == bindparam("project")
_GET = select(trains.c.state).where(_AT_HOME)
_AS_STORED = select(type_coerce(trains.c.state, Text)).where(_AT_HOME)
_LOCK = _GET.with_for_update()
_PUT = trains.update().where(_AT_HOME)


async def get(connection: AsyncConnection, home: RepoId) -> Train:
    state: Train | None = await connection.scalar(_GET, {"project": home})
    return state or Train()


async def as_stored(connection: AsyncConnection, home: RepoId) -> str | None:
    """The train's JSON, which tells whether it has changed without parsing a long queue."""
    stored: str | None = await connection.scalar(_AS_STORED, {"project": home})
    return stored


async def lock(connection: AsyncConnection, home: RepoId) -> Train:
    """The train, which nobody else changes until this transaction ends."""
    await insert_new(connection, trains, {"home": home, "state": Train()})
    state: Train = (await connection.execute(_LOCK, {"project": home})).scalar_one()
    return state


async def put(connection: AsyncConnection, home: RepoId, train: Train) -> None:
    await connection.execute(_PUT, {"project": home, "state": train})
