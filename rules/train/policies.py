"""Applies the policies with GitHub's proof, for the gate, the check and the queueing alike."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from rules.checks.blocks import HeldByPolicy, inherited_block_findings
from rules.checks.context import CheckContext
from rules.checks.lineage import lineage_of
from rules.checks.snapshot import Snapshot
from rules.checks.units import InUnit
from rules.checks.verdicts import PullVerdict
from rules.config.settings import MergeMethod, Policy
from rules.content import ChangedPaths, Unreadable
from rules.facts import Facts
from rules.findings import Finding, Severity
from rules.keys import PullKey
from rules.language.commands import Priority
from rules.policies.actions import Actions, find_actions, find_holds, vouches_for
from rules.policies.matching import ASSUMED, UNPROVEN, Matcher, Proof
from rules.pulls import Pull
from rules.train.approvals import is_opened_by_bot, read_reviews
from rules.train.builds import CANDIDATE_PREFIX
from rules.train.candidates import CandidatePart
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import QueueEntry
from rules.train.gate_input import GateInput
from rules.train.pins import find_rule_waits
from rules.train.policy_proof import LiveProof
from rules.train.protection import MergeRequirements, ReviewRules
from rules.train.questions import Unknown, UnknownFact
from rules.train.reviews import find_review_waits


@dataclass(frozen=True, kw_only=True)
class PolicyApplies(Finding):
    """A policy decides how the train treats the pull request."""

    code = "policy"
    severity: Severity = Severity.NOTE
    policy: Policy
    actions: tuple[str, ...]
    vouches: bool = False
    is_dormant: bool = False
    """The pull request is older than the installation, and has not been pushed to since."""


@dataclass(frozen=True, kw_only=True)
class PolicyUnproven(Finding):
    """A label or the author would allow something by a policy, but does not count."""

    code = "policy_unproven"
    severity: Severity = Severity.NOTE
    label: str | None = None
    """None: it is the author."""


@dataclass(frozen=True, kw_only=True)
class PolicyUnknown(Finding):
    """GitHub did not show what a policy needs to allow something."""

    code = "policy_unknown"
    severity: Severity = Severity.NOTE


PolicyNote = PolicyApplies | PolicyUnproven | PolicyUnknown


@dataclass(frozen=True, slots=True)
class AppliedPolicies:
    """What the policies make of one pull request."""

    verdict: PullVerdict
    """With the holds whose exceptions are unproven, and a note on each policy that applies."""
    actions: Actions = field(default_factory=Actions)
    lags: bool = False
    """GitHub's records are behind the pull request, so a proof may yet come."""

    @property
    def method(self) -> MergeMethod | None:
        return self.actions.method.method if self.actions.method else None

    def requirements(self, required: MergeRequirements) -> MergeRequirements:
        """Those of the branch, with a policy's approvals in place of the config's."""
        policy = self.actions.approvals
        if policy is None:
            return required
        count = max(required.protection.reviews.approvals, policy.approvals or 0)
        return replace(required, reviews=replace(required.reviews, approvals=count))


def apply_policies(
    snapshot: Snapshot, verdict: PullVerdict, facts: Facts, more_paths: frozenset[str] = frozenset()
) -> AppliedPolicies:
    """Raises `UnknownFact` if a proof cannot be read."""
    if not snapshot.membership.config.policies:
        return AppliedPolicies(verdict)
    proof = _proof(snapshot, verdict.pull, facts)
    matcher = Matcher(CheckContext(snapshot, facts), verdict.pull, proof, more_paths)
    applied = _apply(matcher, verdict, lambda other: _proof(snapshot, other, facts))
    doubts = [PolicyUnproven(label=it) for it in sorted(proof.doubted, key=str)]
    return replace(
        applied, verdict=applied.verdict.with_findings(*doubts), lags=bool(proof.lagging)
    )


def with_policy_findings(snapshot: Snapshot, verdict: PullVerdict, facts: Facts) -> PullVerdict:
    """The verdict for the check. What cannot be read allows nothing, and lifts no hold."""
    try:
        return apply_policies(snapshot, verdict, facts).verdict
    except UnknownFact:
        matcher = Matcher(CheckContext(snapshot, facts), verdict.pull, UNPROVEN)
        return _apply(matcher, verdict, lambda _: UNPROVEN).verdict.with_findings(PolicyUnknown())


def _apply(
    matcher: Matcher, verdict: PullVerdict, proof_of: Callable[[Pull], Proof]
) -> AppliedPolicies:
    pull, context, actions = verdict.pull, matcher.context, find_actions(matcher)
    if is_combined(pull):
        actions = Actions()  # Its members have been judged, and the train lands it itself.
    known = [it.policy for it in verdict.findings if isinstance(it, HeldByPolicy)]
    holds = [HeldByPolicy(policy=it) for it in find_holds(matcher) if it not in known]
    inherited = _unproven_inherited_holds(context, verdict, proof_of)
    notes = [
        PolicyApplies(policy=it, actions=actions.of(it), vouches=vouches_for(it, pull))
        for it in context.snapshot.membership.config.policies
        if actions.of(it)
    ]
    verdict = replace(verdict, read=verdict.read | context.read)
    return AppliedPolicies(verdict.with_findings(*holds, *inherited, *notes), actions)


def _unproven_inherited_holds(
    context: CheckContext, verdict: PullVerdict, proof_of: Callable[[Pull], Proof]
) -> list[Finding]:
    """The holds on what it carries whose exceptions the verdict has only believed."""
    holds = (it for it in context.snapshot.membership.config.policies if it.hold is not None)
    if not any(it.labels or it.authors for hold in holds for it in hold.when.exceptions):
        return []
    pull, known = verdict.pull, {it.identity for it in verdict.findings}
    return [
        finding
        for within in map(context.within, context.channels_for(pull))
        for finding in inherited_block_findings(
            within, pull, lineage_of(within, pull.key), proof_of
        )
        if finding.identity not in known
    ]


def find_hidden_paths(
    snapshot: Snapshot, part: CandidatePart, facts: Facts
) -> dict[PullKey, frozenset[str]]:
    """What each member changes in a candidate beyond the files that policies have matched.

    One that takes back a change which is ahead of it, or was squashed, shows that in no diff.
    """
    policies = snapshot.membership.config.policies
    if not any(it.paths for policy in policies for it in (policy.when, *policy.when.exceptions)):
        return {}
    found, onto = {}, part.base
    for merge in part.merges:
        if not merge.present and (pull := snapshot.pull(merge.pull)) and pull.is_open:
            changed = facts[ChangedPaths(part.branch.repo, merge.commit, onto)]
            if isinstance(changed, Unreadable):
                raise UnknownFact(Unknown(part.branch.repo, "git"))
            matched = Matcher(CheckContext(snapshot, facts), pull, ASSUMED).paths
            if matched is not None and (hidden := changed.difference(matched)):
                found[merge.pull] = hidden
        onto = merge.commit
    return found


def is_combined(pull: Pull) -> bool:
    """Whether the bot has opened it to land several members of a unit in one merge."""
    name = pull.head_branch.name if pull.head_branch else ""
    return is_opened_by_bot(pull) and name.startswith(f"{CANDIDATE_PREFIX}/")


def _proof(snapshot: Snapshot, pull: Pull, facts: Facts) -> LiveProof:
    return LiveProof(False, snapshot.membership.config, pull, facts)


def unit_priority(members: Iterable[AppliedPolicies]) -> Priority:
    """One member's `high` takes the others along, unless one of them is `low`."""
    asked = {it.actions.priority.priority for it in members if it.actions.priority}
    return next((it for it in (Priority.LOW, Priority.HIGH) if it in asked), Priority.NORMAL)


def find_lapsed_policy(
    snapshot: Snapshot, members: Iterable[AppliedPolicies], facts: Facts
) -> Cause | None:
    """Why a unit that policies queued must leave: none of them queues one of its members now."""
    for member in (it for it in members if it.actions.queue is None):
        pull = member.verdict.pull
        if member.lags:  # It would not be queued again.
            raise UnknownFact(Unknown(pull.key.repo, "pulls"))
        if Matcher(CheckContext(snapshot, facts), pull, ASSUMED).paths is None:
            raise UnknownFact(Unknown(pull.key.repo, "git"))
        return Cause(ReasonCode.POLICY_LAPSED, pull=pull.key)
    return None


def find_policy_waits(
    given: GateInput, entry: QueueEntry, applied: AppliedPolicies, facts: Facts
) -> list[Cause]:
    """What policies add to a member's waits, apart from their count of approvals."""
    waits = _outsider_waits(given, applied, facts) if entry.by_policy else []
    if find_rule_waits(given.pull_facts[applied.verdict.key].verdict):
        return waits  # It is known to be blocked.
    return [*find_rule_waits(applied.verdict), *waits]


def _outsider_waits(given: GateInput, applied: AppliedPolicies, facts: Facts) -> list[Cause]:
    """Where the policy that queues it vouches for nobody, an outsider's head needs an approval."""
    policy, pull = applied.actions.queue, applied.verdict.pull
    proof = _proof(given.snapshot, pull, facts)
    if policy is None or vouches_for(policy, pull) or proof.is_writers_work():
        return []
    rules = ReviewRules(approvals=1, dismiss_stale=True)
    reviews = read_reviews(given, pull, applied.verdict.target, rules, facts)
    # An approval was for the branch that it was aimed at then.
    listed = [
        it for it in reviews.reviews if it.state != "APPROVED" or proof.keeps_base_since(it.at)
    ]
    return list(find_review_waits(rules, replace(reviews, reviews=listed)))


def is_due(verdict: PullVerdict) -> bool:
    """Whether a policy queues it, and only its own unit keeps its check from passing."""
    notes = (it for it in verdict.findings if isinstance(it, PolicyApplies))
    if verdict.pull.draft or not verdict.channels or all("queue" not in it.actions for it in notes):
        return False
    unit = set(verdict.unit)
    return all(isinstance(it, InUnit) or set() < set(it.awaits) <= unit for it in verdict.blockers)


def find_queue_policies(
    given: GateInput, unit: Sequence[PullVerdict], facts: Facts
) -> list[Policy] | None:
    """The policy that queues each member now. None while one has none, or lacks a review."""
    found = []
    for verdict in unit:
        applied = apply_policies(given.snapshot, verdict, facts)
        if applied.actions.queue is None or not is_due(applied.verdict):
            return None
        rules = applied.requirements(given.requirements(verdict.target, facts)).reviews
        reviews = read_reviews(given, verdict.pull, verdict.target, rules, facts)
        # The status comment of a queued unit explains a rule that the bot cannot judge.
        lacking = {it.code for it in find_review_waits(rules, reviews)}
        if lacking - {ReasonCode.REVIEW_RULE_UNKNOWN} or _outsider_waits(given, applied, facts):
            return None
        found.append(applied.actions.queue)
    return found
