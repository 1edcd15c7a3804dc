"""What the train adds to the status of each pull request, whether or not it is queued."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from rules.checks.verdicts import PullVerdict
from rules.keys import Branch, PullKey, Sha
from rules.train.causes import Cause, ReasonCode
from rules.train.departures import Departure, FailedInTrain
from rules.train.freezes import ActiveFreezes, active_freezes
from rules.train.policies import is_combined
from rules.train.positions import QueuePosition, QueueStage, list_positions
from rules.train.scopes import overlap
from rules.train.state import BranchHold, QueuePause, Train
from rules.train.waivers import OverrideLapsed


@dataclass(frozen=True, slots=True)
class QueueView:
    """The little of a train that statuses rest on. It stays the same while the queue only moves."""

    freezes: ActiveFreezes = field(default_factory=ActiveFreezes)
    queued: Mapping[tuple[PullKey, Sha], tuple[Cause, ...]] = field(default_factory=dict)
    """With what each waits for, apart from its turn and its CI run."""
    heads: frozenset[tuple[Branch, Sha]] = frozenset()
    """Those that are queued, which stand for all pull requests that share their check."""
    pauses: tuple[QueuePause, ...] = ()
    holds: tuple[BranchHold, ...] = ()
    departures: Mapping[PullKey, Departure] = field(default_factory=dict)

    def waits_in_queue(self, verdict: PullVerdict) -> tuple[Cause, ...] | None:
        """None if it is not queued."""
        pull = verdict.pull
        return () if is_combined(pull) else self.queued.get((pull.key, pull.head))

    def departure(self, verdict: PullVerdict) -> Departure | None:
        left = self.departures.get(verdict.key)
        if left is None or (verdict.target, verdict.pull.head) in self.heads:
            return None
        cause = left.cause
        retargeted = cause.pull == verdict.key and cause.branch not in (None, verdict.target)
        return None if retargeted and not left.is_blamed else left

    def for_check(self, verdict: PullVerdict) -> PullVerdict:
        """The verdict with what blocks its check, and not the gate."""
        left = self.departure(verdict)
        failed = [FailedInTrain(departure=left)] if left and left.is_blamed else []
        if more := [*failed, *self.freezes.findings(verdict)]:
            verdict = verdict.with_findings(*more)
        if verdict.blockers:
            return verdict
        kept = tuple(it for it in verdict.findings if not isinstance(it, OverrideLapsed))
        return verdict if kept == verdict.findings else replace(verdict, findings=kept)

    def restrictions(self, verdict: PullVerdict, scopes: frozenset[str]) -> list[Cause]:
        """What keeps the train off its branch, apart from a freeze."""
        branch = verdict.target
        owed = any(verdict.key in hold.owed for hold in self.holds)
        held = [it.reason for it in self.holds if branch in it.branches and not owed]
        paused = (it for it in self.pauses if it.branch == branch and overlap(it.scopes, scopes))
        return held + [it.reason for it in paused if verdict.channels]


def view_queue(train: Train) -> QueueView:
    """Without its departures, which are in the history."""
    places = [it for it in list_positions(train, dict(train.targets)) if not it.entry.trial]
    # What has just landed stays queued until GitHub shows that.
    queued = {(it.merge.pull, it.merge.head): tuple[Cause, ...]() for it in train.just_landed}
    heads = {(it.branch, it.merge.head) for it in train.just_landed}
    for place in places:
        queued |= {(it.pull, it.head): _waits(place) for it in place.entry.members}
        heads |= {(it.branch, it.head) for it in place.entry.members}
    freezes = active_freezes(train)
    return QueueView(freezes, queued, frozenset(heads), train.pauses, train.branch_holds)


def _waits(place: QueuePosition) -> tuple[Cause, ...]:
    if place.stage is QueueStage.WAITING:
        return place.waits
    passed = place.candidate and place.candidate.verdict.checks_passed
    by_people = (ReasonCode.COMBINED_PULL, *([ReasonCode.SIGN_OFF] if passed else []))
    return tuple(cause for cause in place.waits if cause.code in by_people)
