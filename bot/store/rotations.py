"""Stores each `rotate` until all its pull requests are retargeted."""

from sqlalchemy import BigInteger, Column, Table, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.tables import JsonColumn, Serial, metadata
from bot.store.twins import LANE
from bot.store.work import wake
from rules.channel_rotation import Rotation
from rules.keys import RepoId

rotations = Table(
    "rotations",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("home", BigInteger, nullable=False, index=True),
    Column("rotation", JsonColumn(Rotation), nullable=False),
)


async def add(connection: AsyncConnection, home: RepoId, rotation: Rotation) -> None:
    await connection.execute(rotations.insert(), {"home": home, "rotation": rotation})
    await wake(connection, LANE, home)


async def oldest(connection: AsyncConnection, home: RepoId) -> tuple[int, Rotation] | None:
    query = select(rotations.c.id, rotations.c.rotation).filter_by(home=home)
    row = (await connection.execute(query.order_by(rotations.c.id).limit(1))).first()
    return (row.id, row.rotation) if row else None


async def save(connection: AsyncConnection, row: int, rotation: Rotation) -> None:
    await connection.execute(rotations.update().filter_by(id=row).values(rotation=rotation))


async def delete(connection: AsyncConnection, row: int) -> None:
    await connection.execute(rotations.delete().filter_by(id=row))
