"""Everything that a plan's comment shows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rules.keys import Branch, ChangeKey
from rules.language.problems import Problem
from rules.plans.progress import Progress, Replaced
from rules.plans.record import Phase, Record
from rules.rehearsal import Rehearsal
from rules.rulebook.faults import BadReference


@dataclass(frozen=True, slots=True)
class Unadopted:
    """The issue says something else than what binds. With no fault, it only lacks authority."""

    problems: tuple[Problem, ...] = ()
    faults: tuple[BadReference, ...] = ()
    ending: bool = False
    """It was closed, or its block was taken out."""


@dataclass(frozen=True, slots=True)
class Survey:
    record: Record
    unadopted: Unadopted | None = None
    steps: tuple[Progress, ...] = ()
    replaced: tuple[Replaced, ...] = ()
    left_behind: tuple[ChangeKey, ...] = ()
    """Open on a branch that its channel has left, or that one of its steps takes out of use."""
    slipped_in: frozenset[ChangeKey] = frozenset()
    rehearsals: Mapping[Branch, Rehearsal | None] = field(default_factory=dict)
    """None where a head cannot be read, or shares no history with the branch."""
    running: bool = False

    @property
    def phase(self) -> Phase:
        record, unadopted = self.record, self.unadopted
        if record.terms is None or (record.closed and not record.complete):
            if unadopted is None:
                return Phase.CLOSED
            return Phase.UNREADABLE if unadopted.problems or unadopted.faults else Phase.PROPOSED
        if record.complete:
            return Phase.COMPLETE
        if record.result:
            return Phase.LANDED
        return Phase.RUNNING if self.running else Phase.ADOPTED
