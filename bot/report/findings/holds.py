"""Holds, supersession, and rules that are only shown."""

from bot.report.findings.wording import FindingText, describe_finding, sentences
from bot.report.markdown import code
from bot.report.names import Names
from bot.report.rules import describe_reason, describe_rule
from rules.checks.holds import CarriesCommits, Held, RelatedRule, Superseded
from rules.findings import SourceKind


@describe_finding.register
def _held(finding: Held, names: Names) -> FindingText:
    rule, why = finding.rule, names.why(finding.rule)
    held = f"Held through {names.ref(rule.subject)}" if finding.about else "Held"
    match rule.source.origin:
        case SourceKind.COMMAND:
            command = (
                f"/merge-train unhold {names.plain_ref(rule.subject) if finding.about else ''}"
            )
            step = f"When it may go, a maintainer comments {code(command)}."
        case SourceKind.DESCRIPTION:
            where = f" from {names.ref(rule.subject)}" if finding.about else ""
            step = f"When it may go, remove the `Do-Not-Merge:` line{where}."
        case _:
            step = "When it may go, remove the rule."
    detail = (
        f"{names.titled(rule.subject)} is held, and this would land it." if finding.about else ""
    )
    return FindingText(f"{held}: {why}" if why else held, detail, step)


@describe_finding.register
def _superseded(finding: Superseded, names: Names) -> FindingText:
    rule = finding.rule
    if finding.carried:
        old, new = names.ref(finding.carried), names.ref(rule.subject)
        return FindingText(
            f"Brings in {old}, which is superseded by {new}",
            sentences(
                f"{describe_rule(rule, names)}, so that must never land.",
                describe_reason(rule, names),
            ),
            f"Take that change out of this pull request, as by rebasing it onto {new}. If this "
            f"replaces it too, add {code(f'Supersedes: {names.plain_ref(finding.carried)}')} to the "
            "description.",
            needs_commit=True,
        )
    return FindingText(
        f"Superseded by {names.ref(rule.subject)}",
        sentences(
            f"{describe_rule(rule, names)}, so this must never merge.", describe_reason(rule, names)
        ),
        "Close this pull request. Whatever needs it now waits for its successor.",
    )


@describe_finding.register
def _related(finding: RelatedRule, names: Names) -> FindingText:
    rule = finding.rule
    others = f"See {names.refs(finding.about, titled=True)}."
    return FindingText(
        describe_rule(rule, names, titled=False), sentences(others, describe_reason(rule, names))
    )


@describe_finding.register
def _carries(finding: CarriesCommits, names: Names) -> FindingText:
    return FindingText(
        f"Carries commits of {names.refs(finding.about)}",
        f"So the holds, needs and units of {names.refs(finding.about, titled=True)} bind it too.",
    )
