"""The stored state of one project's train. A new field needs a default, and a stored key."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from rules.keys import Branch, PullKey, RepoId, Sha
from rules.train.candidates import Candidate, CiStatus, CiVerdict, PullMerge
from rules.train.causes import Cause, ReasonCode
from rules.train.ci_history import FinishedRun
from rules.train.entries import BranchTarget, EntryId, QueueEntry
from rules.vocabulary import Reference


@dataclass(frozen=True, slots=True)
class StackedPull:
    """A pull request that is stacked on one which is about to land."""

    pull: PullKey
    base: str
    branch: Branch


@dataclass(frozen=True, slots=True)
class ClosingIssues:
    """The issues that a description closed by keyword, just before its pull request landed."""

    pull: PullKey
    issues: tuple[Reference, ...]
    at: datetime


@dataclass(frozen=True, slots=True)
class LandingIntent:
    """The recorded intent to move these branches, in this order."""

    candidate: Candidate
    order: tuple[Branch, ...]
    moved: tuple[tuple[Branch, Sha], ...] = ()
    children: tuple[StackedPull, ...] = ()
    by_api: frozenset[Branch] = frozenset()
    """Fixed with the intent, as what a crash left behind can be read only in the same way."""
    closes: tuple[ClosingIssues, ...] = ()

    @property
    def has_moved(self) -> bool:
        """Whether a ref has really moved. From then on, the landing only goes forwards."""
        changed = {part.branch for part in self.candidate.moving_parts}
        return any(branch in changed for branch, _ in self.moved)


@dataclass(frozen=True, slots=True)
class LandedPull:
    """A pull request that has just landed, which GitHub may not show yet."""

    branch: Branch
    merge: PullMerge
    by: str
    at: datetime
    merged: bool = False
    """GitHub merged it itself, so it is never closed."""
    closes: ClosingIssues | None = None
    shown: bool = False
    """GitHub shows that it has landed. Only its issues and its branch are left to see to."""


@dataclass(frozen=True, slots=True)
class Freeze:
    """Closes a channel to all but hotfixes."""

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
    """The channel names and branches in the receipts from which this was recovered."""

    @property
    def reason(self) -> Cause:
        frozen = Cause(ReasonCode.FROZEN, names=(self.channel, self.by))
        return self.cause or replace(frozen, detail=self.why, written_in=self.repo)


@dataclass(frozen=True, slots=True)
class BranchHold:
    """Holds the branches of a landing that stopped halfway, until the `owed` have landed too."""

    branches: frozenset[Branch]
    owed: frozenset[PullKey]

    @property
    def reason(self) -> Cause:
        return Cause(ReasonCode.HELD, others=tuple(sorted(self.owed)))


@dataclass(frozen=True, slots=True)
class QueuePause:
    """Parks a branch's queue while its bare tip fails. What is queued later may be the fix."""

    branch: Branch
    tip: Sha
    cause: Cause
    parked: frozenset[EntryId]
    scopes: frozenset[str] = frozenset()
    """Those of the units that failed. Empty for the whole branch."""
    forced: frozenset[PullKey] = frozenset()
    """What was forced onto the branch, if that is why its tip is tested."""

    @property
    def is_untested(self) -> bool:
        """CI has yet to judge the tip. Until it has, only a forced unit passes."""
        return self.cause.code is ReasonCode.UNTESTED

    def parks(self, entry: QueueEntry) -> bool:
        if self.is_untested:
            return self.branch in entry.branches and not (entry.forced or entry.trial)
        return entry.id in self.parked

    @property
    def reason(self) -> Cause:
        if self.is_untested:
            return self.cause
        return Cause(ReasonCode.PAUSED, self.branch, checks=self.cause.checks)


@dataclass(frozen=True, slots=True)
class LastFailure:
    """The latest failure on a branch, or in some of its scopes, where nothing has landed since."""

    cause: Cause
    pulls: frozenset[PullKey]
    scopes: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class ScopedLanding:
    """A move of a branch that changed only these scopes."""

    branch: Branch
    base: Sha
    commit: Sha
    scopes: frozenset[str]


@dataclass(frozen=True, slots=True)
class SignOff:
    """A person's approval of a candidate's trees."""

    trees_digest: str
    name: str
    by: str
    landed: frozenset[Branch] = frozenset()
    """Where the candidate's share had landed already. Those trees were not signed."""


@dataclass(frozen=True, slots=True)
class Train:
    """One project's queue, candidates and landings, with all that restricts them."""

    entries: tuple[QueueEntry, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    landings: tuple[LandingIntent, ...] = ()
    freezes: tuple[Freeze, ...] = ()
    branch_holds: tuple[BranchHold, ...] = ()
    pauses: tuple[QueuePause, ...] = ()
    last_failures: tuple[LastFailure, ...] = ()
    sign_offs: tuple[SignOff, ...] = ()
    verdicts: tuple[tuple[str, CiVerdict], ...] = ()
    """Recent verdicts, by `Candidate.verdict_key`."""
    recent_results: str = ""
    """How the latest units fared, oldest first: `.` landed, `x` failed."""
    just_landed: tuple[LandedPull, ...] = ()
    targets: tuple[tuple[Branch, BranchTarget], ...] = ()
    """As the lane last saw them, for those who only read."""
    scoped_landings: tuple[ScopedLanding, ...] = ()
    """The latest while a tip is in doubt or paused, as one in other scopes fixes nothing."""
    entry_count: int = 0
    candidate_count: int = 0
    place_count: int = 0
    runs: tuple[FinishedRun, ...] = ()
    """The latest, oldest first."""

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
        return not any(
            (self.entries, self.candidates, self.just_landed, self.branch_holds, self.pauses)
        )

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
        key = candidate.verdict_key
        return replace(self, verdicts=tuple(each for each in self.verdicts if each[0] != key))

    def without_failures(self) -> "Train":
        kept = tuple(each for each in self.verdicts if each[1].outcome is CiStatus.PASSED)
        return replace(self, verdicts=kept)
