"""The result of rebuilding a lock's tree, as `merge-train verify` does."""

from dataclasses import dataclass
from enum import StrEnum

from rules.content import PresenceState
from rules.keys import Sha
from rules.presence.riders import Riders


class PullOutcome(StrEnum):
    """What happened to a pull request as the tree was rebuilt."""

    MERGED = "merged"
    CHERRY_PICKED = "cherry_picked"
    ALREADY_PRESENT = "already_present"
    RECORDED = "recorded_in_composition"
    CONFLICT = "conflict"


@dataclass(frozen=True, slots=True)
class RebuiltPull:
    """One pinned pull request's part in the rebuilt tree."""

    pr: int | None
    """None for a bare commit."""
    head: Sha
    outcome: PullOutcome
    files: tuple[str, ...] = ()
    """Those that conflict."""
    moved_to: Sha | None = None
    """The pull request's head now, if that is another."""
    state: PresenceState | None = None
    """Where the lock says that it was there without a merge: whether it is."""
    gone: bool = False
    """Its head cannot be had, and the tree did not need it."""
    head_of: tuple[int, ...] = ()
    """Other pull requests whose head is pinned for this one."""
    riders: Riders | None = None
    riders_in_lock: int | None = None
    """How many the lock counts, if it does."""


class PatchOutcome(StrEnum):
    """What happened to a source patch as the tree was rebuilt."""

    APPLIED = "applied"
    MISSING = "missing"
    ALTERED = "altered"
    DOES_NOT_APPLY = "does_not_apply"


@dataclass(frozen=True, slots=True)
class RebuiltPatch:
    """One source patch's part in the rebuilt tree."""

    path: str
    outcome: PatchOutcome
    complaint: str = ""


class CommitCheck(StrEnum):
    """What is known of the commit that a lock records as its result."""

    REBUILT = "rebuilt"
    """The parts give that very commit."""
    FOUND = "found"
    """It cannot be rebuilt, but it holds the tree and descends from the base."""
    UNCHECKED = "unchecked"
    NOT_REBUILT = "not_rebuilt"
    """The lock says that the parts give it, and they give another."""
    NOT_FOUND = "not_found"
    """The lock says that the repository has it, and it or its history is not there."""
    OTHER_TREE = "other_tree"
    OFF_BASE = "off_base"

    @property
    def is_wrong(self) -> bool:
        return self not in (CommitCheck.REBUILT, CommitCheck.FOUND, CommitCheck.UNCHECKED)


@dataclass(frozen=True, slots=True)
class Verification:
    """The tree that a lock's parts gave, beside the one that it records."""

    base: Sha
    expected: Sha
    tree: Sha | None
    """None after a conflict."""
    steps: tuple[RebuiltPull, ...]
    patches: tuple[RebuiltPatch, ...] = ()
    differing: tuple[str, ...] | None = None
    """None where the expected tree is not at hand."""
    off_base: bool = False
    """The branch that was composed by hand does not start from the base."""
    commit: Sha | None = None
    """What was rebuilt, with its patches. None after a conflict."""
    expected_commit: Sha | None = None
    commit_check: CommitCheck | None = None
    """None where the lock records no commit."""

    @property
    def matches(self) -> bool:
        return self.tree == self.expected

    @property
    def is_partial(self) -> bool:
        """Whether the lock says more than the tree, and that could not be confirmed."""
        doubted = any(it.gone or it.state not in (None, PresenceState.PRESENT) for it in self.steps)
        return doubted or self.commit_check is CommitCheck.UNCHECKED

    @property
    def passes(self) -> bool:
        return self.matches and not (self.commit_check and self.commit_check.is_wrong)


@dataclass(frozen=True, slots=True)
class MissingCommit:
    """A pinned commit that cannot be had: a field's, or a pull request's."""

    commit: Sha
    field: str = ""
    pr: int | None = None


@dataclass(frozen=True, slots=True)
class NoMergeBase:
    """A pinned head whose common history with the base is cut off, or that has none."""

    pr: int | None
    head: Sha
    shallow: bool
