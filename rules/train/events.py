"""What a change to the train gives back: the new state, and what to record and to say."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from rules.train.causes import Cause
from rules.train.state import Candidate, Entry, Train


class EventKind(StrEnum):
    """Stored in the history and shown in JSON, so a value never changes."""

    QUEUED = "queued"
    DROPPED = "dropped"
    TESTING = "testing"
    PASSED = "passed"
    FAILED = "failed"
    REUSED = "reused"
    DISCARDED = "discarded"
    STALLED = "stalled"
    TRIED = "tried"
    SIGNED_OFF = "signed_off"
    LANDING = "landing"
    LANDED = "landed"
    PRESENT = "present"
    INTERRUPTED = "interrupted"
    STRANDED = "stranded"
    RELEASED = "released"
    PAUSED = "paused"
    RESUMED = "resumed"
    FROZEN = "frozen"
    UNFROZEN = "unfrozen"


@dataclass(frozen=True, slots=True)
class Event:
    kind: EventKind
    entries: tuple[Entry, ...] = ()
    cause: Cause | None = None
    candidate: Candidate | None = None
    by: str | None = None
    """Who commanded it. None when the bot decided."""


@dataclass(frozen=True, slots=True)
class Update:
    train: Train
    events: tuple[Event, ...] = ()

    def then(self, change: Callable[[Train], "Update"]) -> "Update":
        later = change(self.train)
        return Update(later.train, self.events + later.events)


def noted(train: Train, *events: Event) -> Update:
    return Update(train, events)
