"""Why something that was written did not become a rule."""

from dataclasses import dataclass
from enum import StrEnum

from rules.encoding import encode
from rules.findings import Finding, Severity
from rules.keys import ChangeKey
from rules.problems import Problem
from rules.rulebook.rule import Rule


class BadReferenceCause(StrEnum):
    NO_REPO = "no_repo"
    NO_PULL = "no_pull"
    AN_ISSUE = "an_issue"
    NO_COMMIT = "no_commit"
    NO_SUBJECT = "no_subject"
    OUTSIDE_PROJECT = "outside_project"
    OTHER_REPO = "other_repo"
    NO_CHANNEL = "no_channel"


@dataclass(frozen=True, kw_only=True)
class BadReference(Finding):
    code = "bad_reference"
    severity: Severity = Severity.FAILURE
    written: str
    flaw: BadReferenceCause

    @property
    def identity(self) -> str:
        return super().identity + self.written


@dataclass(frozen=True, kw_only=True)
class UnreadableLine(Finding):
    code = "unreadable_line"
    severity: Severity = Severity.FAILURE
    problem: Problem

    @property
    def identity(self) -> str:
        return super().identity + encode((self.problem.key, self.problem.found))


@dataclass(frozen=True, kw_only=True)
class InheritedFault(Finding):
    """A fault among the rules of a change whose rules this one takes on."""

    code = "inherited_fault"
    severity: Severity = Severity.BLOCKED
    fault: Finding

    @property
    def identity(self) -> str:
        return super().identity + self.fault.identity


@dataclass(frozen=True, kw_only=True)
class ReferencesNotFollowed(Finding):
    """What an author without write access names, and the bot will not go and fetch for them."""

    code = "not_followed"
    severity: Severity = Severity.BLOCKED
    written: tuple[str, ...]

    @property
    def identity(self) -> str:
        return super().identity + encode(self.written)


@dataclass(frozen=True, kw_only=True)
class ProposedRule(Finding):
    """A line that would bind other people's changes, by an author who may not."""

    code = "proposal"
    severity: Severity = Severity.NOTE
    rule: Rule


@dataclass(frozen=True, kw_only=True)
class AccessUnknown(Finding):
    """A description's rule would bind this if its author may write, and that cannot be read.

    It is about that pull request, and then each change that the rule would bind.
    """

    code = "access_unknown"
    waivable = False
    severity: Severity = Severity.BLOCKED


class LapseCause(StrEnum):
    ACCESS_UNKNOWN = "access_unknown"
    NO_ACCESS = "no_access"
    REPO_LEFT = "repo_left"
    FAULTY_LINE = "faulty_line"


@dataclass(frozen=True, kw_only=True)
class LapsedRule(Finding):
    """A rule that was in force, and that nobody with the right has taken back."""

    code = "rule_lapsed"
    waivable = False
    severity: Severity = Severity.BLOCKED
    rule: Rule
    lapse: LapseCause
    on: ChangeKey
    """The end of the rule that waits."""
