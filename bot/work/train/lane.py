"""The `train` lane: finish what has begun, check the queue, then take steps while there are any."""

from dataclasses import replace
from functools import partial

from bot.report.train import notices
from bot.report.train.status import FALLBACK_STATUS, render_position
from bot.store import checks, inbox, trains
from bot.store.copies import repo_copies
from bot.store.work import Lease, wake
from bot.work.context.loader import ProjectContext, ProjectLoader
from bot.work.failures import report_or_raise
from bot.work.per_project import PerProject
from bot.work.train import gate, landed_pulls, readiness
from bot.work.train.build import (
    build_candidate,
    rebase_candidate,
    rebuild_lost_commits,
    reword_candidates,
)
from bot.work.train.candidate_branches import delete_unused_branches, push_candidates
from bot.work.train.ci_verdicts import update_ci_verdicts
from bot.work.train.facts import POLL_SECONDS, FactCache
from bot.work.train.force import follow_forced_tips
from bot.work.train.missing_triggers import report_missing_triggers
from bot.work.train.run import TrainMemory, TrainRun
from bot.work.train.updates import SECTION, update_train
from rules.keys import PullKey
from rules.train import queueing
from rules.train.batch_wait import apply_batch_wait, batch_deadline
from rules.train.causes import Cause, ReasonCode
from rules.train.estimates import update_estimates
from rules.train.events import TrainUpdate
from rules.train.landing import record_interruption
from rules.train.positions import QueuePosition, list_positions
from rules.train.scheduler import Build, Land, Rebase, next_step
from rules.train.signoff_timeout import apply_signoff_timeout, find_due_sign_offs
from rules.train.state import Train

_STEPS_AT_ONCE = 50
_HINTS_AT_ONCE = 1000


class TrainLane:
    """Runs one project's merge queue."""

    def __init__(self, projects: ProjectLoader) -> None:
        self._projects = projects
        self._memory = PerProject(TrainMemory)

    async def run(self, lease: Lease) -> float | None:
        memory = self._memory[lease.key]
        cache = memory.facts
        await _apply_webhooks(lease, cache)
        async with lease.database.reading() as connection:
            train = await trains.get(connection, lease.key)
        used = train.entry_count or train.just_landed or train.pauses
        if not (used or train.freezes):
            return None
        context = await self._projects.load(lease.key)
        if context is None:
            await _dissolve(self._projects, lease, train)
            return None
        if not used:
            return None
        if cache.epoch != context.copy.epoch or train.is_idle:
            cache.clear()
            cache.epoch = context.copy.epoch
        run = TrainRun(context, lease, train, memory)
        await (delete_unused_branches(run) if train.is_idle else _advance(run))
        if run.deferred_error:
            raise run.deferred_error
        if run.train.candidates:
            run.run_again_in(POLL_SECONDS)
        if run.train.entries and (expiry := min(cache.expires.values(), default=None)):
            run.run_again_in(max(expiry - lease.clock.monotonic(), 0))
        return run.again_in


async def _apply_webhooks(lease: Lease, cache: FactCache) -> None:
    """Drops the cached facts that webhooks have touched. The refresh lane passes them on."""
    async with lease.database.reading() as connection:
        deliveries = await inbox.pending(connection, lease.lane, lease.key, _HINTS_AT_ONCE)
    if not lease.is_next_after(cache.token):
        cache.clear()  # Another replica has handled those in between.
    cache.token = lease.token
    cache.catch_up(deliveries, lease.clock.monotonic())
    if deliveries:
        async with lease.transaction() as connection:
            await inbox.mark_handled(connection, deliveries)
            if len(deliveries) == _HINTS_AT_ONCE:
                await wake(connection, lease.lane, lease.key)


async def _advance(run: TrainRun) -> None:
    await rebuild_lost_commits(run)
    await readiness.catch_up_with_landings(run)  # First: the snapshot lacks what this run records.
    begun = run.train.landings
    for landing in begun:
        async with run.deferring_outage():
            await gate.land(run, landing.candidate)
    await landed_pulls.close_landed_pulls(run)
    if len(run.train.landings) < len(begun):
        run.run_again_in(0)  # The snapshot lacks the record of what has landed.
        return
    await readiness.update_readiness(run)
    await follow_forced_tips(run)
    await report_missing_triggers(run)
    await reword_candidates(run)
    await update_ci_verdicts(run)
    await _time_batches(run)
    if await _take_steps(run):
        if (await run.change(apply_signoff_timeout, targets=run.targets, now=run.now())).events:
            run.run_again_in(0)
        await delete_unused_branches(run)
        await push_candidates(run)
        await run.change(update_estimates, run.targets, run.now())
        await _update_status_sections(run)
        await _ask_for_sign_offs(run)


async def _time_batches(run: TrainRun) -> None:
    await run.change(apply_batch_wait, run.targets, run.now())
    for deadline in filter(None, (batch_deadline(it, run.targets) for it in run.train.entries)):
        run.run_again_in(max((deadline - run.now()).total_seconds(), 0))


async def _take_steps(run: TrainRun) -> bool:
    """False if the run must end here, because its snapshot is out of date."""
    for _ in range(_STEPS_AT_ONCE):
        step = next_step(run.train, run.targets, undecided=run.undecided)
        if step is None:
            return True
        if isinstance(step, TrainUpdate):
            await run.change(_bookkeeping, run)
        elif isinstance(step, Rebase):
            await rebase_candidate(run, step)
        elif isinstance(step, Land):
            await gate.land(run, step.candidate)
            if run.undecided.isdisjoint(step.candidate.entries):
                return False
        elif not isinstance(step, Build) or await readiness.confirm_ready(run, step.entries):
            await build_candidate(run, step)
    run.run_again_in(0)
    return False


def _bookkeeping(train: Train, run: TrainRun) -> TrainUpdate:
    step = next_step(train, run.targets, undecided=run.undecided)
    return step if isinstance(step, TrainUpdate) else TrainUpdate(train)


async def _update_status_sections(run: TrainRun) -> None:
    """Keeps the train's section of each queued pull request's status comment current."""
    context, wanted = run.context, dict[PullKey, list[str]]()
    for position in list_positions(run.train, run.targets):
        for pull in sorted(position.entry.pulls):
            wanted.setdefault(pull, []).append(_render_section(context, position, pull))
    async with run.lease.database.reading() as connection:
        shown = await checks.sections_in(connection, context.copy.repos)
    texts = {pull: "\n\n".join(parts) for pull, parts in wanted.items()}
    changed = {key: it for key, it in texts.items() if shown.get(key, {}).get(SECTION) != it}
    targets = tuple(sorted(run.targets.items(), key=lambda each: each[0]))
    if not changed and targets == run.train.targets:
        return
    async with run.lease.transaction() as connection:
        update = await update_train(
            connection, context, lambda it: TrainUpdate(replace(it, targets=targets))
        )
        for pull, markdown in changed.items():
            if update.train.entries_with(pull):  # It may have been cancelled meanwhile.
                await checks.put_section(connection, context.home, pull, SECTION, markdown)


async def _ask_for_sign_offs(run: TrainRun) -> None:
    """The status comment says it too, but an edit notifies nobody."""
    asked = set()
    for candidate, entry, lacking in find_due_sign_offs(run.train, run.targets):
        asked.add(occasion := f"sign-off-{entry.id}-{candidate.trees_digest}")
        if occasion not in run.memory.sign_offs_asked:
            pull = entry.members[0].pull
            body = notices.sign_off_due(candidate, lacking, pull, run.context.names(pull.repo))
            await run.comment_once(occasion, pull, body, (entry.by,))
    run.memory.sign_offs_asked = asked


def _render_section(context: ProjectContext, position: QueuePosition, pull: PullKey) -> str:
    try:
        return render_position(position, pull, context.names(pull.repo))
    except Exception as error:
        report_or_raise(error, "status")
        return FALLBACK_STATUS


async def _dissolve(projects: ProjectLoader, lease: Lease, train: Train) -> None:
    """The repository has joined another project. Empties its train, and says so to all in it."""
    async with lease.database.reading() as connection:
        home = await repo_copies.home_of(connection, lease.key)
    if home is None or home == lease.key or (train.is_idle and not train.freezes):
        return
    if context := await projects.load(home):
        async with lease.transaction() as connection:
            await update_train(connection, context, _emptied, lease.key)
            await landed_pulls.hand_over(connection, lease.key)


def _emptied(train: Train) -> TrainUpdate:
    """A landing that is cut short is recorded as far as it came, and its rest is stranded."""
    update, cause = TrainUpdate(train), Cause(ReasonCode.NO_CHANNEL)
    for each in train.landings:
        update = update.then(partial(record_interruption, number=each.candidate.id, cause=cause))
    gone = {entry.id: queueing.Readiness(drop_cause=cause) for entry in train.entries}
    update = update.then(lambda it: queueing.apply_readiness(replace(it, candidates=()), gone))
    return TrainUpdate(replace(update.train, branch_holds=(), freezes=(), pauses=()), update.events)
