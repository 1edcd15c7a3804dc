"""The gate: whether queued units may land now. Nothing else decides that.

It is asked about one entry, for its readiness and its status, and about a whole candidate before
each attempt to land it. The last look asks again for exactly the facts that this has read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from rules.checks.snapshot import SnapshotKey
from rules.config.settings import CONFIG_PATHS, EnforcementMode, MergeMethod
from rules.content import Change, ChangedFiles, PresenceOn, Unreadable
from rules.facts import Facts, decide_each
from rules.keys import Branch, PullKey
from rules.pulls import Pull
from rules.train import code_owners
from rules.train.approvals import find_pull_waits, find_workflow_waits
from rules.train.batching import lands_at_once
from rules.train.candidates import Candidate, CiStatus, CiVerdict
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import BranchTargets, EntryId, QueuedPull, QueueEntry
from rules.train.gate_input import GateInput
from rules.train.github_rules import (
    check_up_to_date,
    find_hidden_rules,
    find_unmet_pattern,
    spans_branches,
)
from rules.train.order import find_obstacles
from rules.train.pins import PullFacts, is_on_branch, readiness_by_rules
from rules.train.protection import MergeRequirements
from rules.train.questions import ClosedAt, MayWrite, UnadoptedEdit, Unknown, UnknownFact, require
from rules.train.queueing import Readiness
from rules.train.revert_guard import find_lost_change
from rules.train.scheduler import is_up_to_date, missing_sign_offs
from rules.train.staleness import OutdatedCopy, outdated_members, outdated_rules
from rules.train.state import SignOff
from rules.train.verdicts import judge_candidate_ci

_SET_THE_RULES = frozenset((*CONFIG_PATHS, *code_owners.PATHS))


@dataclass(frozen=True, slots=True)
class Proceed:
    """Nothing stands in the way."""

    readiness: Mapping[EntryId, Readiness]
    by_api: frozenset[Branch] = frozenset()
    """Where GitHub is to make the merge."""


@dataclass(frozen=True, slots=True)
class Stale:
    """It cannot be decided yet: some copies must be read again, or a fact is unknown."""

    outdated: tuple[OutdatedCopy, ...] = ()
    unknown: Unknown | None = None


@dataclass(frozen=True, slots=True)
class Retest:
    """The units may land, but not on the strength of this candidate's run."""

    readiness: Mapping[EntryId, Readiness]


@dataclass(frozen=True, slots=True)
class Reject:
    """It may not land: for what the entries wait for, or for what is said of the candidate."""

    readiness: Mapping[EntryId, Readiness]
    cause: Cause | None = None
    """The weightiest reason."""
    verdict: CiVerdict | None = None
    void: frozenset[SignOff] = field(default_factory=frozenset)
    """Sign-offs whose signers have lost their access."""


GateDecision = Proceed | Stale | Retest | Reject


def may_land(
    given: GateInput, entries: Sequence[QueueEntry], candidate: Candidate | None, facts: Facts
) -> GateDecision:
    """Whether the entries may land as this candidate. Without one, whether they may be tested."""
    members = [member for entry in entries for member in entry.members]
    try:
        if outdated := outdated_members(given.snapshot, members, facts):
            return Stale(tuple(outdated))
        readiness = dict(decide_each(lambda it: (it.id, _standing(given, it, facts)), entries))
        for standing in readiness.values():
            if standing.broken or standing.present or standing.waits:
                return Reject(readiness, standing.broken or next(iter(standing.waits), None))
        if candidate is None:
            return Proceed(readiness)
        decision = _judge_candidate(given, entries, candidate, readiness, facts)
        if outdated := outdated_rules(given.snapshot, members, _read(given, members, facts), facts):
            return Stale(tuple(dict.fromkeys(outdated)))
    except UnknownFact as gap:
        return Stale(unknown=gap.unknown)
    return decision


def _standing(given: GateInput, entry: QueueEntry, facts: Facts) -> Readiness:
    snapshot = given.snapshot
    if lost := sorted(entry.branches - snapshot.tips.keys()):
        return Readiness(broken=Cause(ReasonCode.NO_CHANNEL, lost[0]))
    policies = {branch: given.requirements(branch, facts) for branch in entry.branches}
    standing = readiness_by_rules(entry, snapshot, given.seen, given.rules_in_force)
    if entry.final:  # Only the loss of its channel stops the rest of a landing.
        gone = standing.broken and standing.broken.code is ReasonCode.NO_CHANNEL
        return standing if gone else Readiness()
    if standing.broken or standing.present:
        return standing
    if withdrawn := _check_command(entry, facts):
        return Readiness(broken=withdrawn)
    waits = list(standing.waits)
    if snapshot.membership.config.mode is EnforcementMode.REPORT:
        waits.append(Cause(ReasonCode.REPORT_MODE))
    if entry.group and require(facts, UnadoptedEdit(snapshot.project.home, entry.group)):
        waits.append(Cause(ReasonCode.PLAN_EDITED))  # The edit may exclude it.
    for member in entry.members:
        seen, requirements = given.seen[member.pull], policies[member.branch]
        methods = given.merge_methods[member.pull.repo]
        problems = find_setup_problems(entry, member, seen.judgement.pull, requirements, methods)
        if barred := [
            it for it in problems if it.code in (ReasonCode.MAY_NOT_PUSH, ReasonCode.NATIVE_STACK)
        ]:
            return Readiness(broken=barred[0])
        waits += problems
        if member.needs_approval:
            waits += find_workflow_waits(given, seen.judgement.pull, member.branch, facts)
        if not (entry.trial or is_on_branch(member, seen)):
            waits += _submodule_waits(given, entry, seen, facts)
            waits += _override_waits(seen, facts)
            waits += check_up_to_date(
                entry, member, snapshot.tips[member.branch], requirements, facts
            )
            waits += find_pull_waits(given, seen.judgement.pull, member.branch, requirements, facts)
    changes_config = any(_sets_the_rules(given, member, facts) for member in entry.members)
    return replace(standing, waits=tuple(dict.fromkeys(waits)), changes_config=changes_config)


def _check_command(entry: QueueEntry, facts: Facts) -> Cause | None:
    """Why the command that queued it no longer stands."""
    if entry.cancelled_by:
        return Cause(ReasonCode.CANCELLED, pull=entry.members[0].pull)
    for member in entry.members:
        if not require(facts, MayWrite(member.pull.repo, entry.by)):
            return Cause(ReasonCode.ACCESS_LOST, pull=member.pull, names=(entry.by,))
        closed, pinned = require(facts, ClosedAt(member.pull)), member.times_closed
        if pinned is None:
            pinned = sum(at < entry.at.replace(microsecond=0) for at in closed)
        if len(closed) > pinned:
            return Cause(ReasonCode.REOPENED, pull=member.pull)
    return None


def find_setup_problems(
    entry: QueueEntry,
    member: QueuedPull,
    pull: Pull,
    requirements: MergeRequirements,
    merge_methods: Sequence[str],
) -> list[Cause]:
    """What someone must change about the branch or the config before this can go."""
    if entry.trial:
        return [it for it in requirements.problems if it.code is ReasonCode.CHECKS_UNSET]
    found = list(requirements.problems)
    if spans_branches(entry):
        found += find_hidden_rules(member.branch, requirements)
    allowed = merge_methods if requirements.by_api else MergeMethod
    if member.as_merge and MergeMethod.MERGE not in requirements.protection.methods.intersection(
        allowed
    ):
        found.append(
            Cause(ReasonCode.METHOD_BARRED, member.branch, member.pull, detail=MergeMethod.MERGE)
        )
    alone = sum(it.branch == member.branch for it in entry.members) == 1 and not entry.group
    if pull.stack_base and not (requirements.by_api and alone):
        found.append(Cause(ReasonCode.NATIVE_STACK, member.branch, member.pull))
    return found


def _submodule_waits(
    given: GateInput, entry: QueueEntry, seen: PullFacts, facts: Facts
) -> list[Cause]:
    """It must not ride behind a need whose squash will take away the commit that it pins."""
    return [
        Cause(ReasonCode.SUBMODULE, pull=seen.judgement.key, others=(key,))
        for key in sorted((seen.providers & seen.judgement.follows) - entry.pulls)
        for queued in given.train.entries_with(key)
        for provider in queued.members
        if provider.pull == key and not provider.as_merge
        if given.requirements(provider.branch, facts).method is not MergeMethod.MERGE
    ]


def _override_waits(seen: PullFacts, facts: Facts) -> list[Cause]:
    """An override lasts only while whoever gave it could give it."""
    key, waiver = seen.judgement.key, seen.judgement.waiver
    if waiver is None or not any(finding.waived for finding in seen.judgement.findings):
        return []
    if require(facts, MayWrite(key.repo, waiver.by)):
        return []
    return [Cause(ReasonCode.OVERRIDE_VOID, pull=key, names=(waiver.by,))]


def _sets_the_rules(given: GateInput, member: QueuedPull, facts: Facts) -> bool:
    change = Change(member.pull.repo, member.head, given.snapshot.tips[member.branch])
    files = facts[ChangedFiles(change)]
    return isinstance(files, Unreadable) or any(file.path in _SET_THE_RULES for file in files)


def _judge_candidate(
    given: GateInput,
    entries: Sequence[QueueEntry],
    candidate: Candidate,
    readiness: Mapping[EntryId, Readiness],
    facts: Facts,
) -> GateDecision:
    targets = {it: given.target(it, facts) for entry in entries for it in entry.branches}
    entries = [_as_it_stands(entry, readiness[entry.id]) for entry in entries]
    if cause := _out_of_turn(given, entries, targets):
        return Reject(readiness, cause)
    if candidate.unseen or not (
        is_up_to_date(candidate, targets) and lands_at_once(entries, targets)
    ):
        return Retest(readiness)
    verdict = judge_candidate_ci(given, candidate, facts)
    if verdict.outcome is not CiStatus.PASSED:
        return Retest(readiness) if candidate.reused else Reject(readiness, verdict.cause, verdict)
    void = _void_sign_offs(given, candidate, facts)
    valid = tuple(it for it in given.train.sign_offs if it not in void)
    if lacking := missing_sign_offs(replace(given.train, sign_offs=valid), candidate, targets):
        return Reject(
            readiness, Cause(ReasonCode.SIGN_OFF, names=tuple(sorted(lacking))), void=void
        )
    in_steps = any(map(spans_branches, entries))
    for part in candidate.open_parts:
        if unmet := find_unmet_pattern(
            part, given.requirements(part.branch, facts), in_steps, facts
        ):
            return Reject(readiness, unmet, CiVerdict(CiStatus.FAILED, unmet))
    others = [it for it in given.train.landings if it.candidate.id != candidate.id]
    if loss := find_lost_change(candidate, others, given.snapshot, facts):
        return Reject(readiness, loss, CiVerdict(CiStatus.FAILED, loss))
    return Proceed(
        readiness, frozenset(it for it in targets if given.requirements(it, facts).by_api)
    )


def _as_it_stands(entry: QueueEntry, standing: Readiness) -> QueueEntry:
    if entry.final:
        return entry
    pairs = zip(entry.members, standing.follows, strict=True)
    members = tuple(replace(member, follows=follows) for member, follows in pairs)
    return replace(
        entry, members=members, urgent=standing.urgent, changes_config=standing.changes_config
    )


def _out_of_turn(
    given: GateInput, entries: Sequence[QueueEntry], targets: BranchTargets
) -> Cause | None:
    """A freeze or the like that keeps one of them out, or a need that is not ahead of it."""
    ahead: set[PullKey] = set()
    for entry in entries:
        if (closed := find_obstacles(entry, given.train, targets)) is not None:
            return next(iter(closed), Cause(ReasonCode.BLOCKED, pull=entry.members[0].pull))
        if missing := tuple(pull for pull in entry.follows if pull not in ahead):
            return Cause(ReasonCode.NEEDS, others=missing)
        ahead |= entry.pulls
    return None


def _void_sign_offs(given: GateInput, candidate: Candidate, facts: Facts) -> frozenset[SignOff]:
    repos = sorted({part.branch.repo for part in candidate.open_parts})
    return frozenset(
        signed
        for signed in given.train.sign_offs
        if signed.trees == candidate.trees
        if not all(require(facts, MayWrite(repo, signed.by)) for repo in repos)
    )


def _read(given: GateInput, members: Sequence[QueuedPull], facts: Facts) -> set[SnapshotKey]:
    """What the members' verdicts rest on, and each branch on which git has been asked."""
    seen = filter(None, (given.seen.get(member.pull) for member in members))
    topics = {topic for it in seen for topic in it.judgement.read}
    asked = {(it.change.repo, it.tip) for it in facts.read if isinstance(it, PresenceOn)}
    project = given.snapshot.project
    tips: list[Branch] = [it for it, tip in given.snapshot.tips.items() if (it.repo, tip) in asked]
    return topics.union(filter(project.channels_of, tips))
