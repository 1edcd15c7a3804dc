"""One run of the lane: what it has read, and the one way in which it changes the train."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from bot.git.errors import RemoteError, TimedOut
from bot.github.errors import Unavailable
from bot.store import outbox
from bot.store.outbox import Letter
from bot.store.work import Lease
from bot.work.refresh.nudging import nudge
from bot.work.train.policies import read_policy, track_of
from bot.work.train.recording import Change, apply
from bot.work.view import View
from rules.keys import Branch, PullKey, RepoId
from rules.train.events import Update
from rules.train.protection import Policy
from rules.train.state import EntryId, Track, Train


@dataclass(slots=True)
class Shift:
    view: View
    lease: Lease
    train: Train
    policies: dict[Branch, Policy] = field(default_factory=dict)
    tracks: dict[Branch, Track] = field(default_factory=dict)
    reviewed: set[EntryId] = field(default_factory=set)
    """Entries whose reviews have been read in this run."""
    again_in: float | None = None
    trouble: Exception | None = None
    newest: EntryId = field(init=False)
    """Later entries were queued during this run, perhaps at heads that its view does not have."""

    def __post_init__(self) -> None:
        self.newest = self.train.entry_count

    async def change(self, change: Change) -> Update:
        update = change(self.train)
        if update.events or update.train != self.train:
            async with self.lease.transaction() as connection:
                update = await apply(connection, self.view, change)
            self.train = update.train
        return update

    async def policy(self, branch: Branch) -> Policy:
        if branch not in self.policies:
            policy = self.policies[branch] = await read_policy(self.view, branch)
            tip = self.view.snapshot.tips[branch]
            self.tracks[branch] = track_of(self.view, branch, tip, policy)
        return self.policies[branch]

    def come_back(self, seconds: float) -> None:
        self.again_in = seconds if self.again_in is None else min(self.again_in, seconds)

    @asynccontextmanager
    async def despite_outage(self) -> AsyncIterator[None]:
        """Work that is under way in other repositories goes on. The run fails at its end."""
        try:
            yield
        except (Unavailable, RemoteError, TimedOut) as error:
            self.trouble = error

    async def say_once(self, occasion: str, pull: PullKey, body: str) -> None:
        letter = Letter(f"train-{occasion}-{pull.number}", pull.repo, pull.number, body)
        async with self.lease.transaction() as connection:
            await outbox.post_once(connection, self.view.home, letter)

    async def nudge(self, repo: RepoId, event: str, number: int | None = None) -> None:
        await nudge(self.lease.database, repo, event, number)
