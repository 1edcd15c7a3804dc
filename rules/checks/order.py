"""What must land first: needs, `after`, and the parent in a stack."""

from dataclasses import dataclass, replace

from rules.checks.context import CheckContext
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
    location: Location
    rule: Rule


@dataclass(frozen=True, kw_only=True)
class NeedUnmet(OrderFinding):
    """Only a warning on one of several twins, as the need may be that of another part."""

    code = "needs"
    severity: Severity = Severity.BLOCKED


@dataclass(frozen=True, kw_only=True)
class NeedMet(OrderFinding):
    code = "need_met"
    severity: Severity = Severity.NOTE


@dataclass(frozen=True, kw_only=True)
class GoesAfter(OrderFinding):
    code = "after"
    severity: Severity = Severity.BLOCKED


@dataclass(frozen=True, kw_only=True)
class OrderInUnit(OrderFinding):
    code = "order_in_unit"
    severity: Severity = Severity.NOTE


@dataclass(frozen=True, kw_only=True)
class Stacked(Finding):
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
        return _judge_rule(context, pull.key, lineage, mates, *pair)

    return [
        *_stack(context, pull, mates),
        *_distinct(list(filter(None, decide_each(judge, bound)))),
    ]


def _judge_rule(
    context: CheckContext,
    key: PullKey,
    lineage: Lineage,
    mates: frozenset[PullKey],
    rule: Rule,
    forebear: LineageMember,
) -> Finding | None:
    target = rule.target
    if target is None or (target in lineage and lineage[target].delivered):
        return None
    location = locate(context, target)
    others = tuple(awaited for awaited in location.awaited if awaited != key)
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
        awaits=others if settled_by_landing and forebear.firm else (),
    )
    doubtful = finding.blocks and not forebear.firm
    return replace(finding, severity=Severity.WARNING) if doubtful else finding


def _distinct(findings: list[Finding]) -> list[Finding]:
    """A need that is declared twice is shown once, from its weightiest and most trusted source."""
    kept: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda each: (each.severity, not each.trusted)):
        kept.setdefault((finding.code, finding.about), finding)
    return list(kept.values())


def _stack(context: CheckContext, pull: Pull, mates: frozenset[PullKey]) -> list[Finding]:
    parent = context.parent(pull)
    if parent is None:
        return []
    location = locate(context, parent.key)
    if location.present:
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
