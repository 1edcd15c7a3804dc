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
from rules.train.approvals import pull_waits, workflow_waits
from rules.train.batching import goes_whole
from rules.train.causes import Cause, ReasonCode
from rules.train.enforced import behind, moves_in_steps, unforeseeable, unmet_pattern
from rules.train.inputs import GateInput
from rules.train.order import obstacles
from rules.train.pinning import PullFacts, is_there, standing_of
from rules.train.protection import Policy
from rules.train.questions import ClosedAt, MayWrite, NotKnown, UnadoptedEdit, Unknown, known
from rules.train.queueing import Standing
from rules.train.revert_guard import loss_by
from rules.train.staleness import Outdated, outdated_members, outdated_rules
from rules.train.state import (
    BranchTargets,
    Candidate,
    CiVerdict,
    Entry,
    EntryId,
    Member,
    Outcome,
    SignOff,
)
from rules.train.steps import is_made_for, unsigned
from rules.train.verdicts import verdict_of

_SET_THE_RULES = frozenset((*CONFIG_PATHS, *code_owners.PATHS))


@dataclass(frozen=True, slots=True)
class Proceed:
    """Nothing stands in the way."""

    standings: Mapping[EntryId, Standing]
    by_api: frozenset[Branch] = frozenset()
    """Where GitHub is to make the merge."""


@dataclass(frozen=True, slots=True)
class Stale:
    """It cannot be decided yet: some copies must be read again, or a fact is unknown."""

    outdated: tuple[Outdated, ...] = ()
    unknown: Unknown | None = None


@dataclass(frozen=True, slots=True)
class Retest:
    """The units may land, but not on the strength of this candidate's run."""

    standings: Mapping[EntryId, Standing]


@dataclass(frozen=True, slots=True)
class Reject:
    """It may not land: for what the entries wait for, or for what is said of the candidate."""

    standings: Mapping[EntryId, Standing]
    cause: Cause | None = None
    """The weightiest reason."""
    verdict: CiVerdict | None = None
    void: frozenset[SignOff] = field(default_factory=frozenset)
    """Sign-offs whose signers have lost their access."""


Decision = Proceed | Stale | Retest | Reject


def may_land(
    given: GateInput, entries: Sequence[Entry], candidate: Candidate | None, facts: Facts
) -> Decision:
    """Whether the entries may land as this candidate. Without one, whether they may be tested."""
    members = [member for entry in entries for member in entry.members]
    try:
        if outdated := outdated_members(given.snapshot, members, facts):
            return Stale(tuple(outdated))
        standings = dict(decide_each(lambda it: (it.id, _standing(given, it, facts)), entries))
        for standing in standings.values():
            if standing.broken or standing.present or standing.waits:
                return Reject(standings, standing.broken or next(iter(standing.waits), None))
        if candidate is None:
            return Proceed(standings)
        decision = _judge_candidate(given, entries, candidate, standings, facts)
        if outdated := outdated_rules(given.snapshot, members, _read(given, members, facts), facts):
            return Stale(tuple(dict.fromkeys(outdated)))
    except NotKnown as gap:
        return Stale(unknown=gap.unknown)
    return decision


def _standing(given: GateInput, entry: Entry, facts: Facts) -> Standing:
    snapshot = given.snapshot
    if lost := sorted(entry.branches - snapshot.tips.keys()):
        return Standing(broken=Cause(ReasonCode.NO_CHANNEL, lost[0]))
    policies = {branch: given.policy(branch, facts) for branch in entry.branches}
    standing = standing_of(entry, snapshot, given.seen, given.rules_in_force)
    if entry.final:  # Only the loss of its channel stops the rest of a landing.
        gone = standing.broken and standing.broken.code is ReasonCode.NO_CHANNEL
        return standing if gone else Standing()
    if standing.broken or standing.present:
        return standing
    if withdrawn := _withdrawn(entry, facts):
        return Standing(broken=withdrawn)
    waits = list(standing.waits)
    if snapshot.membership.config.mode is EnforcementMode.REPORT:
        waits.append(Cause(ReasonCode.REPORT_MODE))
    if entry.group and known(facts, UnadoptedEdit(snapshot.project.home, entry.group)):
        waits.append(Cause(ReasonCode.PLAN_EDITED))  # The edit may exclude it.
    for member in entry.members:
        seen, policy = given.seen[member.pull], policies[member.branch]
        methods = given.merge_methods[member.pull.repo]
        problems = obstacles_to(entry, member, seen.judgement.pull, policy, methods)
        if barred := [
            it for it in problems if it.code in (ReasonCode.MAY_NOT_PUSH, ReasonCode.NATIVE_STACK)
        ]:
            return Standing(broken=barred[0])
        waits += problems
        if member.needs_approval:
            waits += workflow_waits(given, seen.judgement.pull, member.branch, facts)
        if not (entry.trial or is_there(member, seen)):
            waits += _submodule_waits(given, entry, seen, facts)
            waits += _override_waits(seen, facts)
            waits += behind(entry, member, snapshot.tips[member.branch], policy, facts)
            waits += pull_waits(given, seen.judgement.pull, member.branch, policy, facts)
    sets_rules = any(_sets_the_rules(given, member, facts) for member in entry.members)
    return replace(standing, waits=tuple(dict.fromkeys(waits)), sets_rules=sets_rules)


def _withdrawn(entry: Entry, facts: Facts) -> Cause | None:
    """Why the command that queued it no longer stands."""
    if entry.cancelled_by:
        return Cause(ReasonCode.CANCELLED, pull=entry.members[0].pull)
    for member in entry.members:
        if not known(facts, MayWrite(member.pull.repo, entry.by)):
            return Cause(ReasonCode.ACCESS_LOST, pull=member.pull, names=(entry.by,))
        closed, pinned = known(facts, ClosedAt(member.pull)), member.times_closed
        if pinned is None:
            pinned = sum(at < entry.at.replace(microsecond=0) for at in closed)
        if len(closed) > pinned:
            return Cause(ReasonCode.REOPENED, pull=member.pull)
    return None


def obstacles_to(
    entry: Entry, member: Member, pull: Pull, policy: Policy, merge_methods: Sequence[str]
) -> list[Cause]:
    """What someone must change about the branch or the config before this can go."""
    if entry.trial:
        return [it for it in policy.problems if it.code is ReasonCode.CHECKS_UNSET]
    found = list(policy.problems)
    if moves_in_steps(entry):
        found += unforeseeable(member.branch, policy)
    allowed = merge_methods if policy.by_api else MergeMethod
    if member.as_merge and MergeMethod.MERGE not in policy.protection.methods.intersection(allowed):
        found.append(
            Cause(ReasonCode.METHOD_BARRED, member.branch, member.pull, detail=MergeMethod.MERGE)
        )
    alone = sum(it.branch == member.branch for it in entry.members) == 1 and not entry.group
    if pull.stack_base and not (policy.by_api and alone):
        found.append(Cause(ReasonCode.NATIVE_STACK, member.branch, member.pull))
    return found


def _submodule_waits(given: GateInput, entry: Entry, seen: PullFacts, facts: Facts) -> list[Cause]:
    """It must not ride behind a need whose squash will take away the commit that it pins."""
    return [
        Cause(ReasonCode.SUBMODULE, pull=seen.judgement.key, others=(key,))
        for key in sorted((seen.providers & seen.judgement.follows) - entry.pulls)
        for queued in given.train.entries_with(key)
        for provider in queued.members
        if provider.pull == key and not provider.as_merge
        if given.policy(provider.branch, facts).method is not MergeMethod.MERGE
    ]


def _override_waits(seen: PullFacts, facts: Facts) -> list[Cause]:
    """An override lasts only while whoever gave it could give it."""
    key, waiver = seen.judgement.key, seen.judgement.waiver
    if waiver is None or not any(finding.waived for finding in seen.judgement.findings):
        return []
    if known(facts, MayWrite(key.repo, waiver.by)):
        return []
    return [Cause(ReasonCode.OVERRIDE_VOID, pull=key, names=(waiver.by,))]


def _sets_the_rules(given: GateInput, member: Member, facts: Facts) -> bool:
    change = Change(member.pull.repo, member.head, given.snapshot.tips[member.branch])
    files = facts[ChangedFiles(change)]
    return isinstance(files, Unreadable) or any(file.path in _SET_THE_RULES for file in files)


def _judge_candidate(
    given: GateInput,
    entries: Sequence[Entry],
    candidate: Candidate,
    standings: Mapping[EntryId, Standing],
    facts: Facts,
) -> Decision:
    tracks = {it: given.track(it, facts) for entry in entries for it in entry.branches}
    entries = [_as_it_stands(entry, standings[entry.id]) for entry in entries]
    if cause := _out_of_turn(given, entries, tracks):
        return Reject(standings, cause)
    if candidate.unseen or not (is_made_for(candidate, tracks) and goes_whole(entries, tracks)):
        return Retest(standings)
    verdict = verdict_of(given, candidate, facts)
    if verdict.outcome is not Outcome.PASSED:
        return Retest(standings) if candidate.reused else Reject(standings, verdict.cause, verdict)
    void = _void_sign_offs(given, candidate, facts)
    valid = tuple(it for it in given.train.sign_offs if it not in void)
    if lacking := unsigned(replace(given.train, sign_offs=valid), candidate, tracks):
        return Reject(
            standings, Cause(ReasonCode.SIGN_OFF, names=tuple(sorted(lacking))), void=void
        )
    in_steps = any(map(moves_in_steps, entries))
    for part in candidate.open_parts:
        if unmet := unmet_pattern(part, given.policy(part.branch, facts), in_steps, facts):
            return Reject(standings, unmet, CiVerdict(Outcome.FAILED, unmet))
    others = [it for it in given.train.landings if it.candidate.id != candidate.id]
    if loss := loss_by(candidate, others, given.snapshot, facts):
        return Reject(standings, loss, CiVerdict(Outcome.FAILED, loss))
    return Proceed(standings, frozenset(it for it in tracks if given.policy(it, facts).by_api))


def _as_it_stands(entry: Entry, standing: Standing) -> Entry:
    if entry.final:
        return entry
    pairs = zip(entry.members, standing.follows, strict=True)
    members = tuple(replace(member, follows=follows) for member, follows in pairs)
    return replace(entry, members=members, urgent=standing.urgent, sets_rules=standing.sets_rules)


def _out_of_turn(given: GateInput, entries: Sequence[Entry], tracks: BranchTargets) -> Cause | None:
    """A freeze or the like that keeps one of them out, or a need that is not ahead of it."""
    ahead: set[PullKey] = set()
    for entry in entries:
        if (closed := obstacles(entry, given.train, tracks)) is not None:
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
        if not all(known(facts, MayWrite(repo, signed.by)) for repo in repos)
    )


def _read(given: GateInput, members: Sequence[Member], facts: Facts) -> set[SnapshotKey]:
    """What the members' verdicts rest on, and each branch on which git has been asked."""
    seen = filter(None, (given.seen.get(member.pull) for member in members))
    topics = {topic for it in seen for topic in it.judgement.read}
    asked = {(it.change.repo, it.tip) for it in facts.read if isinstance(it, PresenceOn)}
    project = given.snapshot.project
    tips: list[Branch] = [it for it, tip in given.snapshot.tips.items() if (it.repo, tip) in asked]
    return topics.union(filter(project.channels_of, tips))
