"""What a change to the train gives back: the new state, and what to record and to say."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from rules.train.candidates import Candidate
from rules.train.causes import Cause
from rules.train.entries import QueueEntry
from rules.train.state import Train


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
class TrainEvent:
    kind: EventKind
    entries: tuple[QueueEntry, ...] = ()
    cause: Cause | None = None
    candidate: Candidate | None = None
    by: str | None = None
    """Who commanded it. None when the bot decided."""


@dataclass(frozen=True, slots=True)
class TrainUpdate:
    train: Train
    events: tuple[TrainEvent, ...] = ()

    def then(self, change: Callable[[Train], "TrainUpdate"]) -> "TrainUpdate":
        later = change(self.train)
        return TrainUpdate(later.train, self.events + later.events)


def noted(train: Train, *events: TrainEvent) -> TrainUpdate:
    return TrainUpdate(train, events)
