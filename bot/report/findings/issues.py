"""Words the findings on a needed issue."""

from bot.report.findings.wording import FindingText, describe_finding, sentences
from bot.report.markdown import text
from bot.report.names import Names
from rules.checks.issues import IssueCompleted, NeedsIssue
from rules.findings import Severity
from rules.issues import IssueFacts, IssueState

_REPLACE = "Name what takes its place, or remove the rule."
_ENDINGS = {
    IssueState.NOT_PLANNED: "was closed as not planned",
    IssueState.DUPLICATE: "was closed as a duplicate",
    IssueState.GONE: "was deleted or transferred",
}


def _closing(issue: IssueFacts, names: Names) -> str:
    shown = issue.closed_by and names.may_show(issue.key.repo)
    by = f" by {text(issue.closed_by)}" if shown else ""
    return f"{names.titled(issue.key)} was closed as completed{by}."


@describe_finding.register
def _needs_issue(finding: NeedsIssue, names: Names) -> FindingText:
    issue, reason = finding.issue, names.reason(finding.rule)
    ref, titled = names.ref(issue.key), names.titled(issue.key)
    if finding.severity is Severity.WARNING:
        step = f"{names.ref(finding.rule.subject)} needs it, and has several twins here."
        line = f"If this part does, add `Depends-On: {names.plain_ref(issue.key)}`."
        return FindingText(f"May need issue {ref}", reason, sentences(step, line))
    if issue.state is IssueState.OPEN:
        return FindingText(
            f"Waits for issue {ref}",
            sentences(f"{titled} is open.", reason),
            "This check updates by itself once that is closed as completed. If it is this pull "
            "request that resolves it, remove the rule.",
        )
    if issue.state is IssueState.COMPLETED:
        return FindingText(
            f"Waits for a maintainer to confirm issue {ref}",
            sentences(_closing(issue, names), "They are not known to have write access.", reason),
            "If it is done, someone with write access can reopen and close it, remove the rule, or "
            "comment `/merge-train override <why>` here.",
        )
    ending = _ENDINGS[issue.state]
    title = f"Needs {ref}, which {ending}"
    return FindingText(title, sentences(f"{titled} {ending}.", reason), _REPLACE)


@describe_finding.register
def _issue_completed(finding: IssueCompleted, names: Names) -> FindingText:
    title = f"Issue {names.ref(finding.issue.key)}, which it needs, is completed"
    return FindingText(title, _closing(finding.issue, names))
