"""From a database's URL to engines that keep their promises."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

SILENT_TRANSACTION_SECONDS = 10
"""PostgreSQL ends a write transaction that is silent for this long, so that a frozen replica's
locks are gone before its leases are."""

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


def _prepare_sqlite(engine: Engine, begin: str, pragmas: Iterable[str] = ()) -> None:
    @event.listens_for(engine, "connect")
    def connected(connection: Any, record: object) -> None:
        # Left to itself, the driver begins no transaction before a SELECT or a CREATE.
        connection.isolation_level = None
        cursor = connection.cursor()
        for pragma in ("synchronous=FULL", "foreign_keys=ON", *pragmas):
            cursor.execute(f"PRAGMA {pragma}")
        cursor.close()

    @event.listens_for(engine, "begin")
    def begun(connection: Connection) -> None:
        connection.exec_driver_sql(begin)


def _sqlite_options(connections: int) -> dict[str, Any]:
    return {
        "pool_size": connections,
        "max_overflow": 0,
        "hide_parameters": True,
        "connect_args": {"timeout": _BUSY_SECONDS},
    }


def sqlite_engines(url: URL) -> tuple[AsyncEngine, AsyncEngine, Engine]:
    """One to write, one to read, and one for a thread that writes a whole batch in one call."""
    asynchronous = url.set(drivername=_DRIVERS["sqlite"])
    writer = create_async_engine(asynchronous, **_sqlite_options(1))
    reader = create_async_engine(asynchronous, **_sqlite_options(4))
    batcher = create_engine(url, **_sqlite_options(1))
    # A deferred transaction that reads and then writes fails at once if another wrote between.
    _prepare_sqlite(writer.sync_engine, "BEGIN IMMEDIATE")
    _prepare_sqlite(batcher, "BEGIN IMMEDIATE")
    _prepare_sqlite(reader.sync_engine, "BEGIN", ["query_only=ON"])
    return writer, reader, batcher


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
