"""The `refresh` lane: one repository's hints and sweeps."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from bot.clock import Clock
from bot.git.mirrors import Mirrors
from bot.github.client import GitHub
from bot.github.errors import NotInstalled
from bot.store import inbox, plans
from bot.store.copies import repo_copies
from bot.store.copies.repo_copies import RepoCopy
from bot.store.hints import Delivery
from bot.store.work import Lease, wake
from bot.work.failures import GitOutages
from bot.work.refresh.batch import OutOfReach, RefreshBatch, RefreshMemory
from bot.work.refresh.branches import read_branches, read_pushers
from bot.work.refresh.issues import read_issue, sweep_issues
from bot.work.refresh.posts import read_comments, read_reviews
from bot.work.refresh.pulls import has_new_heads, read_pulls, retry_if_heads_lag, sweep_pulls
from bot.work.refresh.scope import scope_of
from bot.work.refresh.store import store_batch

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
        scope.sweep = _sweep_is_due(copy, lease.clock.now())
        batch = RefreshBatch(lease.database, github, self._mirrors, self._memory, app, copy, scope)
        try:
            posts_are_read = await _read(batch)
        except (NotInstalled, OutOfReach):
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
        retry_in = _schedule_retry(batch)
        async with lease.transaction() as connection:
            await store_batch(connection, batch, deliveries)
            await plans.record_edits(connection, lease.key, deliveries)
        batch.memory.old_comments.pop(batch.repo_id, None)
        return retry_in if more is None else more


def _sweep_is_due(copy: RepoCopy, now: datetime) -> bool:
    if copy.cursors is None or copy.sweeps_wanted > copy.sweeps_done:
        return True
    retry_at = copy.cursors.retry_at
    return retry_at is not None and retry_at <= now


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
    await read_pulls(batch, scope.pulls - batch.pulls.keys())
    retry_if_heads_lag(batch)
    if scope.sweep or scope.comments or has_new_heads(batch):
        await batch.try_step(read_comments(batch))
    if reviews_are_read := await batch.each(partial(read_reviews, batch), scope.reviews):
        batch.cursors = replace(batch.cursors, pulls=next_cursor)
    await batch.each(partial(read_issue, batch), scope.issues)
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
    """If one of them does hold the repository, the sweep that follows covers these hints."""
    named = {each.hint.installation_id for each in deliveries if each.hint.installation_id}
    async with lease.transaction() as connection:
        await inbox.mark_handled(connection, deliveries)
        for installation in named:
            await wake(connection, "installation", installation)
