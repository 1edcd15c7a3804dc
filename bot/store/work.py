"""Work rows: one for each lane and key, saying when it is due and who holds it.

`due` follows the bot's clock, where a skew between replicas only delays. On PostgreSQL a lease
follows the database's clock. A claim raises the row's `token`, which fences off earlier holders.
"""

from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Double,
    Integer,
    Table,
    Text,
    and_,
    case,
    cast,
    extract,
    func,
    literal,
    or_,
    select,
    tuple_,
)
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import Database, Transaction, run_step
from bot.store.engines import Step
from bot.store.pruning import prune_when
from bot.store.tables import metadata

LEASE_SECONDS = 15.0

Row = tuple[str, int]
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
    Column("event_at", Double),  # When the oldest delivery came that it has yet to act on.
)
prune_when(work, lambda now: and_(work.c.due.is_(None), work.c.leased_until.is_(None)))


class LeaseLost(Exception):
    """Another worker has taken the row over. This one must stop."""


def _earlier(kept: ColumnElement[float], new: ColumnElement[float]) -> ColumnElement[float]:
    return case((new < kept, new), else_=func.coalesce(kept, new))


_MAKE_DUE = """
    INSERT INTO work (lane, key, due, event_at, token, not_before, failures)
    VALUES (:lane, :key, :due, :event_at, :token, 0, 0)
    ON CONFLICT (lane, key) DO UPDATE SET
        due = CASE WHEN work.due < excluded.due THEN work.due ELSE excluded.due END,
        event_at = coalesce(work.event_at, excluded.event_at)
"""


def making_due(rows: Iterable[Row], now: float, delay: float, event_at: float | None) -> Step:
    # Tokens start from the time, so that a row that was pruned and made again repeats none.
    values = {"due": now + delay, "event_at": event_at, "token": int(now * 1e6)}
    return _MAKE_DUE, [{"lane": lane, "key": key, **values} for lane, key in sorted(rows)]


async def wake(connection: AsyncConnection, lane: str, key: int, delay: float = 0) -> None:
    """Make a row due when this transaction commits. Of two times, the earlier one is kept."""
    transaction = Transaction.of(connection)
    now = transaction.database.clock.now().timestamp()
    step = making_due([(lane, key)], now, delay, None if delay else transaction.event_at)
    transaction.last_steps[lane, key, "wake", delay] = partial(run_step, connection, step)
    transaction.wakes_work = True


def _lease_clock(database: Database) -> ColumnElement[float]:
    if database.is_sqlite:
        return literal(database.clock.now().timestamp(), Double)
    return cast(extract("epoch", func.clock_timestamp()), Double)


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
            transaction.last_steps[self.lane, self.key, "fence"] = partial(self._renew, connection)
            yield connection

    async def renew(self) -> None:
        """Raises `LeaseLost`, so it also serves as a last look before an outside effect."""
        async with self.database.transaction("lease") as connection:
            await self._renew(connection)

    async def finish(self, again_in: float | None) -> None:
        if again_in is None:
            await self._release(failures=0)
        elif again_in > 0:
            await self._release(failures=0, due=self._due_in(again_in))
        else:
            await self._release(failures=0, due=self._due_in(0), event_at=self._same_event())

    async def fail(self, retry_in: float, at_least: float) -> None:
        """A wake-up may bring the retry forward, but no nearer than `at_least`."""
        await self._release(
            failures=self.failures + 1,
            due=self._due_in(retry_in),
            event_at=self._same_event(),
            not_before=self.database.clock.now().timestamp() + at_least,
        )

    def _due_in(self, seconds: float) -> ColumnElement[float]:
        now = self.database.clock.now().timestamp()
        return _earlier(work.c.due, literal(now + seconds, Double))

    def _same_event(self) -> ColumnElement[float]:
        return _earlier(work.c.event_at, literal(self.event_at, Double))

    async def _renew(self, connection: AsyncConnection) -> None:
        await self._update(connection, leased_until=_lease_clock(self.database) + LEASE_SECONDS)

    async def _release(self, **values: Any) -> None:
        async with self.database.transaction("lease") as connection:
            await self._update(connection, leased_until=None, token=self.token + 1, **values)

    async def _update(self, connection: AsyncConnection, **values: Any) -> None:
        held = and_(work.c.lane == self.lane, work.c.key == self.key, work.c.token == self.token)
        if not (await connection.execute(work.update().where(held).values(values))).rowcount:
            raise LeaseLost(f"{self.lane} {self.key}")


def _is_due(database: Database) -> ColumnElement[bool]:
    now = database.clock.now().timestamp()
    return and_(work.c.due <= now, work.c.not_before <= now)


async def claim(
    database: Database, lanes: Collection[str], limit: int, running: Collection[Row] = ()
) -> list[Lease]:
    """Lease the rows that have waited longest, and those whose holder has gone silent."""
    row = tuple_(work.c.lane, work.c.key)
    free = and_(work.c.leased_until.is_(None), _is_due(database))
    chosen = (
        select(work.c.lane, work.c.key, work.c.token, work.c.failures, work.c.event_at)
        .where(or_(free, work.c.leased_until < _lease_clock(database)))
        .where(work.c.lane.in_(lanes), row.not_in(running))
        .order_by(work.c.due.nulls_first(), work.c.lane, work.c.key)
        .limit(limit)
        .with_for_update(skip_locked=True)
    )
    async with database.transaction("lease") as connection:
        leases = [
            Lease(database, lane, key, token + 1, failures, event_at)
            for lane, key, token, failures, event_at in await connection.execute(chosen)
        ]
        until = _lease_clock(database) + LEASE_SECONDS
        await connection.execute(
            work.update()
            .where(row.in_([(lease.lane, lease.key) for lease in leases]))
            .values(due=None, event_at=None, leased_until=until, token=work.c.token + 1)
        )
    return leases


async def seconds_to_next(
    database: Database, lanes: Collection[str], running: Collection[Row]
) -> float | None:
    """How long until `claim` could give something, if nobody wakes a row meanwhile."""
    start = case((work.c.not_before > work.c.due, work.c.not_before), else_=work.c.due)
    wait = case(
        (work.c.leased_until.is_(None), start - database.clock.now().timestamp()),
        else_=work.c.leased_until - _lease_clock(database),
    )
    others = tuple_(work.c.lane, work.c.key).not_in(running)
    async with database.reading() as connection:
        seconds: float | None = await connection.scalar(
            select(func.min(wait)).where(work.c.lane.in_(lanes), others)
        )
    return seconds


async def take_over(database: Database) -> None:
    """End every lease now. For SQLite, where their holder was this process's forerunner."""
    async with database.transaction("lease") as connection:
        await connection.execute(
            work.update()
            .where(work.c.leased_until.is_not(None))
            .values(leased_until=None, token=work.c.token + 1, due=database.clock.now().timestamp())
        )


async def count_busy(connection: AsyncConnection, database: Database) -> dict[str, int]:
    """How many rows of each lane are due or running."""
    return await _count(connection, or_(work.c.leased_until.is_not(None), _is_due(database)))


async def count_failing(connection: AsyncConnection) -> dict[str, int]:
    """How many rows of each lane failed their last run."""
    return await _count(connection, work.c.failures > 0)


async def _count(connection: AsyncConnection, which: ColumnElement[bool]) -> dict[str, int]:
    counts = select(work.c.lane, func.count()).where(which).group_by(work.c.lane)
    return dict((await connection.execute(counts)).all())
