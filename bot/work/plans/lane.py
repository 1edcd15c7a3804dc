"""The `plans` lane: brings each plan of a project in step with its issue and its branches."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from bot.github import issues as github_issues
from bot.report.plans import comment, notices
from bot.report.plans.steps import step_notes
from bot.store import outbox, plans
from bot.store.copies import issue_copies
from bot.store.copies.issue_copies import IssueCopy
from bot.store.outbox import OutboxMessage
from bot.store.plans import RenderedPlan, RenderedPlanStep
from bot.store.work import Lease
from bot.work.context import ProjectContext, ProjectLoader
from bot.work.failures import report_or_raise
from bot.work.per_project import PerProject
from bot.work.plans.authority import affected_repos, authorized_closer, sync_with_issue
from bot.work.plans.completion import with_completion
from bot.work.plans.progress import Rehearsals, with_progress, with_step_pulls
from bot.work.plans.superseded import close_superseded
from bot.work.plans.updates import update_plan
from bot.work.posting import upsert_comment
from bot.work.receipts import ADOPT, ENDED, WITH_RECEIPT, Receipt
from rules.keys import PullKey
from rules.plans.adoption import close_plan
from rules.plans.progress import PlanStatus, UnadoptedChange
from rules.plans.record import PlanRecord, digest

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
        surveys, rehearsals = {}, self._rehearsals[lease.key]
        for issue, copy in copies.items():
            try:
                surveys[issue] = await _sync_plan(
                    context, rehearsals, lease, copy, records.get(issue, PlanRecord())
                )
            except Exception as error:
                report_or_raise(error, "plan")
        for issue, survey in surveys.items():
            try:
                if survey and _needs_update(survey, pages.get(issue)):
                    await _publish(
                        context, rehearsals, lease, copies[issue], survey, pages.get(issue)
                    )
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
        if found := await github_issues.get(context.resolver.api(issue.repo), issue.number):
            is_open = found.state == "open"
            copies[issue] = IssueCopy(
                issue.repo, issue.number, found.title, found.user, found.body, is_open
            )
            continue
        async with lease.transaction() as connection:
            await update_plan(connection, context, issue, close_plan)
            await plans.put_page(connection, issue, None)


async def _sync_plan(
    context: ProjectContext,
    rehearsals: Rehearsals,
    lease: Lease,
    copy: IssueCopy,
    record: PlanRecord,
) -> PlanStatus | None:
    issue = PullKey(copy.repo, copy.number)
    if copy.is_open:
        after, unadopted = await sync_with_issue(context, lease.database, copy, record)
        return (
            PlanStatus(after, unadopted)
            if await _store_if_unchanged(context, lease, issue, record, after)
            else None
        )
    if record.closed or record.resolved is None:
        return PlanStatus(record)
    if (closer := await authorized_closer(context, copy, record)) is None:
        return PlanStatus(record, UnadoptedChange(ending=True))
    # The landing of its last step may be what closed the issue.
    await _update_progress(
        await with_step_pulls(context, record.resolved),
        rehearsals,
        lease,
        issue,
        PlanStatus(record),
    )
    async with lease.transaction() as connection:
        return PlanStatus(await update_plan(connection, context, issue, close_plan, closer))


def _needs_update(survey: PlanStatus, page: RenderedPlan | None) -> bool:
    record = survey.record
    if survey.unadopted or record.closing or (record.resolved and not record.closed):
        return True
    return page is not None and page.phase is not survey.phase


async def _update_progress(
    context: ProjectContext,
    rehearsals: Rehearsals,
    lease: Lease,
    issue: PullKey,
    survey: PlanStatus,
) -> PlanStatus | None:
    """None if the record has changed since the survey, which wakes this lane again."""
    record, resolved = survey.record, survey.record.resolved
    if resolved and resolved.channel in context.snapshot.project.channels and not record.closed:
        after = await with_completion(context, lease.database, issue, resolved, record)
        if not await _store_if_unchanged(context, lease, issue, record, after):
            return None
        survey = await with_progress(
            context, lease.database, rehearsals, issue, resolved, replace(survey, record=after)
        )
    return None if await close_superseded(context, lease, issue, survey) else survey


async def _publish(
    context: ProjectContext,
    rehearsals: Rehearsals,
    lease: Lease,
    copy: IssueCopy,
    begun: PlanStatus,
    last: RenderedPlan | None,
) -> None:
    issue, context = (
        PullKey(copy.repo, copy.number),
        await with_step_pulls(context, begun.record.resolved),
    )
    survey = await _update_progress(context, rehearsals, lease, issue, begun)
    if survey is None:
        return
    names = context.names(issue.repo)
    markdown = comment.render_comment(survey, issue, names)
    rest_url = comment.page_url(issue, names)
    await upsert_comment(
        context, lease, issue.repo, issue.number, COMMENT, markdown, rest_url=rest_url
    )
    if (page := _page(context, copy, survey)) != last:
        async with lease.transaction() as connection:
            await plans.put_page(connection, issue, page)


async def _store_if_unchanged(
    context: ProjectContext, lease: Lease, issue: PullKey, before: PlanRecord, after: PlanRecord
) -> bool:
    """False if a command has changed the record meanwhile. That has woken this lane again."""
    if after == before:
        return True
    async with lease.transaction() as connection:
        now = await update_plan(
            connection, context, issue, lambda it: after if it == before else it
        )
        messages = (
            _adoption_notice(context, lease.clock.now(), issue, before, after),
            _announcement(context, issue, before, after),
        )
        for message in filter(None, messages if now == after else ()):
            await outbox.post_once(connection, context.home, message)
    return now == after


def _adoption_notice(
    context: ProjectContext, now: datetime, issue: PullKey, before: PlanRecord, after: PlanRecord
) -> OutboxMessage | None:
    """Its receipt tells a new store what the issue cannot: that all its editors had access."""
    old, new = before.resolved, after.resolved
    if old and new is None:
        by, meaning, body = old.by, ENDED, notices.ENDED
    elif new and new != old and affected_repos(context, old, new) - {issue.repo}:
        by, meaning, body = new.by, new.text, notices.BINDS
    else:
        return None
    on = issue.repo, issue.number
    receipt = Receipt(author=by, url="", at=now, commands=(f"{ADOPT}\n{meaning}",), on=on)
    marker = f"{WITH_RECEIPT}plan-{issue.number}-{digest(f'{now} {meaning}')}"
    return OutboxMessage(marker, issue.repo, issue.number, receipt.under(body))


def _announcement(
    context: ProjectContext, issue: PullKey, before: PlanRecord, after: PlanRecord
) -> OutboxMessage | None:
    result, names = after.result, context.names(issue.repo)
    if result is None or after.resolved is None:
        return None
    if after.complete and not before.complete:
        occasion, body = f"complete-{digest(after.resolved.text)}", notices.complete(after, names)
    elif before.result != result:
        occasion, body = "landed", notices.landed(after, names)
    else:
        return None
    marker = f"plan-{occasion}-{issue.number}-{result.identity}"
    return OutboxMessage(marker, issue.repo, issue.number, body)


def _page(context: ProjectContext, copy: IssueCopy, survey: PlanStatus) -> RenderedPlan:
    names, resolved = context.names(None), survey.record.resolved
    rows = (
        RenderedPlanStep(it.key, it.state, step_notes(it, names), it.follows, it.mates)
        for it in survey.steps
    )
    return RenderedPlan(
        title=copy.title,
        channel=resolved.channel if resolved else "",
        phase=survey.phase,
        opening=comment.render_summary(survey, names),
        steps=tuple(rows),
        rest=comment.render_details(survey, names),
        private=context.snapshot.project.private_repos,
    )
