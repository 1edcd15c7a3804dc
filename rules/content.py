"""The questions that rules ask of git. They are keyed by commit ids, so no answer goes stale."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from rules.facts import Question
from rules.keys import RepoId, Sha
from rules.problems import Problem

if TYPE_CHECKING:  # Slow to import, and `landed` has no use for it.
    from rules.config.settings import Config  # noqa: F401 (named in a string)


@dataclass(frozen=True, slots=True)
class Change:
    """The content of a pull request or of a bare commit."""

    repo: RepoId
    head: Sha
    base: Sha | None = None
    """A commit of the branch that it was opened against. None: `head` is a bare commit."""
    merge_commit: Sha | None = None
    """Where GitHub says that it merged."""


@dataclass(frozen=True, slots=True)
class Unreadable:
    """Git lacks an object that the answer needs. Worth asking again after the next fetch."""

    object_id: Sha


class PresenceState(StrEnum):
    """Whether a change is on a branch. Only `PRESENT` meets a need."""

    PRESENT = "present"
    PARTIAL = "partial"
    REVERTED = "reverted"
    VANISHED = "vanished"
    ABSENT = "absent"
    UNKNOWN = "unknown"


class Evidence(StrEnum):
    """What shows that a change has landed."""

    ANCESTOR = "ancestor"
    MERGED = "merged"
    PICKED = "picked"
    SQUASHED = "squashed"
    CONTAINED = "contained"
    # The rest come from rules, not from git alone.
    TWINS = "twins"
    SUCCESSOR = "successor"
    INCLUDER = "includer"
    LANDED_AS = "landed_as"


class UnknownReason(StrEnum):
    """Why a change's state is unknown."""

    EMPTY = "empty"
    MISSING_OBJECT = "missing_object"
    UNRELATED_HISTORY = "unrelated_history"
    SHALLOW_HISTORY = "shallow_history"


@dataclass(frozen=True, slots=True)
class Hunk:
    """A run of changed lines, as it is shown to people."""

    path: str
    line: int
    """Where it starts in the new file; 0 for a whole-file change such as a binary or a mode."""
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Presence:
    """Whether a change is on a branch, and what shows it."""

    state: PresenceState
    evidence: Evidence | None = None
    commits: tuple[Sha, ...] = ()
    """The branch's commits that show it: those that landed it, or those that undid it."""
    missing: tuple[Hunk, ...] = ()
    """What a partial change lacks."""
    doubt: UnknownReason | None = None

    @property
    def was_reverted(self) -> bool:
        """Whether `commits` reverted all of the change, or part of it."""
        return self.state in (PresenceState.REVERTED, PresenceState.PARTIAL) and bool(self.commits)


@dataclass(frozen=True, slots=True)
class PresenceOn(Question[Presence]):
    """Is this change on the branch whose tip is `tip`?"""

    change: Change
    tip: Sha
    merged_here: bool = False
    """GitHub says that it was merged into this very branch."""
    ignored: tuple[str, ...] = ()
    """Globs of release fragments, left out unless the change has nothing else."""
    with_missing: bool = True
    """Without, a change that landed only in part lists no hunks, which saves most of its diffs."""


@dataclass(frozen=True, slots=True)
class OwnCommits(Question[tuple[Sha, ...] | Unreadable]):
    """The commits that the change brings to its base, merges too, oldest first."""

    change: Change


@dataclass(frozen=True, slots=True)
class MergedHeads(Question[tuple[Sha, ...] | Unreadable]):
    """The later parents of the change's own merge commits, but for those that its base has."""

    change: Change


@dataclass(frozen=True, slots=True)
class CommitMetadata:
    """A commit's message, and the e-mail addresses of its author and its committer."""

    message: str
    author: str
    committer: str
    is_merge: bool
    sha: Sha


@dataclass(frozen=True, slots=True)
class CommitsBetween(Question[tuple[CommitMetadata, ...] | Unreadable]):
    """The commits that `head` has and `base` lacks, parents first."""

    repo: RepoId
    base: Sha
    head: Sha


@dataclass(frozen=True, slots=True)
class FileChange:
    """One file's two sides, with None for a missing one. A rename is a deletion and an addition."""

    path: str
    old_blob: Sha | None
    new_blob: Sha | None
    old_mode: str | None
    new_mode: str | None


@dataclass(frozen=True, slots=True)
class ChangedFiles(Question[tuple[FileChange, ...] | Unreadable]):
    """The change's net effect, measured from its own base."""

    change: Change
    merged: bool = False
    """With what else merging it into `base` would change, such as a file that has moved there."""


@dataclass(frozen=True, slots=True)
class ChangedPaths(Question[frozenset[str] | Unreadable]):
    """Where the trees of two commits differ, however they are related."""

    repo: RepoId
    commit: Sha
    since: Sha | None = None
    """None: its first parent."""


@dataclass(frozen=True, slots=True)
class FileLine:
    """A line of a file, counted from 1."""

    path: str
    line: int


@dataclass(frozen=True, slots=True)
class ConflictMarkers(Question[tuple[FileLine, ...] | Unreadable]):
    """Where the change adds a full set of conflict markers."""

    change: Change


@dataclass(frozen=True, slots=True)
class IsAncestor(Question[bool]):
    """Is `commit` an ancestor of `of`? False when either is missing."""

    repo: RepoId
    commit: Sha
    of: Sha


@dataclass(frozen=True, slots=True)
class FullSha(Question[Sha | None]):
    """The commit that a prefix names; None when there is none, or several."""

    repo: RepoId
    prefix: str


@dataclass(frozen=True, slots=True)
class TreeEntry:
    """A file in a git tree."""

    path: str
    mode: str
    object_id: Sha


@dataclass(frozen=True, slots=True)
class FilesUnder(Question[tuple[TreeEntry, ...] | Unreadable]):
    """Every file at or below `path`, with paths from the root. Empty when there is no such path."""

    repo: RepoId
    commit: Sha
    path: str


@dataclass(frozen=True, slots=True)
class FilesMatching(Question[tuple[TreeEntry, ...] | Unreadable]):
    """The commit's files that match one of these patterns."""

    repo: RepoId
    commit: Sha
    globs: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Addition:
    """What the commit that added a file changed, and what each of those beside it did."""

    files: tuple[FileChange, ...] = ()
    before: tuple[tuple[FileChange, ...], ...] = ()
    after: tuple[tuple[FileChange, ...], ...] = ()
    """Both start with the nearest. A merge commit is a whole change, and has neither."""


@dataclass(frozen=True, slots=True)
class AddedWith(Question[Addition]):
    """How the commit's first-parent history last gained this file."""

    repo: RepoId
    commit: Sha
    path: str


@dataclass(frozen=True, slots=True)
class DeletedFile(Question[TreeEntry | None]):
    """A file that the commit lacks, as its first-parent history last had it."""

    repo: RepoId
    commit: Sha
    path: str


@dataclass(frozen=True, slots=True)
class TooLarge:
    """A blob that is over the size limit, and was not read."""

    size: int


@dataclass(frozen=True, slots=True)
class BlobBytes(Question[bytes | TooLarge | Unreadable]):
    """A blob's content, unless it has more than `limit` bytes."""

    repo: RepoId
    blob: Sha
    limit: int


@dataclass(frozen=True, slots=True)
class ConfigProblems(Question[tuple[Problem, ...] | Unreadable]):
    """A config file's problems. It is a question, as a proposed config can take seconds to read."""

    repo: RepoId
    blob: Sha


@dataclass(frozen=True, slots=True)
class ProposedConfig(Question["Config | None"]):
    """The repositories and channels in a config file. None unless it is a home's, and valid."""

    repo: RepoId
    blob: Sha
