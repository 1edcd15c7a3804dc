"""The findings that say why something written did not become a rule."""

from dataclasses import dataclass
from enum import StrEnum

from rules.encoding import encode
from rules.findings import Finding, Severity
from rules.keys import ChangeKey
from rules.problems import Problem
from rules.rulebook.rule import Rule


class BadReferenceCause(StrEnum):
    """Why a reference cannot be used."""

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
    """A rule names something that does not exist, or that it may not name."""

    code = "bad_reference"
    severity: Severity = Severity.FAILURE
    written: str
    flaw: BadReferenceCause

    @property
    def identity(self) -> str:
        return super().identity + self.written


@dataclass(frozen=True, kw_only=True)
class UnreadableLine(Finding):
    """A line of a description looks like a rule, but cannot be parsed."""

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
    """An author without write access names changes that the bot will not fetch for them."""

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

    `about` holds that pull request, and then each change that the rule would bind.
    """

    code = "access_unknown"
    waivable = False
    severity: Severity = Severity.BLOCKED


class LapseCause(StrEnum):
    """Why a rule fell out of force."""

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
