"""The `refresh` lane: one repository's hints and sweeps."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from bot.github.errors import NotInstalled
from bot.store import inbox, plans
from bot.store.copies import repo_copies
from bot.store.copies.repo_copies import RefreshCursors, RepoCopy
from bot.store.hints import Delivery
from bot.store.work import Lease, wake
from bot.work.refresh.batch import OutOfReach, RefreshBatch
from bot.work.refresh.branches import read_branches, read_pushers
from bot.work.refresh.history import forget_old_comments
from bot.work.refresh.issues import read_issues, sweep_issues
from bot.work.refresh.posts import read_comments, read_reviews
from bot.work.refresh.pulls import expect_heads, heads_are_new, read_pulls, sweep_pulls
from bot.work.refresh.scope import wanted_by
from bot.work.refresh.storing import store_look
from bot.work.services import Services

HINTS_AT_ONCE = 1000
_AGAIN_SECONDS = 15.0


async def run(services: Services, lease: Lease) -> float | None:
    async with services.database.reading() as connection:
        deliveries = await inbox.pending(connection, lease.lane, lease.key, HINTS_AT_ONCE)
        copy = await repo_copies.get(connection, lease.key)
    more = 0.0 if len(deliveries) == HINTS_AT_ONCE else None
    if copy is None or copy.installation is None:
        await services.mirrors.discard(lease.key)
        await _leave_to_installations(lease, deliveries)
        return more
    wanted = wanted_by(deliveries, copy, await services.github.identity())
    wanted.sweep = _sweep_is_due(services, copy)
    cursors = copy.cursors or RefreshCursors()
    look = RefreshBatch(
        services, copy, wanted, services.api(copy), copy.file, copy.merge_methods, cursors
    )
    try:
        posts_are_read = await _read(look)
    except (NotInstalled, OutOfReach):
        # That may pass, so the hints wait until the installation has said.
        async with lease.transaction() as connection:
            for installation in {copy.installation, *wanted.installations}:
                await wake(connection, "installation", installation)
        return _AGAIN_SECONDS
    if copy.cursors is None and not posts_are_read:
        return _AGAIN_SECONDS  # It joins its project only with all that blocks in it.
    if unstored := wanted.commands.keys() - look.settled:
        kept = {each.guid for post in unstored for each in wanted.commands[post]}
        deliveries, more = [each for each in deliveries if each.guid not in kept], None
        look.look_again_soon()
    retry_in = _plan_retry(look)
    async with lease.transaction() as connection:
        await store_look(connection, look, deliveries)
        await plans.record_edits(connection, lease.key, deliveries)
    forget_old_comments(look)
    return retry_in if more is None else more


def _sweep_is_due(services: Services, copy: RepoCopy) -> bool:
    if copy.cursors is None or copy.sweeps_wanted > copy.sweeps_done:
        return True
    retry_at = copy.cursors.retry_at
    return retry_at is not None and retry_at <= services.clock.now()


async def _read(look: RefreshBatch) -> bool:
    """True if it read all comments and reviews.

    The order matters. Heads are read before comments, to tell which head a commander saw.
    Branches are read last, so that a merged pull request is never ahead of its base."""
    wanted = look.wanted
    if wanted.sweep or wanted.repository:
        await look.describe()
    next_cursor = look.cursors.pulls
    if wanted.sweep:
        next_cursor = await sweep_pulls(look)
        await look.tolerating(sweep_issues(look))
        await look.tolerating(read_pushers(look))
    await read_pulls(look, wanted.pulls - look.pulls.keys())
    expect_heads(look)
    if wanted.sweep or wanted.comments or heads_are_new(look):
        await look.tolerating(read_comments(look))
    if reviews_are_read := await read_reviews(look):
        look.cursors = replace(look.cursors, pulls=next_cursor)
    await read_issues(look)
    await read_branches(look)
    return look.read_comments and reviews_are_read


def _plan_retry(look: RefreshBatch) -> float | None:
    """Seconds until the sweep that makes up for what could not be read."""
    clock, cursors = look.services.clock, look.cursors
    if look.failures and (look.wanted.sweep or cursors.retry_at is None):
        failures = cursors.failures + 1
        retry_at = clock.now() + timedelta(seconds=clock.backoff(failures, first=2.0))
        look.cursors = replace(cursors, failures=failures, retry_at=retry_at)
    elif look.wanted.sweep:
        look.cursors = replace(cursors, failures=0, retry_at=None)
    if look.cursors.retry_at is None:
        return None
    return max((look.cursors.retry_at - clock.now()).total_seconds(), 0.0)


async def _leave_to_installations(lease: Lease, deliveries: Sequence[Delivery]) -> None:
    """If one of them does hold the repository, the sweep that follows covers these hints."""
    named = {each.hint.installation_id for each in deliveries if each.hint.installation_id}
    async with lease.transaction() as connection:
        await inbox.mark_handled(connection, deliveries)
        for installation in named:
            await wake(connection, "installation", installation)
