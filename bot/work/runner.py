"""Claims the work rows that are due, and runs their lanes."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial

from bot.git.mirrors import detect_wiped_mirrors
from bot.store import work
from bot.store.work import LEASE_SECONDS, Lease, LeaseLost, WorkRow
from bot.work.lanes import WOKEN_AT_START, Lane
from bot.work.logs import log_context
from bot.work.metrics import current_metrics
from bot.work.services import Services

_log = logging.getLogger(__name__)

GRACE_SECONDS = 5.0
"""How long a shutdown waits for running lanes."""
BURST_PAUSE_SECONDS = 0.5
"""How long no work is started after a burst of deliveries, which GitHub will not send again."""

_POLL_SECONDS = 2.0  # Only other replicas' rows need it: a commit here wakes the runner.
_WOKEN_RETRY_SECONDS = 10.0

_Release = Callable[[], Awaitable[None]]


class Runner:
    """Runs the lanes. Each has its own workers, so a slow one delays no other."""

    def __init__(self, services: Services, lanes: Mapping[str, Lane]) -> None:
        self.lanes = lanes
        self._services = services
        self._database = services.database
        self._clock = services.clock
        self._workers: dict[WorkRow, asyncio.Task[None]] = {}
        self._runs: set[asyncio.Task[float | None]] = set()
        self._stopping = asyncio.Event()
        self._polled = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Runs work, and hands unfinished rows back at the end. An exception acts as a crash."""
        if self._database.is_sqlite:
            await work.end_all_leases(self._database)
        async with self._database.lease_transaction() as connection:
            for lane, key in WOKEN_AT_START:
                await work.wake(connection, lane, key)
        dispatcher = asyncio.create_task(self._dispatch())
        try:
            yield
            await self._wind_down(dispatcher)
        finally:
            self._stopping.set()
            tasks = [dispatcher, *self._workers.values(), *self._runs]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def quiet(self, with_retries: bool = False) -> None:
        """Returns once no row is due or running. `with_retries` waits for failing ones too."""
        while True:
            polled = self._polled
            if not self._workers:
                async with self._database.reading() as connection:
                    waiting = await work.count_busy(connection, self._database)
                    if with_retries:
                        waiting |= await work.count_failing(connection)
                if waiting.keys().isdisjoint(self.lanes):
                    return
            await polled.wait()

    async def _wind_down(self, dispatcher: asyncio.Task[None]) -> None:
        self._stopping.set()
        self._database.work_woken.set()
        await self._within_grace([dispatcher])
        await self._within_grace(list(self._workers.values()))
        for run in self._runs:
            run.cancel()
        await self._within_grace(list(self._workers.values()))

    async def _within_grace(self, tasks: list[asyncio.Task[None]]) -> None:
        all_done = asyncio.Event()
        asyncio.gather(*tasks, return_exceptions=True).add_done_callback(lambda _: all_done.set())
        await self._clock.wait(all_done, GRACE_SECONDS)

    async def _dispatch(self) -> None:
        failures = 0
        while not self._stopping.is_set():
            self._database.work_woken.clear()
            try:
                wait = await self._start_what_is_due()
                failures = 0
            except Exception:
                failures += 1
                self._report("store", "Cannot look for work")
                await self._clock.wait(self._stopping, self._clock.backoff(failures, 0.2, 10))
                continue
            self._polled.set()
            self._polled = asyncio.Event()
            if wait > 0:
                await self._clock.wait(self._database.work_woken, min(wait, _POLL_SECONDS))
            if self._services.webhook_burst.is_set():
                self._services.webhook_burst.clear()
                await self._clock.wait(self._stopping, BURST_PAUSE_SECONDS)

    async def _start_what_is_due(self) -> float:
        """Gives the seconds until the next poll."""
        taken = Counter(lane for lane, _ in self._workers)
        most = self._services.settings.merge_train_workers
        free = {lane: most - taken[lane] for lane in self.lanes if taken[lane] < most}
        room = min(free.values(), default=0)
        waits = await work.seconds_until_due(self._database, free, room + 1, list(self._workers))
        due = sum(wait <= 0 for wait in waits)
        leases = await work.claim(self._database, free, room, list(self._workers)) if due else []
        for lease in leases:
            self._workers[lease.lane, lease.key] = asyncio.create_task(self._work(lease))
        if len(leases) < due:
            return 0 if leases else 0.1  # Another replica has the row locked.
        return min(waits[due:], default=_POLL_SECONDS)

    async def _work(self, lease: Lease) -> None:
        current_metrics.set(self._services.metrics)
        log_context.set({"lane": lease.lane, "key": lease.key})
        try:
            with self._services.metrics.run_seconds.labels(lease.lane).time():
                run = await self._run_while_leased(lease)
            await self._persist(self._release_for(lease, run))
        except LeaseLost:
            _log.warning("Another worker has taken this work over")
        finally:
            del self._workers[lease.lane, lease.key]
            self._database.work_woken.set()

    async def _run_while_leased(self, lease: Lease) -> asyncio.Task[float | None]:
        async def call() -> float | None:
            with detect_wiped_mirrors():
                return await self.lanes[lease.lane](lease)

        run = asyncio.create_task(call())
        ended = asyncio.Event()
        self._runs.add(run)
        run.add_done_callback(self._runs.discard)
        run.add_done_callback(lambda _: ended.set())
        try:
            await self._renew_until(ended, lease)
        finally:
            if not run.cancelling():
                run.cancel()
            await asyncio.gather(run, return_exceptions=True)
        return run

    async def _renew_until(self, ended: asyncio.Event, lease: Lease) -> None:
        """Gives up when the lease may have run out, as another replica may then take the row."""
        misses = 0
        while misses < 2 and not await self._clock.wait(ended, LEASE_SECONDS / 3):
            try:
                await lease.renew()
                misses = 0
            except LeaseLost:
                # A write in flight must meet the fence itself, to take back what it has repeated.
                await self._clock.wait(ended, LEASE_SECONDS / 3)
                raise
            except Exception:
                misses += 1
                self._report("store", "Cannot renew a lease")

    def _release_for(self, lease: Lease, run: asyncio.Task[float | None]) -> _Release:
        try:
            return partial(lease.finish, run.result())
        except LeaseLost:
            raise
        except (Exception, asyncio.CancelledError) as error:
            asked = getattr(error, "retry_after", None)
            if asked is not None:
                self._services.metrics.errors.labels(lease.lane).inc()
                _log.warning("Waiting as asked: %s", error, extra={"retry_in": asked})
                return partial(lease.fail, asked, asked)
            if self._stopping.is_set():  # Cancelled, or the host's signal has ended its git too.
                _log.info("Handing unfinished work back")
                return partial(lease.finish, 0)
            wait = self._clock.backoff(lease.failures + 1)
            self._report(lease.lane, "Work failed, and is kept", retry_in=round(wait, 1))
            return partial(lease.fail, wait, min(wait, _WOKEN_RETRY_SECONDS))

    async def _persist(self, release: _Release) -> None:
        """If it never gets through, the lease runs out, and the row runs once more."""
        for failures in range(1, 6):
            try:
                await release()
                return
            except LeaseLost:
                raise
            except Exception:
                self._report("store", "Cannot hand a lease back")
            await self._clock.sleep(self._clock.backoff(failures, 0.2))

    def _report(self, source: str, message: str, **fields: object) -> None:
        self._services.metrics.errors.labels(source).inc()
        _log.exception(message, extra=fields)
