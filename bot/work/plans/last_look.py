"""Tells the train, just before a landing, whether an edit of a plan has yet to take effect."""

from bot.github import issues as github_issues
from bot.store import plans
from bot.store.copies import issues as issue_copies
from bot.store.copies.issues import IssueCopy
from bot.work.plans.authority import follow, rightful_closer
from bot.work.view import View
from rules.keys import PullKey
from rules.plans.record import Record


async def stale_plans(view: View) -> list[PullKey]:
    """Issues that GitHub, the plans lane and this view do not yet agree on."""
    async with view.services.database.reading() as connection:
        records = await plans.records(connection, view.copy.repos)
        copies = await issue_copies.of(connection, view.copy.repos)
    stale = []
    for copy in copies:
        issue = PullKey(copy.repo, copy.number)
        if not await _is_current(view, copy, records.get(issue, Record())):
            stale.append(issue)
    return stale


async def _is_current(view: View, copy: IssueCopy, record: Record) -> bool:
    if not copy.is_open:
        over = record.terms is None or record.closed
        return over or await rightful_closer(view, copy, record) is None
    if (await follow(view, copy, record))[0] != record:
        return False
    binding = {rule for rule in record.binding if rule.subject.repo in view.copy.repos}
    if not binding <= {each.rule for each in view.stored_rules}:
        return False
    if record.terms is None or record.complete or record.closed:
        return True
    found = await github_issues.get(view.oracle.api(copy.repo), copy.number)
    return found is not None and (found.body, found.state) == (copy.body, "open")
