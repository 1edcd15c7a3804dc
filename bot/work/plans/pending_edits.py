"""Tells the gate, just before a landing, whether an edit of a plan has yet to take effect."""

from dataclasses import replace

from bot.github import issues
from bot.store import plans
from bot.store.copies import issue_copies
from bot.store.database import Database
from bot.work.context.loader import ProjectContext
from bot.work.plans.authority import PlanIssue, all_may_write
from bot.work.refresh.batch import with_overlap
from bot.work.refresh.issues import holds_plan
from rules.keys import PullKey, RepoId
from rules.plans.record import PlanRecord, queue_group


async def changed_plans(context: ProjectContext, database: Database, repo: RepoId) -> list[PullKey]:
    """Issues that GitHub, the plans lane and this context do not yet agree on."""
    async with database.reading() as connection:
        records = await plans.records_in(connection, [repo])
        copies = {copy.number: copy for copy in await issue_copies.in_repos(connection, [repo])}
    changed = []
    for stored in (PlanIssue(context, database, each) for each in copies.values()):
        if not await _has_taken_effect(stored, records.get(stored.key, PlanRecord())):
            changed.append(stored.key.number)
    cursors = context.copy.repos[repo].cursors
    since = with_overlap(cursors.issues) if cursors else None
    for issue in await issues.list_updated(context.resolver.api(repo), since=since):
        copy = copies.get(issue.number)
        if issue.is_pull or not (holds_plan(issue.body) or (copy and holds_plan(copy.body))):
            continue
        same = copy and (copy.body, copy.is_open) == (issue.body, issue.state == "open")
        # No edit of a stranger's issue binds anything.
        if not same and await all_may_write(context, [issue.user], [repo]):
            changed.append(issue.number)
    return [PullKey(repo, number) for number in dict.fromkeys(changed)]


async def has_unadopted_edit(context: ProjectContext, database: Database, group: str) -> bool:
    """Only its author and writers can edit an issue, so a stranger's plan is not stopped so."""
    async with database.reading() as connection:
        records = await plans.records_in(connection, context.copy.repos)
        issue = next((each for each in records if queue_group(each) == group), None)
        copy = await issue_copies.get(connection, issue.repo, issue.number) if issue else None
    if issue is None or copy is None:
        return False
    stored = PlanIssue(context, database, copy)
    record, unadopted = await stored.sync(records[issue])
    if unadopted is None or (record.resolved and await stored.has_block_of(record.resolved)):
        return False
    return await all_may_write(context, [copy.author], [copy.repo])


async def _has_taken_effect(issue: PlanIssue, record: PlanRecord) -> bool:
    if not issue.copy.is_open:
        over = record.resolved is None or record.closed
        return over or await issue.authorized_closer(record) is None
    synced, _ = await issue.sync(record)
    if replace(synced, seen=record.seen) != record:
        return False
    binding = {rule for rule in record.binding if rule.subject.repo in issue.context.copy.repos}
    return binding <= {each.rule for each in issue.context.stored_rules}
