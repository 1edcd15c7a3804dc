"""Checks units: the changes that must land together."""

from collections import deque
from dataclasses import dataclass

from rules.checks.context import CheckContext
from rules.checks.lineage import Lineage, lineage_of
from rules.checks.locations import Location, locate
from rules.facts import decide_each
from rules.findings import Finding, Severity
from rules.keys import ChangeKey, PullKey, sort_key
from rules.rulebook.rule import Rule
from rules.vocabulary import RuleKind


@dataclass(frozen=True, slots=True)
class Unit:
    """The changes that must land together, as one channel sees them."""

    members: tuple[PullKey, ...]
    """The pull requests still open here, in the order of the changes that the rules name."""
    landed: tuple[ChangeKey, ...]
    lacking: tuple[Location, ...]
    """Parts that no open pull request would bring here."""
    rules: tuple[Rule, ...]

    @property
    def broken(self) -> bool:
        return bool(self.landed and (self.members or self.lacking))


@dataclass(frozen=True, kw_only=True)
class UnitFinding(Finding):
    """The base of findings about a unit. No override waives one."""

    waivable = False
    unit: Unit


@dataclass(frozen=True, kw_only=True)
class InUnit(UnitFinding):
    """The pull request is in a unit, which the merge button would split and the train does not."""

    code = "unit"
    severity: Severity = Severity.BLOCKED


@dataclass(frozen=True, kw_only=True)
class UnitLacksMember(UnitFinding):
    """No open pull request brings a part of the unit to this channel."""

    code = "unit_incomplete"
    severity: Severity = Severity.BLOCKED


@dataclass(frozen=True, kw_only=True)
class RestOfBrokenUnit(UnitFinding):
    """A part of the unit has landed without this pull request."""

    code = "unit_urgent"
    severity: Severity = Severity.URGENT


def find_unit(
    context: CheckContext, lineage: Lineage, member: PullKey | None = None
) -> Unit | None:
    """The unit that a lineage's rules lead to. `member` is the open pull request that has it."""
    rules: dict[Rule, None] = {}
    locations: dict[ChangeKey, Location] = {}
    visited, queue = set(lineage), deque(lineage)
    while queue:
        found = context.rules(queue.popleft(), RuleKind.TAKE_WITH)
        rules.update(dict.fromkeys(found))
        ends = dict.fromkeys(end for rule in found for end in rule.ends if end not in locations)
        for location in decide_each(lambda end: locate(context, end), ends):
            locations[location.key] = location
            for key in (location.key, *location.awaited):
                reached = [it for it in lineage_of(context, key) if it not in visited]
                visited.update(reached)
                queue.extend(reached)
    own = {key for key, it in lineage.items() if it.lands_whole} if member else set()
    others = [location for key, location in locations.items() if key not in own]
    if not others:
        return None
    ranks: dict[PullKey, tuple[int, int, str]] = {}
    for key in sorted(locations, key=sort_key):
        for awaited in [member] if member and key in own else locations[key].awaited:
            ranks.setdefault(awaited, sort_key(key))
    if member:
        ranks.setdefault(member, sort_key(member))
    others.sort(key=lambda location: sort_key(location.key))
    return Unit(
        members=tuple(sorted(ranks, key=lambda key: (ranks[key], key))),
        landed=tuple(each.key for each in others if each.present or each.begun),
        lacking=tuple(each for each in others if each.stranded),
        rules=tuple(rules),
    )


def unit_findings(context: CheckContext, key: PullKey, unit: Unit | None) -> list[Finding]:
    if unit is None:
        return []
    mates = tuple(member for member in unit.members if member != key)
    kind: type[RestOfBrokenUnit | UnitLacksMember | InUnit]
    about: tuple[ChangeKey, ...]
    if unit.landed:
        kind, about = RestOfBrokenUnit, unit.landed
    elif unit.lacking:
        kind, about = UnitLacksMember, tuple(location.key for location in unit.lacking)
    elif mates:
        kind, about = InUnit, mates
    else:
        return []
    return [kind(unit=unit, about=about, channel=context.channel.name, source=unit.rules[0].source)]
