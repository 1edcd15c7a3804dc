"""Stores the App's installations, and when each was last listed."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import BigInteger, Boolean, Column, Table, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import upsert
from bot.store.tables import UtcDateTime, metadata

installations = Table(
    "installations",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("listed_at", UtcDateTime),
    Column("sweep_wanted", Boolean),
)


async def all_ids(connection: AsyncConnection) -> set[int]:
    return set(await connection.scalars(select(installations.c.id)))


async def request_sweep(connection: AsyncConnection, ids: Collection[int]) -> None:
    rows = [{"id": each, "sweep_wanted": True} for each in sorted(ids)]
    await upsert(connection, installations, *rows)


async def last_listing(
    connection: AsyncConnection, installation: int
) -> tuple[datetime | None, bool]:
    """When its repositories were last listed, and whether they are to be swept. Locks the row."""
    query = select(installations).where(installations.c.id == installation).with_for_update()
    row = (await connection.execute(query)).first()
    return (row.listed_at, bool(row.sweep_wanted)) if row else (None, False)


async def mark_listed(connection: AsyncConnection, installation: int, at: datetime) -> None:
    row = {"id": installation, "listed_at": at, "sweep_wanted": False}
    await upsert(connection, installations, row)


async def forget(connection: AsyncConnection, installation: int) -> None:
    await connection.execute(installations.delete().where(installations.c.id == installation))
