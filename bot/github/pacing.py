"""Keeps one identity within GitHub's rate limits."""

import re
from collections.abc import Mapping

from gidgethub.sansio import RateLimit

from bot.clock import Clock
from bot.github.errors import RateLimited

SECONDARY_WAIT = 60.0
LONGEST_WAIT = 3600.0
LONGEST_QUEUE = 10.0
"""A write that would wait longer for its turn gives up its worker to other installations."""
_TOO_FAST = re.compile(r"rate limit|abuse detection|submitted too quickly| is abuse$", re.I)


class Pacing:
    def __init__(self, clock: Clock, write_spacing: float) -> None:
        self._clock = clock
        self._write_spacing = write_spacing
        self._next_write = self._blocked_until = clock.monotonic()
        self._refusals = 0
        self.quota: RateLimit | None = None
        """As of the last reply that told."""

    async def admit(self, request: str, writes: bool) -> None:
        """Wait for this request's turn, or refuse it without troubling GitHub."""
        if writes:
            await self._take_turn(request)
        blocked = self._blocked_until - self._clock.monotonic()
        if blocked > 0:
            raise RateLimited(request, None, "waiting for GitHub's rate limit to end", blocked)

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
        if quota is not None:
            self.quota = quota
        limited = status in (403, 429) or (status == 422 and _TOO_FAST.search(reason))
        wait = self._wait(status, headers, reason, quota) if limited else None
        if wait is None:
            self._refusals = 0
            return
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
