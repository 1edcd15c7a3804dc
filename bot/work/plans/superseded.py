"""Closes each superseded pull request once, when its successors have landed."""

from dataclasses import replace

from bot.github import pulls
from bot.github.errors import Forbidden, InvalidRequest, NotFound, StateConflict
from bot.report.plans import notices
from bot.store import outbox
from bot.store.outbox import OutboxMessage
from bot.store.work import Lease
from bot.work.context import ProjectContext
from bot.work.plans.updates import update_plan
from bot.work.posting import raise_unless_permanent
from rules.config.settings import EnforcementMode
from rules.keys import PullKey
from rules.plans.progress import PlanStatus
from rules.plans.record import PendingClose, PlanRecord
from rules.pulls import PullState


async def close_superseded(
    context: ProjectContext, lease: Lease, issue: PullKey, status: PlanStatus
) -> bool:
    """True if it closed any. The intent is stored first, so a crash loses no pointer."""
    record = status.record
    if context.snapshot.membership.config.mode is EnforcementMode.REPORT:
        return False
    handled = record.retired | {each.pull for each in record.closing}
    due = [
        PendingClose(each.pull, each.successors)
        for each in status.replaced
        if each.due and each.pull not in handled
    ]
    if due:
        async with lease.transaction() as connection:
            record = await update_plan(
                connection, context, issue, lambda it: replace(it, closing=(*it.closing, *due))
            )
    for closing in record.closing:
        await _close(context, lease, issue, closing)
    return bool(record.closing)


async def _close(
    context: ProjectContext, lease: Lease, issue: PullKey, closing: PendingClose
) -> None:
    key = closing.pull
    is_closed = key.repo in context.copy.repos and await _make_closed(context, lease, key)

    def done(record: PlanRecord) -> PlanRecord:
        rest = tuple(each for each in record.closing if each.pull != key)
        return replace(record, closing=rest, retired=record.retired | {key})

    async with lease.transaction() as connection:
        await update_plan(connection, context, issue, done)
        if is_closed:
            body = notices.superseded(closing, issue, context.names(key.repo))
            message = OutboxMessage(f"superseded-{key.number}", key.repo, key.number, body)
            await outbox.post_once(connection, context.home, message)


async def _make_closed(context: ProjectContext, lease: Lease, key: PullKey) -> bool:
    api = context.resolver.api(key.repo)
    found = await pulls.get(api, key.number)
    if found is None or not found.pull.is_open:
        return found is not None and found.pull.state is PullState.CLOSED
    await lease.renew()
    try:
        await pulls.edit(api, key.number, state="closed")
    except (StateConflict, Forbidden, InvalidRequest, NotFound) as error:
        raise_unless_permanent(error, "to close a superseded pull request")
        return False
    return True
