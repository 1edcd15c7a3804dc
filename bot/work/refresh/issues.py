"""Reads the issues that hold plans."""

import re
from dataclasses import replace

from bot.github import issues
from bot.github.issues import GitHubIssue
from bot.store.copies import issue_copies
from bot.store.copies.issue_copies import IssueCopy
from bot.work.refresh.batch import RefreshBatch, newest, with_overlap

OPEN_AT_FIRST_SIGHT = 500
"""An older plan is found when its issue changes, or gets a command."""

_FENCE = re.compile(r"(?:```|~~~)[^\S\r\n]*merge-train", re.IGNORECASE)


def holds_plan(body: str) -> bool:
    """Errs towards yes: the plan's own parser has the last word."""
    return _FENCE.search(body) is not None


async def sweep_issues(batch: RefreshBatch) -> None:
    since = with_overlap(batch.cursors.issues)
    listed = await issues.list_updated(batch.api, since=since, limit=None if since else 1)
    if since is None and listed:
        listed += await issues.list_updated(batch.api, state="open", limit=OPEN_AT_FIRST_SIGHT)
    async with batch.database.reading() as connection:
        known = {it.number: it for it in await issue_copies.in_repos(connection, [batch.repo_id])}
    for issue in listed:
        _add_issue(batch, issue, known.get(issue.number), commanded=False)
    # A deleted or transferred issue is in no list.
    plans = {number for number, each in known.items() if each.is_open and holds_plan(each.body)}
    batch.scope.issues |= plans - {issue.number for issue in listed}
    cursor = newest(batch.cursors.issues, (issue.updated_at for issue in listed))
    batch.cursors = replace(batch.cursors, issues=cursor)


async def read_issue(batch: RefreshBatch, number: int, commanded: bool = False) -> bool:
    """False if there is no such issue."""
    issue = await issues.get(batch.api, number)
    if issue is None:
        # It also seems missing if the repository is, or has just been renamed.
        await batch.read_repository()
        issue = await issues.get(batch.api, number)
    async with batch.database.reading() as connection:
        known = await issue_copies.get(connection, batch.repo_id, number)
    if issue is None:
        if known is not None:
            batch.issues[number] = None
        return False
    _add_issue(batch, issue, known, commanded)
    return not issue.is_pull


def _add_issue(
    batch: RefreshBatch, issue: GitHubIssue, known: IssueCopy | None, commanded: bool
) -> None:
    if issue.is_pull or not (known or commanded or holds_plan(issue.body)):
        return
    repo, is_open = batch.repo_id, issue.state == "open"
    copy = IssueCopy(repo, issue.number, issue.title, issue.user, issue.body, is_open)
    if copy != known:
        batch.issues[issue.number] = copy
