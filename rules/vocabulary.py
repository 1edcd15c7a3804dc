"""Rules as people write them: one vocabulary for the config, descriptions and commands."""

from dataclasses import dataclass
from enum import StrEnum


class RuleKind(StrEnum):
    """The kinds of rule. Each value is the rule's key in the config."""

    NEEDS = "needs"
    AFTER = "after"
    TAKE_WITH = "take_with"
    TWINS = "twins"
    SUPERSEDES = "supersedes"
    INCLUDES = "includes"
    PAIRS_WITH = "pairs_with"
    HOLD = "hold"
    LANDED_AS = "landed_as"


class Likeness(StrEnum):
    """How alike two twins are said to be."""

    SAME = "same"
    ADAPTED = "adapted"
    PARTIAL = "partial"


@dataclass(frozen=True, slots=True)
class Reference:
    """A pull request or a commit, as written. Exactly one of `number` and `commit` is set."""

    repo: str | None = None
    """A key under `repos:`, a bare name or `owner/name`. None: the place where it is written."""
    number: int | None = None
    commit: str | None = None
    """Lower-case hex, perhaps abbreviated."""

    def __str__(self) -> str:
        return f"{self.repo or ''}{f'@{self.commit}' if self.commit else f'#{self.number}'}"


@dataclass(frozen=True, slots=True)
class Declaration:
    """One rule between two changes. A list or a range gives one declaration for each member."""

    kind: RuleKind
    subject: Reference | None = None
    """None: the pull request on which it is written."""
    target: Reference | None = None
    """None for a hold, and for `Twin: none`. For `landed_as`, the commit."""
    why: str = ""
    likeness: Likeness = Likeness.SAME
    channels: tuple[str, ...] = ()
    """Where it binds; empty for everywhere."""
    line: int | None = None
