"""One run of the lane: what it has read, and the one way in which it changes the train."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from bot.git.errors import GitTimeout, RemoteError
from bot.github.errors import RequestRefused, TransientRefusal, Unavailable
from bot.store import outbox
from bot.store.outbox import OutboxMessage
from bot.store.work import Lease
from bot.work.context import ProjectContext
from bot.work.failures import report_or_raise
from bot.work.train.facts import FactReader, gate_input
from bot.work.train.memory import TrainMemory
from bot.work.train.updates import TrainChange, update_train
from bot.work.wakeups import request_refresh
from rules.facts import Facts
from rules.keys import Branch, PullKey, RepoId
from rules.train.entries import BranchTarget, EntryId, QueueEntry
from rules.train.events import TrainUpdate
from rules.train.gate_input import GateInput
from rules.train.pins import PullFacts
from rules.train.questions import UnknownFact
from rules.train.staleness import OutdatedCopy
from rules.train.state import Train

Result = TypeVar("Result")
_BELIEVED_AFTER = 15 * 60.0
_FORGOTTEN_AFTER = 10 * 60.0
"""Longer than any back-off, so what has not been refused for this long is no longer being tried."""


@dataclass(slots=True)
class TrainRun:
    context: ProjectContext
    lease: Lease
    train: Train
    memory: TrainMemory
    facts: FactReader = field(init=False)
    targets: dict[Branch, BranchTarget] = field(default_factory=dict)
    undecided: set[EntryId] = field(default_factory=set)
    """The gate cannot decide on these yet. They keep their place, and take no step in this run."""
    refresh_requested: set[OutdatedCopy] = field(default_factory=set)
    again_in: float | None = None
    deferred_error: Exception | None = None
    newest: EntryId = field(init=False)
    """Later entries were queued during this run, perhaps at heads that its view does not have."""

    def __post_init__(self) -> None:
        self.facts = FactReader(self.lease.database, self.memory.facts)
        self.newest = self.train.entry_count

    async def change(self, change: TrainChange) -> TrainUpdate:
        update = change(self.train)
        if update.events or update.train != self.train:
            async with self.lease.transaction() as connection:
                update = await update_train(connection, self.context, change)
            self.train = update.train
        return update

    def gate_input(self, seen: Mapping[PullKey, PullFacts]) -> GateInput:
        return gate_input(self.context, self.train, seen, self.lease.clock.now())

    async def decide(self, decide: Callable[[GateInput, Facts], Result]) -> Result:
        """Put a part of the gate's question. Raises `UnknownFact` if it needs an unknown fact."""
        result, _ = await self.facts.decide(self.context, partial(decide, self.gate_input({})))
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

    async def comment_once(self, occasion: str, pull: PullKey, body: str) -> None:
        message = OutboxMessage(f"train-{occasion}-{pull.number}", pull.repo, pull.number, body)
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
    """What may pass is tried again later. A fault of ours is logged, and `then` is done."""
    try:
        async with run.deferring_outage():
            yield
    except RequestRefused as error:
        run.deferred_error = error
    except Exception as error:
        report_or_raise(error, what)
        if then:
            await then()
