"""Needs, `after`, stacks and cycles."""

from bot.report.findings.wording import Wording, in_channel, sentences, word
from bot.report.names import Names
from bot.report.rules import reason
from bot.report.standing import remedy, whereabouts
from rules.checks.order import GoesAfter, NeedMet, NeedUnmet, OrderInUnit, Stacked
from rules.checks.sequence import Cycle
from rules.checks.tips import LandedWithoutNeed
from rules.content import State
from rules.findings import Severity

_BY_ITSELF = "This check then updates by itself."
_STATES = {
    State.PARTIAL: ", which is only partly there",
    State.REVERTED: ", which was reverted",
    State.VANISHED: ", which has vanished",
}


@word.register
def _need_unmet(finding: NeedUnmet, names: Names) -> Wording:
    standing, where = finding.standing, in_channel(finding, names)
    detail = sentences(whereabouts(standing, names), reason(finding.rule, names))
    if finding.severity is Severity.WARNING:
        whole, line = names.ref(finding.rule.subject), f"`Depends-On: {names.typed(standing.key)}`"
        step = f"{whole} needs it, and has several twins here. If this part does, add {line}."
        return Wording(f"May need {names.ref(standing.key)}{where}", detail, step)
    if standing.coming:
        title = f"Waits for {names.refs(standing.awaited)}{where}"
    else:
        title = f"Needs {names.ref(standing.key)}{where}{_STATES.get(standing.presence.state, '')}"
    return Wording(title, detail, sentences(remedy(standing, names), _BY_ITSELF))


@word.register
def _need_met(finding: NeedMet, names: Names) -> Wording:
    title = f"Has {names.ref(finding.standing.key)}, which it needs{in_channel(finding, names)}"
    return Wording(title, whereabouts(finding.standing, names))


@word.register
def _goes_after(finding: GoesAfter, names: Names) -> Wording:
    ahead = finding.standing.awaited
    return Wording(
        f"Goes after {names.refs(ahead)}{in_channel(finding, names)}",
        sentences(f"Still open: {names.refs(ahead, titled=True)}.", reason(finding.rule, names)),
        sentences(f"Merge or close {names.refs(ahead)}.", _BY_ITSELF),
    )


@word.register
def _order_in_unit(finding: OrderInUnit, names: Names) -> Wording:
    ahead = names.refs(finding.standing.awaited)
    return Wording(f"Within its unit, it lands after {ahead}", reason(finding.rule, names))


@word.register
def _stacked(finding: Stacked, names: Names) -> Wording:
    standing = finding.standing
    return Wording(
        f"Stacked on {names.ref(standing.key)}",
        sentences(whereabouts(standing, names), "Merging into its branch is not landing."),
        sentences(remedy(standing, names), f"Then aim this at {names.branch(standing.branch)}."),
    )


@word.register
def _cycle(finding: Cycle, names: Names) -> Wording:
    units = [" + ".join(map(names.ref, unit)) for unit in (*finding.path, finding.path[0])]
    return Wording(
        "The rules form a cycle",
        f"Each waits for the next: {' → '.join(units)}.",
        "Take back one of those rules. If they must land together, use `Take-With:` instead.",
    )


@word.register
def _landed_without_need(finding: LandedWithoutNeed, names: Names) -> Wording:
    landed, standing = finding.rule.subject, finding.standing
    return Wording(
        f"{names.ref(landed)} landed without {names.ref(standing.key)}{in_channel(finding, names)}",
        sentences(
            f"{names.titled(landed)} is here, but what it needs is not.",
            whereabouts(standing, names),
            reason(finding.rule, names),
        ),
        sentences(remedy(standing, names), f"Or revert {names.ref(landed)} in a pull request."),
    )
