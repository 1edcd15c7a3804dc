"""Schedules work: a row for each lane and key says when it is due and who holds its lease.

`due` follows the bot's clock, where a skew between replicas only delays. On PostgreSQL a lease
follows the database's clock. A claim raises the row's `token`, which fences off earlier holders.
"""

from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Double,
    Integer,
    Table,
    Text,
    Update,
    and_,
    bindparam,
    case,
    cast,
    extract,
    func,
    or_,
    select,
    tuple_,
)
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.clock import Clock
from bot.store.database import Database, Statement, Transaction, run_statement
from bot.store.tables import metadata, prune_when

LEASE_SECONDS = 15.0

WorkRow = tuple[str, int]
"""A lane and a key."""

work = Table(
    "work",
    metadata,
    Column("lane", Text, primary_key=True),
    Column("key", BigInteger, primary_key=True),
    Column("due", Double, index=True),
    Column("not_before", Double, nullable=False),  # A wake-up does not end a back-off.
    Column("leased_until", Double, index=True),
    Column("token", BigInteger, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("event_at", Double),  # The arrival of the oldest delivery that awaits it.
)
prune_when(work, lambda now: and_(work.c.due.is_(None), work.c.leased_until.is_(None)))


class LeaseLost(Exception):
    """Another worker has taken the row over. This one must stop."""


_MAKE_DUE = """
    INSERT INTO work (lane, key, due, event_at, token, not_before, failures)
    VALUES (:lane, :key, :due, :event_at, :token, 0, 0)
    ON CONFLICT (lane, key) DO UPDATE SET
        due = CASE WHEN work.due < excluded.due THEN work.due ELSE excluded.due END,
        event_at = coalesce(work.event_at, excluded.event_at)
"""


def wake_statement(
    rows: Iterable[WorkRow], now: float, delay: float, event_at: float | None
) -> Statement:
    # Tokens start from the time, so that a row that was pruned and made again repeats none.
    values = {"due": now + delay, "event_at": event_at, "token": int(now * 1e6)}
    return _MAKE_DUE, [{"lane": lane, "key": key, **values} for lane, key in sorted(rows)]


async def wake(connection: AsyncConnection, lane: str, key: int, delay: float = 0) -> None:
    """Make a row due when this transaction commits. Of two times, the earlier one is kept."""
    transaction = Transaction.of(connection)
    now = _now(transaction.database)
    step = wake_statement([(lane, key)], now, delay, None if delay else transaction.event_at)
    transaction.before_commit[lane, key, "wake", delay] = partial(run_statement, connection, step)
    transaction.wakes_work = True


def _earlier(kept: ColumnElement[float], name: str) -> ColumnElement[float]:
    new = bindparam(name, type_=Double)
    return case((new < kept, new), else_=func.coalesce(kept, new))


_NOW = bindparam("now", type_=Double)
_IS_FREE = work.c.leased_until.is_(None)
_IS_DUE = and_(work.c.due <= _NOW, work.c.not_before <= _NOW)
_IS_WANTED = and_(
    work.c.lane.in_(bindparam("lanes", expanding=True)),
    tuple_(work.c.lane, work.c.key).not_in(bindparam("running", expanding=True)),
)
_UPDATE_IF_HELD = work.update().where(
    work.c.lane == bindparam("held_lane"),
    work.c.key == bindparam("held_key"),
    work.c.token == bindparam("held_token"),
)
_RELEASE = _UPDATE_IF_HELD.values(
    leased_until=None,
    token=work.c.token + 1,
    due=_earlier(work.c.due, "again_at"),
    event_at=_earlier(work.c.event_at, "same_event_at"),
)
_COUNT = select(work.c.lane, func.count()).group_by(work.c.lane)
_COUNT_BUSY = _COUNT.where(or_(~_IS_FREE, _IS_DUE))
_COUNT_FAILING = _COUNT.where(work.c.failures > 0)


class _LeaseStatements:
    """The statements that read the leases' clock. Building one costs more than running it."""

    def __init__(self, is_sqlite: bool) -> None:
        now = _NOW if is_sqlite else cast(extract("epoch", func.clock_timestamp()), Double)
        self.renew = _UPDATE_IF_HELD.values(leased_until=now + LEASE_SECONDS)
        self.lease = self.renew.values(due=None, event_at=None, token=work.c.token + 1)
        self.choose = (
            select(work.c.lane, work.c.key, work.c.token, work.c.failures, work.c.event_at)
            .where(_IS_WANTED, or_(and_(_IS_FREE, _IS_DUE), work.c.leased_until < now))
            .order_by(work.c.due.nulls_first(), work.c.lane, work.c.key)
            .limit(bindparam("limit", type_=Integer))
            .with_for_update(skip_locked=True)
        )
        start = case((work.c.not_before > work.c.due, work.c.not_before), else_=work.c.due)
        wait = case((_IS_FREE, start - _NOW), else_=work.c.leased_until - now).label("wait")
        self.waits = (
            select(wait)
            .where(_IS_WANTED, or_(work.c.due.is_not(None), ~_IS_FREE))
            .order_by(wait)
            .limit(bindparam("limit", type_=Integer))
        )


_lease_statements = cache(_LeaseStatements)


def _now(database: Database) -> float:
    return database.clock.now().timestamp()


def _held(lane: str, key: int, token: int, now: float) -> dict[str, Any]:
    return {"held_lane": lane, "held_key": key, "held_token": token, "now": now}


@dataclass(frozen=True, slots=True)
class Lease:
    """The right to run one row."""

    database: Database
    lane: str
    key: int
    token: int
    failures: int
    """How many runs in a row have failed before this one."""
    event_at: float | None
    """When the delivery came that led to this run, if one did."""

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncConnection]:
        """A write transaction that commits only if the lease is still held, else `LeaseLost`."""
        async with self.database.transaction() as connection:
            transaction = Transaction.of(connection)
            transaction.event_at = self.event_at
            fence = partial(self._renew, connection)
            transaction.before_commit[self.lane, self.key, "fence"] = fence
            yield connection

    @property
    def clock(self) -> Clock:
        return self.database.clock

    def is_next_after(self, token: int | None) -> bool:
        """Whether nobody else has run the row since the lease with that token was released."""
        return token == self.token - 2  # Releasing and claiming each raise it by one.

    async def renew(self) -> None:
        """Extend the lease. It raises `LeaseLost`, so it also guards an outside effect."""
        async with self.database.lease_transaction() as connection:
            await self._renew(connection)

    async def finish(self, again_in: float | None) -> None:
        await self._release(again_in, 0, 0, self.event_at if again_in == 0 else None)

    async def fail(self, retry_in: float, at_least: float) -> None:
        """Release the row for a retry. A wake-up may bring that forward, up to `at_least`."""
        not_before = _now(self.database) + at_least
        await self._release(retry_in, not_before, self.failures + 1, self.event_at)

    async def _renew(self, connection: AsyncConnection) -> None:
        await self._update(connection, _lease_statements(self.database.is_sqlite).renew, {})

    async def _update(
        self, connection: AsyncConnection, statement: Update, values: dict[str, Any]
    ) -> None:
        held = _held(self.lane, self.key, self.token, _now(self.database))
        if not (await connection.execute(statement, held | values)).rowcount:
            raise LeaseLost(f"{self.lane} {self.key}")

    async def _release(
        self, again_in: float | None, not_before: float, failures: int, event_at: float | None
    ) -> None:
        values = {
            "again_at": None if again_in is None else _now(self.database) + again_in,
            "same_event_at": event_at,
            "not_before": not_before,
            "failures": failures,
        }
        async with self.database.lease_transaction() as connection:
            await self._update(connection, _RELEASE, values)


async def seconds_until_due(
    database: Database, lanes: Collection[str], limit: int, running: Collection[WorkRow] = ()
) -> list[float]:
    """For the next few rows, the seconds until `claim` could give them. 0 or less means now."""
    wanted = {"lanes": list(lanes), "running": list(running), "limit": limit, "now": _now(database)}
    async with database.reading() as connection:
        return list(await connection.scalars(_lease_statements(database.is_sqlite).waits, wanted))


async def claim(
    database: Database, lanes: Collection[str], limit: int, running: Collection[WorkRow] = ()
) -> list[Lease]:
    """Lease the rows that have waited longest, and those whose holder has gone silent."""
    statements = _lease_statements(database.is_sqlite)
    wanted = {"lanes": list(lanes), "running": list(running), "limit": limit}
    async with database.lease_transaction() as connection:
        now = _now(database)
        rows = (await connection.execute(statements.choose, wanted | {"now": now})).all()
        if rows:
            held = [_held(row.lane, row.key, row.token, now) for row in rows]
            await connection.execute(statements.lease, held)
    return [Lease(database, lane, key, token + 1, *rest) for lane, key, token, *rest in rows]


async def end_all_leases(database: Database) -> None:
    """End every lease now. On SQLite, only an earlier run of the server can have held them."""
    ended = {"leased_until": None, "token": work.c.token + 1, "due": _now(database)}
    async with database.lease_transaction() as connection:
        await connection.execute(work.update().where(~_IS_FREE).values(ended))


async def count_busy(connection: AsyncConnection, database: Database) -> dict[str, int]:
    """How many rows of each lane are due or running."""
    return dict((await connection.execute(_COUNT_BUSY, {"now": _now(database)})).all())


async def count_failing(connection: AsyncConnection) -> dict[str, int]:
    """How many rows of each lane failed their last run."""
    return dict((await connection.execute(_COUNT_FAILING)).all())
