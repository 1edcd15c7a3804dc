"""Stores each project's train as one value, so that all changes to it share one lock."""

from sqlalchemy import BigInteger, Column, Table, Text, select, type_coerce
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


async def get(connection: AsyncConnection, home: RepoId) -> Train:
    state: Train | None = await connection.scalar(
        select(trains.c.state).where(trains.c.home == home)
    )
    return state or Train()


async def as_stored(connection: AsyncConnection, home: RepoId) -> str | None:
    """The train's JSON, which tells whether it has changed without parsing a long queue."""
    query = select(type_coerce(trains.c.state, Text)).where(trains.c.home == home)
    stored: str | None = await connection.scalar(query)
    return stored


async def lock(connection: AsyncConnection, home: RepoId) -> Train:
    """The train, which nobody else changes until this transaction ends."""
    await insert_new(connection, trains, {"home": home, "state": Train()})
    query = select(trains.c.state).where(trains.c.home == home).with_for_update()
    state: Train = (await connection.execute(query)).scalar_one()
    return state


async def put(connection: AsyncConnection, home: RepoId, train: Train) -> None:
    await connection.execute(trains.update().where(trains.c.home == home).values(state=train))
