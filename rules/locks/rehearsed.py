"""The lock of a rehearsal."""

from rules.locks.lock import Disposition, Lock, Pin, Result, Start
from rules.rehearsal import Outcome, Rehearsal

_DISPOSITIONS = {
    Outcome.MERGED: Disposition.MERGED,
    Outcome.ALREADY_PRESENT: Disposition.ALREADY_IN_BASE,
}


def lock_of(rehearsal: Rehearsal, base: Start, name: str) -> Lock:
    """It must have no conflict, and one head for each pull request."""
    pins: dict[int, Pin] = {}
    for step in rehearsal.steps:
        assert step.part.pr
        pin = Pin(
            step.part.pr, step.part.head, _DISPOSITIONS[step.outcome], merge_base=step.merge_base
        )
        pins.setdefault(pin.number, pin)
    return Lock(base, Result(rehearsal.tree, rehearsal.commit), tuple(pins.values()), name=name)
