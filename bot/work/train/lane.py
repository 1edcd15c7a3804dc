"""The `train` lane: finish what has begun, look again, then take steps until there is none."""

from dataclasses import replace
from functools import partial

from bot.store import inbox, trains
from bot.store.copies import repo_copies
from bot.store.work import Lease, wake
from bot.work.context import look
from bot.work.services import Services
from bot.work.train import arrivals, candidates, gate, readiness
from bot.work.train.building import build, restore
from bot.work.train.facts import POLL_SECONDS, FactCache, FactReader
from bot.work.train.recording import apply
from bot.work.train.run import TrainRun
from bot.work.train.status import show_places
from bot.work.train.tidying import delete_spent
from bot.work.train.verdicts import read_verdicts
from rules.train import queueing
from rules.train.causes import Cause, ReasonCode
from rules.train.events import TrainUpdate
from rules.train.landing import record_interruption
from rules.train.queueing import Readiness
from rules.train.scheduler import Build, Land, next_step
from rules.train.signoff_timeout import apply_signoff_timeout
from rules.train.state import Train

_STEPS_AT_ONCE = 50
_HINTS_AT_ONCE = 1000


async def run(services: Services, lease: Lease) -> float | None:
    cache = services.cache(FactCache, lease.key)
    await _hear_webhooks(services, lease, cache)
    async with services.database.reading() as connection:
        train = await trains.get(connection, lease.key)
    used = train.entry_count or train.just_landed
    if not (used or train.freezes):
        return None
    view = await look(services, lease.key)
    if view is None:
        await _disband(services, lease, train)
        return None
    if not used:
        return None
    if cache.epoch != view.copy.epoch or train.is_idle:
        cache.clear()
        cache.epoch = view.copy.epoch
    shift = TrainRun(view, lease, train, FactReader(cache))
    await (delete_spent(shift) if train.is_idle else _work(shift))
    if shift.trouble:
        raise shift.trouble
    if shift.train.candidates:
        shift.come_back(POLL_SECONDS)
    if shift.train.entries and (expiry := min(cache.expires.values(), default=None)):
        shift.come_back(max(expiry - services.clock.monotonic(), 0))
    return shift.again_in


async def _hear_webhooks(services: Services, lease: Lease, cache: FactCache) -> None:
    """The refresh passes them on, so that only what they touch is read again."""
    async with services.database.reading() as connection:
        deliveries = await inbox.pending(connection, lease.lane, lease.key, _HINTS_AT_ONCE)
    if not lease.follows(cache.token):
        cache.clear()  # Another replica has heard those in between.
    cache.token = lease.token
    cache.catch_up(deliveries, services.clock.monotonic())
    if deliveries:
        async with lease.transaction() as connection:
            await inbox.mark_handled(connection, deliveries)
            if len(deliveries) == _HINTS_AT_ONCE:
                await wake(connection, lease.lane, lease.key)


async def _work(shift: TrainRun) -> None:
    await restore(shift)
    await readiness.catch_up_with_landings(shift)  # First, as the view lacks what this run records.
    begun = shift.train.landings
    for landing in begun:
        async with shift.despite_outage():
            await gate.land(shift, landing.candidate)
    await arrivals.see_to(shift)
    if len(shift.train.landings) < len(begun):
        shift.come_back(0)  # The view lacks the record of what has landed.
        return
    await readiness.judge_queue(shift)
    await read_verdicts(shift)
    if await _take_steps(shift):
        await _give_way(shift)
        await delete_spent(shift)
        await candidates.push_new(shift)
        await show_places(shift)


async def _take_steps(shift: TrainRun) -> bool:
    """False if the run must end here, because its view is out of date."""
    for _ in range(_STEPS_AT_ONCE):
        step = next_step(shift.train, shift.targets, undecided=shift.undecided)
        if step is None:
            return True
        if isinstance(step, TrainUpdate):
            await shift.change(lambda train: _bookkeeping(shift, train))
        elif isinstance(step, Land):
            await gate.land(shift, step.candidate)
            if shift.undecided.isdisjoint(step.candidate.entries):
                return False
        elif not isinstance(step, Build) or await readiness.confirm(shift, step.entries):
            await build(shift, step)
    shift.come_back(0)
    return False


def _bookkeeping(shift: TrainRun, train: Train) -> TrainUpdate:
    step = next_step(train, shift.targets, undecided=shift.undecided)
    return step if isinstance(step, TrainUpdate) else TrainUpdate(train)


async def _give_way(shift: TrainRun) -> None:
    now = shift.view.services.clock.now()
    if (await shift.change(partial(apply_signoff_timeout, targets=shift.targets, now=now))).events:
        shift.come_back(0)


async def _disband(services: Services, lease: Lease, train: Train) -> None:
    """The repository has joined another project. Those who were queued must hear of it."""
    async with services.database.reading() as connection:
        home = await repo_copies.home_of(connection, lease.key)
    if home is None or home == lease.key or (train.is_idle and not train.freezes):
        return
    view = await look(services, home)
    if view is None:
        return

    async with lease.transaction() as connection:
        await apply(connection, view, _emptied, lease.key)
        await arrivals.hand_over(connection, lease.key)


def _emptied(train: Train) -> TrainUpdate:
    """A landing that is cut short is recorded as far as it came, and its rest is stranded."""
    update, cause = TrainUpdate(train), Cause(ReasonCode.NO_CHANNEL)
    for each in train.landings:
        update = update.then(partial(record_interruption, number=each.candidate.id, cause=cause))
    gone = {entry.id: Readiness(broken=cause) for entry in train.entries}
    update = update.then(
        lambda later: queueing.apply_readiness(replace(later, candidates=()), gone)
    )
    return TrainUpdate(replace(update.train, holds=(), freezes=(), pauses=()), update.events)
