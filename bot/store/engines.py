"""From a database's URL to engines that keep their promises."""

import asyncio
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, event, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

SILENT_TRANSACTION_SECONDS = 10
"""PostgreSQL ends a write transaction that is silent for this long, so that a frozen replica's
locks are gone before its leases are."""

Step = tuple[str, Sequence[Mapping[str, Any]]]
"""SQL that both databases understand, and for each run of it, its `:named` values."""

_BUSY_SECONDS = 30
_DRIVERS = {"sqlite": "sqlite+aiosqlite", "postgresql": "postgresql+asyncpg"}


def parse_url(text: str) -> URL:
    """A URL as hosts give it. The `ValueError` never repeats it, as it may hold a password."""
    example = "Use postgresql://user:password@host/name or sqlite:///path/to/file.db"
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise ValueError(f"is not a database URL. {example}") from None
    backend = {"postgres": "postgresql"}.get(url.get_backend_name(), url.get_backend_name())
    if backend not in _DRIVERS:
        raise ValueError(f"names {backend}, but only SQLite and PostgreSQL will do. {example}")
    if backend == "sqlite" and url.database in (None, "", ":memory:"):
        raise ValueError(f"names no file, and a database in memory would lose commands. {example}")
    return url.set(drivername=backend)


def sqlite_url(file: Path) -> str:
    return URL.create("sqlite", database=str(file)).render_as_string()


def _prepare_sqlite(connection: Any, *pragmas: str) -> None:
    # Left to itself, the driver begins no transaction before a SELECT or a CREATE.
    connection.isolation_level = None
    cursor = connection.cursor()
    for pragma in ("synchronous=FULL", "foreign_keys=ON", *pragmas):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()


def _sqlite_engine(url: URL, connections: int, begin: str, *pragmas: str) -> AsyncEngine:
    engine = create_async_engine(
        url.set(drivername=_DRIVERS["sqlite"]),
        pool_size=connections,
        max_overflow=0,
        hide_parameters=True,
        connect_args={"timeout": _BUSY_SECONDS},
    )

    @event.listens_for(engine.sync_engine, "connect")
    def connected(connection: Any, record: object) -> None:
        _prepare_sqlite(connection, *pragmas)

    @event.listens_for(engine.sync_engine, "begin")
    def begun(connection: Connection) -> None:
        connection.exec_driver_sql(begin)

    return engine


def sqlite_engines(url: URL) -> tuple[AsyncEngine, AsyncEngine]:
    """One to write and one to read."""
    # A deferred transaction that reads and then writes fails at once if another wrote between.
    return _sqlite_engine(url, 1, "BEGIN IMMEDIATE"), _sqlite_engine(
        url, 4, "BEGIN", "query_only=ON"
    )


class SqliteBatches:
    """Commits a whole transaction in one call to its thread, straight through the driver."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._thread = ThreadPoolExecutor(1, "sqlite-batches")
        self._connection: sqlite3.Connection | None = None

    async def write(self, steps: Iterable[Step]) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._write, steps)

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._close)
        self._thread.shutdown()

    def _write(self, steps: Iterable[Step]) -> None:
        if self._connection is None:
            connection = sqlite3.connect(self._file, _BUSY_SECONDS)
            _prepare_sqlite(connection)
            self._connection = connection
        with self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            for statement, rows in steps:
                connection.executemany(statement, rows)

    def _close(self) -> None:
        if self._connection is not None:
            self._connection.close()


def postgresql_engines(url: URL) -> tuple[AsyncEngine, AsyncEngine]:
    """One to write and one to read. They share a pool, small enough for the cheapest plans."""
    pool = create_async_engine(
        f"{_DRIVERS['postgresql']}://",
        # asyncpg reads libpq's parameters, such as `sslmode`, only from a whole URL.
        connect_args={"dsn": url.render_as_string(hide_password=False), "timeout": 10},
        pool_size=8,
        max_overflow=0,
        pool_pre_ping=True,
        hide_parameters=True,
    )
    writer = pool.execution_options(isolation_level="READ COMMITTED")
    reader = pool.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)

    @event.listens_for(writer.sync_engine, "begin")
    def begun(connection: Connection) -> None:
        connection.exec_driver_sql(
            f"SET LOCAL idle_in_transaction_session_timeout = '{SILENT_TRANSACTION_SECONDS}s'"
        )

    return writer, reader
