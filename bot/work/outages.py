"""Git's failures in one repository. A short one is waited out; a lasting one is worked around."""

import logging
from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bot.git.errors import GitError, RemoteError
from bot.work.services import Services
from rules.keys import RepoId

PATIENCE = timedelta(seconds=30)
"""Giving up at once would rewrite all of a repository's checks for each dropped connection."""
_FORGOTTEN_AFTER = timedelta(minutes=10)
"""Longer than any back-off, so what has not failed for this long is no longer being tried."""
_log = logging.getLogger(__name__)


class CutOff(RemoteError):
    """Waiting has not helped, so what does not need this repository should go on without it."""

    def __init__(self, repo: RepoId) -> None:
        super().__init__(f"git keeps failing to read repository {repo}")
        self.repo = repo


@dataclass(slots=True)
class _Outage:
    first: datetime
    last: datetime
    unanswered: set[Hashable] = field(default_factory=set)


class _Outages(dict[tuple[RepoId, str], _Outage]):
    """By task, as one that needs no fetch can succeed while another fails."""


@contextmanager
def patiently(
    services: Services, repo: RepoId, task: str, questions: Collection[Hashable] = ()
) -> Iterator[None]:
    """Git's errors pass through until the task has failed for long enough, and then `CutOff`.

    A success ends the outage only once all the questions that failed have been answered.
    """
    outages, key, started = services.cache(_Outages, None), (repo, task), services.clock.now()
    if key in outages and started - outages[key].last > _FORGOTTEN_AFTER:
        del outages[key]
    try:
        yield
    except GitError as error:
        outage = outages.setdefault(key, _Outage(started, started))
        outage.last = services.clock.now()
        outage.unanswered.update(questions)
        if outage.last - outage.first < PATIENCE:
            raise
        services.metrics.errors.labels("git").inc()
        _log.error("Going on without repository %s: %s", repo, error)
        raise CutOff(repo) from error
    if key in outages:
        outages[key].unanswered.difference_update(questions)
        if not outages[key].unanswered:
            del outages[key]
