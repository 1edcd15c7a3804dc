"""SQLite from asyncio, with threads only for what can wait: the write lock, and commits."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import aiosqlite
from sqlalchemy import Connection, event
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

_BUSY_SECONDS = 30
_CACHE_KIB = 512  # Each connection has its own, and drops it whenever another one writes.
_BEGIN_WRITING = "BEGIN IMMEDIATE"
"""A deferred transaction that reads and then writes fails at once if another wrote between."""


def _connect(file: Path, *pragmas: str) -> sqlite3.Connection:
    # Left to itself, the driver would begin no transaction before a SELECT or a CREATE.
    connection = sqlite3.connect(
        file, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    for pragma in ("synchronous=FULL", "foreign_keys=ON", f"cache_size=-{_CACHE_KIB}", *pragmas):
        connection.execute(f"PRAGMA {pragma}")
    return connection


class _Connection(aiosqlite.Connection):
    """aiosqlite makes four trips to its thread for a statement, which cost more than the statement.

    With a write-ahead log, no statement inside a transaction waits for a lock or for `fsync`.
    """

    def __init__(self, connect: Callable[[], sqlite3.Connection]) -> None:
        super().__init__(connect, iter_chunk_size=64)
        self._thread.daemon = True  # One that is left open must not keep the process alive.
        self._trips = 0  # A cancelled one stays counted, as the thread may still be at it.

    async def _execute(self, fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        may_wait = fn in (self._conn.commit, self._conn.close) or args[:1] == (_BEGIN_WRITING,)
        if may_wait or self._trips:
            self._trips += 1
            result = await super()._execute(fn, *args, **kwargs)  # type: ignore[no-untyped-call]
            self._trips -= 1
            return result
        if args:  # A statement: other tasks get a turn before each.
            await asyncio.sleep(0)
        return fn(*args, **kwargs)


def _engine(file: Path, connections: int, begin: str, *pragmas: str) -> AsyncEngine:
    async def connect() -> aiosqlite.Connection:
        return await _Connection(partial(_connect, file, *pragmas))

    engine = create_async_engine(
        "sqlite+aiosqlite:///file",  # Any name but none, which would mean a database in memory.
        async_creator=connect,
        pool_size=connections,
        max_overflow=0,
        pool_use_lifo=True,
        hide_parameters=True,
    )

    @event.listens_for(engine.sync_engine, "begin")
    def begun(connection: Connection) -> None:
        connection.exec_driver_sql(begin)

    return engine


def sqlite_engines(file: Path) -> tuple[AsyncEngine, AsyncEngine, AsyncEngine]:
    """One to write, one to write what a power cut may undo, and one to read."""
    return (
        _engine(file, 1, _BEGIN_WRITING),
        _engine(file, 1, _BEGIN_WRITING, "synchronous=NORMAL"),
        _engine(file, 4, "BEGIN", "query_only=ON"),
    )


class SqliteBatches:
    """Commits a whole transaction in one call to its thread, straight through the driver."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._thread = ThreadPoolExecutor(1, "sqlite-batches")
        self._connection: sqlite3.Connection | None = None

    async def write(self, steps: Iterable[tuple[str, Sequence[Mapping[str, Any]]]]) -> None:
        def write() -> None:
            if self._connection is None:
                self._connection = _connect(self._file)
            with self._connection as connection:
                connection.execute(_BEGIN_WRITING)
                for statement, rows in steps:
                    connection.executemany(statement, rows)

        await asyncio.get_running_loop().run_in_executor(self._thread, write)

    async def close(self) -> None:
        def close() -> None:
            if self._connection is not None:
                self._connection.close()

        await asyncio.get_running_loop().run_in_executor(self._thread, close)
        self._thread.shutdown()
