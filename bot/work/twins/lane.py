"""One slice of a project's ports: one change. Its outcome and its comments commit together."""

from dataclasses import replace

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.report import twins as words
from bot.store import outbox, twins
from bot.store.outbox import OutboxMessage
from bot.store.twins import PendingTwinRequest
from bot.store.work import Lease, wake
from bot.work.context import ProjectContext, look
from bot.work.failures import set_aside
from bot.work.services import Services
from bot.work.twins.opening import Ported, port_one
from bot.work.twins.ordering import steps_for
from bot.work.twins.tidying import delete_one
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
        return await delete_one(services, lease)
    view = await look(services, lease.key)
    if view is None:
        return _UNREAD_RETRY_SECONDS  # Nothing else wakes this lane once the project is back.
    if pending.progress is None:
        await _plan(view, lease, pending)
        return 0
    ported = await _port_next(view, lease, pending.request, pending.progress)
    if ported is None:
        return _MOVED_RETRY_SECONDS
    async with lease.transaction() as connection:
        await ported.store(connection)
        await _record(connection, view, pending, ported.outcome)
    return 0


async def _plan(view: ProjectContext, lease: Lease, pending: PendingTwinRequest) -> None:
    """If their order cannot be found, none is ported: a twin would lack what it builds on."""
    try:
        steps, failed = tuple(await steps_for(view, pending.request)), []
    except Exception as error:
        result = _failure(view, error)
        steps = tuple(map(TwinStep, dict.fromkeys(pending.request.changes)))
        failed = [TwinOutcome(step.key, result) for step in steps]
    async with lease.transaction() as connection:
        await twins.save_progress(connection, pending, TwinProgress(steps))
        for done, outcome in enumerate(failed):
            so_far = replace(pending, progress=TwinProgress(steps, tuple(failed[:done])))
            await _record(connection, view, so_far, outcome)


def _failure(view: ProjectContext, error: Exception) -> TwinResult:
    """What people are told. An error that waiting may cure is raised again."""
    if isinstance(error, MissingGitObject | UnrelatedHistories):
        return TwinResult.UNREADABLE
    set_aside(view.services, error, "port")
    return TwinResult.FAILED


async def _port_next(
    view: ProjectContext, lease: Lease, request: TwinRequest, progress: TwinProgress
) -> Ported | None:
    step = progress.steps[len(progress.outcomes)]
    try:
        return await port_one(view, lease, request, step.key, progress.twin_below(step))
    except Exception as error:
        return Ported(TwinOutcome(step.key, _failure(view, error)))


async def _record(
    connection: AsyncConnection,
    view: ProjectContext,
    pending: PendingTwinRequest,
    outcome: TwinOutcome,
) -> None:
    request, key, before = pending.request, outcome.key, pending.progress
    assert before
    progress = replace(before, outcomes=(*before.outcomes, outcome))
    await twins.save_progress(connection, pending, progress)
    marker = f"port-{request.marker}"
    if isinstance(key, PullKey) and key != request.reply_to and outcome.result in ALWAYS_REPORTED:
        body = words.comment_on_original(outcome, request, view.names(key.repo))
        message = OutboxMessage(f"{marker}-{key.number}", key.repo, key.number, body)
        await outbox.post_once(connection, view.home, message)
    if progress.is_done and (asked := request.reply_to):
        body = words.reply(progress.outcomes, request, view.names(asked.repo))
        await outbox.post_once(
            connection, view.home, OutboxMessage(marker, asked.repo, asked.number, body)
        )
    if outcome.result is TwinResult.OPENED:
        for lane in ("audit", "checks"):
            await wake(connection, lane, view.home)
