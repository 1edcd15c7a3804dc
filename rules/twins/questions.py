"""The questions that are asked of git about twins, and their answers."""

from dataclasses import dataclass

from rules.content import Change, Hunk, Unreadable
from rules.facts import Question
from rules.keys import RepoId, Sha


@dataclass(frozen=True, slots=True)
class FingerprintKey:
    """Names the group of pull requests that have one fingerprint."""

    repo: RepoId
    fingerprint: str


@dataclass(frozen=True, slots=True)
class Footprint:
    """What a snapshot keeps of a pull request's content, to find its twin without a search."""

    paths: frozenset[str]
    """Without fragments."""
    lookalikes: FingerprintKey | None = None
    """Its lines are only read once a pull request for another branch has the same paths."""


ChangedLine = tuple[bool, bytes]
"""Whether it is added or removed, and its text."""


@dataclass(frozen=True, slots=True)
class UnmatchedHunk:
    """A hunk that the other side lacks."""

    hunk: Hunk
    lines: tuple[ChangedLine, ...] = ()
    """Those of its lines that the other side lacks, by which it can be traced."""


@dataclass(frozen=True, slots=True)
class Surplus:
    """What one change has, and the other side lacks."""

    unmatched: tuple[UnmatchedHunk, ...] = ()
    """Only the first few."""
    count: int = 0


@dataclass(frozen=True, slots=True)
class TwinComparison:
    """How two sets of twins differ."""

    surpluses: tuple[Surplus, ...]
    """One for each original, then one for each copy."""
    expected: tuple[str, ...] = ()
    """Files that differ, and are meant to."""
    empty: bool = False
    """Neither side changes anything but fragments."""


@dataclass(frozen=True, slots=True)
class CompareTwins(Question[TwinComparison | Unreadable]):
    """Do the copies, together, make the same change as the originals?"""

    repo: RepoId
    originals: tuple[Change, ...]
    copies: tuple[Change, ...]
    ignored: tuple[str, ...] = ()
    expected: tuple[str, ...] = ()
    numbers: tuple[int | None, ...] = ()
    """Of each original, then each copy. What a base has merged under that number counts too."""

    @property
    def changes(self) -> tuple[Change, ...]:
        return (*self.originals, *self.copies)


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """A digest that is equal for changes that gain and lose the same lines in the same files."""

    done: str
    undone: str
    """That of its revert."""


@dataclass(frozen=True, slots=True)
class FingerprintOf(Question[Fingerprint | Unreadable]):
    """A change's fingerprint, without the ignored files."""

    change: Change
    ignored: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ChangesLines(Question[bool | Unreadable]):
    """Does the change add and remove most of these lines in this file?"""

    change: Change
    path: str
    lines: tuple[ChangedLine, ...]


@dataclass(frozen=True, slots=True)
class RevertedChange:
    """A change, and the commits that reverted it."""

    change: Change
    by: tuple[Sha, ...]


@dataclass(frozen=True, slots=True)
class RevertsUndone(Question[tuple[RevertedChange, ...] | Unreadable]):
    """Which commits that are reverted at `tip` would be back once `head` is merged into it?

    None, unless `head` brings commits that `others` have, and merges cleanly.
    """

    repo: RepoId
    tip: Sha
    head: Sha
    others: tuple[Sha, ...]
    ignored: tuple[str, ...] = ()
