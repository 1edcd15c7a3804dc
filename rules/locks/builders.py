"""Builds the lock of a rehearsal or of a landing."""

from rules.locks.lock import Disposition, Lock, LockBase, LockResult, PinnedPull
from rules.rehearsal import Rehearsal, RehearsalOutcome
from rules.train.candidates import CandidatePart

_DISPOSITIONS = {
    RehearsalOutcome.MERGED: Disposition.MERGED,
    RehearsalOutcome.ALREADY_PRESENT: Disposition.ALREADY_IN_BASE,
}


def rehearsal_lock(rehearsal: Rehearsal, base: LockBase, name: str) -> Lock:
    """The rehearsal must have no conflict, and one head for each pull request."""
    pins: dict[int, PinnedPull] = {}
    for step in rehearsal.steps:
        assert step.part.pr
        pin = PinnedPull(
            step.part.pr, step.part.head, _DISPOSITIONS[step.outcome], merge_base=step.merge_base
        )
        pins.setdefault(pin.number, pin)
    return Lock(base, LockResult(rehearsal.tree, rehearsal.commit), tuple(pins.values()), name=name)


def landing_lock(part: CandidatePart, url: str, name: str) -> Lock:
    """What one landing put on one branch. Every method gives the tree that merging does."""
    pins = tuple(
        PinnedPull(
            merge.pull.number,
            merge.head,
            Disposition.ALREADY_IN_BASE if merge.present else Disposition.MERGED,
            stacked_on=merge.parent_heads or None,
        )
        for merge in part.merges
    )
    base = LockBase(part.base, f"refs/heads/{part.branch.name}", url)
    return Lock(base, LockResult(part.tree, part.commit), pins, name=name)
