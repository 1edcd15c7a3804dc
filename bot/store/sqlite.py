"""SQLite from asyncio, with threads only for what can wait: the write lock, and commits."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import aiosqlite
from sqlalchemy import Connection, event
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

_BUSY_SECONDS = 30
_CACHE_KIB = 512  # Each connection has its own, and drops it whenever another one writes.
_BATCHES_CACHE_KIB = 2048  # Deliveries' ids are random, so a burst touches all of their index.
_BEGIN_WRITING = "BEGIN IMMEDIATE"
"""A deferred transaction that reads and then writes fails at once if another wrote between."""

_Steps = Iterable[tuple[str, Sequence[Mapping[str, Any]]]]


def _connect(file: Path, *pragmas: str, statements_kept: int = 0) -> sqlite3.Connection:
    """By default the driver would keep a statement for each length of an `IN` list: megabytes."""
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


def file_identity(file: Path) -> tuple[int, ...] | None:
    """Changes when the store or its write-ahead log is deleted or replaced.

    SQLite would go on writing to a deleted file, and report success.
    """
    try:
        store, log = file.stat(), Path(f"{file}-wal").stat()
    except OSError:
        return None
    return (store.st_dev, store.st_ino, log.st_ino) if store.st_size else None


def keep_open(file: Path) -> sqlite3.Connection:
    """While this is open, SQLite keeps its write-ahead log, and no new file gets either inode."""
    connection = _connect(file)
    connection.execute("PRAGMA schema_version").fetchall()
    return connection


class SqliteBatchWriter:
    """Transactions straight through the driver, one at a time.

    A thread must win the interpreter back after each row, and a busy loop makes it wait for that.
    So the statements run on the loop, unless another process has the write lock.
    """

    def __init__(self, file: Path) -> None:
        self._file = file
        self._thread = ThreadPoolExecutor(1, "sqlite-batches")
        self._impatient: sqlite3.Connection | None = None
        self._unfinished: list[Future[None]] = []

    async def write(self, steps: _Steps) -> None:
        if connection := self._begin_at_once():
            outcome = self._write_begun(connection, steps)
        else:
            outcome = self._thread.submit(self._write_patiently, steps)
        self._unfinished.append(outcome)
        await asyncio.wrap_future(outcome)

    def _begin_at_once(self) -> sqlite3.Connection | None:
        self._unfinished = [each for each in self._unfinished if not each.done()]
        if self._unfinished:  # Their callers were cancelled, and the thread is still at them.
            return None
        if self._impatient is None:
            cache = f"cache_size=-{_BATCHES_CACHE_KIB}"
            self._impatient = _connect(self._file, "busy_timeout=0", cache, statements_kept=8)
        try:
            self._impatient.execute(_BEGIN_WRITING)
        except sqlite3.OperationalError:
            return None
        return self._impatient

    def _write_begun(self, connection: sqlite3.Connection, steps: _Steps) -> Future[None]:
        committing = threading.Event()

        def commit() -> None:
            committing.set()
            with connection:  # Which rolls back if the commit fails.
                connection.commit()

        try:
            _run(connection, steps)
            outcome = self._thread.submit(commit)
        except BaseException:
            connection.rollback()
            raise
        # Now `fsync` overlaps the loop's next work, and no cancellation can leave the lock taken.
        committing.wait()
        return outcome

    def _write_patiently(self, steps: _Steps) -> None:
        with closing(_connect(self._file)) as connection, connection:
            connection.execute(_BEGIN_WRITING)
            _run(connection, steps)

    async def close(self) -> None:
        def close() -> None:
            if self._impatient is not None:
                self._impatient.close()

        await asyncio.get_running_loop().run_in_executor(self._thread, close)
        self._thread.shutdown()


def _run(connection: sqlite3.Connection, steps: _Steps) -> None:
    for statement, rows in steps:
        connection.executemany(statement, rows)
