"""Changes that must land together."""

from bot.report.findings.wording import Wording, in_channel, sentences, word
from bot.report.names import Names
from bot.report.rules import reason
from bot.report.standing import remedy, whereabouts
from rules.checks.tips import BrokenUnit
from rules.checks.units import InUnit, RestOfBrokenUnit, Unit, UnitLacksMember

_MOST_EXPLAINED = 5


def _reasons(unit: Unit, names: Names) -> str:
    distinct = dict.fromkeys(filter(None, (reason(rule, names) for rule in unit.rules)))
    return sentences(*list(distinct)[:_MOST_EXPLAINED])


def _lacking(unit: Unit, names: Names) -> str:
    return sentences(*(whereabouts(each, names) for each in unit.lacking[:_MOST_EXPLAINED]))


@word.register
def _in_unit(finding: InUnit, names: Names) -> Wording:
    return Wording(
        f"Lands only together with {names.refs(finding.about)}{in_channel(finding, names)}",
        sentences(
            f"It is one unit with {names.refs(finding.about, titled=True)}.",
            _reasons(finding.unit, names),
        ),
        "The merge button would split the unit. Comment `/merge-train` to land all of it.",
    )


@word.register
def _unit_lacks_member(finding: UnitLacksMember, names: Names) -> Wording:
    unit = finding.unit
    return Wording(
        f"Its unit lacks {names.refs(finding.about)}{in_channel(finding, names)}",
        sentences("They must land together.", _lacking(unit, names), _reasons(unit, names)),
        remedy(unit.lacking[0], names),
    )


@word.register
def _rest_of_broken_unit(finding: RestOfBrokenUnit, names: Names) -> Wording:
    unit, where = finding.unit, in_channel(finding, names)
    return Wording(
        f"Urgent: {names.refs(unit.landed)} landed without it{where}",
        sentences(
            f"It had to go with {names.refs(unit.landed, titled=True)}, so that unit is broken.",
            _lacking(unit, names),
            _reasons(unit, names),
        ),
        f"Merge {names.refs(unit.members)} as soon as you can.",
    )


@word.register
def _broken_unit(finding: BrokenUnit, names: Names) -> Wording:
    unit, landed = finding.unit, names.refs(finding.unit.landed)
    rest = [*unit.members, *(standing.key for standing in unit.lacking)]
    steps = [f"Merge {names.refs(unit.members)}."] if unit.members else []
    steps += [remedy(standing, names) for standing in unit.lacking[:1]]
    return Wording(
        f"Broken unit: {landed} landed without {names.refs(rest)}{in_channel(finding, names)}",
        sentences(
            f"{names.refs(unit.landed, titled=True)} had to go with {names.refs(rest, True)}.",
            _lacking(unit, names),
            _reasons(unit, names),
        ),
        sentences(*steps, f"Or revert {landed} in a pull request."),
    )
