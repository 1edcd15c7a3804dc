"""Judges who may waive a hold, and lists what is waived for a unit."""

from collections.abc import Iterable

from rules.checks.blocks import HeldByPolicy, InheritedBlock
from rules.checks.exclusions import Excluded
from rules.checks.holds import Held
from rules.checks.verdicts import PullVerdict
from rules.facts import Facts
from rules.findings import Finding
from rules.keys import ChangeKey, PullKey
from rules.rulebook.rule import Rule
from rules.train.approvals import find_change_authors
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import QueueEntry
from rules.train.gate_input import GateInput
from rules.train.questions import IsAdmin, MayWrite, require
from rules.vocabulary import RuleKind


def may_lift(given: GateInput, user: str, rules: Iterable[Rule], facts: Facts) -> bool:
    """False if one is someone else's hold on the user's own change, and they are no admin."""
    held = [rule.subject for rule in rules if _is_others_hold(rule, user)]
    return not _is_barred(given, user, held, facts)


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
    key, override = verdict.key, verdict.override
    waived = [finding for finding in verdict.findings if finding.waived]
    if override is None or not waived:
        return []
    if not require(facts, MayWrite(key.repo, override.by)):
        return [Cause(ReasonCode.OVERRIDE_VOID, pull=key, names=(override.by,))]
    if not may_waive(given, override.by, key, waived, facts):
        return [Cause(ReasonCode.OWN_OVERRIDE, pull=key, names=(override.by,))]
    return []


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
