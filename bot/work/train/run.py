"""The state of one run of the train lane, and what the lane keeps in memory between runs."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from cachetools import LRUCache

from bot.git.errors import GitTimeout, RemoteError
from bot.git.repository import GitRepository
from bot.github.client import RepoApi
from bot.github.errors import RequestRefused, TransientRefusal, Unavailable
from bot.store import outbox
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from bot.work.failures import report_or_raise
from bot.work.train.facts import FactCache, FactReader, gate_input
from bot.work.train.updates import update_train
from bot.work.wakeups import request_refresh
from rules.checks.snapshot import Snapshot
from rules.facts import Facts
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.train.candidates import Candidate, PullMerge
from rules.train.entries import BranchTarget, EntryId, QueueEntry
from rules.train.events import TrainUpdate
from rules.train.gate_input import GateInput
from rules.train.pins import PullFacts
from rules.train.questions import UnknownFact
from rules.train.staleness import OutdatedCopy
from rules.train.state import Train

Result = TypeVar("Result")
Args = ParamSpec("Args")
_BELIEVED_AFTER = 15 * 60.0
_FORGOTTEN_AFTER = 10 * 60.0
"""Longer than any back-off, so what has not been refused for this long is no longer being tried."""
Subject = tuple[str, int]
"""What the gate was asked, and the number of the entry or candidate."""


@dataclass(slots=True)
class TrainMemory:
    """One project's caches and timers. None is stored, as losing them costs only time."""

    facts: FactCache = field(default_factory=FactCache)
    snapshot: Snapshot | None = None
    pull_facts: dict[PullKey, PullFacts] = field(default_factory=dict)
    """What the rules say of queued pull requests, in that snapshot."""
    last_rejected: Candidate | None = None
    """The last that the gate turned away with no change to the queue."""
    outdated_since: dict[Subject, dict[OutdatedCopy | None, float]] = field(default_factory=dict)
    """Since when each copy has been outdated. None stands for any unknown fact."""
    refreshes: dict[tuple[OutdatedCopy, int], float] = field(default_factory=dict)
    """When each was lately asked for, at that revision of its repository's copies."""
    merges: LRUCache[object, PullMerge] = field(default_factory=lambda: LRUCache(2000))
    """Speculation and bisection ask for the same merges again and again."""
    async_merges: dict[tuple[Branch, Sha], str] = field(default_factory=dict)
    """GitHub's ids of merges that are under way. Asking again would give the same one."""
    restored_checks: dict[Branch, Sha] = field(default_factory=dict)
    """The parts whose checks are as they were. To post one again would spend a write."""
    refusals: dict[tuple[RepoId, str], tuple[float, float]] = field(default_factory=dict)
    """When each kind of write was first refused, and when last."""
    triggers_read: set[EntryId] = field(default_factory=set)
    """The entries for which the workflows have been looked at."""
    sign_offs_asked: set[str] = field(default_factory=set)
    """The occasions of those that are due, and whose comments are in the outbox."""
    cleaned: LRUCache[tuple[Branch, int], bool] = field(default_factory=lambda: LRUCache(1000))
    """The copies go on showing a deleted branch for a moment, so each is tried once in a sweep."""


@dataclass(slots=True)
class TrainRun:
    """What one run has read, and the means by which it changes the train."""

    context: ProjectContext
    lease: Lease
    train: Train
    memory: TrainMemory
    facts: FactReader = field(init=False)
    targets: dict[Branch, BranchTarget] = field(default_factory=dict)
    undecided: set[EntryId] = field(default_factory=set)
    """The gate cannot decide on these yet. They keep their place, and take no step in this run."""
    again_in: float | None = None
    deferred_error: Exception | None = None
    max_entry_id: EntryId = field(init=False)
    """Later entries were queued during this run, perhaps at heads that its snapshot lacks."""

    def __post_init__(self) -> None:
        self.facts = FactReader(self.lease.database, self.memory.facts)
        self.max_entry_id = self.train.entry_count

    @property
    def snapshot(self) -> Snapshot:
        return self.context.snapshot

    def api(self, repo: RepoId) -> RepoApi:
        return self.context.resolver.api(repo)

    def mirror(self, repo: RepoId) -> GitRepository:
        return self.context.resolver.mirror(repo)

    def now(self) -> datetime:
        return self.lease.clock.now()

    async def change(
        self,
        change: Callable[Concatenate[Train, Args], TrainUpdate],
        *args: Args.args,
        **named: Args.kwargs,
    ) -> TrainUpdate:
        """If `change` alters this run's train, it is applied to the stored one, under its lock."""
        update = change(self.train, *args, **named)
        if update.events or update.train != self.train:
            async with self.lease.transaction() as connection:
                update = await update_train(
                    connection, self.context, lambda train: change(train, *args, **named)
                )
            self.train = update.train
        return update

    async def decide(self, decide: Callable[[GateInput, Facts], Result]) -> Result:
        """Runs one of the gate's checks. Raises `UnknownFact` if it needs an unknown fact."""
        given = gate_input(self.context, self.train, {}, self.now())
        result, _ = await self.facts.decide(self.context, partial(decide, given))
        return result

    async def decide_if_known(self, decide: Callable[[GateInput, Facts], Result]) -> Result | None:
        """Like `decide`, but None if a fact is unknown."""
        try:
            return await self.decide(decide)
        except UnknownFact:
            return None

    def leave_undecided(self, entries: Iterable[QueueEntry], seconds: float) -> None:
        self.undecided.update(entry.id for entry in entries)
        self.run_again_in(seconds)

    def run_again_in(self, seconds: float) -> None:
        self.again_in = seconds if self.again_in is None else min(self.again_in, seconds)

    @asynccontextmanager
    async def deferring_outage(self) -> AsyncIterator[None]:
        """Work that is under way in other repositories goes on. The run fails at its end."""
        try:
            yield
        except (Unavailable, RemoteError, GitTimeout) as error:
            self.deferred_error = error

    def raise_unless_refusal_lasts(self, repo: RepoId, write: str, reason: str) -> None:
        """Has a write tried again later, as GitHub gives a 403 or 404 in passing, with no cause."""
        refusals = self.memory.refusals
        now = self.lease.clock.monotonic()
        first, last = refusals.get((repo, write), (now, now))
        first = now if now - last > _FORGOTTEN_AFTER else first
        refusals[repo, write] = first, now
        if now - first < _BELIEVED_AFTER:
            raise TransientRefusal(f"a {write} in repository {repo}", None, reason)

    def clear_refusal(self, repo: RepoId, write: str) -> None:
        self.memory.refusals.pop((repo, write), None)

    async def comment_once(
        self, occasion: str, pull: PullKey, body: str, writers: tuple[str, ...] = ()
    ) -> None:
        marker = f"train-{occasion}-{pull.number}"
        message = outbox.OutboxMessage(marker, pull.repo, pull.number, body, writers=writers)
        async with self.lease.transaction() as connection:
            await outbox.post_once(connection, self.context.home, message)

    async def request_refresh(
        self, repo: RepoId, event: str, number: int | None = None, comment: int | None = None
    ) -> None:
        await request_refresh(self.lease.database, repo, event, number, comment)


@asynccontextmanager
async def isolate_fault(
    run: TrainRun, what: str, then: Callable[[], Awaitable[object]] | None = None
) -> AsyncIterator[None]:
    """Defers a transient error to the end of the run. Logs a fault of ours, and calls `then`."""
    try:
        async with run.deferring_outage():
            yield
    except RequestRefused as error:
        run.deferred_error = error
    except Exception as error:
        report_or_raise(error, what)
        if then:
            await then()
