"""Works out each entry's position in the queue, for status comments and the site."""

from dataclasses import dataclass
from enum import StrEnum

from rules.train.candidates import Candidate, CiStatus
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import BranchTargets, QueueEntry
from rules.train.order import find_obstacles, order_queue
from rules.train.scheduler import missing_sign_offs
from rules.train.state import Train


class QueueStage(StrEnum):
    """How far an entry has got."""

    LANDING = "landing"
    TESTING = "testing"
    QUEUED = "queued"
    """Ready, and waits for a slot."""
    WAITING = "waiting"


@dataclass(frozen=True, slots=True)
class QueuePosition:
    """Where one entry is in the queue, and what it waits for."""

    entry: QueueEntry
    stage: QueueStage
    ahead: int = 0
    """How many units it is behind."""
    waits: tuple[Cause, ...] = ()
    candidate: Candidate | None = None
    """The smallest that holds it."""


def list_positions(train: Train, targets: BranchTargets) -> list[QueuePosition]:
    """Those in line, in their order, then the others."""
    queue, landing = order_queue(train, targets), train.landing_entries
    running = [it for it in train.candidates if it.verdict.outcome is not CiStatus.FAILED]
    running.sort(key=lambda each: (-len(each.entries), each.id))
    smallest = {entry: candidate for candidate in running for entry in candidate.entries}
    found = []
    for entry in [*queue.order, *(it for it in train.entries if it.id not in queue.position)]:
        at = queue.position.get(entry.id)
        ahead = 0 if at is None else queue.prefixes[at].bit_count() - 1
        aside = find_obstacles(entry, train, targets) if entry.trial else queue.aside.get(entry.id)
        candidate = smallest.get(entry.id)
        if entry.id in landing:
            found.append(QueuePosition(entry, QueueStage.LANDING))
        elif aside is not None:
            found.append(QueuePosition(entry, QueueStage.WAITING, waits=aside))
        elif candidate and all(part.branch in targets for part in candidate.open_parts):
            waits = _waits(train, candidate, targets)
            found.append(QueuePosition(entry, QueueStage.TESTING, ahead, waits, candidate))
        else:
            found.append(QueuePosition(entry, QueueStage.QUEUED, ahead))
    return found


def _waits(train: Train, candidate: Candidate, targets: BranchTargets) -> tuple[Cause, ...]:
    waits = [candidate.verdict.cause] if candidate.verdict.cause else []
    trial = any(entry.trial for entry in train.entries if entry.id == candidate.entries[-1])
    if not trial and (lacking := missing_sign_offs(train, candidate, targets)):
        waits.append(Cause(ReasonCode.SIGN_OFF, names=tuple(sorted(lacking))))
    return tuple(waits)
