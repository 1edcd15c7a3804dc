"""Stores the landings and labellings that may ask for a port, until they are looked at."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import BigInteger, Column, Table, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import prune_with_repository
from bot.store.database import Transaction, upsert
from bot.store.tables import JsonColumn, SafeText, Serial, UtcDateTime, metadata
from rules.keys import PullKey, RepoId
from rules.twins.auto_port import AutoPortCursor

port_events = Table(
    "port_events",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("repo", BigInteger, nullable=False, index=True),
    Column("number", BigInteger, nullable=False),
    Column("label", SafeText),
    Column("seen_at", UtcDateTime, nullable=False),
)
prune_with_repository(port_events)

landing_cursors = Table(
    "landing_cursors",
    metadata,
    Column("repo", BigInteger, primary_key=True, autoincrement=False),
    Column("cursor", JsonColumn(AutoPortCursor), nullable=False),
)
prune_with_repository(landing_cursors)


@dataclass(frozen=True, slots=True)
class PortEvent:
    """A pull request has landed, or has been given a label since."""

    id: int
    pull: PullKey
    label: str | None
    """In lower case. None for the landing."""
    seen_at: datetime


async def add_events(
    connection: AsyncConnection, events: Iterable[tuple[PullKey, str | None]]
) -> None:
    now = Transaction.of(connection).database.clock.now()
    rows = [
        {"repo": key.repo, "number": key.number, "label": it, "seen_at": now} for key, it in events
    ]
    if rows:
        await connection.execute(port_events.insert(), rows)


async def list_events(connection: AsyncConnection, repos: Collection[RepoId]) -> list[PortEvent]:
    query = select(port_events).where(port_events.c.repo.in_(repos)).order_by(port_events.c.id)
    rows = await connection.execute(query)
    return [PortEvent(it.id, PullKey(it.repo, it.number), it.label, it.seen_at) for it in rows]


async def delete_events(connection: AsyncConnection, events: Iterable[PortEvent]) -> None:
    ids = [it.id for it in events]
    await connection.execute(port_events.delete().where(port_events.c.id.in_(ids)))


async def load_cursors(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[RepoId, AutoPortCursor]:
    query = select(landing_cursors).where(landing_cursors.c.repo.in_(repos))
    return {row.repo: row.cursor for row in await connection.execute(query)}


async def put_cursors(
    connection: AsyncConnection, cursors: Mapping[RepoId, AutoPortCursor]
) -> None:
    rows = ({"repo": repo, "cursor": cursor} for repo, cursor in cursors.items())
    await upsert(connection, landing_cursors, *rows)
