"""Stores webhooks before they are acknowledged, and keeps them until a lane has acted on them."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    Table,
    Text,
    and_,
    bindparam,
    func,
    select,
)
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import Database
from bot.store.hints import Delivery, WebhookHint, hint_with
from bot.store.json_codec import read_flat, write_flat
from bot.store.tables import metadata, prune_when
from bot.store.work import WorkRow, wake_statement

deliveries = Table(
    "deliveries",
    metadata,
    Column("guid", Text, primary_key=True),
    Column("event", Text, nullable=False),
    Column("hint", Text, nullable=False),
    Column("received_at", Double, nullable=False),
    # The work row that it waits for. Once handled it has none, and stays only to spot repeats.
    Column("lane", Text),
    Column("key", BigInteger),
    Index(None, "lane", "key", "received_at"),
)

REDELIVERY_WINDOW = timedelta(days=3)
prune_when(
    deliveries,
    lambda now: and_(
        deliveries.c.lane.is_(None),
        deliveries.c.key.is_(None),
        deliveries.c.received_at < (now - REDELIVERY_WINDOW).timestamp(),
    ),
)

_INSERT = """
    INSERT INTO deliveries (guid, event, hint, received_at, lane, key)
    VALUES (:guid, :event, :hint, :received_at, :lane, :key)
    ON CONFLICT DO NOTHING
"""
_INSTALLATION_EVENTS = frozenset(
    {"installation", "installation_repositories", "installation_target"}
)


def work_row_for(event: str, hint: WebhookHint) -> WorkRow | None:
    """The work row that handles a delivery. None, as for `ping`, if there is nowhere to look."""
    if event == "ping":
        return None
    if hint.repository_id is not None and event not in _INSTALLATION_EVENTS:
        return ("refresh", hint.repository_id)
    if hint.installation_id is not None:
        return ("installation", hint.installation_id)
    return None


async def receive(database: Database, batch: Sequence[tuple[WorkRow, Delivery]]) -> None:
    """Store deliveries and wake their rows, in one transaction. A repeated one is stored once."""
    rows = [
        {
            "guid": delivery.guid,
            "event": delivery.event,
            "hint": write_flat(delivery.hint),
            "received_at": delivery.received_at,
            "lane": lane,
            "key": key,
        }
        for (lane, key), delivery in sorted(batch, key=lambda item: item[1].guid)
    ]
    now = database.clock.now().timestamp()
    wake_ups = wake_statement({row for row, _ in batch}, now, 0, batch[0][1].received_at)
    try:
        await database.write_batch("receive", (_INSERT, rows), wake_ups)
    finally:  # A commit that reports an error may have happened.
        database.work_woken.set()


_PENDING = (
    select(deliveries.c.guid, deliveries.c.event, deliveries.c.hint, deliveries.c.received_at)
    .filter_by(lane=bindparam("lane"), key=bindparam("key"))
    .order_by(deliveries.c.received_at)
    .limit(bindparam("limit", type_=Integer))
)
_NEWEST = _PENDING.order_by(None).order_by(deliveries.c.received_at.desc())
_REASSIGN = deliveries.update().where(deliveries.c.guid.in_(bindparam("guids", expanding=True)))


async def pending(
    connection: AsyncConnection, lane: str, key: int, limit: int = 1000, *, newest: bool = False
) -> list[Delivery]:
    """The deliveries that wait for a work row, oldest first unless `newest` is set."""
    query = _NEWEST if newest else _PENDING
    found = await connection.execute(query, {"lane": lane, "key": key, "limit": limit})
    return [Delivery(guid, event, parse_stored_hint(hint), at) for guid, event, hint, at in found]


def parse_stored_hint(text: str) -> WebhookHint:
    return hint_with(read_flat(WebhookHint, text))


async def mark_handled(connection: AsyncConnection, handled: Iterable[Delivery]) -> None:
    await reassign(connection, handled, (None, None))


async def reassign(
    connection: AsyncConnection, handled: Iterable[Delivery], to: WorkRow | tuple[None, None]
) -> None:
    """Have deliveries wait for another work row, which the caller wakes."""
    if guids := [delivery.guid for delivery in handled]:
        await connection.execute(_REASSIGN, {"guids": guids, "lane": to[0], "key": to[1]})


async def count_pending(connection: AsyncConnection) -> dict[str, int]:
    """How many deliveries wait for each lane."""
    lane = deliveries.c.lane
    counts = select(lane, func.count()).where(lane.is_not(None)).group_by(lane)
    return dict((await connection.execute(counts)).all())


async def first_received_at(connection: AsyncConnection, **wanted: int | str) -> datetime | None:
    """When the first webhook came whose hint has these fields."""
    columns = deliveries.c
    query = (
        select(columns.hint, columns.received_at)
        .where(*(columns.hint.contains(str(value)) for value in wanted.values()))
        .where(~columns.guid.startswith("nudge-"))
        .order_by(columns.received_at)
    )
    for stored, at in await connection.execute(query):
        hint = parse_stored_hint(stored)
        if all(getattr(hint, name) == value for name, value in wanted.items()):
            return datetime.fromtimestamp(at, UTC)
    return None
