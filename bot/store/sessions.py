"""Stores the site's sessions. One that is not here has ended, so a lost store ends them all."""

from datetime import datetime

from sqlalchemy import Column, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.tables import UtcDateTime, metadata, prune_when

sessions = Table(
    "site_sessions",
    metadata,
    # It is no secret: a cookie also takes a signature, whose key is not in the store.
    Column("id", Text, primary_key=True),
    Column("expires_at", UtcDateTime, nullable=False),
)
prune_when(sessions, lambda now: sessions.c.expires_at < now)


async def add(connection: AsyncConnection, session: str, expires_at: datetime) -> None:
    await connection.execute(sessions.insert().values(id=session, expires_at=expires_at))


async def exists(connection: AsyncConnection, session: str) -> bool:
    return await connection.scalar(select(sessions.c.id).filter_by(id=session)) is not None


async def delete(connection: AsyncConnection, session: str) -> None:
    await connection.execute(sessions.delete().filter_by(id=session))
