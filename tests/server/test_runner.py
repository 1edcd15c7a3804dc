import asyncio
from collections import Counter

import pytest

from bot.effects import Effects
from bot.store.work import end_all_leases, wake
from bot.work.runner import BURST_PAUSE_SECONDS
from tests.server.rig import Held, deliver, draining, settings, woken
from tests.support.clocks import SkippingClock
from tests.support.world import running_bot


class Crash(Exception):
    pass


@pytest.fixture
def clock():
    return SkippingClock()


@pytest.fixture
def start(tmp_path, database_url, clock):
    def start(lanes, effects=None, **changes):
        chosen = settings(tmp_path, DATABASE_URL=database_url, **changes)
        return running_bot(chosen, clock, effects, lanes)

    return start


async def skipping_until(clock, awaited, step):
    task = asyncio.ensure_future(awaited)
    while not (await asyncio.wait([task], timeout=0.02))[0]:
        clock.skip(step)
    return task.result()


async def test_wake_ups_during_a_run_cause_exactly_one_more(start):
    lane = Held()
    async with start({"checks": lane}) as bot:
        await woken(bot, "checks", 1)
        await lane.started.get()
        for _ in range(3):
            await woken(bot, "checks", 1)
        lane.go.set()
        await bot.quiet()
    assert lane.started.qsize() == 1


async def test_quiet_waits_for_slices_and_woken_lanes_but_not_for_later(start, clock):
    runs = []

    async def first(services, lease):
        runs.append("first")
        if len(runs) < 3:
            return 0
        async with lease.transaction() as connection:
            await wake(connection, "second", 1)
        return None

    async def second(services, lease):
        runs.append("second")
        return 3600

    async with start({"first": first, "second": second}) as bot:
        await woken(bot, "first", 1)
        await bot.quiet()
        assert runs == ["first"] * 3 + ["second"]
        clock.skip(3600)
        await bot.quiet()
    assert runs[3:] == ["second"] * 2


async def test_a_full_lane_takes_no_more_and_delays_no_other(start):
    audit, checks = Held(), Held()
    async with start({"audit": audit, "checks": checks}, MERGE_TRAIN_WORKERS="2") as bot:
        await woken(bot, "audit", *range(5))
        await woken(bot, "checks", 1)
        await checks.started.get()
        await audit.started.get()
        await audit.started.get()
        assert audit.started.empty()
        audit.go.set()
        checks.go.set()
        await bot.quiet()
    assert audit.started.qsize() == 3


@pytest.mark.parametrize("error", [ConnectionError, asyncio.CancelledError])
async def test_a_failing_row_backs_off_alone_and_recovers(start, clock, error):
    runs = Counter()
    times = []

    async def lane(services, lease):
        runs[lease.key] += 1
        if lease.key == 1:
            times.append(clock.monotonic())
            if lease.failures < 5:
                raise error

    async with start({"checks": lane}) as bot:
        await woken(bot, "checks", 1, 2)
        await bot.quiet()
        assert runs[2] == 1
        await skipping_until(clock, bot.quiet(with_retries=True), 2)
    assert runs == {1: 6, 2: 1}
    assert times[5] - times[4] >= 8


async def test_retry_after_holds_whatever_wakes_the_row(start, clock):
    runs = []

    class Limited(Exception):
        retry_after = 600

    async def lane(services, lease):
        runs.append(lease.failures)
        if not lease.failures:
            raise Limited

    async with start({"checks": lane}) as bot:
        for seconds, expected in [(0, [0]), (500, [0]), (100, [0, 1])]:
            clock.skip(seconds)
            await woken(bot, "checks", 1)
            await bot.quiet()
            assert runs == expected


async def test_a_long_run_renews_its_lease_and_stops_once_it_is_lost(start, clock):
    lane = Held()
    commits = asyncio.Queue()

    class Watching(Effects):
        async def after(self, effect):
            commits.put_nowait(effect.action)

    async with start({"train": lane}, Watching()) as bot:
        await woken(bot, "train", 1)
        await lane.started.get()
        while not commits.empty():
            commits.get_nowait()
        for _ in range(5):
            assert await skipping_until(clock, commits.get(), 5) == "lease"
        assert not lane.cancelled.is_set()
        await end_all_leases(bot.services.database)
        await skipping_until(clock, lane.cancelled.wait(), 5)
        lane.go.set()
        await bot.quiet()
    assert lane.started.qsize() == 1


async def test_a_run_stops_when_it_cannot_renew_and_goes_on_when_the_store_is_back(start, clock):
    lane = Held()

    class FullDisk(Effects):
        full = False

        async def before(self, effect):
            if self.full:
                raise OSError("No space left on device")

    disk = FullDisk()
    async with start({"train": lane}, disk) as bot:
        await woken(bot, "train", 1)
        await lane.started.get()
        disk.full = True
        await skipping_until(clock, lane.cancelled.wait(), 5)
        disk.full = False
        lane.go.set()
        await skipping_until(clock, lane.started.get(), 5)


async def test_a_shutdown_hands_unfinished_work_to_the_next_process(start, clock):
    old, new = Held(), Held()

    async def first_life():
        async with start({"train": old}) as bot:
            await woken(bot, "train", 1)
            await old.started.get()

    await skipping_until(clock, first_life(), 0.2)
    assert old.cancelled.is_set()
    new.go.set()
    async with asyncio.timeout(10), start({"train": new}) as bot:  # Sooner than a lease runs out.
        await bot.quiet()
    assert new.started.qsize() == 1


async def test_on_sqlite_a_restart_takes_over_at_once(tmp_path):
    class Stopped(SkippingClock):
        """No lease runs out by this clock."""

        def now(self, moment=SkippingClock().now()):  # noqa: B008
            return moment

    old, new = Held(), Held()

    async def first_life():
        async with running_bot(settings(tmp_path), Stopped(), lanes={"train": old}) as bot:
            await woken(bot, "train", 1)
            await old.started.get()
            raise Crash

    with pytest.raises(Crash):
        await first_life()
    new.go.set()
    async with running_bot(settings(tmp_path), Stopped(), lanes={"train": new}) as bot:
        await bot.quiet()
    assert new.started.qsize() == 1


async def test_two_replicas_share_the_rows_and_never_run_one_together(tmp_path, postgresql):
    chosen = settings(
        tmp_path, DATABASE_URL=await postgresql.new_database(), MERGE_TRAIN_WORKERS="3"
    )
    lanes = Held(), Held()
    async with (
        running_bot(chosen, lanes={"checks": lanes[0]}) as one,
        running_bot(chosen, lanes={"checks": lanes[1]}) as other,
    ):
        await woken(one, "checks", *range(6))
        other.services.database.work_woken.set()
        keys = [await lane.started.get() for lane in lanes for _ in range(3)]
        for lane in lanes:
            lane.go.set()
    assert sorted(keys) == list(range(6))


async def test_workers_give_way_to_a_burst_and_then_handle_all_of_it(tmp_path):
    giving_way, go = asyncio.Event(), asyncio.Event()

    class Pausing(SkippingClock):
        async def wait(self, event, seconds):
            if seconds == BURST_PAUSE_SECONDS:
                giving_way.set()
                return await go.wait()
            return await super().wait(event, seconds)

    seen = []
    async with running_bot(settings(tmp_path), Pausing(), lanes={"refresh": draining(seen)}) as bot:
        sent = 0
        while not giving_way.is_set():
            await asyncio.gather(*(deliver(bot.url) for _ in range(32)))
            sent += 32
        await deliver(bot.url)
        assert len(seen) <= sent
        go.set()
        await bot.quiet()
    assert len(seen) == sent + 1
