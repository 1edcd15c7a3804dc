"""Everything that one project's train knows. A new field needs a default, and a stored key."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from hashlib import sha256

from rules.config.settings import MergeMethod, TrainSettings
from rules.encoding import encode
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.language.commands import Priority
from rules.train.causes import Cause, ReasonCode

EntryId = int


@dataclass(frozen=True, slots=True)
class BranchTarget:
    """A branch as it is now, and what it asks of a candidate."""

    tip: Sha
    channels: frozenset[str] = frozenset()
    slots: int = 1
    checks: frozenset[str] = frozenset()
    sign_offs: frozenset[str] = frozenset()
    batches: bool = True
    """False where units land one at a time, as through GitHub's API."""
    reuses: bool = True
    """False where GitHub wants the checks on the very commit that lands."""
    method: MergeMethod = MergeMethod.MERGE
    timeout: int = TrainSettings().timeout


BranchTargets = Mapping[Branch, BranchTarget]


@dataclass(frozen=True, slots=True)
class QueuedPull:
    """A pull request, pinned as it was when someone asked for it."""

    pull: PullKey
    head: Sha
    branch: Branch
    """Where it lands. For a stack, the branch at the bottom."""
    base: str = ""
    """The branch that it was opened against."""
    rules: tuple[str, ...] = ()
    title: str = ""
    commits: int | None = None
    """How many it brought. More means that the branch has lost commits which it was built on."""
    as_merge: bool = False
    """Its own commits must land: it is a sync, or another member pins it as a submodule."""
    follows: frozenset[PullKey] = frozenset()
    """What must land before it and has not yet. Unlike the rest, this is kept up to date."""
    times_closed: int | None = None
    """How often it had been closed. Closing it once more takes the command back."""
    needs_approval: bool = False
    """It has an outsider's workflow, so it is pushed only while this head is approved."""

    def allows_base(self, name: str) -> bool:
        """A child is retargeted as its parent lands."""
        return name in (self.base, self.branch.name)


@dataclass(frozen=True, slots=True)
class Stall:
    """CI gave no verdict. Worth another go once a tip or a required check has changed."""

    cause: Cause
    under: str


@dataclass(frozen=True)
class QueueEntry:
    """A unit in the queue. Its members are in the order in which they merge."""

    id: EntryId
    members: tuple[QueuedPull, ...]
    channel: str
    by: str
    at: datetime
    priority: Priority = Priority.NORMAL
    hotfix: bool = False
    trial: bool = False
    group: str | None = None
    """Entries of one group keep their order, and are first tried as one candidate."""
    place: int | None = None
    """Given when it becomes ready, so that it never pushes in ahead of a running test."""
    waits: tuple[Cause, ...] = ()
    urgent: bool = False
    """Part of its unit is on the branch already."""
    final: bool = False
    """The rest of a landing that has begun. Nothing on its pull requests stops it."""
    clash: frozenset[EntryId] = frozenset()
    """It does not merge on top of these, which may yet fail."""
    doubt: Cause | None = None
    """It failed, but the branch itself is being tested before it is blamed."""
    stall: Stall | None = None
    cancellations: int = 0
    salt: int = 0
    """Goes into its commits, so that CI sees new ones when it must run again."""
    landed_needs: frozenset[PullKey] = frozenset()
    """Needs that the train has landed, while the copies lag. Enough to be tested, not to land."""
    changes_config: bool = False
    """It changes the config or the code owners, so it lands before any behind it is judged."""
    cancelled_by: str | None = None
    """Asked for during an attempt to land it. It leaves unless a ref has moved."""

    @cached_property
    def pulls(self) -> frozenset[PullKey]:
        return frozenset(member.pull for member in self.members)

    @cached_property
    def branches(self) -> frozenset[Branch]:
        return frozenset(member.branch for member in self.members)

    @cached_property
    def follows(self) -> tuple[PullKey, ...]:
        return tuple(sorted({pull for each in self.members for pull in each.follows} - self.pulls))


@dataclass(frozen=True, slots=True)
class PullMerge:
    """One member, applied. `commit` and `tree` are the branch's once it is in."""

    entry: EntryId
    pull: PullKey
    head: Sha
    commit: Sha
    tree: Sha
    present: bool = False
    """Its change was there already, so it made no commit."""
    first: Sha | None = None
    """Its oldest own commit, by which a child is known once this has been squashed."""
    bases: tuple[Sha, ...] = ()
    """Heads of squashed or rebased parents, which it was merged as if the branch had."""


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
    """One commit of its tree on the base, so that CI sees all of it in one diff. It never lands."""
    as_is: bool = True
    """`commit` itself is pushed for CI."""
    undone: frozenset[EntryId] = frozenset()
    """Later entries put back a file of these. The squash's diff lacks it, so all land at once."""

    @property
    def made(self) -> tuple[PullMerge, ...]:
        """The merges that made a commit."""
        return tuple(each for each in self.merges if not each.present)

    @property
    def is_one_pull(self) -> bool:
        """Whether GitHub would make the same tree by merging a single pull request."""
        return len(self.made) == 1 and not self.made[0].bases

    @property
    def tested_commits(self) -> tuple[Sha, ...]:
        """Those on which the required checks must pass."""
        own = (self.commit,) if self.as_is else ()
        return (*own, self.squash) if self.squash else own

    @property
    def unseen(self) -> frozenset[EntryId]:
        """Entries that no run of it has in its diff, so they must land first."""
        return frozenset(() if self.squash else (each.entry for each in self.made[:-1]))


class CiStatus(StrEnum):
    PENDING = "pending"
    PASSED = "passed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    SILENT = "silent"
    """A required check never started, or nothing says which are required."""


@dataclass(frozen=True, slots=True)
class CiRun:
    """The candidate on which CI gave a verdict."""

    name: str
    commits: tuple[tuple[Branch, Sha], ...]
    bases: tuple[tuple[Branch, Sha], ...] = ()
    """Its diff held all that changed since these. On any others, its pass shows nothing."""


@dataclass(frozen=True, slots=True)
class CiVerdict:
    outcome: CiStatus = CiStatus.PENDING
    cause: Cause | None = None
    run: CiRun | None = None
    """Set once it is kept for reuse, so that it can be read again."""

    @property
    def awaits_approval(self) -> bool:
        """CI has passed, but the combined pull request cannot be merged yet."""
        return self.cause is not None and self.cause.code is ReasonCode.COMBINED_PULL


@dataclass(frozen=True, slots=True)
class Candidate:
    """An entry with all that is ahead of it, merged. With no entries, a probe of a bare tip."""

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

    @property
    def names(self) -> tuple[str, ...]:
        """Its branches, in the order of a part's `tested_commits`."""
        return (self.name, self.squash_name) if self.squash_name else (self.name,)

    @property
    def unseen(self) -> frozenset[EntryId]:
        return frozenset(entry for part in self.parts for entry in part.unseen)

    @property
    def trees(self) -> str:
        """What a sign-off is bound to."""
        return digest((part.branch, part.tree) for part in self.parts)

    @property
    def verdict_key(self) -> str:
        """What a verdict is bound to."""
        return digest((part.branch, part.tree, sorted(part.checks)) for part in self.parts)

    @property
    def pulls(self) -> frozenset[PullKey]:
        return frozenset(merge.pull for part in self.parts for merge in part.merges)

    @property
    def open_parts(self) -> tuple[CandidatePart, ...]:
        """The parts yet to land. The others count in `trees` and `test`, but may have no track."""
        return tuple(part for part in self.parts if part.merges or self.probe)

    @property
    def tops(self) -> frozenset[EntryId]:
        """The last entry on each branch. With a new salt in those, every part is a new commit."""
        return frozenset(part.merges[-1].entry for part in self.parts if part.merges)

    @property
    def changes(self) -> tuple[CandidatePart, ...]:
        """The parts that would move their branch."""
        return tuple(part for part in self.open_parts if part.commit != part.base)


@dataclass(frozen=True, slots=True)
class StackedPull:
    """A pull request that is stacked on one which is about to land."""

    pull: PullKey
    base: str
    branch: Branch


@dataclass(frozen=True, slots=True)
class LandingIntent:
    """The recorded intent to move these branches, in this order."""

    candidate: Candidate
    order: tuple[Branch, ...]
    moved: tuple[tuple[Branch, Sha], ...] = ()
    children: tuple[StackedPull, ...] = ()
    by_api: frozenset[Branch] = frozenset()
    """Fixed with the intent, as what a crash left behind can be read only in the same way."""

    @property
    def has_moved(self) -> bool:
        """Whether a ref has really moved. From then on, the landing only goes forwards."""
        changed = {part.branch for part in self.candidate.changes}
        return any(branch in changed for branch, _ in self.moved)


@dataclass(frozen=True, slots=True)
class LandedPull:
    """A pull request has landed, and GitHub may not show that yet."""

    branch: Branch
    merge: PullMerge
    by: str
    at: datetime
    merged: bool = False
    """GitHub merged it itself, so it is never closed."""


@dataclass(frozen=True, slots=True)
class Freeze:
    channel: str
    by: str
    why: str
    at: datetime
    cause: Cause | None = None
    """Set when the bot stopped the channel itself. Not even a hotfix passes then."""
    repo: RepoId | None = None
    """Where the reason was written, which may be private."""
    tips: frozenset[Sha] = frozenset()
    """Where its branches were when they were frozen."""
    restored: frozenset[tuple[str, Branch | None]] = frozenset()
    """After a lost store, the frozen channels that this one may be, as they were then."""

    @property
    def reason(self) -> Cause:
        names = (self.channel, self.by)
        return self.cause or Cause(
            ReasonCode.FROZEN, names=names, detail=self.why, written_in=self.repo
        )


@dataclass(frozen=True, slots=True)
class BranchHold:
    """A landing moved some of these branches, and still owes these pull requests."""

    branches: frozenset[Branch]
    owed: frozenset[PullKey]


@dataclass(frozen=True, slots=True)
class QueuePause:
    """The bare tip fails. What was queued waits, and whatever comes later may be the mend."""

    branch: Branch
    tip: Sha
    cause: Cause
    parked: frozenset[EntryId]


@dataclass(frozen=True, slots=True)
class LastFailure:
    """The latest failure on a branch where nothing has landed since."""

    cause: Cause
    pulls: frozenset[PullKey]


@dataclass(frozen=True, slots=True)
class SignOff:
    trees: str
    name: str
    by: str
    landed: frozenset[Branch] = frozenset()
    """Where the candidate's share had landed already. Those trees were not signed."""


@dataclass(frozen=True, slots=True)
class Train:
    entries: tuple[QueueEntry, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    landings: tuple[LandingIntent, ...] = ()
    freezes: tuple[Freeze, ...] = ()
    holds: tuple[BranchHold, ...] = ()
    pauses: tuple[QueuePause, ...] = ()
    last_failures: tuple[LastFailure, ...] = ()
    sign_offs: tuple[SignOff, ...] = ()
    verdicts: tuple[tuple[str, CiVerdict], ...] = ()
    """Recent verdicts, by `Candidate.test`."""
    recent_results: str = ""
    """How the latest units fared, oldest first: `.` landed, `x` failed."""
    just_landed: tuple[LandedPull, ...] = ()
    targets: tuple[tuple[Branch, BranchTarget], ...] = ()
    """As the lane last saw them, for those who only read."""
    entry_count: int = 0
    candidate_count: int = 0
    place_count: int = 0

    def entry(self, wanted: EntryId) -> QueueEntry | None:
        return next((entry for entry in self.entries if entry.id == wanted), None)

    def entries_in(self, candidate: Candidate) -> tuple[QueueEntry, ...]:
        by_id = {entry.id: entry for entry in self.entries}
        return tuple(by_id[each] for each in candidate.entries if each in by_id)

    def entries_with(self, pull: PullKey) -> tuple[QueueEntry, ...]:
        return tuple(entry for entry in self.entries if pull in entry.pulls)

    def candidate(self, wanted: int) -> Candidate | None:
        return next((each for each in self.candidates if each.id == wanted), None)

    @property
    def is_idle(self) -> bool:
        busy = (self.entries, self.candidates, self.just_landed, self.holds, self.pauses)
        return not any(busy)

    @property
    def landing_entries(self) -> frozenset[EntryId]:
        return frozenset(each for landing in self.landings for each in landing.candidate.entries)

    def with_entries(self, changed: Iterable[QueueEntry]) -> "Train":
        by_id = {entry.id: entry for entry in changed}
        return replace(self, entries=tuple(by_id.get(entry.id, entry) for entry in self.entries))

    def with_candidate(self, changed: Candidate) -> "Train":
        candidates = (changed if each.id == changed.id else each for each in self.candidates)
        return replace(self, candidates=tuple(candidates))

    def without_entries(self, gone: Iterable[QueueEntry]) -> "Train":
        ids = {entry.id for entry in gone}
        return replace(self, entries=tuple(each for each in self.entries if each.id not in ids))

    def without_candidates(self, gone: Iterable[Candidate]) -> "Train":
        ids = {each.id for each in gone}
        return replace(self, candidates=tuple(it for it in self.candidates if it.id not in ids))

    def without_verdict_on(self, candidate: Candidate) -> "Train":
        verdict_key = candidate.verdict_key
        return replace(
            self, verdicts=tuple(each for each in self.verdicts if each[0] != verdict_key)
        )

    def without_failures(self) -> "Train":
        kept = tuple(each for each in self.verdicts if each[1].outcome is CiStatus.PASSED)
        return replace(self, verdicts=kept)


def digest(values: Iterable[object]) -> str:
    return sha256("\n".join(sorted(map(encode, values))).encode()).hexdigest()[:32]


def stall_digest(entry: QueueEntry, targets: BranchTargets) -> str:
    """What a stall lasts for."""
    return digest(
        (each, targets[each].tip, sorted(targets[each].checks)) for each in entry.branches
    )
