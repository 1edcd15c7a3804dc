"""Derives a pull request's status: its state, and the reasons for it, the most serious first.

The check, the status comment, `status` and the site all word this one answer.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from rules.checks.blocks import BlockingLabel, HeldByPolicy, InheritedBlock, WipTitle
from rules.checks.holds import Held
from rules.checks.issues import NeedsIssue
from rules.checks.units import InUnit
from rules.checks.verdicts import NotJudged, PullVerdict
from rules.findings import Finding, Severity
from rules.keys import PullKey
from rules.rulebook.faults import AccessUnknown
from rules.train.causes import Cause, ReasonCode
from rules.train.departures import CANNOT_BE_MERGED
from rules.train.freezes import Frozen
from rules.train.head_waits import HeadWaits, is_red
from rules.train.queue_view import QueueView
from rules.train.self_approval import ApprovalsUnknown

_HOLDS = Held | HeldByPolicy | BlockingLabel | WipTitle | InheritedBlock
_ENDS_ELSEWHERE = _HOLDS | Frozen | NeedsIssue | NotJudged | AccessUnknown | ApprovalsUnknown
_WAITS_BY_ITSELF = (
    *(ReasonCode.PR_CHECKS, ReasonCode.UNKNOWN, ReasonCode.NEEDS, ReasonCode.SUBMODULE),
    *(ReasonCode.FROZEN, ReasonCode.HELD, ReasonCode.PAUSED, ReasonCode.UNTESTED),
    *(ReasonCode.TIP_IN_DOUBT, ReasonCode.CLASH, ReasonCode.BLOCKED, ReasonCode.DRAFT),
    *(ReasonCode.TREE_DIFFERS, ReasonCode.PARENT_DIFFERS),
)


class State(StrEnum):
    """Where an open pull request stands. Shown in JSON, so a value never changes."""

    READY = "ready"
    READY_TOGETHER = "ready_together"
    QUEUED = "queued"
    FAILING = "failing"
    WAITING = "waiting"
    HELD = "held"
    DRAFT = "draft"
    UNCHECKED = "unchecked"


@dataclass(frozen=True, slots=True)
class UnreadyMates:
    """The members of its unit that are not ready."""

    pulls: tuple[PullKey, ...]


Reason = Finding | Cause | UnreadyMates


@dataclass(frozen=True, slots=True)
class PullStatus:
    """Where one pull request stands, and why."""

    verdict: PullVerdict
    state: State
    reasons: tuple[Reason, ...] = ()
    """What stands between it and its branch. That it lands with its unit is no such thing."""
    can_queue: bool = False
    in_line: bool = False
    """It is queued with all that it needs, so the train sees to their order."""

    @property
    def lead(self) -> Reason | None:
        """What the headline and the next step are about. None if the state says it all."""
        findings = self.verdict.findings
        urgent = (it for it in findings if it.severity is Severity.URGENT)
        unit = (it for it in findings if isinstance(it, InUnit) and self.state is not State.QUEUED)
        return next(iter([*self.reasons, *urgent, *unit]), None)

    @property
    def needs_person(self) -> bool:
        """Whether something is wrong or missing, and stays so until someone acts on it here."""
        if self.state in (State.DRAFT, State.HELD):
            return False
        urgent = any(it.severity is Severity.URGENT for it in self.verdict.findings)
        idle = self.state is not State.QUEUED
        return (urgent and idle) or any(map(_needs_person, self.reasons))


Known = Callable[[PullKey], tuple[PullVerdict, HeadWaits | None] | None]
"""The verdict of a pull request's check, with its waits if those have been read."""


def derive_status(
    verdict: PullVerdict, waits: HeadWaits | None, queue: QueueView, known: Known
) -> PullStatus:
    """`verdict` is that of its check, from `queue.for_check`. `known` tells of its mates."""
    status = own_status(verdict, waits, queue)
    if status.state is not State.READY_TOGETHER:
        return status
    mates = {key: known(key) for key in _find_mates(verdict, known)}
    states = {key: own_status(*it, queue).state if it else None for key, it in mates.items()}
    fine = (State.READY, State.READY_TOGETHER, State.QUEUED)
    unread = (State.UNCHECKED, None)
    if unready := tuple(key for key, state in states.items() if state not in (*fine, *unread)):
        return replace(status, state=State.WAITING, reasons=(UnreadyMates(unready),))
    is_known = all(state in fine for state in states.values())
    return status if is_known else replace(status, state=State.UNCHECKED)


def _find_mates(verdict: PullVerdict, known: Known) -> list[PullKey]:
    """The rest of its unit. A member on a branch that channels share brings its mates in each."""
    mates, seen = [key for key in verdict.unit if key != verdict.key], set(verdict.unit)
    for key in mates:  # Also those that are added on the way.
        if mate := known(key):
            new = [it for it in mate[0].unit if it not in seen]
            mates += new
            seen.update(new)
    return mates


def own_status(verdict: PullVerdict, waits: HeadWaits | None, queue: QueueView) -> PullStatus:
    """Its status, if the rest of its unit is ready."""
    blockers = [it for it in verdict.blockers if not _is_settled_by_unit(it, verdict)]
    if (in_queue := queue.waits_in_queue(verdict)) is not None:
        # The gate says only that a check blocks, and the check's own findings say more.
        return PullStatus(verdict, State.QUEUED, _ordered(blockers, in_queue), in_line=not in_queue)
    if verdict.pull.draft:
        return PullStatus(verdict, State.DRAFT, _ordered(blockers, ()))
    waits = waits if waits and waits.is_for(verdict) else None
    left = queue.departure(verdict)
    causes = [left.cause] if left and not left.is_blamed else []
    if waits:
        causes += [*waits.causes, *queue.restrictions(verdict, waits.scopes)]
    reasons = _ordered(blockers, causes)
    if reasons:
        state = _STATES[_rank(reasons[0])]
    elif waits is None:
        state = State.UNCHECKED
    else:
        state = State.READY_TOGETHER if verdict.blockers else State.READY
    return PullStatus(verdict, state, reasons, bool(waits and waits.can_queue))


def rests_on_ci(verdict: PullVerdict, waits: HeadWaits) -> bool:
    """Whether nothing but its checks, its conversations or a freeze could keep it from ready."""
    blockers = (it for it in verdict.blockers if not _is_settled_by_unit(it, verdict))
    causes = (it for it in waits.causes if it.code is not ReasonCode.PR_CHECKS)
    only_frozen = all(isinstance(it, Frozen) for it in blockers)
    return only_frozen and all(it.detail == "threads" for it in causes)


def is_failure(reason: Reason) -> bool:
    """Whether something in the pull request must change."""
    if isinstance(reason, Cause):
        return is_red(reason) or reason.code in CANNOT_BE_MERGED
    return isinstance(reason, Finding) and reason.severity is Severity.FAILURE


def _is_settled_by_unit(finding: Finding, verdict: PullVerdict) -> bool:
    """The train lands all of a unit at once, and in the order of its members' needs."""
    if isinstance(finding, InUnit):
        return True
    return finding.severity is Severity.BLOCKED and set() < set(finding.awaits) <= set(verdict.unit)


def _ordered(blockers: list[Finding], causes: Iterable[Cause]) -> tuple[Reason, ...]:
    """While its own check blocks, only a failure is added, so that CI and reviews rewrite less."""
    shown = {_kind(it): it for it in reversed([*causes]) if is_failure(it) or not blockers}
    return tuple(sorted([*blockers, *reversed(shown.values())], key=_rank))


def _kind(cause: Cause) -> object:
    """Running checks are one reason, whichever they are."""
    running = cause.code is ReasonCode.PR_CHECKS and not is_red(cause)
    return cause.pull if running else cause


_STATES = (State.FAILING, State.HELD, State.WAITING, State.WAITING, State.WAITING)


def _rank(reason: Reason) -> int:
    """An index into `_STATES`."""
    if is_failure(reason):
        return 0
    if isinstance(reason, Finding):
        return 1 if isinstance(reason, _HOLDS) else 2
    return 3 if _needs_person(reason) else 4


def _needs_person(reason: Reason) -> bool:
    if isinstance(reason, Cause):
        return is_failure(reason) or reason.code not in _WAITS_BY_ITSELF
    if isinstance(reason, UnreadyMates):
        return False
    return is_failure(reason) or not (reason.awaits or isinstance(reason, _ENDS_ELSEWHERE))
