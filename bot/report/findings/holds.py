"""Words the findings on holds, exclusions, superseded changes and rules that are only shown."""

from bot.report.findings.wording import FindingText, describe_finding, in_channel, sentences
from bot.report.markdown import code
from bot.report.names import Names
from rules.checks.exclusions import Excluded
from rules.checks.holds import CarriesCommits, Held, RelatedRule, Superseded
from rules.content import PresenceState
from rules.findings import SourceKind


@describe_finding.register
def _held(finding: Held, names: Names) -> FindingText:
    rule, why = finding.rule, names.why(finding.rule)
    held = f"Held through {names.ref(rule.subject)}" if finding.about else "Held"
    match rule.source.origin:
        case SourceKind.COMMAND:
            which = names.plain_ref(rule.subject) if finding.about else ""
            unhold = code(f"/merge-train unhold {which}".strip())
            step = f"When it is ready, someone with write access can comment {unhold}."
        case SourceKind.DESCRIPTION:
            where = f" from {names.ref(rule.subject)}" if finding.about else ""
            step = f"When it is ready, remove the `Do-Not-Merge:` line{where}."
        case _:
            step = "When it is ready, remove the rule."
    detail = f"{names.titled(rule.subject)} is held, and this would land it."
    return FindingText(f"{held}: {why}" if why else held, detail if finding.about else "", step)


@describe_finding.register
def _superseded(finding: Superseded, names: Names) -> FindingText:
    rule = finding.rule
    if finding.carried:
        old, new = names.ref(finding.carried), names.ref(rule.subject)
        line = code(f"Supersedes: {names.plain_ref(finding.carried)}")
        return FindingText(
            f"Brings in {old}, which is superseded by {new}",
            sentences(f"{names.rule(rule)}, so that must never land.", names.reason(rule)),
            f"Take that change out of this pull request, as by rebasing it onto {new}. If this "
            f"replaces it too, add {line} to the description.",
            needs_commit=True,
        )
    return FindingText(
        f"Superseded by {names.ref(rule.subject)}",
        sentences(f"{names.rule(rule)}, so this must never merge.", names.reason(rule)),
        "Close this pull request. Whatever needs it now waits for its successor.",
    )


@describe_finding.register
def _related(finding: RelatedRule, names: Names) -> FindingText:
    rule = finding.rule
    others = f"See {names.refs(finding.about, titled=True)}."
    return FindingText(names.rule(rule, titled=False), sentences(others, names.reason(rule)))


@describe_finding.register
def _carries(finding: CarriesCommits, names: Names) -> FindingText:
    return FindingText(
        f"Carries commits of {names.refs(finding.about)}",
        f"So the holds, dependencies and units of {names.refs(finding.about, titled=True)} apply "
        "to it too.",
    )


_HOLDS = {PresenceState.PRESENT: "Brings in", PresenceState.PARTIAL: "Brings in part of"}


@describe_finding.register
def _excluded(finding: Excluded, names: Names) -> FindingText:
    rule, where = finding.rule, in_channel(finding, names)
    if not finding.about:
        step = "Wait until the plan is complete, or have the exclusion taken out of it."
        return FindingText(f"Excluded{where} by a plan", names.reason(rule), step)
    change = names.ref(rule.subject)
    if finding.state is PresenceState.UNKNOWN:
        title = f"May bring in {change}, which is excluded{where} and cannot be read"
        step = "Press Re-run. If that change is gone for good, take it out of the plan."
    else:
        title = f"{_HOLDS[finding.state]} {change}, which is excluded{where}"
        step = "Take that change out of this pull request, or the exclusion out of the plan."
    needs_commit = finding.state is not PresenceState.UNKNOWN
    return FindingText(title, names.reason(rule), step, needs_commit=needs_commit)
