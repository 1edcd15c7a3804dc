"""What one refresh has read of a repository. All of it is stored together, or none."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from bot.git.mirrors import Mirrors
from bot.github import repositories
from bot.github.api import CONCURRENT_REQUESTS
from bot.github.apps import App
from bot.github.client import GitHub, RepoApi
from bot.github.comments import IssueComment
from bot.github.errors import GitHubError, NotFound, NotInstalled, RateLimited
from bot.store.command_posts import CommandPost, PostKey
from bot.store.copies.issue_copies import IssueCopy
from bot.store.copies.pull_copies import PullCopy
from bot.store.copies.repo_copies import RefreshCursors, RepoCopy
from bot.store.copies.tips import TipCopy
from bot.store.database import Database
from bot.work.failures import GitOutages
from bot.work.receipts import BotComment
from bot.work.refresh.scope import RefreshScope
from bot.work.services import repo_api
from rules.keys import PullKey, RepoId
from rules.membership import RepoConfigFile

_log = logging.getLogger(__name__)

OVERLAP = timedelta(minutes=2)
"""How far each list is read past its cursor, as GitHub may show a change after a later one."""
LONGEST_LAG = timedelta(minutes=10)
"""After this, a pull request or an issue that is not found has been removed or hidden for good."""


class RepoGone(Exception):
    """The repository's name leads to nothing, or to another repository."""


@dataclass(slots=True)
class OldComments:
    """How far a repository's old comments have been read, and those that were worth keeping."""

    reached: datetime
    kept: dict[int, IssueComment] = field(default_factory=dict)


@dataclass(slots=True)
class RefreshMemory:
    """What the refresh lane keeps between its runs."""

    outages: GitOutages
    missing_since: dict[PullKey, datetime] = field(default_factory=dict)
    """Since when each open pull request has answered 404."""
    old_comments: dict[RepoId, OldComments] = field(default_factory=dict)
    """A large repository needs more requests for these than one hour allows."""
    uncompared_since: dict[RepoId, datetime | None] = field(default_factory=dict)
    """Since when the bot's own comments may differ from the store. None once they were compared."""


@dataclass(slots=True)
class RefreshBatch:
    """What one refresh has read of a repository so far."""

    database: Database
    github: GitHub
    mirrors: Mirrors
    memory: RefreshMemory
    app: App
    before: RepoCopy
    scope: RefreshScope
    api: RepoApi = field(init=False)
    config: RepoConfigFile = field(init=False)
    merge_methods: tuple[str, ...] = field(init=False)
    cursors: RefreshCursors = field(init=False)
    stored_pulls: dict[int, PullCopy] = field(default_factory=dict)
    loaded_pulls: set[int] = field(default_factory=set)
    """The numbers that have been looked up in the store."""
    pulls: dict[int, PullCopy] = field(default_factory=dict)
    opened_at: dict[int, datetime] = field(default_factory=dict)
    """Of the open pull requests that a sweep has listed."""
    issues: dict[int, IssueCopy | None] = field(default_factory=dict)
    """Only those that changed, like `tips`. None where it is gone."""
    tips: dict[str, TipCopy | None] = field(default_factory=dict)
    commands: list[CommandPost] = field(default_factory=list)
    skipped: set[PostKey] = field(default_factory=set)
    ignored: set[PostKey] = field(default_factory=set)
    """Posts that are stored already, or too old. The `skipped` are stored, never to run."""
    bot_replies: dict[PostKey, BotComment] = field(default_factory=dict)
    """The bot's own comments that the store does not know, by what they answer."""
    since: datetime = field(init=False)
    """No older post is read, unless the bot has answered it."""
    has_all_comments: bool = False
    failures: int = 0

    def __post_init__(self) -> None:
        before = self.before
        self.api, self.config = repo_api(self.github, before), before.config
        self.merge_methods, self.cursors = before.merge_methods, before.cursors or RefreshCursors()
        self.since = before.commands_since
        if before.cursors is None and before.unread_since:
            self.since = min(self.since, before.unread_since)

    @property
    def repo_id(self) -> RepoId:
        return self.before.repo.id

    @property
    def is_first_refresh(self) -> bool:
        return self.before.cursors is None and self.before.unread_since is None

    @property
    def settled(self) -> set[PostKey]:
        return {(each.kind, each.id) for each in self.commands} | self.skipped | self.ignored

    @property
    def changed_pulls(self) -> list[PullCopy]:
        return [it for n, it in sorted(self.pulls.items()) if it != self.stored_pulls.get(n)]

    def now(self) -> datetime:
        return self.database.clock.now()

    def request_early_sweep(self) -> None:
        """Asks for an early sweep, as when GitHub's API lags its own webhooks."""
        self.failures += 1

    async def try_step(self, step: Awaitable[object]) -> None:
        """Leaves a step that fails to an early sweep, so that it holds up nothing else."""
        try:
            await step
        except (RateLimited, NotInstalled, RepoGone):
            raise
        except GitHubError as error:
            _log.warning("Left for the next sweep of %s: %s", self.api.full_name, error)
            self.failures += 1
        except Exception:
            _log.exception("Left for the next sweep of %s", self.api.full_name)
            self.failures += 1

    async def try_all(
        self, read: Callable[[int], Awaitable[object]], numbers: Iterable[int]
    ) -> bool:
        """Reads several things at once. True if all could be read."""

        # More would only wait for the API, each holding its request.
        slots = asyncio.Semaphore(CONCURRENT_REQUESTS)

        async def step(number: int) -> None:  # A step that is cancelled early never calls `read`.
            async with slots:
                await self.try_step(read(number))

        failures = self.failures
        for outcome in await asyncio.gather(*map(step, sorted(numbers)), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
        return self.failures == failures

    async def read_repository(self) -> None:
        """Reads the repository itself, and follows it if it has been renamed."""
        try:
            found = await repositories.get(self.api)
        except NotFound:
            raise RepoGone from None
        if found.id != self.repo_id or found.archived:
            raise RepoGone
        self.config = replace(self.config, repo=found.repo)
        self.merge_methods = found.merge_methods
        self.api = repo_api(self.github, replace(self.before, config=self.config))


def with_overlap(cursor: datetime | None) -> datetime | None:
    return None if cursor is None else cursor - OVERLAP


def newest(cursor: datetime | None, times: Iterable[datetime]) -> datetime | None:
    return max([*times, *([cursor] if cursor else [])], default=None)


def comments_since(copy: RepoCopy) -> datetime:
    """Every comment before this has been read, or is too old to be a command."""
    cursor = with_overlap(copy.cursors.comments) if copy.cursors else None
    return max(cursor, copy.commands_since) if cursor else copy.commands_since
