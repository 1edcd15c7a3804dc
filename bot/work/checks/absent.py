"""Commits that GitHub does not have, so that they can take no check. Most are only late."""

import logging
from collections import Counter
from collections.abc import Container
from math import inf

from bot.github.checks import CheckContent
from bot.github.errors import CommitMissing
from bot.store.posted import Slot
from bot.store.work import Lease
from bot.work.posting import post_check
from bot.work.view import View
from rules.keys import RepoId, Sha

_RETRY_SECONDS = (2.0, 5.0, 15.0, 60.0)
"""After these, only sweeps try again."""
_log = logging.getLogger(__name__)

Commit = tuple[RepoId, Sha]


class Absent:
    def __init__(self) -> None:
        self._misses: Counter[Commit] = Counter()
        self._retry_at: dict[Commit, float] = {}

    def __contains__(self, commit: Commit) -> bool:
        return commit in self._retry_at

    async def post(self, view: View, lease: Lease, slot: Slot, content: CheckContent) -> bool:
        """Like `post_check`, but a missing commit holds up nothing else."""
        try:
            return await post_check(view, lease, slot, content)
        except CommitMissing as error:
            _log.warning("A check run is left for later: %s", error)
        commit = slot.repo, slot.on
        if commit not in self:
            wait = next(iter(_RETRY_SECONDS[self._misses[commit] :]), inf)
            self._retry_at[commit] = view.services.clock.monotonic() + wait
            self._misses[commit] += 1
        return True

    def take_due(self, now: float) -> list[Commit]:
        due = [commit for commit, at in self._retry_at.items() if at <= now]
        for commit in due:
            del self._retry_at[commit]
        return due

    def next_in(self, now: float) -> float | None:
        soonest = min(self._retry_at.values(), default=inf)
        return None if soonest == inf else max(soonest - now, 0.0)

    def sweep(self, live: Container[Commit]) -> None:
        self._retry_at.clear()
        self._misses = Counter({each: n for each, n in self._misses.items() if each in live})
