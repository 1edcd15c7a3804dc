"""Reports each merge or push that got past a freeze, in a comment on its commit."""

import logging
from collections.abc import Iterable, Set
from datetime import datetime, timedelta
from itertools import takewhile

from bot.github import pulls, refs
from bot.github.errors import GitHubError
from bot.report.findings.train import render_freeze_breach
from bot.store import outbox, train_history
from bot.store.outbox import OutboxMessage
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from rules.config.settings import EnforcementMode
from rules.keys import Branch, PullKey, Sha
from rules.train.events import EventKind
from rules.train.state import Freeze

_MOST_AGE = timedelta(days=7)
"""Well within the time for which the outbox knows what it has sent."""
_MOST_EVENTS = 1000
_log = logging.getLogger(__name__)


async def report_breaches(
    context: ProjectContext,
    lease: Lease,
    freezes: Iterable[Freeze],
    branches: Iterable[Branch],
    until: datetime | None = None,
) -> None:
    """`until` is when the freezes ended. If GitHub fails, the next sweep tries again."""
    snapshot = context.snapshot
    if snapshot.membership.config.mode is EnforcementMode.REPORT:
        return
    frozen = {freeze.channel: freeze for freeze in freezes}
    for branch in branches:
        names = (channel.name for channel in snapshot.project.channels_of(branch))
        if freeze := next(filter(None, map(frozen.get, names)), None):
            try:
                await _report(context, lease, freeze, branch, until)
            except GitHubError as error:
                _log.warning("Pushes to a frozen branch could not be read: %s", error)


async def _report(
    context: ProjectContext, lease: Lease, freeze: Freeze, branch: Branch, until: datetime | None
) -> None:
    own = await context.resolver.login()
    # GitHub gives whole seconds, so the tips at the freeze settle what came first.
    since = max(freeze.at.replace(microsecond=0), lease.clock.now() - _MOST_AGE)
    pushers = await _pushers(context, freeze, branch, since, until)
    markers = {commit: f"frozen-{commit}" for commit, pusher in pushers.items() if pusher != own}
    if not markers:
        return
    async with lease.database.reading() as connection:
        reported = await outbox.known_markers(connection, branch.repo, set(markers.values()))
    commits = {commit for commit, marker in markers.items() if marker not in reported}
    if commits and not freeze.cause:
        commits -= await _merged_hotfixes(context, lease, branch)
    merged, names = await _merged_pulls(context, branch, commits, since), context.names(branch.repo)
    async with lease.transaction() as connection:
        for commit in sorted(commits):
            body = render_freeze_breach(freeze, branch, pushers[commit], merged.get(commit), names)
            message = OutboxMessage(markers[commit], branch.repo, commit, body)
            await outbox.post_once(connection, context.home, message)


async def _pushers(
    context: ProjectContext, freeze: Freeze, branch: Branch, since: datetime, until: datetime | None
) -> dict[Sha, str]:
    """Who moved the branch to each commit during the freeze."""
    listed = await refs.recent_pushes(context.resolver.api(branch.repo))
    here = [push for push in listed if push.ref == f"refs/heads/{branch.name}"]
    found = {
        push.after: push.actor
        for push in takewhile(lambda push: push.after not in freeze.tips, here)
        if since <= push.timestamp <= (until or push.timestamp) and push.after.strip("0")
    }
    # That list may lag, and older servers have none.
    tip, accounted = context.copy.tips.get(branch), {*freeze.tips, *(push.after for push in here)}
    if tip and tip.pusher and freeze.tips and tip.commit not in accounted and until is None:
        found[tip.commit] = tip.pusher
    return found


async def _merged_pulls(
    context: ProjectContext, branch: Branch, commits: Set[Sha], since: datetime
) -> dict[Sha | None, PullKey]:
    """Pull requests by their merge commits. A push's webhook may precede its merge's, so GitHub
    is asked unless the copies account for all of `commits`."""
    found = list(context.snapshot.pulls.values())
    if commits - {it.merge_commit for it in found if it.base == branch}:
        closed = await pulls.list_closed(context.resolver.api(branch.repo), since=since)
        found += [it.pull for it in closed]
    return {it.merge_commit: it.key for it in found if it.base == branch}


async def _merged_hotfixes(
    context: ProjectContext, lease: Lease, branch: Branch
) -> set[Sha | None]:
    """The hotfixes' merge commits. It asks GitHub, as a push's webhook may precede its merge's."""
    home, kinds = context.home, [EventKind.QUEUED]
    async with lease.database.reading() as connection:
        queued = await train_history.list_events(connection, home, kinds=kinds, limit=_MOST_EVENTS)
    requests = (it for record in queued.values() for it in record.requests if it.hotfix)
    heads = {pair for it in requests for pair in it.heads if pair[0].repo == branch.repo}
    commits = set()
    for key, head in sorted(heads):
        pull = context.snapshot.pulls.get(key)
        if pull is None or pull.is_open:
            found = await pulls.get(context.resolver.api(key.repo), key.number)
            pull = found.pull if found else None
        if pull and pull.head == head:
            commits.add(pull.merge_commit)
    return commits
