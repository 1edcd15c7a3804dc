"""Words the findings on units."""

from bot.report.findings.wording import FindingText, describe_finding, in_channel, sentences
from bot.report.locations import advise_landing, describe_location
from bot.report.names import Names
from rules.checks.tips import BrokenUnit
from rules.checks.units import InUnit, RestOfBrokenUnit, Unit, UnitLacksMember

_MOST_EXPLAINED = 5


def _reasons(unit: Unit, names: Names) -> str:
    distinct = dict.fromkeys(filter(None, (names.reason(rule) for rule in unit.rules)))
    return sentences(*list(distinct)[:_MOST_EXPLAINED])


def _details(unit: Unit, names: Names) -> str:
    lacking = (describe_location(each, names) for each in unit.lacking[:_MOST_EXPLAINED])
    return sentences(*lacking, _reasons(unit, names))


@describe_finding.register
def _in_unit(finding: InUnit, names: Names) -> FindingText:
    mates = f"It is one unit with {names.refs(finding.about, titled=True)}."
    return FindingText(
        f"Lands only together with {names.refs(finding.about)}{in_channel(finding, names)}",
        sentences(mates, _reasons(finding.unit, names)),
        "The merge button would split the unit. Comment `/merge-train` to queue it all.",
    )


@describe_finding.register
def _unit_lacks_member(finding: UnitLacksMember, names: Names) -> FindingText:
    unit = finding.unit
    return FindingText(
        f"Its unit is missing {names.refs(finding.about)}{in_channel(finding, names)}",
        sentences("They must land together.", _details(unit, names)),
        advise_landing(unit.lacking[0], names),
    )


@describe_finding.register
def _rest_of_broken_unit(finding: RestOfBrokenUnit, names: Names) -> FindingText:
    unit, where = finding.unit, in_channel(finding, names)
    return FindingText(
        f"Urgent: {names.refs(unit.landed)} landed without it{where}",
        sentences(
            f"It had to go with {names.refs(unit.landed, titled=True)}, so that unit is broken.",
            _details(unit, names),
        ),
        f"Get {names.refs(unit.members)} merged as soon as you can.",
    )


@describe_finding.register
def _broken_unit(finding: BrokenUnit, names: Names) -> FindingText:
    unit, landed = finding.unit, names.refs(finding.unit.landed)
    rest = [*unit.members, *(location.key for location in unit.lacking)]
    steps = [f"Get {names.refs(unit.members)} merged."] if unit.members else []
    steps += [advise_landing(location, names) for location in unit.lacking[:1]]
    return FindingText(
        f"Broken unit: {landed} landed without {names.refs(rest)}{in_channel(finding, names)}",
        sentences(
            f"{names.refs(unit.landed, titled=True)} had to go with {names.refs(rest, True)}.",
            _details(unit, names),
        ),
        sentences(*steps, f"Or revert {landed} in a pull request."),
    )
