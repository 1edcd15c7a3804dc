"""The result of each change to the train: its new state, and the events to record and report."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVarTuple

from rules.keys import PullKey
from rules.train.candidates import Candidate
from rules.train.causes import Cause
from rules.train.entries import QueueEntry
from rules.train.state import Train

Args = TypeVarTuple("Args")


class EventKind(StrEnum):
    """What happened. Stored in the history and shown in JSON, so a value never changes."""

    QUEUED = "queued"
    DROPPED = "dropped"
    TESTING = "testing"
    PASSED = "passed"
    FAILED = "failed"
    REUSED = "reused"
    RETRIED = "retried"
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
    OVERRIDDEN = "overridden"
    HELD = "held"
    UNHELD = "unheld"
    MARKED_LANDED = "marked_landed"
    FORGOTTEN = "forgotten"


@dataclass(frozen=True, slots=True)
class TrainEvent:
    """Something that happened to entries or to a candidate."""

    kind: EventKind
    entries: tuple[QueueEntry, ...] = ()
    cause: Cause | None = None
    candidate: Candidate | None = None
    by: str | None = None
    """Who commanded it. None when the bot decided."""
    about: tuple[PullKey, ...] = ()
    """Pull requests that it concerns, though they are not queued."""


@dataclass(frozen=True, slots=True)
class TrainUpdate:
    """A changed train, with the events that led to it."""

    train: Train
    events: tuple[TrainEvent, ...] = ()

    def then(self, change: Callable[[Train, *Args], "TrainUpdate"], *args: *Args) -> "TrainUpdate":
        """Apply a further change, and keep the events of both."""
        later = change(self.train, *args)
        return TrainUpdate(later.train, self.events + later.events)


def emit(train: Train, *events: TrainEvent) -> TrainUpdate:
    return TrainUpdate(train, events)
