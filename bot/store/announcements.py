"""What the stored webhooks tell of the order of things."""

from datetime import UTC, datetime

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.hints import Hint
from bot.store.inbox import deliveries


async def first_heard(connection: AsyncConnection, **wanted: int | str) -> datetime | None:
    """When the first webhook came whose hint has these fields."""
    columns = deliveries.c
    query = (
        select(columns.hint, columns.received_at)
        .where(*(columns.hint.contains(str(value)) for value in wanted.values()))
        .where(~columns.guid.startswith("nudge-"))
        .order_by(columns.received_at)
    )
    for stored, at in await connection.execute(query):
        hint = Hint.model_validate_json(stored, by_alias=False, by_name=True)
        if all(getattr(hint, name) == value for name, value in wanted.items()):
            return datetime.fromtimestamp(at, UTC)
    return None
