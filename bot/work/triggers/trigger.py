"""Who asked for something, where and when, and how such a request is answered."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from bot.report import replies
from bot.report.names import Names
from bot.store.work import Lease
from bot.work.context.loader import ProjectContext
from rules.checks.snapshot import Snapshot
from rules.keys import PullKey, RepoId, Sha
from rules.pulls import Pull
from rules.rulebook.questions import Access


@dataclass(frozen=True, slots=True)
class Accepted:
    """The answer to a request that is granted."""

    reply: str
    """Markdown. Empty: the reaction says enough."""
    effect: Callable[[AsyncConnection], Awaitable[object]] | None = None
    """Commits together with the record that the command has run."""
    meaning: str = ""
    """What its receipt must say besides the command, for a lost store."""


class Declined(Exception):
    """Ends a request with this reply, and with no effect."""

    def __init__(self, reply: str) -> None:
        self.reply = reply


@dataclass(frozen=True, slots=True, kw_only=True)
class Trigger:
    """Someone's request on a pull request or an issue. It is all that queueing needs."""

    context: ProjectContext
    lease: Lease
    author: str
    repo: RepoId
    number: int
    is_pull: bool
    at: datetime
    """By GitHub's clock."""
    seen_head: Sha | None = None
    """The pull request's head, as the bot had read it before the request."""
    head_is_exact: bool = False
    """GitHub says that the request was made on `seen_head`, as it does for a review."""
    labelling: int | None = None
    """The `labeled` event that is the request, if one is."""

    @property
    def names(self) -> Names:
        return self.context.names(self.repo)

    @property
    def snapshot(self) -> Snapshot:
        return self.context.snapshot

    @property
    def thread(self) -> PullKey:
        """The pull request or issue on which it was made."""
        return PullKey(self.repo, self.number)

    @property
    def pull_key(self) -> PullKey | None:
        """The pull request on which it was made. None on an issue."""
        return self.thread if self.is_pull else None

    @property
    def pull(self) -> Pull | None:
        return self.snapshot.pull(self.thread) if self.is_pull else None

    def open_pull(self) -> Pull:
        if self.pull is None or not self.pull.is_open:
            raise Declined(replies.ONLY_ON_A_PULL)
        return self.pull

    async def require_write(self, repos: Iterable[RepoId]) -> None:
        """Declines unless GitHub says now that the author may write to all of these."""
        access = partial(self.context.resolver.access_now, self.author)
        if lacking := [it for it in sorted(set(repos)) if await access(it) is not Access.WRITE]:
            raise Declined(replies.no_access(self.author, lacking, self.names))

    async def received_at(self, connection: AsyncConnection) -> datetime | None:
        """When its webhook came, by the bot's clock, if that is known."""
        return None
