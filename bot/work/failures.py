"""Tells transient errors from the bot's own faults, which must not hold up other work."""

import logging
from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from bot.clock import Clock
from bot.git.errors import DamagedRepository, GitError, GitTimeout, RemoteError
from bot.github import errors
from bot.store.work import LeaseLost
from bot.work.metrics import count_error
from rules.keys import RepoId

OUTAGE_GRACE = timedelta(seconds=30)
"""Giving up at once would rewrite all of a repository's checks for each dropped connection."""
_FORGOTTEN_AFTER = timedelta(minutes=10)
"""Longer than any back-off, so what has not failed for this long is no longer being tried."""
_TRANSIENT = (
    *(errors.Unavailable, errors.MalformedResponse, errors.RateLimited),
    *(errors.NotInstalled, errors.Unauthorized),
    *(RemoteError, GitTimeout, DamagedRepository),
    *(DBAPIError, PoolTimeout, LeaseLost, OSError),
)
_log = logging.getLogger(__name__)


class GitDown(RemoteError):
    """Git keeps failing to read a repository. Work that does not need it should go on."""

    def __init__(self, repo: RepoId) -> None:
        super().__init__(f"git keeps failing to read repository {repo}")
        self.repo = repo


@dataclass(slots=True)
class _Outage:
    first: datetime
    last: datetime
    unanswered: set[Hashable] = field(default_factory=set)


class GitOutages:
    """Tracks git's failures by repository and task, as one task can work while another fails."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._outages: dict[tuple[RepoId, str], _Outage] = {}

    @contextmanager
    def track(
        self, repo: RepoId, task: str, questions: Collection[Hashable] = ()
    ) -> Iterator[None]:
        """Lets git's errors through until the task has failed for long, and then raises `GitDown`.

        A success ends the outage only once all the questions that failed have been answered.
        """
        outages, key, started = self._outages, (repo, task), self._clock.now()
        if key in outages and started - outages[key].last > _FORGOTTEN_AFTER:
            del outages[key]
        try:
            yield
        except GitError as error:
            outage = outages.setdefault(key, _Outage(started, started))
            outage.last = self._clock.now()
            outage.unanswered.update(questions)
            if outage.last - outage.first < OUTAGE_GRACE:
                raise
            count_error("git")
            _log.error("Going on without repository %s: %s", repo, error)
            raise GitDown(repo) from error
        if key in outages:
            outages[key].unanswered.difference_update(questions)
            if not outages[key].unanswered:
                del outages[key]


def report_or_raise(error: Exception, what: str) -> None:
    """Raises the error again if waiting may fix it. Otherwise reports it, and work goes on."""
    if isinstance(error, _TRANSIENT) and not isinstance(error, IntegrityError):
        raise error
    count_error(what)
    _log.error("A %s was set aside.", what, exc_info=error)


def report_unless_git_down(error: Exception, what: str) -> RepoId | None:
    """Like `report_or_raise`, but a repository that is cut off is returned, not waited for."""
    if isinstance(error, GitDown):
        return error.repo
    report_or_raise(error, what)
    return None
