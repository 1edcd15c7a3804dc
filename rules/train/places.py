"""Where each entry stands, for people to read."""

from dataclasses import dataclass
from enum import StrEnum

from rules.train.causes import Cause, ReasonCode
from rules.train.order import line_up, obstacles
from rules.train.state import BranchTargets, Candidate, Entry, Outcome, Train
from rules.train.steps import unsigned


class Stage(StrEnum):
    LANDING = "landing"
    TESTING = "testing"
    QUEUED = "queued"
    """Ready, and waits for a slot."""
    WAITING = "waiting"


@dataclass(frozen=True, slots=True)
class Place:
    entry: Entry
    stage: Stage
    ahead: int = 0
    """How many units it is behind."""
    waits: tuple[Cause, ...] = ()
    candidate: Candidate | None = None
    """The smallest that holds it."""


def places(train: Train, tracks: BranchTargets) -> list[Place]:
    """Those in line, in their order, then the others."""
    lineup, landing = line_up(train, tracks), train.landing_entries
    running = [it for it in train.candidates if it.verdict.outcome is not Outcome.FAILED]
    running.sort(key=lambda each: (-len(each.entries), each.id))
    smallest = {entry: candidate for candidate in running for entry in candidate.entries}
    found = []
    for entry in [*lineup.order, *(it for it in train.entries if it.id not in lineup.position)]:
        at = lineup.position.get(entry.id)
        ahead = 0 if at is None else lineup.stacks[at].bit_count() - 1
        aside = obstacles(entry, train, tracks) if entry.trial else lineup.aside.get(entry.id)
        candidate = smallest.get(entry.id)
        if entry.id in landing:
            found.append(Place(entry, Stage.LANDING))
        elif aside is not None:
            found.append(Place(entry, Stage.WAITING, waits=aside))
        elif candidate and all(part.branch in tracks for part in candidate.open_parts):
            waits = _waits(train, candidate, tracks)
            found.append(Place(entry, Stage.TESTING, ahead, waits, candidate))
        else:
            found.append(Place(entry, Stage.QUEUED, ahead))
    return found


def _waits(train: Train, candidate: Candidate, tracks: BranchTargets) -> tuple[Cause, ...]:
    waits = [candidate.verdict.cause] if candidate.verdict.cause else []
    trial = any(entry.trial for entry in train.entries if entry.id == candidate.entries[-1])
    if not trial and (lacking := unsigned(train, candidate, tracks)):
        waits.append(Cause(ReasonCode.SIGN_OFF, names=tuple(sorted(lacking))))
    return tuple(waits)
