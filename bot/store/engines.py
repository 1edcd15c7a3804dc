"""Databases' URLs, and the engines for PostgreSQL."""

from pathlib import Path

from sqlalchemy import URL, Connection, event, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

SILENT_TRANSACTION_SECONDS = 10
"""PostgreSQL ends a write transaction that is silent for this long, so that a frozen replica's
locks are gone before its leases are."""


def parse_url(text: str) -> URL:
    """A URL as hosts give it. The `ValueError` never repeats it, as it may hold a password."""
    example = "Use postgresql://user:password@host/name or sqlite:///path/to/file.db"
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise ValueError(f"is not a database URL. {example}") from None
    backend = {"postgres": "postgresql"}.get(url.get_backend_name(), url.get_backend_name())
    if backend not in ("sqlite", "postgresql"):
        raise ValueError(f"names {backend}, but only SQLite and PostgreSQL will do. {example}")
    if backend == "sqlite" and url.database in (None, "", ":memory:"):
        raise ValueError(f"names no file, and a database in memory would lose commands. {example}")
    return url.set(drivername=backend)


def sqlite_url(file: Path) -> str:
    return URL.create("sqlite", database=str(file)).render_as_string()


def postgresql_engines(url: URL) -> tuple[AsyncEngine, AsyncEngine]:
    """One to write and one to read. They share a pool, small enough for the cheapest plans."""
    pool = create_async_engine(
        "postgresql+asyncpg://",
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
