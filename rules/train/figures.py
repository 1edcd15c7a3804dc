"""Finds in the train's history how long each pull request took to land, and why units left."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from rules.keys import PullKey, Sha
from rules.train.causes import ReasonCode

Heads = Collection[tuple[PullKey, Sha]]


@dataclass(slots=True)
class Landing:
    """One pull request's landing."""

    at: datetime
    forced: bool
    queued_at: datetime | None = None
    """None if it was forced, which takes no turn, or if the history does not go back so far."""

    @property
    def seconds(self) -> int | None:
        if self.queued_at is None:
            return None
        return max(0, round((self.at - self.queued_at).total_seconds()))


@dataclass(slots=True)
class Tally:
    """Takes events newest first, and counts those from `start` on.

    A wait runs from the last queueing. Queueing the same head while it is queued, as for another
    priority, is neither a new wait nor a way of leaving.
    """

    start: datetime
    landings: list[Landing] = field(default_factory=list)
    departures: Counter[str] = field(default_factory=Counter)
    _untimed: dict[PullKey, Landing] = field(default_factory=dict)
    _queued: dict[tuple[PullKey, Sha], Landing | None] = field(default_factory=dict)
    """The unit of the queueing that was taken last, with the landings that came of it."""
    _queued_at: datetime | None = None

    def needs(self, at: datetime) -> bool:
        """Whether an event of this age can still change a figure."""
        return at >= self.start or bool(self._untimed) or at == self._queued_at

    def landed(self, at: datetime, pull: PullKey, forced: bool) -> None:
        if at >= self.start:
            self.landings.append(Landing(at, forced))
            if not forced:
                self._untimed[pull] = self.landings[-1]

    def queued(self, at: datetime, heads: Heads) -> None:
        self._queued = {it: self._untimed.pop(it[0], None) for it in heads}
        self._queued_at = at
        for landing in filter(None, self._queued.values()):
            landing.queued_at = at

    def left(self, at: datetime, heads: Heads, code: str) -> None:
        # The entries that a queueing replaces are recorded just before it.
        if code == ReasonCode.REPLACED and all(it in self._queued for it in heads):
            self._untimed |= {it[0]: later for it in heads if (later := self._queued[it])}
        elif at >= self.start:
            self.departures[code] += 1


def timed(landings: Iterable[Landing]) -> list[int]:
    """The seconds from queueing to landing, shortest first."""
    return sorted(it.seconds for it in landings if it.seconds is not None)


def percentile(ordered: Sequence[int], percent: int) -> int | None:
    """The least of the values that so many percent of them do not exceed."""
    return ordered[-(-len(ordered) * percent // 100) - 1] if ordered else None
