"""Candidates: the merge commits that CI tests, and its verdicts on them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from hashlib import sha256

from rules.config.settings import MergeMethod
from rules.encoding import encode
from rules.keys import Branch, PullKey, Sha
from rules.train.causes import FAILED_IN_CI, Cause, ReasonCode
from rules.train.entries import EntryId


@dataclass(frozen=True, slots=True)
class PullMerge:
    """One pull request's merge into a candidate. `commit` and `tree` are the result."""

    entry: EntryId
    pull: PullKey
    head: Sha
    commit: Sha
    tree: Sha
    present: bool = False
    """Its change was there already, so it made no commit."""
    first_commit: Sha | None = None
    """Its oldest own commit, by which a child is known once this has been squashed."""
    parent_heads: tuple[Sha, ...] = ()
    """Old heads of squashed or rebased parents, which the merge treats as ancestors."""
    method: MergeMethod | None = None
    """None: that of its part."""
    message_digest: str = ""
    """Of what its message was made from."""
    by_union: bool = False
    """It conflicts but for `merge=union`, which GitHub's own merge ignores."""

    @property
    def differs_from_github(self) -> bool:
        """Whether GitHub would merge it otherwise, so that it needs a combined pull request."""
        return bool(self.parent_heads) or self.by_union


@dataclass(frozen=True, slots=True)
class CandidatePart:
    """A candidate's share of one repository. As entries land, `base` and `merges` move up."""

    branch: Branch
    base: Sha
    commit: Sha
    tree: Sha
    merges: tuple[PullMerge, ...] = ()
    checks: frozenset[str] = frozenset()
    method: MergeMethod = MergeMethod.MERGE
    squash: Sha | None = None
    """One commit of its tree on the base, which CI tests in its place. It never lands."""
    ci_on_commit: bool = True
    """`commit` itself is pushed for CI."""
    masked: frozenset[EntryId] = frozenset()
    """Entries whose change to a file a later one reverts. CI misses it, so all land at once."""
    tested_as: Sha | None = None
    """The commit that CI ran on, if the part has since been made again on another tip."""
    untested: bool = False
    """It is forced, so nothing waits for CI, and its verdict says nothing of its tree."""

    @property
    def nonempty(self) -> tuple[PullMerge, ...]:
        """The merges that made a commit."""
        return tuple(each for each in self.merges if not each.present)

    def method_of(self, merge: PullMerge) -> MergeMethod:
        return merge.method or self.method

    @property
    def is_one_pull(self) -> bool:
        """Whether GitHub would make the same tree by merging a single pull request."""
        return len(self.nonempty) == 1 and not self.nonempty[0].differs_from_github

    @property
    def tested_commits(self) -> tuple[Sha, ...]:
        """Those on which the required checks must pass."""
        if self.tested_as:
            return (self.tested_as,)
        own = (self.commit,) if self.ci_on_commit else ()
        return (*own, self.squash) if self.squash else own

    @property
    def not_in_diff(self) -> frozenset[EntryId]:
        """Entries that no run of it has in its diff, so they must land first."""
        whole = self.squash or self.tested_as or self.untested
        return frozenset(() if whole else (each.entry for each in self.nonempty[:-1]))


class CiStatus(StrEnum):
    """How far the required checks have got."""

    PENDING = "pending"
    PASSED = "passed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    MISSING = "silent"
    """A required check never started, or nothing says which are required."""


@dataclass(frozen=True, slots=True)
class CiRun:
    """The CI run that a stored verdict came from."""

    name: str
    commits: tuple[tuple[Branch, Sha], ...]
    bases: tuple[tuple[Branch, Sha], ...] = ()
    """Its diff held all that changed since these. On any others, its pass shows nothing."""


@dataclass(frozen=True, slots=True)
class CiVerdict:
    """What the required checks say of a candidate."""

    outcome: CiStatus = CiStatus.PENDING
    cause: Cause | None = None
    run: CiRun | None = None
    """Set once it is kept for reuse, so that it can be read again."""

    @property
    def awaits_approval(self) -> bool:
        """CI has passed, but the combined pull request cannot be merged yet."""
        return self.cause is not None and self.cause.code is ReasonCode.COMBINED_PULL

    @property
    def checks_passed(self) -> bool:
        return self.outcome is CiStatus.PASSED or self.awaits_approval


@dataclass(frozen=True, slots=True)
class Candidate:
    """An entry and all ahead of it, merged for CI. With no entries, a probe of a bare tip."""

    id: int
    name: str
    entries: tuple[EntryId, ...]
    parts: tuple[CandidatePart, ...]
    verdict: CiVerdict = CiVerdict()
    built_at: datetime | None = None
    pushed_at: datetime | None = None
    idle_since: datetime | None = None
    """From when it has lacked only a sign-off or an approval."""
    probe: bool = False
    reused: bool = False
    """Its verdict is that of an earlier candidate with the same trees."""
    squash_name: str | None = None
    """A second branch, for the squashes, where the commits that land are tested too."""
    passed_on_heads: frozenset[str] = frozenset()
    """Those of its failed checks that passed on the heads of its last entry."""

    @property
    def names(self) -> tuple[str, ...]:
        """Its branches, in the order of a part's `tested_commits`."""
        return (self.name, self.squash_name) if self.squash_name else (self.name,)

    @property
    def not_in_diff(self) -> frozenset[EntryId]:
        return frozenset(entry for part in self.parts for entry in part.not_in_diff)

    @property
    def untested(self) -> bool:
        return any(part.untested for part in self.parts)

    @property
    def failed_checks(self) -> frozenset[tuple[Branch, str]]:
        """The required checks that failed or timed out, each with its branch."""
        cause = self.verdict.cause if self.verdict.outcome is CiStatus.FAILED else None
        if cause is None or cause.code not in FAILED_IN_CI:
            return frozenset()
        parts = (part for part in self.parts if part.branch == cause.branch)
        return frozenset(
            (it.branch, name) for it in parts for name in it.checks & cause.check_names
        )

    @property
    def trees_digest(self) -> str:
        """The digest that a sign-off is bound to."""
        return digest((part.branch, part.tree) for part in self.parts)

    @property
    def verdict_key(self) -> str:
        """The digest that a verdict is stored under."""
        return digest((part.branch, part.tree, sorted(part.checks)) for part in self.parts)

    @property
    def pulls(self) -> frozenset[PullKey]:
        return frozenset(merge.pull for part in self.parts for merge in part.merges)

    @property
    def open_parts(self) -> tuple[CandidatePart, ...]:
        """The parts yet to land. The others count in the digests, but may have no target."""
        return tuple(part for part in self.parts if part.merges or self.probe)

    @property
    def last_entries(self) -> frozenset[EntryId]:
        """The last entry on each branch. With a new salt in those, every part is a new commit."""
        return frozenset(part.merges[-1].entry for part in self.parts if part.merges)

    @property
    def moving_parts(self) -> tuple[CandidatePart, ...]:
        """The parts that would move their branch."""
        return tuple(part for part in self.open_parts if part.commit != part.base)


def digest(values: Iterable[object]) -> str:
    return sha256("\n".join(sorted(map(encode, values))).encode()).hexdigest()[:32]
