"""Judges who may waive a hold, and lists what is waived for a unit."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from rules.checks.blocks import HeldByPolicy, InheritedBlock
from rules.checks.exclusions import Excluded
from rules.checks.holds import Held
from rules.checks.snapshot import Snapshot
from rules.checks.verdicts import PullVerdict, judge_pull
from rules.facts import Facts, decide_each
from rules.findings import Finding, Severity
from rules.keys import ChangeKey, PullKey
from rules.rulebook.rule import Rule, RuleIndex
from rules.train.approvals import find_change_authors
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import QueueEntry
from rules.train.gate_input import GateInput
from rules.train.questions import IsAdmin, MayWrite, UnknownFact, require
from rules.vocabulary import RuleKind

_INHERITING = (RuleKind.TWINS, RuleKind.INCLUDES, RuleKind.SUPERSEDES)


@dataclass(frozen=True, kw_only=True)
class OverrideLapsed(Finding):
    """An override that waived something here does not count any more."""

    code = "override_lapsed"
    severity: Severity = Severity.NOTE
    by: str
    why: ReasonCode


def may_lift(
    given: GateInput,
    user: str,
    rules: Iterable[Rule],
    facts: Facts,
    inherited: Mapping[PullKey, Iterable[Finding]] | None = None,
) -> bool:
    """False if one is someone else's hold on the user's own change, and they are no admin.

    The same goes for the holds that are `inherited` through them.
    """
    held = [rule.subject for rule in rules if _is_others_hold(rule, user)]
    return not _is_barred(given, user, held, facts) and all(
        may_waive(given, user, key, found, facts) for key, found in (inherited or {}).items()
    )


def find_inherited_through(
    snapshot: Snapshot, rules: Collection[Rule], facts: Facts
) -> dict[PullKey, list[Finding]]:
    """The findings that open pull requests would lose with the rules that link them to others."""
    every = snapshot.rulebook.index.rules
    ended = [rule for rule in rules if rule.kind in _INHERITING]
    linked = {end for rule in ended for end in rule.ends}
    links = [set(rule.ends) for rule in every if rule.kind in _INHERITING]
    while more := {end for ends in links if ends & linked for end in ends} - linked:
        linked |= more
    index = RuleIndex(rule for rule in every if rule not in ended)
    without = replace(snapshot, rulebook=replace(snapshot.rulebook, index=index))

    def lost(key: PullKey) -> tuple[PullKey, list[Finding]]:
        kept = {it.identity for it in judge_pull(without, key, facts).findings}
        now = judge_pull(snapshot, key, facts).findings
        return key, [it for it in now if it.identity not in kept]

    return dict(decide_each(lost, [it.key for it in snapshot.open_pulls if it.key in linked]))


def may_waive(
    given: GateInput, user: str, key: PullKey, findings: Iterable[Finding], facts: Facts
) -> bool:
    """As `may_lift`. Their own is the pull request, or a held change that it would land."""
    held: list[ChangeKey] = []
    for finding in findings:
        block = finding.block if isinstance(finding, InheritedBlock) else finding
        if isinstance(block, Held | Excluded) and _is_others_hold(block.rule, user):
            held += [key, block.rule.subject]
        elif isinstance(block, HeldByPolicy):
            held += [key, *finding.about]
    return not _is_barred(given, user, held, facts)


def _is_others_hold(rule: Rule, user: str) -> bool:
    return rule.kind is RuleKind.HOLD and rule.source.author.lower() != user.lower()


def _is_barred(given: GateInput, user: str, held: Iterable[ChangeKey], facts: Facts) -> bool:
    for pull in filter(None, map(given.snapshot.pull, dict.fromkeys(held))):
        authors = {
            pull.author.lower(),
            *frozenset().union(*find_change_authors(given, pull, facts)),
        }
        # An unknown author may be this user.
        if authors & {user.lower(), None} and not require(facts, IsAdmin(pull.key.repo, user)):
            return True
    return False


def find_override_waits(given: GateInput, verdict: PullVerdict, facts: Facts) -> list[Cause]:
    """An override lasts only while whoever gave it could give it."""
    override = verdict.override
    if override is None or not any(finding.waived for finding in verdict.findings):
        return []
    why = _why_void(given, verdict, override.by, facts)
    return [Cause(why, pull=verdict.key, names=(override.by,))] if why else []


def _why_void(given: GateInput, verdict: PullVerdict, by: str, facts: Facts) -> ReasonCode | None:
    if not require(facts, MayWrite(verdict.key.repo, by)):
        return ReasonCode.OVERRIDE_VOID
    waived = [finding for finding in verdict.findings if finding.waived]
    return None if may_waive(given, by, verdict.key, waived, facts) else ReasonCode.OWN_OVERRIDE


def without_void_override(given: GateInput, verdict: PullVerdict, facts: Facts) -> PullVerdict:
    """For its check, which the merge button trusts. A note says why an override does not count."""
    record = given.snapshot.overrides.get(verdict.key)
    if record is None or not record.identities:
        return verdict
    if verdict.override is None:
        if all(finding.identity not in record.identities for finding in verdict.blockers):
            return verdict
        moved = ReasonCode.RETARGETED if record.head == verdict.pull.head else ReasonCode.HEAD_MOVED
        return verdict.with_findings(OverrideLapsed(by=record.by, why=moved))
    try:
        why = _why_void(given, verdict, record.by, facts)
    except UnknownFact:
        why = ReasonCode.UNKNOWN
    if why is None:
        return verdict
    blocking = tuple(replace(it, waived=False) for it in verdict.findings)
    lapsed = OverrideLapsed(by=record.by, why=why)
    return replace(verdict, override=None, findings=blocking).with_findings(lapsed)


def describe_override(key: PullKey, by: str, why: str, waived: Iterable[Finding]) -> Cause:
    names = (by, *dict.fromkeys(finding.code for finding in waived))
    return Cause(ReasonCode.OVERRIDE, pull=key, names=names, detail=why, written_in=key.repo)


def find_waivers(
    given: GateInput, entry: QueueEntry, verdicts: Iterable[PullVerdict]
) -> tuple[Cause, ...]:
    """The freezes that it would pass, and the overrides that it rests on."""
    project = given.snapshot.project
    channels = {it.name for branch in entry.branches for it in project.channels_of(branch)}
    found = [
        Cause(
            ReasonCode.PASSED_FREEZE, names=(it.channel, it.by), detail=it.why, written_in=it.repo
        )
        for it in given.train.freezes
        if it.channel in channels
    ]
    for verdict in verdicts:
        waived = [finding for finding in verdict.findings if finding.waived]
        if waived and (override := verdict.override):
            found.append(describe_override(verdict.key, override.by, override.why, waived))
    return tuple(found)
