"""Telling trouble that passes from a fault of ours, which must not hold up other work."""

import logging

from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from bot.git.errors import DamagedRepository, GitTimeout, RemoteError
from bot.github.errors import (
    MalformedResponse,
    NotInstalled,
    RateLimited,
    Unauthorized,
    Unavailable,
)
from bot.store.work import LeaseLost
from bot.work.outages import CutOff
from bot.work.services import Services
from rules.keys import RepoId

_PASSING = (
    *(Unavailable, MalformedResponse, RateLimited, NotInstalled, Unauthorized),
    *(RemoteError, GitTimeout, DamagedRepository),
    *(DBAPIError, PoolTimeout, LeaseLost, OSError),
)
_log = logging.getLogger(__name__)


def set_aside(services: Services, error: Exception, what: str) -> None:
    """Raises the error again if waiting may cure it. Otherwise reports it, and work goes on."""
    if isinstance(error, _PASSING) and not isinstance(error, IntegrityError):
        raise error
    services.metrics.errors.labels(what).inc()
    _log.error("A %s was set aside.", what, exc_info=error)


def give_up(services: Services, error: Exception, what: str) -> RepoId | None:
    """Like `set_aside`, but waits for no repository that is cut off. Returns that repository."""
    if isinstance(error, CutOff):
        return error.repo
    set_aside(services, error, what)
    return None
