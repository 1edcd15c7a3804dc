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
    Connection,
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

from bot.store.database import Database, Transaction, insert_for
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
)


class LeaseLost(Exception):
    """Another worker has taken the row over. This one must stop."""


def _earlier(due: ColumnElement[float]) -> ColumnElement[float]:
    return case((work.c.due < due, work.c.due), else_=due)


def mark_due(connection: Connection, rows: Iterable[Row], now: float, delay: float = 0) -> None:
    insert = insert_for(connection, work)
    # Tokens start from the time, so that a row that was pruned and made again repeats none.
    new = {"due": now + delay, "not_before": 0, "token": int(now * 1e6), "failures": 0}
    connection.execute(
        insert.on_conflict_do_update(
            index_elements=["lane", "key"], set_={"due": _earlier(insert.excluded.due)}
        ),
        [{"lane": lane, "key": key, **new} for lane, key in sorted(rows)],
    )


async def wake(connection: AsyncConnection, lane: str, key: int, delay: float = 0) -> None:
    """Make a row due when this transaction commits. Of two times, the earlier one is kept."""
    transaction = Transaction.of(connection)
    now = transaction.database.clock.now().timestamp()
    transaction.wakes_work = True
    transaction.last_steps[lane, key, "wake", delay] = partial(
        connection.run_sync, mark_due, [(lane, key)], now, delay
    )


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

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncConnection]:
        """A write transaction that commits only if the lease is still held, else `LeaseLost`."""
        async with self.database.transaction() as connection:
            fence = partial(self._renew, connection)
            Transaction.of(connection).last_steps[self.lane, self.key, "fence"] = fence
            yield connection

    async def renew(self) -> None:
        """Raises `LeaseLost`, so it also serves as a last look before an outside effect."""
        async with self.database.transaction("lease") as connection:
            await self._renew(connection)

    async def finish(self, again_in: float | None) -> None:
        if again_in is None:
            await self._release(failures=0)
        else:
            await self._release(failures=0, due=self._due_in(again_in))

    async def fail(self, retry_in: float, at_least: float) -> None:
        """A wake-up may bring the retry forward, but no nearer than `at_least`."""
        await self._release(
            failures=self.failures + 1,
            due=self._due_in(retry_in),
            not_before=self.database.clock.now().timestamp() + at_least,
        )

    def _due_in(self, seconds: float) -> ColumnElement[float]:
        return _earlier(literal(self.database.clock.now().timestamp() + seconds, Double))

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
        select(work.c.lane, work.c.key)
        .where(or_(free, work.c.leased_until < _lease_clock(database)))
        .where(work.c.lane.in_(lanes), row.not_in(running))
        .order_by(work.c.due.nulls_first(), work.c.lane, work.c.key)
        .limit(limit)
        .with_for_update(skip_locked=True)
    )
    async with database.transaction("lease") as connection:
        rows = [tuple(found) for found in await connection.execute(chosen)]
        if not rows:
            return []
        until = _lease_clock(database) + LEASE_SECONDS
        claimed = await connection.execute(
            work.update()
            .where(row.in_(rows))
            .values(due=None, leased_until=until, token=work.c.token + 1)
            .returning(work.c.lane, work.c.key, work.c.token, work.c.failures)
        )
        return [Lease(database, *found) for found in sorted(claimed)]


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
    busy = or_(work.c.leased_until.is_not(None), _is_due(database))
    counts = select(work.c.lane, func.count()).where(busy).group_by(work.c.lane)
    return dict((await connection.execute(counts)).all())
