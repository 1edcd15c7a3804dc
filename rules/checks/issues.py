"""Checks a need on an issue, which is met in every channel once that is closed as completed."""

from dataclasses import dataclass, replace

from rules.checks.context import CheckContext
from rules.findings import Finding, Severity
from rules.issues import IssueFacts, IssueState, NeededIssue
from rules.rulebook.rule import Rule


@dataclass(frozen=True, kw_only=True)
class IssueFinding(Finding):
    """The base of findings about a need on an issue."""

    issue: IssueFacts
    rule: Rule


@dataclass(frozen=True, kw_only=True)
class NeedsIssue(IssueFinding):
    """It is open, was not completed, or was closed by someone who may not lift the rule."""

    code = "needs_issue"
    severity: Severity = Severity.BLOCKED

    @property
    def identity(self) -> str:
        """An override that accepts a closing does not outlast a reopening."""
        return super().identity + self.issue.state.value


@dataclass(frozen=True, kw_only=True)
class IssueCompleted(IssueFinding):
    """A needed issue was closed as completed."""

    code = "issue_completed"
    severity: Severity = Severity.NOTE


def issue_finding(context: CheckContext, needed: NeededIssue, rule: Rule, certain: bool) -> Finding:
    issue = needed.issue
    # An outsider could as well take their own rule back.
    believed = needed.closed_with_right or not rule.source.trusted
    kind = IssueCompleted if issue.state is IssueState.COMPLETED and believed else NeedsIssue
    channel = context.channel.name
    finding = kind(issue=issue, rule=rule, channel=channel, source=rule.source, about=(issue.key,))
    return (
        replace(finding, severity=Severity.WARNING) if finding.blocks and not certain else finding
    )
