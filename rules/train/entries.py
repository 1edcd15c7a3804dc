"""The entries of the queue, and the branches that they land on."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from rules.config.settings import MergeMethod, TrainSettings
from rules.keys import Branch, PullKey, Sha
from rules.language.commands import Priority
from rules.train.causes import Cause
from rules.train.queue_label import LabelPin

EntryId = int


@dataclass(frozen=True, slots=True)
class BranchTarget:
    """A branch that the train lands on: its tip, and what it requires of a candidate."""

    tip: Sha
    channels: frozenset[str] = frozenset()
    slots: int = 1
    checks: frozenset[str] = frozenset()
    sign_offs: frozenset[str] = frozenset()
    batches: bool = True
    """False where units land one at a time, as through GitHub's API."""
    reuses_ci: bool = True
    """False where GitHub wants the checks on the very commit that lands."""
    method: MergeMethod = MergeMethod.MERGE
    timeout: int = TrainSettings().timeout
    scopes: frozenset[str] = frozenset()
    """Their names. Empty where nothing may overtake."""
    retries: int | None = None
    batch_size: int | None = None
    batch_wait: int | None = None


BranchTargets = Mapping[Branch, BranchTarget]


@dataclass(frozen=True, slots=True)
class QueuedPull:
    """A member of a queue entry: a pull request, pinned as it was when it was queued."""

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
    method: MergeMethod | None = None
    """In place of its branch's. Like `follows`, it is kept up to date."""
    label: LabelPin | None = None
    """Removing the queueing label after this takes the request back."""
    keywords: str = ""
    """A digest of the closing keywords and trailers in its title and description."""

    def method_or(self, usual: MergeMethod) -> MergeMethod:
        """How it lands on a branch whose own method is `usual`."""
        return MergeMethod.MERGE if self.as_merge else self.method or usual

    def allows_base(self, name: str) -> bool:
        """Whether it may target this branch. A child is retargeted as its parent lands."""
        return name in (self.base, self.branch.name)


@dataclass(frozen=True, slots=True)
class Stall:
    """Why CI gave no verdict. The entry is tried again once a tip or a required check changes."""

    cause: Cause
    digest: str
    """The `stall_digest` at that time."""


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
    plan: str | None = None
    """Entries of one group keep their order, and are first tried as one candidate."""
    place: int | None = None
    """Its turn, given only when it is ready, so that it never gets ahead of a running test."""
    waits: tuple[Cause, ...] = ()
    completes_unit: bool = False
    """Part of its unit is on the branch already."""
    partly_landed: bool = False
    """It is the rest of a landing that has begun. Nothing on its pull requests stops it."""
    conflicts_with: frozenset[EntryId] = frozenset()
    """It conflicts with these entries ahead of it, which may yet fail."""
    pending_failure: Cause | None = None
    """Its failure, while the bare branch is tested. `count` is how often that has failed too."""
    stall: Stall | None = None
    cancellations: int = 0
    salt: int = 0
    """Goes into its commits, so that CI sees new ones when it must run again."""
    landed_needs: frozenset[PullKey] = frozenset()
    """Needs that the train has landed, while the copies lag. Enough to be tested, not to land."""
    changes_config: bool = False
    """It changes the config or the code owners, so it lands before any behind it is judged."""
    cancelled_by: str | None = None
    """Who cancelled it during an attempt to land it. It leaves unless a ref has moved."""
    failures: tuple[Cause, ...] = ()
    """Those after which it was run again."""
    likely_to_fail: bool = False
    """So those behind it are tested without it. They still land only once it is decided."""
    ready_at: datetime | None = None
    """When it began to wait for its batch to fill."""
    has_waited: bool = False
    estimate: datetime | None = None
    """When it should land, as people have been told."""
    by_policy: bool = False
    """Policies queued it, so it stays only while one applies to each member."""
    policy_priority: Priority = Priority.NORMAL
    """What the policies give it now. It counts unless `priority` is high or low."""
    scopes: frozenset[tuple[Branch, str]] = frozenset()
    """Those that its files are in, kept up to date. On a branch with none, it touches all."""
    touches_all: bool = False
    """Its merge has shown that it does, whatever its own files are."""
    forced: Cause | None = None
    """Who has it land without CI, and why. Such an entry is also a hotfix."""
    waivers: tuple[Cause, ...] = ()
    """The freezes that it passes and the overrides that it rests on, kept up to date."""

    def scopes_on(self, branch: Branch) -> frozenset[str]:
        """Empty for the whole branch."""
        known = () if self.touches_all or self.partly_landed or self.forced else self.scopes
        return frozenset(name for where, name in known if where == branch)

    @cached_property
    def pulls(self) -> frozenset[PullKey]:
        return frozenset(member.pull for member in self.members)

    @cached_property
    def branches(self) -> frozenset[Branch]:
        return frozenset(member.branch for member in self.members)

    @cached_property
    def follows(self) -> tuple[PullKey, ...]:
        return tuple(sorted({pull for each in self.members for pull in each.follows} - self.pulls))

    def batch_wait(self, targets: BranchTargets) -> int:
        """The seconds for which it may wait for others to join its batch."""
        urgent = self.hotfix or self.partly_landed or self.completes_unit
        if urgent or self.trial or self.plan or self.failures:
            return 0
        found = (targets.get(branch) for branch in self.branches)
        return min((it.batch_wait or 0) if it and it.batches else 0 for it in found)
