"""Databases' URLs, and the engines for PostgreSQL."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from sqlalchemy import URL, Connection, event, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from bot.store.postgresql import connect_arguments
from bot.store.tables import all_tables

SILENT_TRANSACTION_SECONDS = 10
"""PostgreSQL ends a write transaction that is silent for this long, so that a frozen replica's
locks are gone before its leases are."""

_HOST_LIST = re.compile(r"(postgres[^:]*://(?:[^/]*@)?)([^/?@]*,[^/?@]*)((?:/[^?@]*)?)(?:\?(.*))?")


def parse_url(text: str) -> URL:
    """A URL as hosts give it. The `ValueError` never repeats it, as it may hold a password."""
    example = "Use postgresql://user:password@host/name or sqlite:///path/to/file.db"
    if listed := _HOST_LIST.fullmatch(text):  # SQLAlchemy reads several hosts only in the query.
        text = f"{listed[1]}{listed[3] or '/'}?host={listed[2]}&{listed[4] or ''}"
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise ValueError(f"is not a database URL. {example}") from None
    backend = {"postgres": "postgresql"}.get(url.get_backend_name(), url.get_backend_name())
    if backend not in ("sqlite", "postgresql"):
        raise ValueError(f"names {backend}, but only SQLite and PostgreSQL will do. {example}")
    if backend == "sqlite" and url.database in (None, "", ":memory:"):
        raise ValueError(f"names no file, and a database in memory would lose commands. {example}")
    if backend == "postgresql":
        connect_arguments(url)  # Refuses what cannot be honoured.
    return url.set(drivername=backend)


def sqlite_url(file: Path) -> str:
    return URL.create("sqlite", database=str(file)).render_as_string()


@cache
def store_identity_sql() -> str:
    """SQL for a text that changes when a table is dropped, or the store is made anew."""
    tables = ", ".join(f"to_regclass('{name}')" for name in all_tables().tables)
    return (
        "concat_ws('/', (SELECT oid FROM pg_database WHERE datname = current_database()), "
        f"to_regclass('alembic_version')::oid, num_nulls({tables}))"
    )


def postgresql_engines(
    url: URL, check: Callable[[object], None]
) -> tuple[AsyncEngine, AsyncEngine]:
    """One to write and one to read. They share a pool, small enough for the cheapest plans.

    `check` is given the value of `which_store` before each write transaction.
    """
    pool = create_async_engine(
        "postgresql+asyncpg://",
        connect_args=connect_arguments(url),
        pool_size=8,
        max_overflow=0,
        pool_pre_ping=True,
        hide_parameters=True,
    )
    writer = pool.execution_options(isolation_level="READ COMMITTED")
    reader = pool.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)

    @event.listens_for(writer.sync_engine, "begin")
    def begun(connection: Connection) -> None:
        limit = f"'idle_in_transaction_session_timeout', '{SILENT_TRANSACTION_SECONDS}s', true"
        check(
            connection.exec_driver_sql(
                f"SELECT {store_identity_sql()}, set_config({limit})"
            ).scalar()
        )

    return writer, reader
