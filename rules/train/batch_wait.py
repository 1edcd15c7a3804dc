"""Keeps the time for which ready units wait for their batch to fill."""

from dataclasses import replace
from datetime import datetime, timedelta

from rules.train.entries import BranchTargets, QueueEntry
from rules.train.events import TrainUpdate
from rules.train.state import Train


def apply_batch_wait(train: Train, targets: BranchTargets, now: datetime) -> TrainUpdate:
    """Start the wait of each ready entry. It ends for good at its time, or with a candidate."""
    built = {entry for candidate in train.candidates for entry in candidate.entries}
    changed = []
    for entry in train.entries:
        if entry.has_waited or not entry.batch_wait(targets):
            continue
        timed = replace(entry, ready_at=None if entry.place is None else entry.ready_at or now)
        deadline = batch_deadline(timed, targets)
        over = entry.id in built or (deadline is not None and deadline <= now)
        changed.append(replace(timed, has_waited=over))
    return TrainUpdate(train.with_entries(changed))


def batch_deadline(entry: QueueEntry, targets: BranchTargets) -> datetime | None:
    """When it stops waiting for others. None if it does not wait."""
    seconds = entry.batch_wait(targets)
    if entry.has_waited or not seconds or entry.ready_at is None:
        return None
    return entry.ready_at + timedelta(seconds=seconds)
