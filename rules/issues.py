"""The rules' model of an issue that a pull request needs."""

from dataclasses import dataclass, field
from enum import StrEnum

from rules.keys import PullKey


class IssueState(StrEnum):
    """What has become of an issue."""

    OPEN = "open"
    COMPLETED = "completed"
    NOT_PLANNED = "not_planned"
    DUPLICATE = "duplicate"
    GONE = "gone"
    """Deleted, or transferred to another repository."""


@dataclass(frozen=True, slots=True)
class IssueFacts:
    """An issue, as far as the rules care. Its number is one of the pull requests' series."""

    key: PullKey
    state: IssueState
    title: str = field(default="", compare=False)
    author: str = ""
    closed_by: str = ""
    """Empty while it is open, and where GitHub does not say."""


@dataclass(frozen=True, slots=True)
class NeededIssue:
    """An issue that a rule needs, and whether its closing can be taken at its word."""

    issue: IssueFacts
    closed_with_right: bool = False
