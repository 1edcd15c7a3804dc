"""Uses SQLite from asyncio, with threads only for what can wait: the write lock, and commits.

With a write-ahead log, no statement inside a transaction waits for a lock or for `fsync`. aiosqlite
would make four trips to its thread for each, which cost more than the statement.
"""

import asyncio
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, Self

from sqlalchemy import AsyncAdaptedQueuePool
from sqlalchemy.connectors.asyncio import AsyncAdapt_dbapi_connection
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine
from sqlalchemy.util import LRUCache, await_

_BUSY_SECONDS = 30
_NO_WAITING = "busy_timeout=0"
_READERS = 4
_CACHE_KIB = 256  # Each connection has its own, and drops it whenever another one writes.
_BEGIN_WRITING = "BEGIN IMMEDIATE"
"""A deferred transaction that reads and then writes fails at once if another wrote between."""

_compiled: LRUCache[Any, Any] = LRUCache(500)

_Statements = Iterable[tuple[str, Sequence[Mapping[str, Any]]]]


def _connect(file: Path, *pragmas: str, statements_kept: int = 0) -> sqlite3.Connection:
    """Keeps no statements by default, as one for each length of an `IN` list takes megabytes."""
    connection = sqlite3.connect(
        file,
        timeout=_BUSY_SECONDS,
        isolation_level=None,  # The driver would begin no transaction before a SELECT or a CREATE.
        check_same_thread=False,
        cached_statements=statements_kept,
    )
    for pragma in ("synchronous=FULL", "foreign_keys=ON", f"cache_size=-{_CACHE_KIB}", *pragmas):
        connection.execute(f"PRAGMA {pragma}")
    return connection


def _begin_if_free(connection: sqlite3.Connection) -> bool:
    """Take the write lock on a connection that does not wait for it."""
    try:
        connection.execute(_BEGIN_WRITING)
    except sqlite3.OperationalError:
        return False
    return True


class _Connection:
    """An asyncio face for sqlite3, which uses its thread only for the calls that can wait."""

    def __init__(self, connection: sqlite3.Connection, writes: bool) -> None:
        self.sqlite = connection
        self._writes = writes
        self._thread = ThreadPoolExecutor(1, "sqlite")

    async def in_thread(self, call: Callable[..., Any], *arguments: object) -> Any:
        return await asyncio.wrap_future(self._thread.submit(call, *arguments))

    def cursor(self) -> "_Cursor":
        return _Cursor(self.sqlite.cursor())

    async def begin(self) -> None:
        if not self._writes:
            self.sqlite.execute("BEGIN")
        elif not _begin_if_free(self.sqlite):
            await self.in_thread(self._begin_patiently)

    def _begin_patiently(self) -> None:
        self.sqlite.execute(f"PRAGMA busy_timeout={_BUSY_SECONDS * 1000}")
        try:
            self.sqlite.execute(_BEGIN_WRITING)
        finally:
            self.sqlite.execute(f"PRAGMA {_NO_WAITING}")

    async def commit(self) -> None:
        await self.in_thread(self.sqlite.commit)

    async def rollback(self) -> None:
        self.sqlite.rollback()

    async def close(self) -> None:
        """Runs after any call that was cancelled in the thread, and always frees the write lock."""
        await asyncio.shield(self.in_thread(self.sqlite.close))


class _Cursor:
    """Runs statements on the event loop, giving other tasks a turn before each."""

    def __init__(self, cursor: sqlite3.Cursor) -> None:
        self._cursor = cursor

    @property
    def description(self) -> Any:
        return self._cursor.description

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cursor, name)

    async def __aenter__(self) -> Self:
        return self

    async def execute(self, statement: str, values: Sequence[Any] = ()) -> None:
        await asyncio.sleep(0)
        self._cursor.execute(statement, values)

    async def executemany(self, statement: str, rows: Sequence[Any]) -> None:
        await asyncio.sleep(0)
        self._cursor.executemany(statement, rows)

    async def fetchall(self) -> list[Any]:
        return self._cursor.fetchall()

    async def close(self) -> None:
        self._cursor.close()


class EventLoopDialect(SQLiteDialect_pysqlite):
    """Lets SQLAlchemy's asyncio engine drive a `_Connection`."""

    is_async = True
    supports_statement_cache = True

    def on_connect(self) -> None:  # type: ignore[override]
        """Adds none of SQLAlchemy's own SQL functions, as no query uses them."""

    def do_begin(self, dbapi_connection: Any) -> None:
        await_(dbapi_connection.dbapi_connection.driver_connection.begin())

    # All engines' dialects are alike, so a statement that one has compiled serves the others.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, EventLoopDialect)

    def __hash__(self) -> int:
        return hash(EventLoopDialect)


registry.register("sqlite.event_loop", __name__, EventLoopDialect.__name__)


def _engine(file: Path, *pragmas: str, writes: bool, statements_kept: int = 0) -> AsyncEngine:
    def connect() -> AsyncAdapt_dbapi_connection:
        opened = await_(
            asyncio.to_thread(_connect, file, *pragmas, statements_kept=statements_kept)
        )
        connection: Any = _Connection(opened, writes)
        return AsyncAdapt_dbapi_connection(sqlite3, connection)

    return create_async_engine(
        "sqlite+event_loop://",
        creator=connect,
        poolclass=AsyncAdaptedQueuePool,
        pool_size=1 if writes else _READERS,
        max_overflow=0,
        pool_use_lifo=True,
        hide_parameters=True,
        execution_options={"compiled_cache": _compiled},
    )


def sqlite_engines(file: Path) -> tuple[AsyncEngine, AsyncEngine, AsyncEngine]:
    """An engine to write, one to write what a power cut may undo, and one to read."""
    return (
        _engine(file, _NO_WAITING, writes=True),
        _engine(file, "synchronous=NORMAL", _NO_WAITING, writes=True, statements_kept=16),
        _engine(file, "query_only=ON", writes=False),
    )


def file_identity(file: Path) -> tuple[int, ...] | None:
    """A value that changes when the store or its write-ahead log is deleted or replaced.

    SQLite would go on writing to a deleted file, and report success.
    """
    try:
        store, log = file.stat(), os.stat(f"{file}-wal")  # noqa: PTH116 (a Path costs more)
    except OSError:
        return None
    return (store.st_dev, store.st_ino, log.st_ino) if store.st_size else None


def keep_open(file: Path) -> sqlite3.Connection:
    """While this is open, SQLite keeps its write-ahead log, and no new file gets either inode."""
    connection = _connect(file)
    connection.execute("PRAGMA schema_version").fetchall()
    return connection


class SqliteBatchWriter:
    """Writes transactions straight through the driver, one at a time.

    A thread must win the interpreter back after each row, and a busy loop makes it wait for that.
    So the statements run on the loop, unless another process has the write lock.
    """

    def __init__(self, file: Path) -> None:
        self._file = file
        self._thread = ThreadPoolExecutor(1, "sqlite-batches")
        self._impatient: sqlite3.Connection | None = None
        self._unfinished: list[Future[None]] = []

    async def write(self, statements: _Statements) -> None:
        if connection := self._begin_at_once():
            outcome = self._write_begun(connection, statements)
        else:
            outcome = self._thread.submit(self._write_patiently, statements)
        self._unfinished.append(outcome)
        await asyncio.wrap_future(outcome)

    def _begin_at_once(self) -> sqlite3.Connection | None:
        self._unfinished = [each for each in self._unfinished if not each.done()]
        if self._unfinished:  # Their callers were cancelled, and the thread is still at them.
            return None
        if self._impatient is None:
            self._impatient = _connect(self._file, _NO_WAITING, statements_kept=8)
        return self._impatient if _begin_if_free(self._impatient) else None

    def _write_begun(self, connection: sqlite3.Connection, statements: _Statements) -> Future[None]:
        committing = threading.Event()

        def commit() -> None:
            committing.set()
            with connection:  # Which rolls back if the commit fails.
                connection.commit()

        try:
            _run(connection, statements)
            outcome = self._thread.submit(commit)
        except BaseException:
            connection.rollback()
            raise
        # Now `fsync` overlaps the loop's next work, and no cancellation can leave the lock taken.
        committing.wait()
        return outcome

    def _write_patiently(self, statements: _Statements) -> None:
        with closing(_connect(self._file)) as connection, connection:
            connection.execute(_BEGIN_WRITING)
            _run(connection, statements)

    async def close(self) -> None:
        if self._impatient is not None:  # Always true once the thread has had work.
            await asyncio.wrap_future(self._thread.submit(self._impatient.close))
        self._thread.shutdown()


def _run(connection: sqlite3.Connection, statements: _Statements) -> None:
    for sql, rows in statements:
        connection.executemany(sql, rows)
