import asyncio

import pytest
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from bot.store.database import open_database
from bot.store.work import LeaseLost, claim, end_all_leases, seconds_until_due, wake, work
from tests.support.clocks import SkippingClock

LANES = ["checks", "train"]


@pytest.fixture
async def database(database_url):
    async with open_database(database_url, SkippingClock()) as database:
        yield database


async def woken(database, lane="checks", key=1, delay=0):
    async with database.transaction() as connection:
        await wake(connection, lane, key, delay)


async def claimed(database, limit=10):
    return await claim(database, LANES, limit)


async def expire_leases(database):
    async with database.transaction() as connection:
        await connection.execute(work.update().values(leased_until=1))


async def test_many_wake_ups_make_one_run(database):
    for _ in range(3):
        await woken(database, key=2**40)
    [lease] = await claimed(database)
    assert (lease.lane, lease.key) == ("checks", 2**40)
    await lease.finish(None)
    assert await claimed(database) == []
    assert await seconds_until_due(database, LANES, 1) == []


async def test_a_wake_up_during_a_run_waits_for_it_and_is_kept(database):
    await woken(database)
    [lease] = await claimed(database)
    await woken(database)
    assert await claimed(database) == []
    await lease.finish(3600)
    assert len(await claimed(database)) == 1


async def test_a_wake_up_that_is_rolled_back_wakes_nothing(database):
    async def fails():
        async with database.transaction() as connection:
            await wake(connection, "checks", 1)
            raise KeyError

    with pytest.raises(KeyError):
        await fails()
    assert not database.work_woken.is_set()
    assert await claimed(database) == []


async def test_the_earlier_of_two_times_is_kept(database):
    for delay in (500, 100, 900):
        await woken(database, delay=delay)
    assert await claimed(database) == []
    assert 70 < (await seconds_until_due(database, LANES, 1))[0] <= 100
    database.clock.skip(100)
    assert len(await claimed(database)) == 1


async def test_the_row_that_waited_longest_goes_first(database):
    for key in (3, 1, 2):
        await woken(database, key=key)
    assert [(await claimed(database, 1))[0].key for _ in range(3)] == [3, 1, 2]


async def test_a_lane_that_this_release_does_not_know_is_left_alone(database):
    await woken(database, "newer")
    assert await claimed(database) == []


async def test_a_wake_up_shortens_a_back_off_only_so_far(database):
    await woken(database)
    [lease] = await claimed(database)
    await lease.fail(retry_in=900, at_least=100)
    await woken(database)
    assert await claimed(database) == []
    database.clock.skip(100)
    [lease] = await claimed(database)
    assert lease.failures == 1


@pytest.mark.parametrize("lose", [expire_leases, end_all_leases])
async def test_an_earlier_holder_can_commit_nothing(database, lose):
    await woken(database)
    [old] = await claimed(database)
    assert 0 < (await seconds_until_due(database, LANES, 1))[0] <= 15
    await lose(database)
    [new] = await claimed(database)

    async def write(lease, key):
        async with lease.transaction() as connection:
            await wake(connection, "audit", key)

    for attempt in (write(old, 7), old.renew(), old.finish(None)):
        with pytest.raises(LeaseLost):
            await attempt
    await write(new, 8)
    async with database.reading() as connection:
        assert list(await connection.scalars(select(work.c.key).filter_by(lane="audit"))) == [8]


async def test_workers_that_claim_at_once_share_no_row(database, database_url):
    async with database.transaction() as connection:
        for key in range(20):
            await wake(connection, "checks", key)
    async with open_database(database_url) as other:
        shares = await asyncio.gather(*(claimed(one, 5) for one in [database, other] * 3))
    assert sorted(lease.key for share in shares for lease in share) == list(range(20))


async def test_lanes_that_wake_each_other_do_not_deadlock(database):
    await woken(database, "checks")
    await woken(database, "train")
    checks, train = await claimed(database)

    async def wakes(lease, other):
        for _ in range(10):
            async with lease.transaction() as connection:
                await wake(connection, other.lane, other.key)

    await asyncio.gather(wakes(checks, train), wakes(train, checks))
    await checks.finish(None)
    await train.finish(None)
    assert len(await claimed(database)) == 2


async def test_a_replica_that_freezes_in_a_transaction_loses_its_locks(postgresql, monkeypatch):
    async with open_database(await postgresql.new_database()) as database:
        await woken(database)
        [old] = await claimed(database)
        await expire_leases(database)
        locked, thaw = asyncio.Event(), asyncio.Event()

        async def freeze():
            with monkeypatch.context() as patch:
                patch.setattr("bot.store.postgresql.SILENT_TRANSACTION_SECONDS", 0.5)
                async with old.transaction() as connection:
                    await connection.execute(work.update().values(failures=99))
                    patch.undo()
                    locked.set()
                    await thaw.wait()

        frozen = asyncio.create_task(freeze())
        await locked.wait()
        await woken(database)  # Waits for the row's lock.
        [new] = await claimed(database)
        thaw.set()
        with pytest.raises(DBAPIError):
            await frozen
        assert new.failures == 0
        await new.finish(None)
