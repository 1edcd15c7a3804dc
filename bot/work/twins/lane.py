"""One slice of a project's ports: one change. Its outcome and its comments commit together."""

from dataclasses import replace

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.report import twins as words
from bot.store import outbox, twins
from bot.store.outbox import OutboxMessage
from bot.store.twins import PendingTwinRequest
from bot.store.work import Lease, wake
from bot.work.context import ProjectContext, load_context
from bot.work.failures import report_or_raise
from bot.work.services import Services
from bot.work.twins.cleanup import delete_landed_branch
from bot.work.twins.order import order_changes
from bot.work.twins.pulls import PortedChange, port_change
from rules.keys import PullKey
from rules.twins.requests import (
    ALWAYS_REPORTED,
    TwinOutcome,
    TwinProgress,
    TwinRequest,
    TwinResult,
    TwinStep,
)

_UNREAD_RETRY_SECONDS = 60
_MOVED_RETRY_SECONDS = 2


async def run(services: Services, lease: Lease) -> float | None:
    async with lease.database.reading() as connection:
        pending = await twins.oldest_request(connection, lease.key)
    if pending is None:
        return await delete_landed_branch(services, lease)
    context = await load_context(services, lease.key)
    if context is None:
        return _UNREAD_RETRY_SECONDS  # Nothing else wakes this lane once the project is back.
    if pending.progress is None:
        await _plan(context, lease, pending)
        return 0
    ported = await _port_next(context, lease, pending.request, pending.progress)
    if ported is None:
        return _MOVED_RETRY_SECONDS
    async with lease.transaction() as connection:
        await ported.store(connection)
        await _record(connection, context, pending, ported.outcome)
    return 0


async def _plan(context: ProjectContext, lease: Lease, pending: PendingTwinRequest) -> None:
    """If their order cannot be found, none is ported: a twin would lack what it builds on."""
    try:
        steps, failed = tuple(await order_changes(context, pending.request)), []
    except Exception as error:
        result = _failure(context, error)
        steps = tuple(map(TwinStep, dict.fromkeys(pending.request.changes)))
        failed = [TwinOutcome(step.key, result) for step in steps]
    async with lease.transaction() as connection:
        await twins.save_progress(connection, pending, TwinProgress(steps))
        for done, outcome in enumerate(failed):
            so_far = replace(pending, progress=TwinProgress(steps, tuple(failed[:done])))
            await _record(connection, context, so_far, outcome)


def _failure(context: ProjectContext, error: Exception) -> TwinResult:
    """What people are told. An error that waiting may cure is raised again."""
    if isinstance(error, MissingGitObject | UnrelatedHistories):
        return TwinResult.UNREADABLE
    report_or_raise(context.services, error, "port")
    return TwinResult.FAILED


async def _port_next(
    context: ProjectContext, lease: Lease, request: TwinRequest, progress: TwinProgress
) -> PortedChange | None:
    step = progress.steps[len(progress.outcomes)]
    try:
        return await port_change(context, lease, request, step.key, progress.twin_below(step))
    except Exception as error:
        return PortedChange(TwinOutcome(step.key, _failure(context, error)))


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
    if isinstance(key, PullKey) and key != request.reply_to and outcome.result in ALWAYS_REPORTED:
        body = words.comment_on_original(outcome, request, context.names(key.repo))
        message = OutboxMessage(f"{marker}-{key.number}", key.repo, key.number, body)
        await outbox.post_once(connection, context.home, message)
    if progress.is_done and (asked := request.reply_to):
        body = words.reply(progress.outcomes, request, context.names(asked.repo))
        await outbox.post_once(
            connection, context.home, OutboxMessage(marker, asked.repo, asked.number, body)
        )
    if outcome.result is TwinResult.OPENED:
        for lane in ("audit", "checks"):
            await wake(connection, lane, context.home)
