"""The interface of a fragment format, and the values that formats take and return."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from rules.problems import Problem, ProblemLevel


@dataclass(frozen=True, slots=True)
class Fragment:
    """One release fragment: as much as could be read from its file."""

    path: str
    id: str
    summary: str = ""
    evidence: tuple[str, ...] = ()
    requires: tuple[tuple[str, int], ...] = ()
    """The ids of other fragments, each with the line that names it."""
    pull_requests: tuple[tuple[int, int], ...] = ()
    """Numbers, each with the line that names it."""
    suffices: bool = True
    """Whether adding it meets the requirement for a fragment."""
    faults: tuple[Problem, ...] = ()
    kind: str = ""
    """Its category, type or greatest bump, by which release notes are grouped."""
    about: tuple[str, ...] = ()
    """The issue or the packages that it names."""
    details: tuple[str, ...] = ()

    @property
    def is_valid(self) -> bool:
        return all(fault.level is ProblemLevel.WARNING for fault in self.faults)


@dataclass(frozen=True, slots=True)
class DraftSource:
    """The change that a fragment is drafted for."""

    title: str
    author: str
    number: int | None = None
    labels: frozenset[str] = frozenset()

    @property
    def summary(self) -> str:
        """The title without a prefix such as `fix(moe):` or `[Bugfix]`."""
        return " ".join(_PREFIX.sub("", self.title).split()) or self.title.strip()

    @property
    def slug(self) -> str:
        return "-".join(re.findall("[a-z0-9]{1,20}", self.summary.lower())[:5]) or "change"

    def kind_among(self, choices: Sequence[str]) -> str | None:
        """The choice that the labels or the title's first words point to."""
        prefix = _PREFIX.match(self.title)
        opening = prefix[0] if prefix else self.title.strip().partition(" ")[0]
        words = set(re.findall("[a-z]+|!", " ".join([opening, *self.labels]).lower()))
        for family in _KINDS:
            fitting = [choice for choice in choices if choice in family]
            if fitting and words & family:
                return fitting[0]
        return next((choice for choice in choices if choice in words), None)


_PREFIX = re.compile(r"^\s*+(?:\[[^\]]*+\]\s*+)++|^\s*+[a-z]++(?:\([^)]*+\))?!?:\s")
_KINDS = (
    {"breaking", "!", "major", "removal"},
    {"fix", "fixes", "bug", "bugfix", "fixed", "revert", "patch"},
    {"perf", "performance"},
    {"feat", "feature", "enhancement", "add", "added", "support", "minor"},
    {"doc", "docs", "documentation"},
    {"internal", "misc", "chore", "ci", "test", "tests", "refactor", "docs", "documentation"},
)


@dataclass(frozen=True, slots=True)
class FragmentDraft:
    """A suggested fragment for a change that lacks one."""

    path: str
    text: str


class Format(ABC):
    """One format with its tool's settings. Implementations are frozen values."""

    __slots__ = ()

    @property
    @abstractmethod
    def folders(self) -> tuple[str, ...]:
        """Where fragments are kept. A new one goes into the first."""

    @property
    @abstractmethod
    def globs(self) -> tuple[str, ...]:
        """Patterns for the fragments' paths."""

    @property
    @abstractmethod
    def is_consumed(self) -> bool:
        """Whether a release deletes fragments. If it does not, they are frozen."""

    @abstractmethod
    def covers(self, path: str) -> bool:
        """Whether the tool would look at this file, be it a fragment or not."""

    def misplaced(self, path: str) -> Problem | None:
        """Why a covered file is no fragment, whatever it holds."""
        return None

    @abstractmethod
    def named_id(self, path: str) -> str | None:
        """The fragment's id, unless only its content can tell."""

    @abstractmethod
    def read(self, path: str, content: bytes) -> Fragment:
        """Raises `ParseError` when nothing can be read."""

    @abstractmethod
    def draft(
        self, source: DraftSource, paths: Collection[str], taken: Collection[str]
    ) -> FragmentDraft:
        """A fragment for a change to `paths`, with an id that is not taken."""

    def concerns(self, path: str) -> bool:
        """Whether the tool asks for a fragment when this file changes."""
        return True

    def can_explain(self, fragment: str, paths: Collection[str]) -> bool:
        """Whether the fragment at this path can be the one for a change to `paths`."""
        return True

    def is_release(self, before: Self, paths: Collection[str], deletes: bool) -> bool:
        """Whether a change to `paths`, which `deletes` fragments or not, is a release."""
        return False

    def outside_release(self, paths: Collection[str], deletes: bool) -> frozenset[str]:
        """Those of a release's `paths` that it does not excuse."""
        return frozenset()


def unused_name(stem: str, taken: Collection[str]) -> str:
    candidates = (stem if count == 1 else f"{stem}-{count}" for count in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)
