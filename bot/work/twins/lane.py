"""The `port` lane: ports one change in each run. Its outcome and comments commit together."""

from dataclasses import replace

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.report import twins as words
from bot.store import outbox, twins
from bot.store.outbox import OutboxMessage
from bot.store.twins import PendingTwinRequest
from bot.store.work import Lease, wake
from bot.work.context.loader import ProjectContext, ProjectLoader
from bot.work.failures import report_or_raise
from bot.work.per_project import PerProject
from bot.work.twins import cycle
from bot.work.twins.backports import handle_next_events
from bot.work.twins.landings import LandingWatcher
from bot.work.twins.order import order_changes
from bot.work.twins.pulls import PortedChange, port_change
from bot.work.twins.rotation import move_next_pull
from bot.work.twins.targets import awaits_channel
from rules.keys import PullKey
from rules.twins.requests import TwinOutcome, TwinProgress, TwinResult, TwinStep

_UNREAD_RETRY_SECONDS = 60
_MOVED_RETRY_SECONDS = 2


class TwinsLane:
    """Opens what was asked for. Then come rotations, backports and spent branches."""

    def __init__(self, projects: ProjectLoader) -> None:
        self._projects = projects
        self._landings = PerProject(LandingWatcher)

    async def run(self, lease: Lease) -> float | None:
        async with lease.database.reading() as connection:
            pending = await twins.oldest_request(connection, lease.key)
        context = await self._projects.load(lease.key)
        if pending is None:
            return await self._follow_up(context, lease) if context else None
        if context is None:
            return _UNREAD_RETRY_SECONDS  # Nothing else wakes this lane once the project is back.
        if pending.request.kind in cycle.JOBS:
            return 0 if await cycle.run_request(context, lease, pending) else _MOVED_RETRY_SECONDS
        if pending.progress is None:
            return await _plan(context, lease, pending)
        step = pending.progress.steps[len(pending.progress.outcomes)]
        try:
            below = pending.progress.twin_below(step)
            ported = await port_change(context, lease, pending.request, step.key, below)
        except Exception as error:
            ported = PortedChange(TwinOutcome(step.key, _failure(error)))
        if ported is None:
            return _MOVED_RETRY_SECONDS
        async with lease.transaction() as connection:
            await ported.store(connection)
            await _record(connection, context, pending, ported.outcome)
        return 0

    async def _follow_up(self, context: ProjectContext, lease: Lease) -> float | None:
        if await move_next_pull(context, lease):
            return 0
        if (again_in := await handle_next_events(context, lease)) == 0:
            return 0
        deleted = await self._landings[lease.key].delete_next_branch(context, lease)
        return again_in if deleted is None else deleted

    async def wake_if_needed(self, context: ProjectContext, lease: Lease) -> None:
        """Asks for a run if a landing is to be ported, or a branch is to be deleted."""
        await self._landings[context.home].wake_if_needed(context, lease)


async def _plan(context: ProjectContext, lease: Lease, pending: PendingTwinRequest) -> float:
    """If their order cannot be found, none is ported: a twin would lack what it builds on."""
    try:
        if await awaits_channel(context, lease, pending.request):
            return _MOVED_RETRY_SECONDS
        steps, failed = tuple(await order_changes(context, pending.request)), []
    except Exception as error:
        result = _failure(error)
        steps = tuple(map(TwinStep, dict.fromkeys(pending.request.changes)))
        failed = [TwinOutcome(step.key, result) for step in steps]
    async with lease.transaction() as connection:
        await twins.save_progress(connection, pending, TwinProgress(steps))
        for done, outcome in enumerate(failed):
            so_far = replace(pending, progress=TwinProgress(steps, tuple(failed[:done])))
            await _record(connection, context, so_far, outcome)
    return 0


def _failure(error: Exception) -> TwinResult:
    """The result to report. An error that waiting may fix is raised again."""
    if isinstance(error, MissingGitObject | UnrelatedHistories):
        return TwinResult.UNREADABLE
    report_or_raise(error, "port")
    return TwinResult.FAILED


async def _record(
    connection: AsyncConnection,
    context: ProjectContext,
    pending: PendingTwinRequest,
    outcome: TwinOutcome,
) -> None:
    request, key, before = pending.request, outcome.key, pending.progress
    assert before
    progress = replace(before, outcomes=(*before.outcomes, outcome))
    await twins.save_progress(connection, pending, progress)
    marker = f"port-{request.marker}"
    if isinstance(key, PullKey) and request.is_told_on_original(outcome):
        body = words.comment_on_original(outcome, request, context.names(key.repo))
        message = OutboxMessage(f"{marker}-{key.number}", key.repo, key.number, body)
        await outbox.post_once(connection, context.home, message)
    if progress.is_done and (asked := request.reply_to):
        body = words.reply(progress.outcomes, request, context.names(asked.repo))
        message = OutboxMessage(marker, asked.repo, asked.number, body)
        await outbox.post_once(connection, context.home, message)
    if outcome.result is TwinResult.OPENED:
        for lane in ("audit", "checks"):
            await wake(connection, lane, context.home)
