"""Copies a whole SQLite store into an empty PostgreSQL one."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import BigInteger, Table, TableClause, column, func, select, text
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import Database
from bot.store.tables import JsonColumn, SafeText, all_tables

_ROWS_AT_ONCE = 1000


class TargetNotEmpty(Exception):
    """The target already has rows, in the table that this names."""


def is_in_use(file: Path) -> bool:
    """Whether another process has the store open. Raises `sqlite3.Error` if it is no store."""
    with closing(sqlite3.connect(file, timeout=0)) as connection:
        try:
            connection.execute("PRAGMA locking_mode=EXCLUSIVE")
            connection.execute("SELECT version_num FROM alembic_version")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                return True
            raise
    return False


def with_json_as_text(table: Table) -> TableClause:
    """The table with its JSON left as text, so that a copy does not depend on parsing it."""
    types = {it.name: SafeText if isinstance(it.type, JsonColumn) else it.type for it in table.c}
    return TableClause(table.name, *(column(name, kind) for name, kind in types.items()))


async def copy_store(source: Database, target: Database) -> dict[str, int]:
    """All or nothing. Gives the number of rows in each table."""
    tables = all_tables().sorted_tables
    copied = {}
    # The source is only read, but a write transaction keeps other writers out meanwhile.
    async with source.transaction() as old, target.transaction() as new:
        names = map(new.dialect.identifier_preparer.format_table, tables)
        await new.execute(text(f"LOCK TABLE {', '.join(names)}"))
        for table in tables:
            if await new.scalar(select(select(table).exists())):
                raise TargetNotEmpty(table.name)
        for table in tables:
            copied[table.name] = await _copy_rows(old, new, with_json_as_text(table))
            await _continue_numbering(old, new, table)
    return copied


async def _copy_rows(old: AsyncConnection, new: AsyncConnection, table: TableClause) -> int:
    count, rowid = 0, column("rowid", BigInteger)
    query = first = select(rowid, table).order_by(rowid).limit(_ROWS_AT_ONCE)
    while rows := (await old.execute(query)).mappings().all():
        await new.execute(table.insert(), [{it.key: row[it] for it in table.c} for row in rows])
        count += len(rows)
        query = first.where(rowid > rows[-1][rowid])
    return count


async def _continue_numbering(old: AsyncConnection, new: AsyncConnection, table: Table) -> None:
    counter = table.autoincrement_column
    if counter is None:
        return
    last = await old.scalar(select(func.max(counter))) or 0
    if table.kwargs.get("sqlite_autoincrement"):  # The ids of deleted rows are used up too.
        used = text("SELECT seq FROM sqlite_sequence WHERE name = :name")
        last = max(last, await old.scalar(used, {"name": table.name}) or 0)
    if last > 0:
        sequence = func.pg_get_serial_sequence(table.name, counter.name)
        await new.execute(select(func.setval(sequence, last)))
