"""Checks what must land first: needs, `after` rules, and the parent in a stack."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from rules.checks.context import CheckContext
from rules.checks.issues import issue_finding
from rules.checks.lineage import Lineage, LineageMember, lineage_rules
from rules.checks.locations import Location, locate
from rules.checks.units import Unit
from rules.facts import decide_each
from rules.findings import Finding, Severity
from rules.keys import PullKey
from rules.pulls import Pull
from rules.rulebook.rule import Rule
from rules.vocabulary import RuleKind


@dataclass(frozen=True, kw_only=True)
class OrderFinding(Finding):
    """The base of findings about one need or `after` rule. `location` is its target's."""

    location: Location
    rule: Rule


@dataclass(frozen=True, kw_only=True)
class NeedUnmet(OrderFinding):
    """A needed change is missing. Only a warning on one of several twins: it may be another's."""

    code = "needs"
    severity: Severity = Severity.BLOCKED


@dataclass(frozen=True, kw_only=True)
class NeedMet(OrderFinding):
    """A needed change is in the channel."""

    code = "need_met"
    severity: Severity = Severity.NOTE


@dataclass(frozen=True, kw_only=True)
class GoesAfter(OrderFinding):
    """A pull request that goes first is still open."""

    code = "after"
    severity: Severity = Severity.BLOCKED


@dataclass(frozen=True, kw_only=True)
class OrderInUnit(OrderFinding):
    """The pull request waits only for members of its own unit."""

    code = "order_in_unit"
    severity: Severity = Severity.NOTE


@dataclass(frozen=True, kw_only=True)
class Stacked(Finding):
    """The pull request's parent has not landed."""

    code = "stacked"
    severity: Severity = Severity.BLOCKED
    location: Location


def order_findings(
    context: CheckContext, pull: Pull, lineage: Lineage, unit: Unit | None
) -> list[Finding]:
    # What is left of a broken unit may go by the button, one at a time, so its order must hold.
    mates = frozenset(unit.members if unit and not unit.landed else ())
    kinds = (RuleKind.NEEDS, RuleKind.AFTER) if context.channel.name else (RuleKind.NEEDS,)
    bound = [pair for kind in kinds for pair in lineage_rules(context, lineage, kind)]

    def judge(pair: tuple[Rule, LineageMember]) -> Finding | None:
        rule, member = pair
        target = rule.target
        if target is None or (target in lineage and lineage[target].lands_whole):
            return None
        if rule.kind is RuleKind.NEEDS and (needed := context.issue(target)):
            return issue_finding(context, needed, rule, member.certain)
        location = locate(context, target)
        others = tuple(awaited for awaited in location.awaited if awaited != pull.key)
        settled_by_landing = rule.kind is RuleKind.AFTER or not location.stranded
        kind: type[NeedMet | OrderInUnit | GoesAfter | NeedUnmet]
        if location.present and rule.kind is RuleKind.NEEDS:
            kind = NeedMet
        elif settled_by_landing and not others:
            return None
        elif settled_by_landing and mates.issuperset(others):
            kind = OrderInUnit
        else:
            kind = GoesAfter if rule.kind is RuleKind.AFTER else NeedUnmet
        finding = kind(
            location=replace(location, awaited=others),
            rule=rule,
            channel=context.channel.name,
            source=rule.source,
            about=(target,),
            awaits=others if settled_by_landing and member.certain else (),
        )
        doubtful = finding.blocks and not member.certain
        return replace(finding, severity=Severity.WARNING) if doubtful else finding

    stacked = _stack_findings(context, pull, mates)
    return [*stacked, *_without_repeats(filter(None, decide_each(judge, bound)))]


def _without_repeats(findings: Iterable[Finding]) -> list[Finding]:
    """Keeps a need that is declared twice once, from its most severe and most trusted source."""
    kept: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda each: (each.severity, not each.trusted)):
        kept.setdefault((finding.code, finding.about), finding)
    return list(kept.values())


def _stack_findings(context: CheckContext, pull: Pull, mates: frozenset[PullKey]) -> list[Finding]:
    parent = context.parent(pull)
    if parent is None or (location := locate(context, parent.key)).present:
        return []
    inside = location.coming and mates.issuperset(location.awaited)
    stacked = Stacked(
        location=location,
        severity=Severity.NOTE if inside else Severity.BLOCKED,
        channel=context.channel.name,
        about=(parent.key,),
        awaits=location.awaited if location.coming else (),
    )
    return [stacked]
