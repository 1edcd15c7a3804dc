"""Connects to PostgreSQL through asyncpg, from a URL with libpq's parameters.

asyncpg reads some of them, and sends the others to the server as settings, which refuses them.
One that protects the connection is honoured, replaced by a check of the server, or refused.
"""

import os
import ssl
from collections.abc import Callable
from functools import cache
from typing import Any

from sqlalchemy import URL, Connection, event
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from bot.store.tables import all_tables

SILENT_TRANSACTION_SECONDS = 10
"""PostgreSQL ends a write transaction that is silent for this long, so that a frozen replica's
locks are gone before its leases are."""

_CONNECT_SECONDS = 10

_TUNING = (
    *("keepalives", "keepalives_count", "keepalives_idle", "keepalives_interval"),
    *("client_encoding", "gssdelegation", "load_balance_hosts", "max_protocol_version"),
    *("sslcompression", "tcp_user_timeout"),
)
"""Left out, as neither safety nor results depend on them."""

_SUPPORTED_VALUES = {
    "channel_binding": ("disable", "prefer", "require"),
    "gssencmode": ("disable", "prefer"),
    "hostaddr": (),
    "min_protocol_version": ("3.0",),
    "require_auth": (),
    "requirepeer": (),
    "requiressl": ("0", "1"),
    "ssl": ("true",),
    "sslcertmode": ("allow",),
    "sslcrldir": (),
    "sslsni": ("1",),
}


def connect_arguments(url: URL) -> dict[str, Any]:
    """Raises `ValueError`, which names a parameter but no secret."""
    query = {name: values[-1] for name, values in url.normalized_query.items()}
    for name, allowed in _SUPPORTED_VALUES.items():
        if name in query and query[name] not in allowed:
            fix = f"Use {' or '.join(allowed)}" if allowed else "Remove it"
            raise ValueError(f"sets {name} in a way that the driver cannot honour. {fix}")
    query |= _tls(url, query)
    if fallback := query.pop("fallback_application_name", None):
        query.setdefault("application_name", fallback)
    timeout = _seconds(query.pop("connect_timeout", str(_CONNECT_SECONDS)))
    kept = {
        name: value for name, value in query.items() if name not in (*_TUNING, *_SUPPORTED_VALUES)
    }
    # asyncpg reads parameters such as `sslmode` only from a whole URL.
    return {"dsn": url.set(query=kept).render_as_string(hide_password=False), "timeout": timeout}


def _tls(url: URL, query: dict[str, str]) -> dict[str, str]:
    """asyncpg has no channel binding, so the certificate must show that nobody is in between."""
    roots = query.get("sslrootcert") or os.environ.get("PGSSLROOTCERT")
    if query.get("channel_binding") == "require":
        asked = "channel_binding=require"
    elif query.get("sslrootcert") == "system":
        asked = "sslrootcert=system"
    elif "sslmode" not in query and ("ssl" in query or query.get("requiressl") == "1"):
        return {"sslmode": "require"}
    else:
        return {}
    hosts = (url.host or query.get("host") or os.environ.get("PGHOST") or "/").split(",")
    if query.get("sslmode") == "disable" or any(host.startswith(("/", "%2F")) for host in hosts):
        raise ValueError(f"sets {asked}, but asks for a connection without TLS. Remove one of them")
    if roots in (None, "", "system"):
        roots = ssl.get_default_verify_paths().cafile
    if not roots:
        raise ValueError(
            f"sets {asked}, but this system has no file of root certificates. "
            "Give one with sslrootcert=FILE"
        )
    return {"sslmode": "verify-full", "sslrootcert": roots}


def _seconds(written: str) -> int | None:
    """As in libpq, zero or less means no limit."""
    try:
        seconds = int(written)
    except ValueError:
        raise ValueError("sets connect_timeout to no number. Give whole seconds") from None
    return seconds if seconds > 0 else None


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
    """An engine to write and one to read. Their shared pool fits the cheapest hosting plans.

    `check` is given the value of `store_identity_sql` before each write transaction.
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
        query = f"SELECT {store_identity_sql()}, set_config({limit})"
        check(connection.exec_driver_sql(query).scalar())

    return writer, reader
