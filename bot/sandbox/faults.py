"""Ways to make the API misbehave. They spare people's requests, so that a story can go on."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from http import HTTPStatus
from typing import Literal

from bot.sandbox.refusals import Refusal
from bot.sandbox.state import Caller

SECONDARY_LIMIT = "You have exceeded a secondary rate limit. Please wait before you try again."

Outcome = int | Literal["disconnect", "timeout"]


@dataclass(eq=False, slots=True)
class Fault:
    """One scripted failure of the requests that match a pattern."""

    pattern: str
    outcome: Outcome | None
    times: int | None
    after_effect: bool = False
    retry_after: int | None = None
    message: str | None = None
    action: Callable[[], Awaitable[object]] | None = None
    hits: int = 0

    def end(self) -> None:
        self.times = self.hits

    def refusal(self) -> Refusal:
        assert isinstance(self.outcome, int)
        if self.retry_after is not None:
            return Refusal(
                self.outcome, SECONDARY_LIMIT, headers={"Retry-After": str(self.retry_after)}
            )
        return Refusal(self.outcome, self.message or HTTPStatus(self.outcome).phrase)


class Faults:
    """The scripted failures that are in force."""

    def __init__(self) -> None:
        self.planned: list[Fault] = []
        self.miss_indirect_merges = False
        """A pull request whose head is pushed to its base stays open."""

    def fail(
        self,
        pattern: str = "",
        outcome: Outcome = 502,
        *,
        times: int | None = 1,
        after_effect: bool = False,
        retry_after: int | None = None,
        message: str | None = None,
    ) -> Fault:
        """Fail requests in whose `METHOD /path` the pattern is found; `times=None` until ended."""
        self.planned.append(Fault(pattern, outcome, times, after_effect, retry_after, message))
        return self.planned[-1]

    def before(
        self, pattern: str, action: Callable[[], Awaitable[object]], *, times: int | None = 1
    ) -> Fault:
        """Stage a race: the request waits while the action runs, and is then served."""
        self.planned.append(Fault(pattern, None, times, action=action))
        return self.planned[-1]

    def clear(self) -> None:
        self.planned.clear()
        self.miss_indirect_merges = False

    def take(self, request: str, caller: Caller) -> Fault | None:
        if caller.is_person and not caller.app:
            return None
        for fault in self.planned:
            if fault.hits != fault.times and re.search(fault.pattern, request):
                fault.hits += 1
                return fault
        return None


@dataclass(slots=True)
class _Usage:
    reset: int = 0
    used: int = 0
    recent: list[tuple[float, int]] = field(default_factory=list)
    """When, and for how many points."""
    created: list[float] = field(default_factory=list)


class RateLimits:
    """Rate limits, off until turned on. Each installation, person and App has its own."""

    def __init__(self) -> None:
        self.on = False
        self.per_hour = 5000
        self.points_per_minute = 900
        self.creations = {60: 80, 3600: 500}
        self._usage: dict[object, _Usage] = {}

    def turn_on(
        self, per_hour: int = 5000, points_per_minute: int = 900, creations_per_minute: int = 80
    ) -> None:
        self.on, self.per_hour, self.points_per_minute = True, per_hour, points_per_minute
        self.creations[60] = creations_per_minute

    def usage(self, caller: Caller, now: datetime) -> _Usage:
        usage = self._usage.setdefault(caller.installation or caller.name, _Usage())
        if now.timestamp() >= usage.reset:
            usage.reset, usage.used = int(now.timestamp()) + 3600, 0
        return usage

    def admit(self, caller: Caller, method: str, now: datetime) -> None:
        usage, at = self.usage(caller, now), now.timestamp()
        if usage.used >= self.per_hour:
            raise Refusal(403, f"API rate limit exceeded for {caller.name}.")
        points = 1 if method == "GET" else 5
        usage.recent = [spent for spent in usage.recent if spent[0] > at - 60]
        usage.created = [when for when in usage.created if when > at - 3600]
        crowded = method == "POST" and any(
            sum(when > at - span for when in usage.created) >= most
            for span, most in self.creations.items()
        )
        if crowded or sum(cost for _, cost in usage.recent) + points > self.points_per_minute:
            raise Refusal(403, SECONDARY_LIMIT, headers={"Retry-After": "60"})
        usage.recent.append((at, points))
        if method == "POST":
            usage.created.append(at)

    def quota(self, caller: Caller, now: datetime) -> dict[str, int]:
        usage = self.usage(caller, now)
        left = max(self.per_hour - usage.used, 0)
        return {"limit": self.per_hour, "remaining": left, "used": usage.used, "reset": usage.reset}

    def charge(self, caller: Caller, now: datetime, *, free: bool) -> dict[str, str]:
        """Count a request, and give the headers that say what is left."""
        usage = self.usage(caller, now)
        usage.used = min(usage.used + (not free), self.per_hour)
        quota = self.quota(caller, now) | {"resource": "core"}
        return {f"X-RateLimit-{name.title()}": str(value) for name, value in quota.items()}
