"""Keeps one identity within GitHub's rate limits."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum

from gidgethub.sansio import RateLimit

from bot.clock import Clock
from bot.github.errors import OverBudget, RateLimited

SECONDARY_WAIT = 60.0
LONGEST_WAIT = 3600.0
LONGEST_QUEUE = 10.0
"""A write that would wait longer for its turn gives up its worker to other installations."""
_TOO_FAST = re.compile(r"rate limit|abuse detection|submitted too quickly| is abuse$", re.I)


class WritePriority(IntEnum):
    """What a creation is for, the most urgent first."""

    BLOCKING = 0
    LANDING = 1
    REPLY = 2
    LOW = 3


CREATION_LIMITS = {60: (80, 72, 64, 56), 3600: (500, 460, 420, 360)}
"""For so many seconds, how many creations each priority may bring the total to."""
BUSY_MINUTE = 450
"""Half of the requests that GitHub takes in a minute."""
_MARGIN = 1.0
"""GitHub counts a request a little later than it is sent."""
_priority = ContextVar("priority", default=WritePriority.LOW)


@contextmanager
def write_priority(priority: WritePriority) -> Iterator[None]:
    """Give this priority to what is created within the block."""
    token = _priority.set(priority)
    try:
        yield
    finally:
        _priority.reset(token)


class RateLimiter:
    """Spaces and budgets writes. With no `write_spacing`, it only heeds GitHub's refusals."""

    def __init__(self, clock: Clock, write_spacing: float) -> None:
        self._clock = clock
        self._write_spacing = write_spacing
        self._next_write = self._blocked_until = clock.monotonic()
        self._created: deque[float] = deque(maxlen=max(map(max, CREATION_LIMITS.values())))
        self._sent: deque[float] = deque(maxlen=BUSY_MINUTE)
        self._refusals = 0
        self._refused_method = ""
        self.quota: RateLimit | None = None
        """REST's, as of the last reply that told."""

    def quota_low_for(self, share: float) -> float:
        """For how many seconds less than this share of the hour's quota will be left."""
        quota = self.quota
        if quota is None or quota.remaining >= quota.limit * share:
            return 0.0
        return max((quota.reset_datetime - self._clock.now()).total_seconds(), 0.0)

    def busy_for(self) -> float:
        """How long reads that can wait should, to leave half of each limit to those that cannot."""
        is_busy = len(self._sent) == self._sent.maxlen
        minute = self._sent[0] + 60 - self._clock.monotonic() if is_busy else 0.0
        return max(minute, self.quota_low_for(0.5))

    async def admit(self, request: str, method: str) -> None:
        """Wait for this request's turn, or refuse it without troubling GitHub."""
        if method == "POST":
            self.require_budget(request)
        if method != "GET":
            await self._take_turn(request)
        blocked = self._blocked_until - self._clock.monotonic()
        if blocked > 0:
            raise RateLimited(request, None, "waiting for GitHub's rate limit to end", blocked)
        if method == "POST" and self._write_spacing:
            self.require_budget(request)  # Others may have spent it during the wait.
            self._created.append(self._clock.monotonic())
        if self._write_spacing:
            self._sent.append(self._clock.monotonic())

    def require_budget(self, request: str) -> None:
        """Raises `OverBudget` unless the present priority may create something now."""
        for seconds, allowances in CREATION_LIMITS.items():
            most = allowances[_priority.get()]
            if len(self._created) >= most and (
                self._created[-most] + seconds + _MARGIN > self._clock.monotonic()
            ):
                reason = f"waiting, as {most} things were created within {seconds} seconds"
                raise OverBudget(request, None, reason, SECONDARY_WAIT + _MARGIN)

    async def _take_turn(self, request: str) -> None:
        now = self._clock.monotonic()
        wait = self._next_write - now
        if wait > max(LONGEST_QUEUE, self._write_spacing):
            raise RateLimited(request, None, "other writes are waiting their turn", wait)
        self._next_write = max(now, self._next_write) + self._write_spacing
        if wait > 0:
            await self._clock.sleep(wait)

    def observe(self, request: str, status: int, headers: Mapping[str, str], reason: str) -> None:
        """Learn from a reply. Raises if it reports a limit: as a 403 or 429, or a 422 for spam."""
        quota = RateLimit.from_http(headers)
        if quota is not None and headers.get("x-ratelimit-resource", "core") == "core":
            self.quota = quota
        limited = status in (403, 429) or (status == 422 and _TOO_FAST.search(reason))
        wait = self._wait(status, headers, reason, quota) if limited else None
        method = request.partition(" ")[0]
        if wait is None:
            # Reads and edits go through while the limit on creations still holds.
            if method == self._refused_method and status < 400:
                self._refusals = 0
            return
        self._refused_method = method
        self._refusals += 1
        wait = min(max(wait, 1.0), LONGEST_WAIT)
        self._blocked_until = max(self._blocked_until, self._clock.monotonic() + wait)
        raise RateLimited(request, status, reason, wait)

    def _wait(
        self, status: int, headers: Mapping[str, str], reason: str, quota: RateLimit | None
    ) -> float | None:
        if headers.get("retry-after", "").isdecimal():
            return float(headers["retry-after"])
        if quota is not None and quota.remaining == 0:
            return (quota.reset_datetime - self._clock.now()).total_seconds() + 1
        if status == 429 or _TOO_FAST.search(reason):
            return SECONDARY_WAIT * 2.0 ** min(self._refusals, 6)
        return None
