"""The `refresh` lane: reads what a repository's hints and sweeps ask for, and stores it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.clock import Clock
from bot.git.mirrors import Mirrors
from bot.github.client import GitHub
from bot.github.errors import NotInstalled
from bot.store import backports, ci_reports, command_posts, inbox, plans, twins
from bot.store.copies import issue_copies, pull_copies, repo_copies, tips
from bot.store.hints import Delivery
from bot.store.work import Lease, wake
from bot.work.failures import GitOutages
from bot.work.refresh.batch import RefreshBatch, RefreshMemory, RepoGone
from bot.work.refresh.branches import read_branches, read_pushers
from bot.work.refresh.issues import read_issue, sweep_issues
from bot.work.refresh.labels import labels_added_after_closing, read_labels, read_presses
from bot.work.refresh.own_comments import forget_changed_comments
from bot.work.refresh.posts import read_comments, read_reviews
from bot.work.refresh.pulls import has_new_heads, read_pulls, retry_if_heads_lag, sweep_pulls
from bot.work.refresh.quiet_pulls import update_quiet_pulls
from bot.work.refresh.scope import RefreshScope, scope_of
from bot.work.wakeups import PROJECT_LANES, wake_project

HINTS_AT_ONCE = 1000
_AGAIN_SECONDS = 15.0


class RefreshLane:
    """Brings one repository's copies and mirror up to date."""

    def __init__(self, github: GitHub, mirrors: Mirrors, clock: Clock) -> None:
        self._github, self._mirrors = github, mirrors
        self._memory = RefreshMemory(GitOutages(clock))

    async def run(self, lease: Lease) -> float | None:
        async with lease.database.reading() as connection:
            deliveries = await inbox.pending(connection, lease.lane, lease.key, HINTS_AT_ONCE)
            copy = await repo_copies.get(connection, lease.key)
        more = 0.0 if len(deliveries) == HINTS_AT_ONCE else None
        if copy is None or copy.installation is None:
            await self._mirrors.discard(lease.key)
            await _leave_to_installations(lease, deliveries)
            return more
        github, app = self._github, await self._github.identity()
        scope = scope_of(deliveries, copy, app)
        retry_at = copy.cursors.retry_at if copy.cursors else None
        retry_is_due = retry_at is not None and retry_at <= lease.clock.now()
        scope.sweep = copy.cursors is None or copy.sweeps_wanted > copy.sweeps_done or retry_is_due
        batch = RefreshBatch(lease.database, github, self._mirrors, self._memory, app, copy, scope)
        try:
            posts_are_read = await _read(batch)
        except (NotInstalled, RepoGone):
            # That may pass, so the hints wait for the installation lane's listing.
            async with lease.transaction() as connection:
                for installation in {copy.installation, *scope.installations}:
                    await wake(connection, "installation", installation)
            return _AGAIN_SECONDS
        if copy.cursors is None and not posts_are_read:
            return _AGAIN_SECONDS  # It joins its project only with all that blocks in it.
        if unstored := scope.commands.keys() - batch.settled:
            kept = {each.guid for post in unstored for each in scope.commands[post]}
            deliveries, more = [each for each in deliveries if each.guid not in kept], None
            batch.request_early_sweep()
        update_quiet_pulls(batch)
        retry_in = _schedule_retry(batch)
        async with lease.transaction() as connection:
            await _store(connection, batch, deliveries)
            await plans.record_edits(connection, lease.key, deliveries)
        batch.memory.old_comments.pop(batch.repo_id, None)
        return retry_in if more is None else more


async def _read(batch: RefreshBatch) -> bool:
    """True if it read all comments and reviews.

    The order matters. Heads are read before comments, to tell which head a commander saw.
    Branches are read last, so that a merged pull request is never ahead of its base."""
    scope = batch.scope
    if scope.sweep or scope.repository:
        await batch.read_repository()
    next_cursor = batch.cursors.pulls
    if scope.sweep:
        next_cursor = await sweep_pulls(batch)
        await batch.try_step(sweep_issues(batch))
        await batch.try_step(read_pushers(batch))
    await batch.try_step(forget_changed_comments(batch))
    await read_pulls(batch, scope.pulls - batch.pulls.keys())
    await read_presses(batch)
    retry_if_heads_lag(batch)
    if scope.sweep or scope.comments or has_new_heads(batch):
        await batch.try_step(read_comments(batch))
    if reviews_are_read := await batch.try_all(partial(read_reviews, batch), scope.reviewed_pulls):
        batch.cursors = replace(batch.cursors, pulls=next_cursor)
    await read_labels(batch)
    await batch.try_all(partial(read_issue, batch), scope.issues)
    await read_branches(batch)
    return batch.has_all_comments and reviews_are_read


def _schedule_retry(batch: RefreshBatch) -> float | None:
    """Seconds until the sweep that makes up for what could not be read."""
    clock, cursors = batch.database.clock, batch.cursors
    if batch.failures and (batch.scope.sweep or cursors.retry_at is None):
        failures = cursors.failures + 1
        retry_at = clock.now() + timedelta(seconds=clock.backoff(failures, first=2.0))
        batch.cursors = replace(cursors, failures=failures, retry_at=retry_at)
    elif batch.scope.sweep:
        batch.cursors = replace(cursors, failures=0, retry_at=None)
    if batch.cursors.retry_at is None:
        return None
    return max((batch.cursors.retry_at - clock.now()).total_seconds(), 0.0)


async def _leave_to_installations(lease: Lease, deliveries: Sequence[Delivery]) -> None:
    """Drops the deliveries of an unknown repository. Waking their installations makes up for it."""
    named = {each.hint.installation_id for each in deliveries if each.hint.installation_id}
    async with lease.transaction() as connection:
        await inbox.mark_handled(connection, deliveries)
        for installation in named:
            await wake(connection, "installation", installation)


async def _store(
    connection: AsyncConnection, batch: RefreshBatch, deliveries: Sequence[Delivery]
) -> None:
    """Stores the batch, and wakes the lanes that it concerns."""
    repo, now = batch.repo_id, batch.now()
    # The checks lane reads these pull requests' reviews again.
    if batch.scope.sweep:
        batch.cursors = replace(batch.cursors, updated_pulls=frozenset(batch.scope.reviewed_pulls))
    counts = Counter(dict(batch.cursors.review_counts)) + Counter(batch.scope.reviewed_pulls)
    reviewed = () if batch.scope.sweep else tuple(sorted(counts.items()))
    counts = Counter(dict(batch.cursors.issue_counts)) + Counter(batch.scope.issue_states)
    issues = () if batch.scope.sweep else tuple(sorted(counts.items()))
    batch.cursors = replace(batch.cursors, review_counts=reviewed, issue_counts=issues)
    reshaped = batch.config != batch.before.config or batch.before.cursors is None
    changed_pulls = batch.changed_pulls
    changed = reshaped or bool(batch.tips or changed_pulls or batch.issues or batch.commands)
    changed |= batch.cursors.git_down != batch.before.git_down
    lanes = _lanes_to_wake(batch.scope, changed)
    if labelled := labels_added_after_closing(batch):
        await backports.add_events(connection, labelled)
        lanes = (*lanes, twins.LANE)
    if batch.scope.sweep:
        await ci_reports.clear(connection, repo)
    if await ci_reports.note(connection, repo, batch.scope.ci_reports):
        lanes = (*lanes, "checks")
    if changed:
        await repo_copies.next_revision(connection, repo)
    if values := _repository_values(batch):
        await repo_copies.update(connection, repo, **values)
    if batch.config.repo != batch.before.repo:
        await repo_copies.update_details(connection, batch.config.repo)
    await tips.move(connection, repo, batch.tips)
    await pull_copies.store(connection, repo, changed_pulls)
    await issue_copies.store(connection, repo, batch.issues)
    await command_posts.receive(connection, batch.commands)
    await command_posts.mark_skipped(
        connection, repo, batch.skipped | batch.scope.edited_posts, now
    )
    await command_posts.request_reruns(connection, repo, batch.scope.reruns, now)
    for installation in batch.scope.installations:
        await wake(connection, "installation", installation)
    if reshaped:
        await wake(connection, "membership", 0)
    home = await repo_copies.home_of(connection, repo) if lanes else None
    if home is None:
        await inbox.mark_handled(connection, deliveries)
    else:  # They also tell the train which of its facts to read again.
        await inbox.reassign(connection, deliveries, ("train", home))
        await wake_project(connection, home, lanes)


def _repository_values(batch: RefreshBatch) -> dict[str, Any]:
    before = batch.before
    values: dict[str, Any] = {}
    if batch.cursors != before.cursors:
        values["cursors"] = batch.cursors
    if batch.merge_methods != before.merge_methods:
        values["merge_methods"] = batch.merge_methods
    if batch.config != before.config:
        values["config_path"] = batch.config.path
        values["config"] = batch.config.content
        values["last_valid_config"] = batch.config.last_valid
    if batch.scope.sweep:
        values["sweeps_done"] = before.sweeps_wanted
    if batch.scope.sweep and not batch.failures:
        # Everything older has been read, so the records that stop it running twice can go.
        horizon = batch.now() - repo_copies.KEPT_FOR
        values["commands_since"] = max(before.commands_since, horizon)
    if batch.scope.sweep or batch.scope.access or batch.cursors.git_down != before.git_down:
        values["epoch"] = before.epoch + 1
    return values


def _lanes_to_wake(scope: RefreshScope, changed: bool) -> Iterable[str]:
    if changed or scope.sweep or scope.issue_states:
        return PROJECT_LANES
    if scope.reviewed_pulls:  # A command may wait for a review, and an audit shows those of twins.
        return PROJECT_LANES
    if scope.reruns or scope.access:
        return ("checks", "train")
    return ("train",) if scope.ci_or_reviews or scope.repository or scope.labelled else ()
