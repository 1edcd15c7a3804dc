"""Works out each entry's position in the queue, for status comments and the site."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from rules.train.batch_wait import batch_deadline
from rules.train.candidates import Candidate, CiStatus
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import BranchTargets, EntryId, QueueEntry
from rules.train.order import QueueOrder, find_obstacles, order_queue
from rules.train.scheduler import missing_sign_offs
from rules.train.scopes import Line, lines_of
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
    fills_until: datetime | None = None
    """Until when its batch waits for more units."""


def list_positions(train: Train, targets: BranchTargets) -> list[QueuePosition]:
    """Those in line, in their order, then the others."""
    queue, landing = order_queue(train, targets), train.landing_entries
    running = [it for it in train.candidates if it.verdict.outcome is not CiStatus.FAILED]
    running.sort(key=lambda each: (-len(each.entries), each.id))
    smallest = {entry: candidate for candidate in running for entry in candidate.entries}
    full = _full_lines(queue, running, targets)
    found = []
    for entry in [*queue.order, *(it for it in train.entries if it.id not in queue.position)]:
        at = queue.position.get(entry.id)
        ahead = 0 if at is None else queue.prefixes[at].bit_count() - 1
        ahead += entry.id in queue.held
        aside = find_obstacles(entry, train, targets) if entry.trial else queue.aside.get(entry.id)
        candidate = smallest.get(entry.id)
        if entry.id in landing:
            found.append(QueuePosition(entry, QueueStage.LANDING))
        elif aside is not None:
            found.append(QueuePosition(entry, QueueStage.WAITING, waits=aside))
        elif candidate and all(part.branch in targets for part in candidate.open_parts):
            waits = (*_retry_waits(queue, entry, candidate), *_waits(train, candidate, targets))
            found.append(QueuePosition(entry, QueueStage.TESTING, ahead, waits, candidate))
        else:
            # With a slot free, nothing else keeps it from being tested.
            free = at is not None and full.isdisjoint(queue.lines[entry.id])
            until = _fills_until(queue, entry, smallest, targets) if free else None
            found.append(QueuePosition(entry, QueueStage.QUEUED, ahead, fills_until=until))
    return found


def _waits(train: Train, candidate: Candidate, targets: BranchTargets) -> tuple[Cause, ...]:
    waits = [candidate.verdict.cause] if candidate.verdict.cause else []
    trial = any(entry.trial for entry in train.entries if entry.id == candidate.entries[-1])
    if not trial and (lacking := missing_sign_offs(train, candidate, targets)):
        waits.append(Cause(ReasonCode.SIGN_OFF, names=tuple(sorted(lacking))))
    return tuple(waits)


def _retry_waits(queue: QueueOrder, entry: QueueEntry, candidate: Candidate) -> list[Cause]:
    waits = []
    if entry.failures and not candidate.verdict.checks_passed:
        count = len(entry.failures)
        waits.append(replace(entry.failures[-1], code=ReasonCode.RETRYING, count=count))
    if entry.id in queue.held:
        awaited = queue.order[queue.position[queue.held[entry.id]]]
        waits.append(Cause(ReasonCode.BEHIND_RETRY, others=tuple(sorted(awaited.pulls))))
    return waits


def _fills_until(
    queue: QueueOrder, entry: QueueEntry, tested: Container[EntryId], targets: BranchTargets
) -> datetime | None:
    if batch_deadline(entry, targets) is None:
        return None
    batch = (each for each in queue.prefix(entry.id) if each.id not in tested)
    return min(filter(None, (batch_deadline(each, targets) for each in batch)), default=None)


def _full_lines(queue: QueueOrder, running: list[Candidate], targets: BranchTargets) -> set[Line]:
    busy: Counter[Line] = Counter()
    for candidate in running:
        if not candidate.verdict.checks_passed:
            busy.update({line for it in candidate.entries for line in queue.lines.get(it, ())})
    return {
        line
        for branch, target in targets.items()
        for line in lines_of(branch, target.scopes)
        if busy[line] >= target.slots
    }
