"""Keeps the store from growing without bound. Each table says which of its rows may go."""

from collections.abc import Callable
from datetime import datetime

from sqlalchemy import ColumnElement, Table, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.tables import all_tables

Spent = Callable[[datetime], ColumnElement[bool]]

_SPENT: dict[Table, Spent] = {}


def prune_when(table: Table, spent: Spent) -> None:
    """`spent` takes the present time, and selects the rows that nothing needs any more."""
    _SPENT[table] = spent


def prunable_tables() -> list[Table]:
    return [table for table in reversed(all_tables().sorted_tables) if table in _SPENT]


async def prune_some(connection: AsyncConnection, table: Table, now: datetime, limit: int) -> int:
    """Delete at most `limit` spent rows, so that other writers never wait long. Gives how many."""
    key = table.primary_key.columns
    spent = select(*key).where(_SPENT[table](now)).limit(limit).correlate(None)
    delete = table.delete().where(tuple_(*key).in_(spent.with_for_update(skip_locked=True)))
    return (await connection.execute(delete)).rowcount
