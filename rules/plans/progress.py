"""Works out how far a plan and each of its steps have come."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from rules.checks.channel_moves import LeavesBehind, open_pulls_against
from rules.checks.context import CheckContext
from rules.checks.lineage import superseding_rules
from rules.checks.locations import Location, locate
from rules.checks.snapshot import Snapshot
from rules.checks.units import InUnit
from rules.checks.verdicts import PullVerdict
from rules.content import Evidence, FullSha
from rules.facts import Facts, decide_each
from rules.findings import Finding
from rules.keys import Branch, ChangeKey, PullKey
from rules.plans.record import PlanPhase, PlanRecord, ResolvedPlan, ResolvedStep
from rules.problems import Problem
from rules.rehearsal import Rehearsal
from rules.rulebook.faults import BadReference
from rules.train.causes import Cause, ReasonCode
from rules.train.positions import QueuePosition, QueueStage
from rules.vocabulary import RuleKind


class StepState(StrEnum):
    """How far one step has come. The values are public JSON, so they never change."""

    LANDED = "landed"
    TESTING = "testing"
    QUEUED = "queued"
    READY = "ready"
    """Not queued, and no rule stops it. It says nothing of reviews, CI or a freeze."""
    WAITING = "waiting"
    """Only for other changes to land."""
    BLOCKED = "blocked"
    FAILED = "failed"
    """It left the train."""
    MOVED = "moved"
    """Its head is not the one that the plan pins."""
    MISSING = "missing"
    """No open pull request would bring it to the channel."""
    PROPOSED = "proposed"
    """Its plan has not been adopted, so nothing about it has been looked up."""


@dataclass(frozen=True, slots=True)
class StepProgress:
    """One step with its state, and what it waits for."""

    step: ResolvedStep
    location: Location
    state: StepState
    in_channel: bool = True
    """False where the channel has no branch in its repository."""
    pin_is_gone: bool = False
    blockers: tuple[Finding, ...] = ()
    position: QueuePosition | None = None
    cause: Cause | None = None
    follows: tuple[ChangeKey, ...] = ()
    """The steps that must land before it."""
    mates: tuple[ChangeKey, ...] = ()
    """The steps that land with it."""

    @property
    def key(self) -> ChangeKey:
        return self.step.key

    @property
    def pulls(self) -> tuple[PullKey, ...]:
        """What to queue for it: itself, or its twins, successors or includer."""
        out = self.state in (StepState.LANDED, StepState.MOVED, StepState.MISSING)
        return () if out else self.location.awaited


def locate_steps(plan: ResolvedPlan, snapshot: Snapshot, facts: Facts) -> list[StepProgress]:
    """Find each step's state from content and pins alone. `add_verdicts` completes it."""
    context = CheckContext(snapshot, facts, snapshot.project.channels[plan.channel])
    return decide_each(lambda step: _locate(context, step), plan.steps)


def _locate(context: CheckContext, step: ResolvedStep) -> StepProgress:
    location, pull = locate(context, step.key), context.pull(step.key)
    if context.channel.branch_in(step.key.repo) is None:
        return StepProgress(step, location, StepState.MISSING, in_channel=False)
    if location.present:
        return StepProgress(step, location, StepState.LANDED)
    if step.head and pull and not pull.head.startswith(step.head):
        gone = context.facts[FullSha(pull.key.repo, step.head)] is None
        return StepProgress(step, location, StepState.MOVED, pin_is_gone=gone)
    return StepProgress(step, location, StepState.READY if location.coming else StepState.MISSING)


def add_verdicts(
    located: Sequence[StepProgress],
    snapshot: Snapshot,
    channel: str,
    verdicts: Mapping[PullKey, PullVerdict],
    positions: Iterable[QueuePosition],
    failures: Mapping[PullKey, Cause],
) -> list[StepProgress]:
    """Add what the rules and the train say to the steps from `locate_steps`."""
    queued = {pull: it for it in positions if not it.entry.trial for pull in it.entry.pulls}
    step_of: dict[ChangeKey | None, ChangeKey] = {p: it.key for it in located for p in it.pulls}
    step_of |= {it.key: it.key for it in located}
    index, result = snapshot.rulebook.index, []
    for progress in located:
        key, own = progress.key, [verdicts[pull] for pull in progress.pulls]
        rules = [rule for rule in index.about(key) if rule.binds_in(channel)]
        ahead = [it.target for it in rules if it.kind in (RuleKind.NEEDS, RuleKind.AFTER)]
        ahead += [other for verdict in own for other in sorted(verdict.follows)]
        beside = [it.other_end(key) for it in rules if it.kind is RuleKind.TAKE_WITH]
        beside += [other for verdict in own for other in verdict.unit]
        follows, mates = (
            tuple(dict.fromkeys(step_of[it] for it in keys if step_of.get(it, key) != key))
            for keys in (ahead, beside)
        )
        linked = replace(progress, follows=follows, mates=mates)
        result.append(_with_state(linked, own, queued, failures) if own else linked)
    return result


def _with_state(
    progress: StepProgress,
    own: Sequence[PullVerdict],
    queued: Mapping[PullKey, QueuePosition],
    failures: Mapping[PullKey, Cause],
) -> StepProgress:
    pulls = progress.pulls
    blockers = tuple(it for one in own for it in one.blockers if not isinstance(it, InUnit))
    draft = next((Cause(ReasonCode.DRAFT, pull=it.key) for it in own if it.pull.draft), None)
    position = next((queued[pull] for pull in pulls if pull in queued), None)
    if failed := [failures[pull] for pull in pulls if pull in failures and pull not in queued]:
        return replace(progress, state=StepState.FAILED, cause=failed[0])
    if position and position.stage is not QueueStage.WAITING:
        state = StepState.QUEUED if position.stage is QueueStage.QUEUED else StepState.TESTING
        return replace(progress, state=state, position=position)
    if draft or not all(finding.awaits for finding in blockers):
        return replace(progress, state=StepState.BLOCKED, blockers=blockers, cause=draft)
    if blockers:
        return replace(progress, state=StepState.WAITING, blockers=blockers)
    state = StepState.QUEUED if position else StepState.READY
    return replace(progress, state=state, position=position)


def find_landed_exclusions(
    plan: ResolvedPlan, snapshot: Snapshot, facts: Facts
) -> frozenset[ChangeKey]:
    """Excluded changes that are in the channel all the same, as after a direct push."""
    context = CheckContext(snapshot, facts, snapshot.project.channels[plan.channel])
    keys = [rule.subject for rule in plan.rules if rule.excludes]
    return frozenset(
        found.key
        for found in decide_each(lambda key: locate(context, key), keys)
        if found.present and found.route is not Evidence.SUCCESSOR
    )


def find_left_behind(
    plan: ResolvedPlan, snapshot: Snapshot, verdicts: Iterable[PullVerdict], facts: Facts
) -> tuple[ChangeKey, ...]:
    """The open pull requests on branches that the plan's channel has left, or will by a step."""
    context = CheckContext(snapshot, facts)
    bases = sorted({pull.base for pull in snapshot.open_pulls})
    former = zip(bases, decide_each(context.former_channels, bases), strict=True)
    left = [base for base, channels in former if plan.channel in (it.name for it in channels)]
    findings = (it for one in verdicts for it in one.findings if isinstance(it, LeavesBehind))
    keys = [key for base in left for key in open_pulls_against(context, base)]
    return tuple(dict.fromkeys([*keys, *(key for it in findings for key in it.about)]))


@dataclass(frozen=True, slots=True)
class SupersededPull:
    """An open pull request that the plan supersedes."""

    pull: PullKey
    successors: tuple[ChangeKey, ...]
    due: bool
    """All of its successors have landed wherever it is aimed."""


def find_superseded(plan: ResolvedPlan, snapshot: Snapshot, facts: Facts) -> list[SupersededPull]:
    """The open pull requests that the plan's own rules supersede, or any rule of a step."""
    index = snapshot.rulebook.index
    of_steps = (rule for key in plan.keys for rule in index.about(key) if rule.subject == key)
    olds = dict.fromkeys(
        pull
        for rule in (*plan.rules, *of_steps)
        if rule.kind is RuleKind.SUPERSEDES and rule.target and (pull := snapshot.pull(rule.target))
        if pull.is_open
    )
    context = CheckContext(snapshot, facts)

    def judge(old: PullKey) -> SupersededPull | None:
        contexts = map(context.within, context.channels_for(snapshot.pulls[old]))
        named = [(it, [rule.subject for rule in superseding_rules(it, old)]) for it in contexts]
        successors = tuple(dict.fromkeys(key for _, keys in named for key in keys))
        due = all(keys and all(locate(it, key).present for key in keys) for it, keys in named)
        return SupersededPull(old, successors, due) if successors else None

    return list(filter(None, decide_each(judge, (pull.key for pull in olds))))


@dataclass(frozen=True, slots=True)
class UnadoptedChange:
    """The issue differs from the adopted plan. If it has no error, it only awaits `adopt`."""

    problems: tuple[Problem, ...] = ()
    faults: tuple[BadReference, ...] = ()
    ending: bool = False
    """It was closed, or its block was taken out."""


@dataclass(frozen=True, slots=True)
class PlanStatus:
    """Everything that a plan's comment shows."""

    record: PlanRecord
    unadopted: UnadoptedChange | None = None
    steps: tuple[StepProgress, ...] = ()
    replaced: tuple[SupersededPull, ...] = ()
    left_behind: tuple[ChangeKey, ...] = ()
    """Open on a branch that its channel has left, or that one of its steps takes out of use."""
    landed_exclusions: frozenset[ChangeKey] = frozenset()
    rehearsals: Mapping[Branch, Rehearsal | None] = field(default_factory=dict)
    """None where a head cannot be read, or shares no history with the branch."""
    running: bool = False

    @property
    def phase(self) -> PlanPhase:
        record, unadopted = self.record, self.unadopted
        if record.resolved is None or (record.closed and not record.complete):
            if unadopted is None:
                return PlanPhase.CLOSED
            has_errors = unadopted.problems or unadopted.faults
            return PlanPhase.UNREADABLE if has_errors else PlanPhase.PROPOSED
        if record.complete:
            return PlanPhase.COMPLETE
        if record.result:
            return PlanPhase.LANDED
        return PlanPhase.RUNNING if self.running else PlanPhase.ADOPTED
