"""The `plans` lane: brings each plan of a project in step with its issue and its branches."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bot.github import issues, pulls
from bot.github.errors import Forbidden, InvalidRequest, NotFound, StateConflict
from bot.report.plans import comment, notices, proposals
from bot.report.plans.steps import step_notes
from bot.store import outbox, plans
from bot.store.copies import issue_copies
from bot.store.copies.issue_copies import IssueCopy
from bot.store.outbox import OutboxMessage
from bot.store.plans import RenderedPlan, RenderedPlanStep
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext, ProjectLoader
from bot.work.failures import report_or_raise
from bot.work.per_project import PerProject
from bot.work.plans.authority import PlanIssue, affected_repos
from bot.work.plans.progress import ProgressReader, Rehearsals, with_step_pulls
from bot.work.plans.updates import update_plan
from bot.work.posting import raise_unless_permanent, upsert_comment
from bot.work.receipts import ADOPT, ENDED, WITH_RECEIPT, Receipt
from rules.config.settings import EnforcementMode
from rules.encoding import text_digest
from rules.keys import PullKey
from rules.plans.adoption import close_plan
from rules.plans.plan import Plan
from rules.plans.progress import PlanStatus, StepState, UnadoptedChange
from rules.plans.proposals import list_proposed_steps
from rules.plans.record import PendingClose, PlanPhase, PlanRecord
from rules.pulls import PullState

COMMENT = "plan"


class PlansLane:
    """Keeps each plan's rules, progress and comment in step with its issue."""

    def __init__(self, projects: ProjectLoader) -> None:
        self._projects = projects
        self._rehearsals = PerProject(lambda: Rehearsals(32))

    async def run(self, lease: Lease) -> float | None:
        context = await self._projects.load(lease.key)
        if context is None:
            return None
        async with lease.database.reading() as connection:
            records = await plans.records_in(connection, context.copy.repos)
            pages = await plans.pages_in(connection, context.copy.repos)
            stored = await issue_copies.in_repos(connection, context.copy.repos)
        copies = {PullKey(copy.repo, copy.number): copy for copy in stored}
        await _reconcile_missing_issues(context, lease, records, copies)
        # All plans' rules come first: no check may stay green while another plan is rehearsed.
        synced, rehearsals = [], self._rehearsals[lease.key]
        for issue, copy in copies.items():
            plan = _PlanSync(context, lease, rehearsals, issue, copy)
            try:
                synced.append((plan, await plan.sync(records.get(issue, PlanRecord()))))
            except Exception as error:
                report_or_raise(error, "plan")
        for plan, status in synced:
            try:
                if status and _needs_update(status, pages.get(plan.issue)):
                    await plan.publish(status, pages.get(plan.issue))
            except Exception as error:
                report_or_raise(error, "plan")
        return None


async def _reconcile_missing_issues(
    context: ProjectContext,
    lease: Lease,
    records: Mapping[PullKey, PlanRecord],
    copies: dict[PullKey, IssueCopy],
) -> None:
    """Copies are disposable, so only GitHub can say that an issue was deleted or moved."""
    for issue, record in records.items():
        if issue in copies or record.closed or record.resolved is None:
            continue
        if found := await issues.get(context.resolver.api(issue.repo), issue.number):
            is_open = found.state == "open"
            copies[issue] = IssueCopy(
                issue.repo, issue.number, found.title, found.user, found.body, is_open
            )
            continue
        async with lease.transaction() as connection:
            await update_plan(connection, context, issue, close_plan)
            await plans.put_page(connection, issue, None)


@dataclass(frozen=True, slots=True)
class _PlanSync:
    """One run's work on one plan."""

    context: ProjectContext
    lease: Lease
    rehearsals: Rehearsals
    issue: PullKey
    copy: IssueCopy

    async def sync(self, record: PlanRecord) -> PlanStatus | None:
        """Stores what the issue's text or its closing changes. None if the record has changed."""
        source = PlanIssue(self.context, self.lease.database, self.copy)
        if self.copy.is_open:
            after, unadopted = await source.sync(record)
            return PlanStatus(after, unadopted) if await self._store(record, after) else None
        if record.closed or record.resolved is None:
            return PlanStatus(record)
        if (closer := await source.authorized_closer(record)) is None:
            return PlanStatus(record, UnadoptedChange(ending=True))
        # The landing of its last step may be what closed the issue.
        await (await self._with_step_pulls(record))._update_progress(PlanStatus(record))
        async with self.lease.transaction() as connection:
            closed = await update_plan(connection, self.context, self.issue, close_plan, closer)
        return PlanStatus(closed)

    async def publish(self, synced: PlanStatus, last: RenderedPlan | None) -> None:
        """Updates the plan's progress, its comment and its page on the status site."""
        plan = await self._with_step_pulls(synced.record)
        if (status := await plan._update_progress(synced)) is None:
            return
        context, lease, issue = plan.context, self.lease, self.issue
        names = context.names(issue.repo)
        body, url = comment.render_comment(status, issue, names), comment.page_url(issue, names)
        await upsert_comment(context, lease, issue.repo, issue.number, COMMENT, body, rest_url=url)
        page = _page(context, self.copy, status)
        if status.phase is PlanPhase.PROPOSED:
            block = await PlanIssue(context, lease.database, self.copy).read_block()
            page = _with_proposal(page, block.plan, context, issue) if block.plan else page
        if page != last:
            async with lease.transaction() as connection:
                await plans.put_page(connection, issue, page)

    async def _with_step_pulls(self, record: PlanRecord) -> "_PlanSync":
        return replace(self, context=await with_step_pulls(self.context, record.resolved))

    async def _update_progress(self, status: PlanStatus) -> PlanStatus | None:
        """None if the record has changed since `status` was made, which wakes this lane again."""
        context, record, resolved = self.context, status.record, status.record.resolved
        if resolved and resolved.channel in context.snapshot.project.channels and not record.closed:
            reader = ProgressReader(context, self.lease.database, self.issue, resolved)
            after = await reader.with_completion(record)
            if not await self._store(record, after):
                return None
            status = await reader.with_steps(replace(status, record=after), self.rehearsals)
        return None if await self._close_superseded(status) else status

    async def _close_superseded(self, status: PlanStatus) -> bool:
        """Closes each superseded pull request once, when its successors have landed.

        True if it closed any. The intent is stored first, so a crash loses no pointer.
        """
        context, issue, record = self.context, self.issue, status.record
        if context.snapshot.membership.config.mode is EnforcementMode.REPORT:
            return False
        handled = record.retired | {each.pull for each in record.closing}
        new = [each for each in status.replaced if each.due and each.pull not in handled]
        if due := [PendingClose(each.pull, each.successors) for each in new]:
            async with self.lease.transaction() as connection:
                record = await update_plan(
                    connection, context, issue, lambda it: replace(it, closing=(*it.closing, *due))
                )
        for closing in record.closing:
            await self._close(closing)
        return bool(record.closing)

    async def _close(self, closing: PendingClose) -> None:
        context, key = self.context, closing.pull
        is_closed = key.repo in context.copy.repos and await _make_closed(context, self.lease, key)

        def done(record: PlanRecord) -> PlanRecord:
            rest = tuple(each for each in record.closing if each.pull != key)
            return replace(record, closing=rest, retired=record.retired | {key})

        async with self.lease.transaction() as connection:
            await update_plan(connection, context, self.issue, done)
            if is_closed:
                body = notices.superseded(closing, self.issue, context.names(key.repo))
                message = OutboxMessage(f"superseded-{key.number}", key.repo, key.number, body)
                await outbox.post_once(connection, context.home, message)

    async def _store(self, before: PlanRecord, after: PlanRecord) -> bool:
        """False if a command has changed the record meanwhile. That has woken this lane again."""
        if after == before:
            return True
        async with self.lease.transaction() as connection:
            now = await update_plan(
                connection, self.context, self.issue, lambda it: after if it == before else it
            )
            messages = self._adoption_notice(before, after), self._announcement(before, after)
            for message in filter(None, messages if now == after else ()):
                await outbox.post_once(connection, self.context.home, message)
        return now == after

    def _adoption_notice(self, before: PlanRecord, after: PlanRecord) -> OutboxMessage | None:
        """Its receipt tells a new store what the issue cannot: that all its editors had access."""
        old, new, issue, now = before.resolved, after.resolved, self.issue, self.lease.clock.now()
        if old and new is None:
            by, meaning, body = old.by, ENDED, notices.ENDED
        elif new and new != old and affected_repos(self.context, old, new) - {issue.repo}:
            by, meaning, body = new.by, new.text, notices.BINDS
        else:
            return None
        on = issue.repo, issue.number
        receipt = Receipt(author=by, url="", at=now, commands=(f"{ADOPT}\n{meaning}",), on=on)
        marker = f"{WITH_RECEIPT}plan-{issue.number}-{text_digest(f'{now} {meaning}')}"
        return OutboxMessage(marker, issue.repo, issue.number, receipt.under(body))

    def _announcement(self, before: PlanRecord, after: PlanRecord) -> OutboxMessage | None:
        result, issue, names = after.result, self.issue, self.context.names(self.issue.repo)
        if result is None or after.resolved is None:
            return None
        if after.complete and not before.complete:
            event, body = (
                f"complete-{text_digest(after.resolved.text)}",
                notices.complete(after, names),
            )
        elif before.result != result:
            event, body = "landed", notices.landed(after, names)
        else:
            return None
        marker = f"plan-{event}-{issue.number}-{result.identity}"
        writers = () if after.complete else (after.resolved.by,)  # Its checklist is due.
        return OutboxMessage(marker, issue.repo, issue.number, body, writers=writers)


def _needs_update(status: PlanStatus, page: RenderedPlan | None) -> bool:
    record = status.record
    if status.unadopted or record.closing or (record.resolved and not record.closed):
        return True
    return page is not None and page.phase is not status.phase


def _page(context: ProjectContext, copy: IssueCopy, status: PlanStatus) -> RenderedPlan:
    names, resolved = context.names(None), status.record.resolved
    rows = (
        RenderedPlanStep(it.key, it.state, step_notes(it, names), it.follows, it.mates)
        for it in status.steps
    )
    return RenderedPlan(
        title=copy.title,
        channel=resolved.channel if resolved else "",
        phase=status.phase,
        opening=comment.render_summary(status, names),
        steps=tuple(rows),
        rest=comment.render_details(status, names),
        private=context.snapshot.project.private_repos,
    )


def _with_proposal(
    page: RenderedPlan, plan: Plan, context: ProjectContext, issue: PullKey
) -> RenderedPlan:
    steps = list_proposed_steps(plan, issue.repo, context.snapshot.membership)
    rows = (
        RenderedPlanStep(it.key, StepState.PROPOSED, proposals.step_notes(it), it.follows, it.mates)
        for it in steps
    )
    rest = proposals.render_details(plan, steps)
    return replace(page, channel=plan.channel, steps=tuple(rows), rest=rest)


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
