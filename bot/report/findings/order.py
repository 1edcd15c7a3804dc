"""Words the findings on needs, `after` rules, stacks and cycles."""

from bot.report.advice import advise_forget
from bot.report.findings.wording import FindingText, describe_finding, in_channel, sentences
from bot.report.locations import advise_landing, describe_location
from bot.report.names import Names
from rules.checks.merge_order import Cycle
from rules.checks.order import GoesAfter, NeedMet, NeedUnmet, OrderInUnit, Stacked
from rules.checks.tips import LandedWithoutNeed
from rules.content import PresenceState
from rules.findings import Severity
from rules.rulebook.builder import is_in_merged_description

_BY_ITSELF = "This check then updates by itself."
_STATES = {
    PresenceState.PARTIAL: ", which is only partly there",
    PresenceState.REVERTED: ", which was reverted",
    PresenceState.VANISHED: ", which a force push removed",
}


@describe_finding.register
def _need_unmet(finding: NeedUnmet, names: Names) -> FindingText:
    location, where = finding.location, in_channel(finding, names)
    detail = sentences(describe_location(location, names), names.reason(finding.rule))
    if finding.severity is Severity.WARNING:
        whole = names.ref(finding.rule.subject)
        line = f"`Depends-On: {names.plain_ref(location.key)}`"
        step = f"{whole} needs it, and has several twins here. If this part does, add {line}."
        return FindingText(f"May need {names.ref(location.key)}{where}", detail, step)
    if location.coming:
        title = f"Waits for {names.refs(location.awaited)}{where}"
    else:
        title = f"Needs {names.ref(location.key)}{where}{_STATES.get(location.presence.state, '')}"
    return FindingText(title, detail, sentences(advise_landing(location, names), _BY_ITSELF))


@describe_finding.register
def _need_met(finding: NeedMet, names: Names) -> FindingText:
    title = f"Has {names.ref(finding.location.key)}, which it needs{in_channel(finding, names)}"
    return FindingText(title, describe_location(finding.location, names))


@describe_finding.register
def _goes_after(finding: GoesAfter, names: Names) -> FindingText:
    ahead = finding.location.awaited
    return FindingText(
        f"Goes after {names.refs(ahead)}{in_channel(finding, names)}",
        sentences(f"Still open: {names.refs(ahead, titled=True)}.", names.reason(finding.rule)),
        sentences(f"Get {names.refs(ahead)} merged or closed.", _BY_ITSELF),
    )


@describe_finding.register
def _order_in_unit(finding: OrderInUnit, names: Names) -> FindingText:
    ahead = names.refs(finding.location.awaited)
    return FindingText(f"Within its unit, it lands after {ahead}", names.reason(finding.rule))


@describe_finding.register
def _stacked(finding: Stacked, names: Names) -> FindingText:
    location, step = finding.location, advise_landing(finding.location, names)
    return FindingText(
        f"Stacked on {names.ref(location.key)}",
        sentences(
            describe_location(location, names),
            "Merging this into that pull request's branch would not land it.",
        ),
        sentences(
            step, f"Then change this pull request's base to {names.branch(location.branch)}."
        ),
    )


@describe_finding.register
def _cycle(finding: Cycle, names: Names) -> FindingText:
    units = [" + ".join(map(names.ref, unit)) for unit in (*finding.path, finding.path[0])]
    return FindingText(
        "The rules form a cycle",
        f"Each waits for the next: {' → '.join(units)}.",
        "Remove one of those rules. If they must land together, use `Take-With:` instead.",
    )


@describe_finding.register
def _landed_without_need(finding: LandedWithoutNeed, names: Names) -> FindingText:
    landed, location = finding.rule.subject, finding.location
    merged = is_in_merged_description(finding.rule, names.snapshot.pulls)
    wrong = f"If the rule is wrong, comment {advise_forget(finding.rule, names)}." if merged else ""
    step = advise_landing(location, names)
    return FindingText(
        f"{names.ref(landed)} landed without {names.ref(location.key)}{in_channel(finding, names)}",
        sentences(
            f"{names.titled(landed)} is here, but what it needs is not.",
            describe_location(location, names),
            names.reason(finding.rule),
        ),
        sentences(step, f"Or revert {names.ref(landed)} in a pull request.", wrong),
    )
