"""What git has answered before, within a fixed budget. Keys are object ids: nothing goes stale."""

from collections.abc import Iterator
from contextlib import contextmanager

from cachetools import LRUCache

from bot.query.history import History
from rules.keys import RepoId

_HISTORY_ITEMS = 150_000


class GitMemory:
    def __init__(self) -> None:
        # One history that is over the budget is still kept, alone.
        self._histories: LRUCache[RepoId, History] = LRUCache(
            _HISTORY_ITEMS, lambda history: min(len(history.graph.shas) + 50, _HISTORY_ITEMS)
        )

    @contextmanager
    def history(self, repo: RepoId) -> Iterator[History]:
        history = self._histories.setdefault(repo, History())
        try:
            yield history
        finally:
            self._histories[repo] = history  # Weighs it again.
