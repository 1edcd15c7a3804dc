"""Reads the train's history for the page of figures."""

import asyncio
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import Database
from bot.store.train_history import LOST_ENTRY, HistoryRecord, history, list_events
from rules.keys import RepoId
from rules.train.events import EventKind
from rules.train.figures import Tally

_KINDS = (
    *(EventKind.QUEUED, EventKind.LANDED),
    *(EventKind.DROPPED, EventKind.STRANDED, EventKind.PRESENT),
)
EVENTS_AT_ONCE = 200


async def first_run_at(connection: AsyncConnection, home: RepoId) -> datetime | None:
    """From when the history is whole. Other kinds of event come back after a lost store."""
    runs = history.c.kind.in_([EventKind.QUEUED, EventKind.LANDED])
    query = select(history.c.at).filter_by(home=home).where(runs).order_by(history.c.id).limit(1)
    at: datetime | None = await connection.scalar(query)
    return at


async def last_counted_id(connection: AsyncConnection, home: RepoId) -> int | None:
    """A value that changes whenever a tally may."""
    return next(iter(await list_events(connection, home, kinds=_KINDS, limit=1)), None)


async def tally(database: Database, home: RepoId, channel: str | None, start: datetime) -> Tally:
    """Count a few events at a time, so that a year of them costs no delay and little memory."""
    found, before = Tally(start), None
    # An event that came back from GitHub has a new id and an old time, so a time ends nothing.
    within = select(func.min(history.c.id)).filter_by(home=home).where(history.c.at >= start)
    async with database.reading() as connection:
        oldest = await connection.scalar(within)
    if oldest is None:
        return found
    while True:
        async with database.reading() as connection:
            records = await list_events(
                connection, home, kinds=_KINDS, before=before, limit=EVENTS_AT_ONCE
            )
        for number, record in records.items():
            if number < oldest and not found.needs(record.at):
                return found
            _count(found, record, channel)
        if len(records) < EVENTS_AT_ONCE:
            return found
        before = min(records)
        await asyncio.sleep(0)


def _count(found: Tally, record: HistoryRecord, channel: str | None) -> None:
    # Not a request's heads, as a landing that stopped halfway has landed only some of them.
    merges = [merge for part in record.parts for merge in part.nonempty]
    for request in record.requests:
        is_shown = channel in (None, request.channel)
        if request.trial or request.entry == LOST_ENTRY:
            continue
        if record.kind is EventKind.QUEUED:  # In any channel, as a channel can be renamed.
            found.queued(record.at, request.heads)
        elif is_shown and record.kind is EventKind.LANDED:
            for pull in (it.pull for it in merges if it.entry == request.entry):
                found.landed(record.at, pull, request.forced is not None)
        elif is_shown:
            code = record.cause.code if record.cause else record.kind
            found.left(record.at, request.heads, code.value)
