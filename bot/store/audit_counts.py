"""Stores how many changes each channel was ahead by, as each day's last audit found it."""

from collections.abc import Iterable
from datetime import UTC, date, datetime

from sqlalchemy import BigInteger, Column, Date, Integer, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import upsert
from bot.store.tables import metadata, prune_when
from bot.store.train_history import KEPT
from rules.audit.record import Audit
from rules.keys import RepoId

AheadCounts = dict[tuple[str, str, date], int | None]
"""By channel, the one that it promotes to, and the day in UTC. None: they could not be compared."""

audit_counts = Table(
    "audit_counts",
    metadata,
    Column("home", BigInteger, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("target", Text, primary_key=True),
    Column("lacking", Integer),
)
prune_when(audit_counts, lambda now: audit_counts.c.day < (now - KEPT).date())


async def since(connection: AsyncConnection, home: RepoId, first: date) -> AheadCounts:
    query = select(audit_counts).where(audit_counts.c.home == home, audit_counts.c.day >= first)
    return {(it.channel, it.target, it.day): it.lacking for it in await connection.execute(query)}


async def find_changed(
    connection: AsyncConnection, home: RepoId, audits: Iterable[Audit], now: datetime
) -> AheadCounts:
    """The counts of these audits that are not yet stored for today."""
    today = now.astimezone(UTC).date()
    found = {(audit.source, audit.target, today): _count(audit) for audit in audits}
    return dict(found.items() - (await since(connection, home, today)).items())


async def put(connection: AsyncConnection, home: RepoId, counts: AheadCounts) -> None:
    rows = (
        {"home": home, "day": day, "channel": channel, "target": target, "lacking": count}
        for (channel, target, day), count in counts.items()
    )
    await upsert(connection, audit_counts, *rows)


def _count(audit: Audit) -> int | None:
    if any(part.obstacle for part in audit.parts):
        return None
    return sum(len(part.lacking) for part in audit.parts)
