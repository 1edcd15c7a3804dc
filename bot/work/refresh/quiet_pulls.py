"""Keeps track of the pull requests from before the installation, which the bot leaves in peace."""

from collections.abc import Callable
from dataclasses import replace

from bot.work.refresh.batch import RefreshBatch
from rules.pulls import Pull


def update_quiet_pulls(batch: RefreshBatch) -> None:
    """Call it once all is read. Titles and labels do not count: other bots change them in bulk."""
    before, cursors = batch.before, batch.cursors
    if before.cursors is None:
        # After a lost store, `since` goes back to the bot's first comment.
        since = batch.since if batch.is_first_refresh else before.commands_since
        old = frozenset(number for number, at in batch.opened_at.items() if at < since)
        cursors = replace(cursors, installed_at=batch.since, quiet_pulls=old, dormant_pulls=old)
    moved = _changed(batch, lambda it: (it.head, it.state, it.draft))
    edited = _changed(batch, lambda it: (it.base, it.body))
    asked = {post.number for post in batch.commands}
    batch.cursors = replace(
        cursors,
        quiet_pulls=cursors.quiet_pulls - moved - edited - asked,
        dormant_pulls=cursors.dormant_pulls - moved,
    )


def _changed(batch: RefreshBatch, part: Callable[[Pull], object]) -> set[int]:
    return {
        number
        for number, copy in batch.pulls.items()
        if (known := batch.stored_pulls.get(number)) and part(known.pull) != part(copy.pull)
    }
