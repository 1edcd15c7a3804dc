"""Estimates when each unit will land.

An estimate is a stored time of day, which stays until it is well off: each change of it costs an
edit of a comment.
"""

import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from rules.train.batching import failure_rate, size_for
from rules.train.candidates import Candidate
from rules.train.causes import ReasonCode
from rules.train.ci_history import usual_seconds
from rules.train.entries import BranchTargets, EntryId
from rules.train.events import TrainUpdate
from rules.train.order import order_queue
from rules.train.positions import QueuePosition, QueueStage, list_positions
from rules.train.state import Train

_STEPS = tuple(timedelta(minutes=each) for each in (5, 15, 60))
"""What a time is rounded up to. The further off it is, the coarser."""
_SLACK = timedelta(minutes=10)
_UP_TO_PEOPLE = (ReasonCode.SIGN_OFF, ReasonCode.COMBINED_PULL, ReasonCode.NAME_TAKEN)


def update_estimates(train: Train, targets: BranchTargets, now: datetime) -> TrainUpdate:
    expected = expected_landings(train, targets, now)
    changed = (
        replace(entry, estimate=shown)
        for entry in train.entries
        if (shown := _to_show(entry.estimate, expected.get(entry.id), now)) != entry.estimate
    )
    return TrainUpdate(train.with_entries(changed))


def _to_show(shown: datetime | None, expected: datetime | None, now: datetime) -> datetime | None:
    if expected is None:
        return None
    left = max(expected - now, timedelta())
    if shown and abs(expected - shown) <= max(_SLACK, left / 3):
        return shown
    step = max((it for it in _STEPS if it <= left / 6), default=_STEPS[0]).total_seconds()
    return datetime.fromtimestamp(math.ceil(expected.timestamp() / step) * step, UTC)


def expected_landings(
    train: Train, targets: BranchTargets, now: datetime
) -> dict[EntryId, datetime]:
    """Leaves out a unit that waits for people or has no pass to go by, and all behind it."""
    queue = order_queue(train, targets)
    positions = list_positions(train, targets)[: len(queue.order)]
    kinds = {(it.branches, it.scopes): it for it in queue.order}
    usual = {kind: usual_seconds(train.runs, entry) for kind, entry in kinds.items()}
    lengths = [usual[it.branches, it.scopes] for it in queue.order]
    unknown = queue.bits(
        it.entry.id
        for it, length in zip(positions, lengths, strict=True)
        if length is None or _waits_for_people(it, targets)
    )
    untested = queue.bits(it.entry.id for it in positions if it.stage is QueueStage.QUEUED)
    ends = {
        at: _end_of_run(it.candidate, timedelta(seconds=lengths[at] or 0), now)
        for at, it in enumerate(positions)
        if it.candidate
    }
    found: dict[EntryId, datetime] = {}
    for at, (position, stack) in enumerate(zip(positions, queue.prefixes, strict=True)):
        entry = position.entry
        if stack & unknown or position.stage is QueueStage.LANDING:
            continue
        running = [end for each, end in ends.items() if stack >> each & 1]
        start = max([*running, *filter(None, [position.fills_until])], default=now)
        rounds = _rounds(train, position, (stack & untested).bit_count(), targets)
        found[entry.id] = start + timedelta(seconds=rounds * (lengths[at] or 0))
        if (awaited := queue.held.get(entry.id)) in found:
            found[entry.id] = max(found[entry.id], found[awaited])
    return found


def _waits_for_people(position: QueuePosition, targets: BranchTargets) -> bool:
    if any(it not in targets or targets[it].sign_offs for it in position.entry.branches):
        return True
    return any(cause.code in _UP_TO_PEOPLE for cause in position.waits)


def _end_of_run(candidate: Candidate, length: timedelta, now: datetime) -> datetime:
    """A run that is well overdue is given twice the time, so that a hung one costs few edits."""
    began = candidate.pushed_at or candidate.built_at or now
    while not candidate.verdict.checks_passed and now > began + length + max(_SLACK, length / 3):
        length = 2 * max(length, _SLACK)
    return began + length


def _rounds(train: Train, position: QueuePosition, untested: int, targets: BranchTargets) -> float:
    """Of CI, after the runs that are under way, with the bisections that failures will bring."""
    entry = position.entry
    slots = min(targets[branch].slots for branch in entry.branches)
    size = size_for(entry, targets, train.recent_results)
    bisection = 1 + math.log(size, slots + 1)
    failures = failure_rate(train.recent_results) * position.ahead
    return math.ceil(untested / (slots * size)) + failures * bisection
