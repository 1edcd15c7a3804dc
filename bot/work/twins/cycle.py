"""Runs a request that is done in one go: a sync, a revert, or the resolution of a conflict."""

from bot.git.errors import MissingGitObject, UnrelatedHistories
from bot.report import replies
from bot.report import syncs as words
from bot.store import outbox, twins
from bot.store.outbox import OutboxMessage
from bot.store.twins import PendingTwinRequest
from bot.store.work import Lease, wake
from bot.work.context.loader import ProjectContext
from bot.work.failures import GitDown, report_or_raise
from bot.work.twins.resolve_step import resolve_step
from bot.work.twins.revert import revert
from bot.work.twins.sync import resolve_sync, sync
from bot.work.twins.unit import Outcome, Refused, TryAgain
from rules.config.settings import EnforcementMode
from rules.keys import PullKey
from rules.twins.requests import RequestKind, TwinProgress, TwinRequest

JOBS = {
    RequestKind.SYNC: sync,
    RequestKind.REVERT: revert,
    RequestKind.RESOLVE_SYNC: resolve_sync,
    RequestKind.RESOLVE_STEP: resolve_step,
}


async def run_request(context: ProjectContext, lease: Lease, pending: PendingTwinRequest) -> bool:
    """Its reply commits with its end, so a crash only repeats it. False: it must be run again."""
    request, asked = pending.request, pending.request.reply_to
    assert asked
    try:
        outcome = await _outcome(context, lease, request, asked)
    except TryAgain:
        return False
    async with lease.transaction() as connection:
        for each in outcome.published:
            await each.store(connection)
        await twins.save_progress(connection, pending, TwinProgress(()))
        message = OutboxMessage(f"port-{request.marker}", asked.repo, asked.number, outcome.reply)
        await outbox.post_once(connection, context.home, message)
        for lane in ("audit", "checks"):
            await wake(connection, lane, context.home)
    return True


async def _outcome(
    context: ProjectContext, lease: Lease, request: TwinRequest, asked: PullKey
) -> Outcome:
    snapshot, names = context.snapshot, context.names(asked.repo)
    if snapshot.membership.config.mode is EnforcementMode.REPORT:
        return Outcome(words.REPORT_ONLY)
    project = snapshot.project
    has_repos = all(key.repo in project.repos for key in request.changes)
    if not (has_repos and {request.source, request.target} <= project.channels.keys()):
        return Outcome(words.CONFIG_CHANGED)
    try:
        return await JOBS[request.kind](context, lease, request)
    except TryAgain:
        raise
    except Refused as refused:
        return Outcome(words.refused(refused.repo, refused.refusal.message, names))
    except GitDown as outage:
        return Outcome(replies.repo_unreadable(outage.repo, names))
    except (MissingGitObject, UnrelatedHistories):
        return Outcome(words.UNREADABLE)
    except Exception as error:
        report_or_raise(error, "port")
        return Outcome(words.FAILED)
