"""What an audit asks of git, beyond presence."""

from dataclasses import dataclass

from rules.facts import Question
from rules.keys import RepoId, Sha


@dataclass(frozen=True, slots=True)
class CommitSummary:
    sha: Sha
    parents: tuple[Sha, ...]
    author: str
    subject: str
    title: str = ""
    """For a merge that GitHub made: the pull request's, which it writes below the subject."""


@dataclass(frozen=True, slots=True)
class CommitLog(Question[tuple[CommitSummary, ...]]):
    """The commits that `tips` reach and `without` do not, parents first."""

    repo: RepoId
    tips: tuple[Sha, ...]
    without: tuple[Sha, ...]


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
    removed: tuple[int, ...] = ()
    added: tuple[int, ...] = ()
    """Only lines with a letter or a digit: blank lines and brackets identify nothing."""


@dataclass(frozen=True, slots=True)
class FileEdits(Question[tuple[FileEdit, ...]]):
    """From one commit to another. `old` is None for a root commit."""

    repo: RepoId
    old: Sha | None
    new: Sha


@dataclass(frozen=True, slots=True)
class RemergeResult:
    commit: Sha
    """Only for comparing with: it may hold conflict markers."""
    conflicts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Remerge(Question[RemergeResult | None]):
    """What git alone makes of merging these commits, in order, into `ours`. None: it cannot."""

    repo: RepoId
    ours: Sha
    theirs: tuple[Sha, ...]
