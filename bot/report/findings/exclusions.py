"""Changes that a plan keeps out."""

from bot.report.findings.wording import FindingText, describe_finding, in_channel
from bot.report.names import Names
from bot.report.rules import describe_reason
from rules.checks.exclusions import Excluded
from rules.content import PresenceState

_HOLDS = {PresenceState.PRESENT: "Brings in", PresenceState.PARTIAL: "Brings in part of"}


@describe_finding.register
def _excluded(finding: Excluded, names: Names) -> FindingText:
    rule, where = finding.rule, in_channel(finding, names)
    if not finding.about:
        step = "Wait until the plan is complete, or have the exclusion taken out of it."
        return FindingText(f"Excluded{where} by a plan", describe_reason(rule, names), step)
    change = names.ref(rule.subject)
    if finding.state is PresenceState.UNKNOWN:
        title = f"May bring in {change}, which is excluded{where} and cannot be read"
        step = "Press Re-run. If that change is gone for good, take it out of the plan."
    else:
        title = f"{_HOLDS[finding.state]} {change}, which is excluded{where}"
        step = "Take that change out of this pull request, or the exclusion out of the plan."
    needs_commit = finding.state is not PresenceState.UNKNOWN
    return FindingText(title, describe_reason(rule, names), step, needs_commit=needs_commit)
