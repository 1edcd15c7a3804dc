"""Waits out a 403 or 404 for a write. GitHub gives those in passing, and names no cause."""

from bot.github.errors import TransientRefusal
from bot.work.train.run import TrainRun
from rules.keys import RepoId

_BELIEVED_AFTER = 15 * 60.0
_FORGOTTEN_AFTER = 10 * 60.0
"""Longer than any back-off, so what has not been refused for this long is no longer being tried."""


class _Refusals(dict[tuple[RepoId, str], tuple[float, float]]):
    """When each kind of write was first refused, and when last."""


def wait_out(run: TrainRun, repo: RepoId, write: str, reason: str) -> None:
    """Raises, so that the write is tried again later, until the refusal has lasted."""
    refusals = run.context.services.cache(_Refusals, run.context.home)
    now = run.context.services.clock.monotonic()
    first, last = refusals.get((repo, write), (now, now))
    first = now if now - last > _FORGOTTEN_AFTER else first
    refusals[repo, write] = first, now
    if now - first < _BELIEVED_AFTER:
        raise TransientRefusal(f"a {write} in repository {repo}", None, reason)


def succeeded(run: TrainRun, repo: RepoId, write: str) -> None:
    run.context.services.cache(_Refusals, run.context.home).pop((repo, write), None)
