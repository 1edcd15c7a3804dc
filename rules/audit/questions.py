"""The questions that an audit asks of git, beyond presence."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from rules.facts import Question
from rules.keys import RepoId, Sha
from rules.pulls import number_in_subject


@dataclass(frozen=True, slots=True)
class CommitSummary:
    """What an audit needs to know of a commit."""

    sha: Sha
    parents: tuple[Sha, ...]
    author: str
    subject: str
    title: str
    """The subject, or for a merge that GitHub made, the pull request's title below it."""
    committed_at: datetime
    """In UTC."""

    @property
    def pr(self) -> int | None:
        return number_in_subject(self.subject, self.parents)


@dataclass(frozen=True, slots=True)
class CommitLog(Question[tuple[CommitSummary, ...]]):
    """The commits that `tips` reach and `without` do not, parents first."""

    repo: RepoId
    tips: tuple[Sha, ...]
    without: tuple[Sha, ...]


@dataclass(frozen=True, slots=True)
class LatestCommits(Question[tuple[CommitSummary, ...]]):
    """The last first-parent commits of the tip, oldest first."""

    repo: RepoId
    tip: Sha
    count: int


@dataclass(frozen=True, slots=True)
class OnMainline(Question[bool]):
    """Whether the commit is on the tip's own first-parent line."""

    repo: RepoId
    commit: Sha
    tip: Sha


@dataclass(frozen=True, slots=True)
class FileEdit:
    """What happened to one file. Its lines are hashed; a new mode or binary counts as a line."""

    path: str
    before: str
    after: str
    """Each side's mode and blob; empty where there is no file."""
    removed: Sequence[int] = ()
    added: Sequence[int] = ()
    """Only lines with a letter or a digit: blank lines and brackets identify nothing."""
    is_unread: bool = False
    """Git lacks one side, so it counts as a binary file."""


@dataclass(frozen=True, slots=True)
class FileEdits(Question[tuple[FileEdit, ...]]):
    """What happened to each file from one commit to another. `old` is None for a root commit."""

    repo: RepoId
    old: Sha | None
    new: Sha


@dataclass(frozen=True, slots=True)
class RemergeResult:
    """Git's own merge. The commit is only for comparing with: it may hold conflict markers."""

    commit: Sha
    conflicts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Remerge(Question[RemergeResult | None]):
    """What git alone makes of merging these commits, in order, into `ours`. None: it cannot."""

    repo: RepoId
    ours: Sha
    theirs: tuple[Sha, ...]
