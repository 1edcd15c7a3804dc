"""Writes that cannot be made yet. Each waits by itself, so that it holds up no other."""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from math import inf
from typing import Generic, TypeVar

from bot.clock import Clock
from bot.github.errors import CommitMissing, OverBudget, TransientRefusal
from bot.github.rate_limits import WritePriority, write_priority

Key = TypeVar("Key", bound=Hashable)

_RETRY_SECONDS = (2.0, 5.0, 15.0, 60.0)
"""After these, only sweeps try again."""
_log = logging.getLogger(__name__)


class PostponedWrites(Generic[Key]):
    """Knows when to retry each write that GitHub refused, or that was over the rate budget."""

    def __init__(self) -> None:
        self.refusals: Counter[Key] = Counter()
        self._retry_at: dict[Key, float] = {}
        self._priority: dict[Key, WritePriority] = {}

    def __contains__(self, key: Key) -> bool:
        return key in self._retry_at

    def __bool__(self) -> bool:
        return bool(self._retry_at)

    async def attempt(
        self, key: Key, write: Awaitable[bool | None], priority: WritePriority, clock: Clock
    ) -> bool:
        """Makes the write, or notes when to try it again. False if it needed no request."""
        # It keeps its first priority, as coming due makes it no more or less urgent.
        priority = min(priority, self._priority.pop(key, priority))
        try:
            with write_priority(priority):
                wrote = await write
        except OverBudget as error:
            self._retry_at[key] = clock.monotonic() + error.retry_after
            self._priority[key] = priority
            return False
        except (CommitMissing, TransientRefusal) as error:
            _log.warning("Left for later: %s", error)
            self._priority[key] = priority
            if key not in self:
                wait = next(iter(_RETRY_SECONDS[self.refusals[key] :]), inf)
                self._retry_at[key] = clock.monotonic() + wait
                self.refusals[key] += 1
            return True
        if key not in self:
            del self.refusals[key]
        return wrote is not False

    def take_due(self, now: float) -> list[Key]:
        due = [key for key, at in self._retry_at.items() if at <= now]
        for key in due:
            del self._retry_at[key]
        return due

    def next_in(self, now: float) -> float | None:
        soonest = min(self._retry_at.values(), default=inf)
        return None if soonest == inf else max(soonest - now, 0.0)

    def sweep(self, is_live: Callable[[Key], bool] = lambda _: True) -> None:
        """Makes all due, and forgets those that will not be written any more."""
        self._retry_at = {key: -inf for key in self._retry_at if is_live(key)}
        self.refusals = Counter({key: n for key, n in self.refusals.items() if is_live(key)})
        self._priority = {key: each for key, each in self._priority.items() if is_live(key)}
