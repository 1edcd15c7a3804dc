"""Opens the store and runs its transactions, on SQLite or PostgreSQL."""

import asyncio
import sqlite3
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    asynccontextmanager,
    closing,
    contextmanager,
    nullcontext,
)
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import URL, Insert, Table, text
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from bot.clock import Clock
from bot.effects import Effect, Effects
from bot.store.migrations import NewerStore, is_current, upgrade
from bot.store.postgresql import postgresql_engines, store_identity_sql
from bot.store.sqlite import SqliteBatchWriter, file_identity, keep_open, sqlite_engines
from bot.store.urls import parse_url

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

Statement = tuple[str, Sequence[Mapping[str, Any]]]
"""SQL that both databases understand, and for each run of it, its `:named` values."""

_CommitStep = Callable[[], Awaitable[object]]
_prepared = cache(text)


class CannotOpenStore(Exception):
    """The store cannot be opened. The message follows "The database", with cause and fix."""


class StoreGone(Exception):
    """The store was deleted or replaced. This process remembers another, so it must not write."""

    def __init__(self) -> None:
        super().__init__(
            "The store was deleted or replaced while the server ran. "
            "Restore it from a backup if you have one, and start the server again."
        )


@dataclass(slots=True)
class Transaction:
    """What an open write transaction still has to do."""

    database: "Database"
    before_commit: dict[tuple[Any, ...], _CommitStep] = field(default_factory=dict)
    """Run just before the commit, in key order, so that shared rows are locked briefly and
    cannot deadlock."""
    wakes_work: bool = False
    event_at: float | None = None
    """When the delivery came that led to this. The rows that it wakes inherit it."""

    @staticmethod
    def of(connection: AsyncConnection) -> "Transaction":
        assert connection.sync_connection is not None
        found: Transaction = connection.sync_connection.get_execution_options()["transaction"]
        return found


class Database:
    """The open store, from which connections for reading and for writing are taken."""

    def __init__(self, url: URL, clock: Clock, effects: Effects) -> None:
        self.url = url
        self.clock = clock
        self.is_sqlite = url.drivername == "sqlite"
        self.work_woken = asyncio.Event()
        """Set by each commit that makes work due, so that local workers need not poll."""
        self._effects = effects
        self._writing: set[asyncio.Task[Any] | None] = set()
        self._opened: object = None
        """Which store this is, once it has been migrated."""
        self._kept_open: sqlite3.Connection | None = None
        self._real_file = self.file.resolve()  # The log lies beside the target of a symbolic link.
        self._batches = SqliteBatchWriter(self.file) if self.is_sqlite else None
        self._turn: AbstractAsyncContextManager[object] = nullcontext()
        if self.is_sqlite:
            self._writer, self._unsynced, self._reader = sqlite_engines(self.file)
            self._turn = asyncio.Lock()  # SQLite's own waiting polls, and is not fair.
        else:
            self._writer, self._reader = postgresql_engines(url, self._require_same)
            self._unsynced = self._writer  # Leases outlive its crash, so none may be undone.

    @property
    def file(self) -> Path:
        """Where a SQLite store lies."""
        return Path(self.url.database or "")

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[AsyncConnection]:
        """A connection with one consistent view. It waits for no writer, and cannot write."""
        self._require_files()
        async with self._reader.connect() as connection:
            yield connection

    def transaction(self, action: str = "commit") -> AbstractAsyncContextManager[AsyncConnection]:
        """Commits at the end of the block. Never wait for GitHub or git inside it."""
        return self._transaction(self._writer, action)

    def lease_transaction(self) -> AbstractAsyncContextManager[AsyncConnection]:
        """A transaction for leases. On SQLite a power cut may undo it, which only repeats work."""
        return self._transaction(self._unsynced, "lease")

    @asynccontextmanager
    async def _transaction(
        self, engine: AsyncEngine, action: str
    ) -> AsyncIterator[AsyncConnection]:
        task = asyncio.current_task()
        if task in self._writing:
            raise RuntimeError("A transaction inside another would wait for ever.")
        self._writing.add(task)
        try:
            self._require_files()
            async with self._turn, engine.connect() as connection:
                transaction = Transaction(self)
                await connection.execution_options(transaction=transaction)
                yield connection
                for key in sorted(transaction.before_commit):
                    await transaction.before_commit[key]()
                async with self._effects.performing(Effect("store", action)):
                    await connection.commit()
                    if transaction.wakes_work:
                        self.work_woken.set()
            self._require_files()
        finally:
            self._writing.discard(task)

    async def write_batch(self, action: str, *statements: Statement) -> None:
        """A transaction for the hottest path. On SQLite it goes around SQLAlchemy."""
        if self._batches is None:
            async with self.transaction(action) as connection:
                for statement in statements:
                    await run_statement(connection, statement)
            return
        self._require_files()
        async with self._turn, self._effects.performing(Effect("store", action)):
            await self._batches.write(statements)
        self._require_files()

    async def require_intact(self) -> None:
        """Raises unless the store that was opened still answers."""
        async with self.reading() as connection:
            if self.is_sqlite:
                await connection.execute(text("SELECT version_num FROM alembic_version"))
            else:
                self._require_same(await connection.scalar(text(f"SELECT {store_identity_sql()}")))

    def _require_files(self) -> None:
        if self._kept_open is not None:
            self._require_same(file_identity(self._real_file))

    def _require_same(self, found: object) -> None:
        if self._opened is not None and found != self._opened:
            raise StoreGone

    async def migrate(self) -> None:
        self._opened = None
        with _explain_failure(self.url):
            if self.is_sqlite:
                await self._use_write_ahead_log()
            async with self._writer.begin() as connection:
                await connection.run_sync(upgrade)
                if not self.is_sqlite:
                    self._opened = await connection.scalar(text(f"SELECT {store_identity_sql()}"))
            if self.is_sqlite:
                self._kept_open = self._kept_open or keep_open(self.file)
                self._opened = file_identity(self._real_file)

    async def _use_write_ahead_log(self) -> None:
        """SQLite does not wait for this lock, so two processes that start at once must."""
        self.file.parent.mkdir(parents=True, exist_ok=True)
        for tries_left in reversed(range(100)):
            try:
                with closing(sqlite3.connect(self.file)) as connection:
                    connection.execute("PRAGMA journal_mode=WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or not tries_left:
                    raise
            await self.clock.sleep(0.05)

    async def close(self) -> None:
        await self._reader.dispose()
        await self._unsynced.dispose()
        await self._writer.dispose()
        if self._batches is not None:
            await self._batches.close()
        if self._kept_open is not None:
            await asyncio.to_thread(self._kept_open.close)  # The last to close writes the log back.


@contextmanager
def _explain_failure(url: URL) -> Iterator[None]:
    try:
        yield
    except NewerStore as error:
        raise CannotOpenStore(f"is from a later release: {error}. Upgrade merge-train.") from None
    except Exception as error:  # Each driver has several families of its own.
        cause = str(getattr(error, "orig", error)).partition("\n")[0] or "no answer in time"
        fix = (
            "Check that it is a SQLite file, in a folder that this user may write to."
            if url.drivername == "sqlite"
            else "Check that the server runs, and the URL's host, name, user and password."
        )
        if isinstance(error, ssl.SSLCertVerificationError):
            fix = "Use the host name in its certificate, and give its root with sslrootcert=FILE."
        raise CannotOpenStore(f"cannot be opened: {cause.rstrip('.')}. {fix}") from error


@asynccontextmanager
async def open_database(
    url: str, clock: Clock | None = None, effects: Effects | None = None
) -> AsyncIterator[Database]:
    """Connect, and bring the tables up to date."""
    database = Database(parse_url(url), clock or Clock(), effects or Effects())
    try:
        await database.migrate()
        yield database
    finally:
        await database.close()


Found = TypeVar("Found")


async def check_database(
    url: str, read: Callable[[AsyncConnection], Awaitable[Found]]
) -> Found | None:
    """Raises `CannotOpenStore` as `open_database` would, but creates and migrates nothing.

    Gives what `read` finds, or None unless the tables are those of this release.
    """
    database = Database(parse_url(url), Clock(), Effects())
    try:
        if not database.is_sqlite or await asyncio.to_thread(database.file.exists):
            with _explain_failure(database.url):
                async with database.reading() as connection:
                    return await read(connection) if await connection.run_sync(is_current) else None
        return None
    finally:
        await database.close()


async def run_statement(connection: AsyncConnection, statement: Statement) -> None:
    sql, rows = statement
    await connection.execute(_prepared(sql), rows)


def insert_for(connection: AsyncConnection, table: Table) -> "sqlite.Insert | postgresql.Insert":
    """An `INSERT` that has `on_conflict_do_update`, `on_conflict_do_nothing` and `excluded`."""
    return _insert(connection.dialect.name, table)


def _insert(dialect: str, table: Table) -> "sqlite.Insert | postgresql.Insert":
    if dialect == "sqlite":
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql  # A server on SQLite need not hold its 2.5 MB.

    return postgresql.insert(table)


async def upsert(connection: AsyncConnection, table: Table, *rows: Mapping[str, Any]) -> None:
    """Insert rows, which name the same columns. Where the primary key exists, set those columns."""
    if not rows:
        return
    await connection.execute(_upsert(connection.dialect.name, table, tuple(rows[0])), rows)


@cache
def _upsert(dialect: str, table: Table, names: tuple[str, ...]) -> Insert:
    insert = _insert(dialect, table)
    key: Sequence[str] = table.primary_key.columns.keys()
    if changes := {name: insert.excluded[name] for name in names if name not in key}:
        return insert.on_conflict_do_update(index_elements=key, set_=changes)
    return insert.on_conflict_do_nothing()


async def insert_new(connection: AsyncConnection, table: Table, row: Mapping[str, Any]) -> bool:
    """Insert a row unless one of its unique keys is taken. True if it was inserted."""
    result = await connection.execute(_insert_new(connection.dialect.name, table), row)
    return result.first() is not None


@cache
def _insert_new(dialect: str, table: Table) -> Insert:
    return _insert(dialect, table).on_conflict_do_nothing().returning(*table.primary_key)


def current_time(connection: AsyncConnection) -> datetime:
    """The bot's time, for code that is given only a transaction."""
    return Transaction.of(connection).database.clock.now()
