"""The gate: whether queued units may land now. Nothing else decides that.

It is asked about one entry, for its readiness and its status, and about a whole candidate before
each attempt to land it. The last look asks again for exactly the facts that this has read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rules.checks.snapshot import SnapshotKey
from rules.config.settings import EnforcementMode, MergeMethod
from rules.content import Change, ChangedFiles, PresenceOn, Unreadable
from rules.facts import Facts, decide_each
from rules.keys import Branch, PullKey
from rules.pulls import Pull
from rules.train import github_rules
from rules.train.approvals import find_pull_waits, find_workflow_waits
from rules.train.batching import lands_at_once
from rules.train.candidates import Candidate, CiStatus, CiVerdict
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import BranchTargets, EntryId, QueuedPull, QueueEntry
from rules.train.force import find_force_refusals, without_ci
from rules.train.gate_input import GateInput
from rules.train.messages import (
    find_edited_keywords,
    find_reworded,
    message_source,
    outdated_sources,
)
from rules.train.order import find_obstacles
from rules.train.overtaking import run_covers
from rules.train.pins import PullFacts, is_on_branch, readiness_by_rules
from rules.train.policies import (
    AppliedPolicies,
    apply_policies,
    find_hidden_paths,
    find_lapsed_policy,
    find_policy_waits,
    unit_priority,
)
from rules.train.protection import MergeRequirements, cause_for_rules
from rules.train.questions import (
    ClosedAt,
    LabelEventsOf,
    MayWrite,
    OwnLogin,
    UnadoptedEdit,
    Unknown,
    UnknownFact,
    require,
)
from rules.train.queue_label import LabelPin, has_vanished, label_history, removed_by
from rules.train.queueing import Readiness
from rules.train.revert_guard import find_lost_change
from rules.train.scheduler import has_methods_of, is_up_to_date, missing_sign_offs
from rules.train.scopes import CONFIG_FILES, scopes_of, union
from rules.train.staleness import OutdatedCopy, outdated_members, outdated_rules
from rules.train.state import SignOff
from rules.train.verdicts import judge_candidate_ci
from rules.train.waivers import find_override_waits, find_waivers

_FATAL_PROBLEMS = (ReasonCode.MAY_NOT_PUSH, ReasonCode.NATIVE_STACK)
_MOST_PATHS = 20
_HiddenPaths = Mapping[PullKey, frozenset[str]]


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
    """The units may land, but need another CI run than this candidate's."""

    readiness: Mapping[EntryId, Readiness]


@dataclass(frozen=True, slots=True)
class Blocked:
    """The entries are not ready, or the candidate may not land."""

    readiness: Mapping[EntryId, Readiness]
    cause: Cause | None = None
    """The most important reason."""
    verdict: CiVerdict | None = None
    void: frozenset[SignOff] = frozenset()
    """Sign-offs whose signers have lost their access."""


GateDecision = Proceed | Stale | Retest | Blocked


def may_land(
    given: GateInput, entries: Sequence[QueueEntry], candidate: Candidate | None, facts: Facts
) -> GateDecision:
    """Whether the entries may land as this candidate. Without one, whether they may be tested."""
    members = [member for entry in entries for member in entry.members]
    try:
        if outdated := outdated_members(given.snapshot, members, facts):
            return Stale(tuple(outdated))
        readiness = dict(decide_each(lambda it: (it.id, _judge_entry(given, it, facts)), entries))
        for each in readiness.values():
            if each.drop_cause or each.present or each.waits:
                return Blocked(readiness, each.drop_cause or next(iter(each.waits), None))
        if candidate is None:
            return Proceed(readiness)
        decision = _judge_candidate(given, entries, candidate, readiness, facts)
        read = _keys_read(given, members, facts)
        if outdated := outdated_rules(given.snapshot, members, read, facts):
            return Stale(tuple(dict.fromkeys(outdated)))
    except UnknownFact as gap:
        return Stale(unknown=gap.unknown)
    return decision


def _judge_entry(
    given: GateInput, entry: QueueEntry, facts: Facts, hidden: _HiddenPaths | None = None
) -> Readiness:
    snapshot = given.snapshot
    if lost := sorted(entry.branches - snapshot.tips.keys()):
        return Readiness(drop_cause=Cause(ReasonCode.NO_CHANNEL, lost[0]))
    requirements = {branch: given.requirements(branch, facts) for branch in entry.branches}
    by_rules = readiness_by_rules(entry, snapshot, given.pull_facts, given.rules_in_force)
    if entry.partly_landed:  # Only the loss of its channel stops the rest of a landing.
        return by_rules if by_rules.lost_channel else Readiness()
    if by_rules.drop_cause or by_rules.present:
        lapsed = _lapsed_by_push(given, entry, by_rules.drop_cause, facts)
        return Readiness(drop_cause=lapsed) if lapsed else by_rules
    if withdrawn := _check_command(given, entry, facts):
        return Readiness(drop_cause=withdrawn)
    applied = _apply_policies(given, entry, facts, hidden or {})
    if entry.by_policy and (lapsed := find_lapsed_policy(snapshot, applied.values(), facts)):
        return Readiness(drop_cause=lapsed)
    waits = list(by_rules.waits)
    if snapshot.membership.config.mode is EnforcementMode.REPORT:
        waits.append(Cause(ReasonCode.REPORT_MODE))
    if entry.plan and require(facts, UnadoptedEdit(snapshot.project.home, entry.plan)):
        waits.append(Cause(ReasonCode.PLAN_EDITED))  # The edit may exclude it.
    members = [replace(it, method=applied[it.pull].method) for it in entry.members]
    for member in members:
        policies = applied[member.pull]
        known = replace(given.pull_facts[member.pull], verdict=policies.verdict)
        required = policies.requirements(requirements[member.branch])
        required = without_ci(required) if entry.forced else required
        pull = known.verdict.pull
        problems = find_setup_problems(entry, member, pull, required)
        if fatal := [it for it in problems if it.code in _FATAL_PROBLEMS]:
            return Readiness(drop_cause=fatal[0])
        waits += problems + find_policy_waits(given, entry, policies, facts)
        # Nothing is built until all that goes into its message is known.
        message_source(given, pull, member.branch, member.method_or(required.method), facts)
        if member.needs_approval:
            waits += find_workflow_waits(given, pull, member.branch, facts)
        if not (entry.trial or is_on_branch(member, known)):
            waits += _submodule_waits(given, entry, known, facts)
            waits += find_override_waits(given, known.verdict, facts)
            waits += github_rules.check_up_to_date(
                entry, member, snapshot.tips[member.branch], required, facts
            )
            waits += find_pull_waits(given, pull, member.branch, required, facts)
    changes_config = any(_changes_config(given, member, facts) for member in entry.members)
    return replace(
        by_rules,
        waits=tuple(dict.fromkeys(waits)),
        scopes=_find_scopes(given, entry, requirements, facts),
        changes_config=changes_config,
        methods=tuple(member.method for member in members),
        policy_priority=unit_priority(applied.values()),
        waivers=find_waivers(given, entry, (it.verdict for it in applied.values())),
    )


def _lapsed_by_push(
    given: GateInput, entry: QueueEntry, cause: Cause | None, facts: Facts
) -> Cause | None:
    """A push to what a policy queued gets no comment, unless no policy takes the new head."""
    pushed = cause is not None and cause.code is ReasonCode.HEAD_MOVED
    if not (pushed and entry.by_policy and len(entry.members) == 1):
        return None
    applied = _apply_policies(given, entry, facts, {})
    return find_lapsed_policy(given.snapshot, applied.values(), facts)


def _apply_policies(
    given: GateInput, entry: QueueEntry, facts: Facts, hidden: _HiddenPaths
) -> dict[PullKey, AppliedPolicies]:
    """A trial lands nothing, so no policy bears on it."""
    verdicts = (given.pull_facts[member.pull].verdict for member in entry.members)
    return {
        it.key: AppliedPolicies(it)
        if entry.trial
        else apply_policies(given.snapshot, it, facts, hidden.get(it.key, frozenset()))
        for it in verdicts
    }


def _check_command(given: GateInput, entry: QueueEntry, facts: Facts) -> Cause | None:
    """Why the command that queued it is no longer valid, if it is not."""
    if entry.cancelled_by:
        return Cause(ReasonCode.CANCELLED, pull=entry.members[0].pull)
    by_app = given.snapshot.membership.config.names_app(entry.by)
    for member in entry.members:
        if not (by_app or require(facts, MayWrite(member.pull.repo, entry.by))):
            return Cause(ReasonCode.ACCESS_LOST, pull=member.pull, names=(entry.by,))
        facts.prefetch(ClosedAt(member.pull), LabelEventsOf(member.pull))
        closed, pinned = require(facts, ClosedAt(member.pull)), member.times_closed
        if pinned is None:
            pinned = sum(at < entry.at.replace(microsecond=0) for at in closed)
        if len(closed) > pinned:
            return Cause(ReasonCode.REOPENED, pull=member.pull)
        if not entry.trial and (removal := _check_label(entry, member, facts)):
            return removal
        if edited := find_edited_keywords(given, member, facts):
            return edited
    return next(iter(find_force_refusals(given, entry, facts)), None) if entry.forced else None


def _check_label(entry: QueueEntry, member: QueuedPull, facts: Facts) -> Cause | None:
    """Removing the queueing label cancels, whoever does it and however the unit was queued."""
    key, pin = member.pull, member.label or LabelPin(entry.at.replace(microsecond=0))
    history = label_history(require(facts, LabelEventsOf(key)))
    by = removed_by(history, pin, require(facts, OwnLogin(key.repo))) if history else None
    return Cause(ReasonCode.LABEL_REMOVED, pull=key, names=(by,)) if by else None


def _find_lost_label(given: GateInput, entry: QueueEntry, facts: Facts) -> Cause | None:
    """Only for the last look, as until then the copy may be older than the request."""
    for member in () if entry.trial or entry.partly_landed else entry.members:
        if member.label and member.label.shown:
            history = label_history(require(facts, LabelEventsOf(member.pull)))
            if has_vanished(given.snapshot.pulls[member.pull], history, member.label):
                return Cause(ReasonCode.LABEL_REMOVED, pull=member.pull)
    return None


def _find_hidden_change(
    given: GateInput, entry: QueueEntry, hidden: _HiddenPaths, facts: Facts
) -> Cause | None:
    """Files that only the candidate shows. If they made it wait, it would be built for ever."""
    member = next((it for it in entry.members if it.pull in hidden), None)
    if member is None:
        return None
    readiness = _judge_entry(given, entry, facts, hidden)
    if not (readiness.drop_cause or readiness.waits):
        return None
    paths = sorted(hidden[member.pull])
    cause = Cause(ReasonCode.HIDDEN_FILES, member.branch, member.pull, count=len(paths))
    return replace(cause, names=tuple(paths[:_MOST_PATHS]))


def find_setup_problems(
    entry: QueueEntry,
    member: QueuedPull,
    pull: Pull,
    required: MergeRequirements,
) -> list[Cause]:
    """What someone must change about the branch or the config before this can land."""
    if entry.trial:
        return [it for it in required.problems if it.code is ReasonCode.CHECKS_UNSET]
    found, branch = list(required.problems), member.branch
    if github_rules.spans_branches(entry):
        found += github_rules.find_hidden_rules(branch, required)
    allowed = required.methods if required.by_api else required.protection.methods
    if member.as_merge and MergeMethod.MERGE not in allowed:
        found.append(Cause(ReasonCode.METHOD_BARRED, branch, member.pull, detail=MergeMethod.MERGE))
    if member.method and member.method not in required.methods and not member.as_merge:
        barred = Cause(ReasonCode.OWN_METHOD_BARRED, branch, member.pull, detail=member.method)
        found.append(replace(barred, names=required.methods))
    several = sum(it.branch == branch for it in entry.members) > 1
    if several and required.signatures and member.method_or(required.method) is MergeMethod.MERGE:
        # Their combined pull request would bring the bot's own, unsigned merge commits.
        barred = cause_for_rules(ReasonCode.METHOD_BARRED, branch, required.signatures)
        others = tuple(it for it in required.methods if it is not MergeMethod.MERGE)
        found.append(replace(barred, names=others, detail=MergeMethod.MERGE))
    alone = not (several or entry.plan)
    if pull.stack_base and not (required.by_api and alone):
        found.append(Cause(ReasonCode.NATIVE_STACK, branch, member.pull))
    return found


def _submodule_waits(
    given: GateInput, entry: QueueEntry, known: PullFacts, facts: Facts
) -> list[Cause]:
    """Wait for a need whose squash or rebase will replace the commit that a submodule pins."""
    return [
        Cause(ReasonCode.SUBMODULE, pull=known.verdict.key, others=(key,))
        for key in sorted((known.submodule_pulls & known.verdict.follows) - entry.pulls)
        for queued in given.train.entries_with(key)
        for provider in queued.members
        if provider.pull == key
        if provider.method_or(given.requirements(provider.branch, facts).method)
        != MergeMethod.MERGE
    ]


def _changed_paths(given: GateInput, member: QueuedPull, facts: Facts) -> list[str] | None:
    change = Change(member.pull.repo, member.head, given.snapshot.tips[member.branch])
    files = facts[ChangedFiles(change)]
    return None if isinstance(files, Unreadable) else [file.path for file in files]


def _changes_config(given: GateInput, member: QueuedPull, facts: Facts) -> bool:
    paths = _changed_paths(given, member, facts)
    return paths is None or not CONFIG_FILES.isdisjoint(paths)


def _find_scopes(
    given: GateInput, entry: QueueEntry, required: Mapping[Branch, MergeRequirements], facts: Facts
) -> frozenset[tuple[Branch, str]]:
    """The scopes that its members' files are in. None on a branch where it touches all."""
    return frozenset(
        (branch, name)
        for branch in entry.branches
        if (patterns := required[branch].scopes)
        for name in union(
            scopes_of(_changed_paths(given, member, facts) or (), patterns)
            for member in entry.members
            if member.branch == branch
        )
    )


def _runs_cover(given: GateInput, candidate: Candidate, facts: Facts) -> bool:
    """Whether git shows that the commits which CI has passed stand for those that would land."""
    earlier = candidate.verdict.run if candidate.reused else None
    for part in candidate.moving_parts:
        patterns = given.requirements(part.branch, facts).scopes
        tested = dict(earlier.commits)[part.branch] if earlier else part.tested_commits[-1]
        if (patterns or part.tested_as) and not run_covers(part, tested, patterns, facts):
            return False
    return True


def _judge_candidate(
    given: GateInput,
    entries: Sequence[QueueEntry],
    candidate: Candidate,
    readiness: Mapping[EntryId, Readiness],
    facts: Facts,
) -> GateDecision:
    for entry in entries:
        if lost := _find_lost_label(given, entry, facts):
            return Blocked({**readiness, entry.id: Readiness(drop_cause=lost)}, lost)
    targets = {it: given.target(it, facts) for entry in entries for it in entry.branches}
    entries = [_with_readiness(entry, readiness[entry.id]) for entry in entries]
    if cause := _find_blocker(given, entries, targets):
        return Blocked(readiness, cause)
    outdated = tuple(outdated_sources(given, candidate, facts))
    if outdated or find_reworded(given, candidate, facts):  # It comes back with new commits.
        return Stale(outdated) if outdated else Blocked(readiness)
    current = not candidate.not_in_diff and is_up_to_date(candidate, targets)
    if not (current and has_methods_of(candidate, entries) and lands_at_once(entries, targets)):
        return Retest(readiness)
    if not _skips_ci_only_if_forced(candidate, entries):
        return Retest(readiness)
    verdict = judge_candidate_ci(given, candidate, facts)
    if verdict.outcome is not CiStatus.PASSED:
        return Retest(readiness) if candidate.reused else Blocked(readiness, verdict.cause, verdict)
    if not _runs_cover(given, candidate, facts):
        return Retest(readiness)
    void = _void_sign_offs(given, candidate, facts)
    valid = tuple(it for it in given.train.sign_offs if it not in void)
    if lacking := missing_sign_offs(replace(given.train, sign_offs=valid), candidate, targets):
        cause = Cause(ReasonCode.SIGN_OFF, names=tuple(sorted(lacking)))
        return Blocked(readiness, cause, void=void)
    if refused := _check_commits(given, entries, candidate, readiness, facts):
        return refused
    by_api = frozenset(it for it in targets if given.requirements(it, facts).by_api)
    return Proceed(readiness, by_api)


def _skips_ci_only_if_forced(candidate: Candidate, entries: Sequence[QueueEntry]) -> bool:
    """A forced unit lands alone, and is marked as untested. Nothing else goes without CI."""
    if any(entry.forced for entry in entries):
        return len(entries) == 1 and all(part.untested for part in candidate.parts)
    return not candidate.untested


def _check_commits(
    given: GateInput,
    entries: Sequence[QueueEntry],
    candidate: Candidate,
    readiness: Mapping[EntryId, Readiness],
    facts: Facts,
) -> Blocked | None:
    """What only the candidate's own commits show."""
    in_steps = any(map(github_rules.spans_branches, entries))
    for part in candidate.open_parts:
        required = given.requirements(part.branch, facts)
        if unmet := github_rules.find_unmet_pattern(part, required, in_steps, facts):
            return Blocked(readiness, unmet, CiVerdict(CiStatus.FAILED, unmet))
    each = (find_hidden_paths(given.snapshot, part, facts) for part in candidate.open_parts)
    hidden = {key: paths for found in each for key, paths in found.items()}
    for entry in entries:
        if cause := _find_hidden_change(given, entry, hidden, facts):
            return Blocked({**readiness, entry.id: Readiness(drop_cause=cause)}, cause)
    others = [it for it in given.train.landings if it.candidate.id != candidate.id]
    if loss := find_lost_change(candidate, others, given.snapshot, facts):
        return Blocked(readiness, loss, CiVerdict(CiStatus.FAILED, loss))
    return None


def _with_readiness(entry: QueueEntry, now: Readiness) -> QueueEntry:
    if entry.partly_landed:
        return entry
    each = zip(entry.members, now.follows, now.methods, strict=True)
    members = tuple(replace(it, follows=follows, method=method) for it, follows, method in each)
    return replace(
        entry, members=members, completes_unit=now.completes_unit, changes_config=now.changes_config
    )


def _find_blocker(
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
        if signed.trees_digest == candidate.trees_digest
        if not all(require(facts, MayWrite(repo, signed.by)) for repo in repos)
    )


def _keys_read(given: GateInput, members: Sequence[QueuedPull], facts: Facts) -> set[SnapshotKey]:
    """What the members' verdicts rest on, and each branch on which git has been asked."""
    known = filter(None, (given.pull_facts.get(member.pull) for member in members))
    keys = {key for it in known for key in it.verdict.read}
    asked = {(it.change.repo, it.tip) for it in facts.read if isinstance(it, PresenceOn)}
    project = given.snapshot.project
    tips: list[Branch] = [it for it, tip in given.snapshot.tips.items() if (it.repo, tip) in asked]
    return keys.union(filter(project.channels_of, tips))
