"""Pins a unit's heads, bases and rules as it is queued, and checks later that they still hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rules.checks.context import CheckContext
from rules.checks.lineage import lineage_of, lineage_rules, superseding_rules
from rules.checks.locations import content_presence
from rules.checks.order import GoesAfter
from rules.checks.snapshot import Snapshot
from rules.checks.submodules import submodule_pins
from rules.checks.units import InUnit, RestOfBrokenUnit
from rules.checks.verdicts import PullVerdict
from rules.content import Change, OwnCommits, PresenceState, Unreadable
from rules.facts import Facts, decide_each
from rules.findings import SourceKind
from rules.keys import PullKey, sort_key
from rules.pulls import Pull, PullState
from rules.rulebook.faults import AccessUnknown
from rules.rulebook.rule import SYMMETRIC_KINDS, Rule
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import QueuedPull, QueueEntry
from rules.train.queueing import Readiness
from rules.vocabulary import RuleKind

_BINDING = (RuleKind.NEEDS, RuleKind.AFTER, RuleKind.HOLD)


@dataclass(frozen=True, slots=True)
class PullFacts:
    """An open pull request's verdict, with what else the train needs to know of it."""

    verdict: PullVerdict
    rules: frozenset[str]
    submodule_pulls: frozenset[PullKey]
    """Open pull requests at whose commits it points a submodule."""
    present: bool
    """Its change is on its branch."""
    head_on_base: bool
    """So are its commits."""
    commits: int | None
    """How many it would bring there."""


def read_pull_facts(snapshot: Snapshot, verdict: PullVerdict, facts: Facts) -> PullFacts:
    context, pull = CheckContext(snapshot, facts), verdict.pull
    stack = [pull]
    while (parent := context.parent(stack[-1])) and parent not in stack:
        stack.append(parent)
    # A child is retargeted as its parent lands, and for a moment carries the parent's rules.
    rules = {rule for found in decide_each(lambda it: _rules(context, it), stack) for rule in found}
    providers = (pin.provider for pin in submodule_pins(context, pull))
    present = content_presence(context, pull.key, verdict.target).state is PresenceState.PRESENT
    own = facts[OwnCommits(Change(pull.key.repo, pull.head, context.tip(verdict.target)))]
    return PullFacts(
        verdict,
        frozenset(_identity(it) for it in rules if it.source.origin is not SourceKind.FRAGMENT),
        frozenset(provider.key for provider in providers if provider.is_open),
        present,
        present and context.has_commit(verdict.target, pull.head),
        None if isinstance(own, Unreadable) else len(own),
    )


def _rules(context: CheckContext, pull: Pull) -> list[Rule]:
    found = []
    for channel in context.channels_for(pull):
        within = context.within(channel)
        lineage = lineage_of(within, pull.key)
        found += [rule for kind in _BINDING for rule, _ in lineage_rules(within, lineage, kind)]
        found += [rule for key in lineage for rule in within.rules(key, RuleKind.TAKE_WITH)]
        found += superseding_rules(within, pull.key)
    return found


def _identity(rule: Rule) -> str:
    """A rule's identity: the same wherever it is written, and whatever reason it gives."""
    ends = [":".join(map(str, sort_key(end))) for end in rule.ends]
    return " ".join([rule.kind, *(sorted(ends) if rule.kind in SYMMETRIC_KINDS else ends)])


def rules_in_force(snapshot: Snapshot) -> frozenset[str]:
    return frozenset(map(_identity, snapshot.rulebook.index.rules))


def pin_unit(unit: Sequence[PullFacts]) -> tuple[QueuedPull, ...]:
    """Pin the members of a unit, which must be in landing order."""
    keys = frozenset(each.verdict.key for each in unit)
    pinned_at = {key for each in unit for key in each.submodule_pulls}
    return tuple(
        QueuedPull(
            pull=known.verdict.key,
            head=known.verdict.pull.head,
            branch=known.verdict.target,
            base=known.verdict.pull.base.name,
            rules=tuple(sorted(known.rules)),
            title=known.verdict.pull.title,
            commits=known.commits,
            as_merge=known.verdict.is_sync or known.verdict.key in pinned_at,
            follows=_follows(known, keys),
        )
        for known in unit
    )


def with_needs(judged: Mapping[PullKey, PullVerdict], keys: Sequence[PullKey]) -> set[PullKey]:
    """These, their units, and all that those cannot do without. `after` is no need."""
    found, todo = set(keys), list(keys)
    while todo:
        verdict = judged[todo.pop()]
        needs = (it for it in verdict.findings if not (it.waived or isinstance(it, GoesAfter)))
        reached = {*verdict.unit, *(key for need in needs for key in need.awaits)}
        new = (reached & judged.keys()) - found
        found |= new
        todo += new
    return found


def _follows(known: PullFacts, unit: frozenset[PullKey]) -> frozenset[PullKey]:
    return known.verdict.follows | (known.submodule_pulls & unit)


def is_on_branch(member: QueuedPull, known: PullFacts) -> bool:
    return known.head_on_base if member.as_merge else known.present


def readiness_by_rules(
    entry: QueueEntry,
    snapshot: Snapshot,
    known: Mapping[PullKey, PullFacts],
    in_force: frozenset[str],
) -> Readiness:
    """Judge an entry by the rules alone. Reviews and protection may add to what it waits for."""
    for member in entry.members:
        if member.pull not in snapshot.pulls or not snapshot.project.channels_of(member.branch):
            return Readiness(drop_cause=Cause(ReasonCode.NO_CHANNEL, member.branch, member.pull))
    if all(_has_landed(member, snapshot, known) for member in entry.members) and not entry.trial:
        return Readiness(present=True)
    for member in entry.members:
        if broken := _check_pin(entry, member, snapshot, known, in_force):
            return Readiness(drop_cause=broken)
    if entry.trial:
        return Readiness(follows=(frozenset(),) * len(entry.members))
    unit = [known[member.pull] for member in entry.members]
    return Readiness(
        waits=tuple(cause for it in unit for cause in find_rule_waits(it.verdict)),
        follows=tuple(_follows(it, entry.pulls) for it in unit),
        completes_unit=completes_unit(unit),
    )


def completes_unit(unit: Sequence[PullFacts]) -> bool:
    """Whether landing it fixes a broken unit. A shared branch may be broken in another channel."""
    return any(
        isinstance(it, RestOfBrokenUnit) and all(it.channel in m.verdict.channels for m in unit)
        for each in unit
        for it in each.verdict.findings
    )


def _has_landed(member: QueuedPull, snapshot: Snapshot, known: Mapping[PullKey, PullFacts]) -> bool:
    pull = snapshot.pulls[member.pull]
    if pull.is_open:
        return pull.head == member.head and is_on_branch(member, known[member.pull])
    return pull.state is PullState.MERGED and pull.base == member.branch


def _check_pin(
    entry: QueueEntry,
    member: QueuedPull,
    snapshot: Snapshot,
    known: Mapping[PullKey, PullFacts],
    in_force: frozenset[str],
) -> Cause | None:
    pull = snapshot.pulls[member.pull]
    if not pull.is_open:
        return Cause(ReasonCode.CLOSED, pull=pull.key, detail=pull.state)
    if pull.head != member.head:
        return Cause(ReasonCode.HEAD_MOVED, pull=pull.key, commit=pull.head)
    now = known[pull.key]
    target, same_base = now.verdict.target, member.allows_base(pull.base.name)
    if not same_base or target != member.branch:
        # Its parent has gone some other way, and left it aimed at that one's branch.
        orphan = same_base and not entry.partly_landed and not snapshot.project.channels_of(target)
        return Cause(ReasonCode.NO_CHANNEL if orphan else ReasonCode.RETARGETED, target, pull.key)
    findings = (it for key in entry.pulls if key in known for it in known[key].verdict.findings)
    # While an author's access is unknown, so are the rules. That blocks it, and is no change.
    if entry.trial or any(isinstance(it, AccessUnknown) for it in findings):
        return None
    if joined := set(now.verdict.unit) - entry.pulls:
        return Cause(ReasonCode.UNIT_CHANGED, pull=pull.key, others=tuple(sorted(joined)))
    if changed := now.rules.difference(member.rules) | (set(member.rules) - in_force):
        kinds = sorted({identity.split()[0] for identity in changed})
        return Cause(ReasonCode.RULES_CHANGED, pull=pull.key, names=tuple(kinds))
    return None


def find_rule_waits(verdict: PullVerdict) -> list[Cause]:
    """What blocks it, apart from its needs and its unit: the queue's order sees to those."""
    waits = [Cause(ReasonCode.DRAFT, pull=verdict.key)] if verdict.pull.draft else []
    codes = [it.code for it in verdict.blockers if not (it.awaits or isinstance(it, InUnit))]
    if names := tuple(dict.fromkeys(codes)):
        waits.append(Cause(ReasonCode.BLOCKED, pull=verdict.key, names=names))
    return waits
