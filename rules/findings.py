"""The base types of what checks find. `bot.report.findings` puts each finding into words."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import ClassVar

from rules.encoding import encode
from rules.keys import ChangeKey, PullKey, RepoId, sort_key


class SourceKind(StrEnum):
    """The kinds of place in which a rule can be written."""

    CONFIG = "config"
    DESCRIPTION = "description"
    COMMAND = "command"
    PLAN = "plan"
    FRAGMENT = "fragment"


@dataclass(frozen=True, slots=True)
class RuleSource:
    """Where a rule was written."""

    origin: SourceKind
    repo: RepoId
    number: int | None = None
    """The pull request or issue."""
    path: str = ""
    line: int | None = None
    anchor: str = ""
    """The comment's anchor in its page, such as `issuecomment-12`."""
    author: str = ""
    trusted: bool = True
    """False if its author cannot write, so it restricts their own pull request and no other."""


class Severity(IntEnum):
    """How much a finding matters, most severe first."""

    FAILURE = 0
    """Something in this pull request must change."""
    BLOCKED = 1
    """It waits for others."""
    URGENT = 2
    WARNING = 3
    NOTE = 4


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that a check found. Each situation is a subclass with a stable `code`."""

    code: ClassVar[str]
    waivable: ClassVar[bool] = True

    severity: Severity
    channel: str = ""
    """Empty when it holds wherever the pull request lands."""
    source: RuleSource | None = None
    about: tuple[ChangeKey, ...] = ()
    """The other changes that it concerns."""
    awaits: tuple[PullKey, ...] = ()
    """Open pull requests that must land first, and whose landing settles it."""
    waived: bool = False

    @property
    def blocks(self) -> bool:
        return self.severity <= Severity.BLOCKED and not self.waived

    @property
    def trusted(self) -> bool:
        return self.source is None or self.source.trusted

    @property
    def identity(self) -> str:
        """What an override records, so that it waives nothing that comes up later."""
        source = self.source
        written = (source.origin.value, source.repo, source.number, source.anchor) if source else ()
        return encode((self.code, self.channel, sorted(map(sort_key, self.about)), written))
