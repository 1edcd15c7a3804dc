"""The kinds of work. Each has a row for every key, and one worker at a time runs a row."""

from collections.abc import Awaitable, Callable, Mapping

from bot.github.rate_limits import WritePriority, write_priority
from bot.store.work import Lease, WorkRow
from bot.work import locations, locks
from bot.work.audit import lane as audit
from bot.work.checks import lane as checks
from bot.work.plans import lane as plans
from bot.work.prune import prune
from bot.work.refresh import installations, membership
from bot.work.refresh import lane as refresh
from bot.work.services import Services
from bot.work.train import lane as train
from bot.work.twins import lane as port

Lane = Callable[[Services, Lease], Awaitable[float | None]]
"""Returns the seconds until it wants to run again unprompted. An exception backs its row off."""


def _spending(priority: WritePriority, lane: Lane) -> Lane:
    async def run(services: Services, lease: Lease) -> float | None:
        with write_priority(priority):
            return await lane(services, lease)

    return run


LANES: Mapping[str, Lane] = {
    "installation": installations.run,
    "refresh": refresh.run,
    "membership": membership.run,
    "checks": checks.run,
    "train": _spending(WritePriority.LANDING, train.run),
    "audit": audit.run,
    "locks": locks.run,
    locations.LANE: locations.run,
    "plans": _spending(WritePriority.REPLY, plans.run),
    "port": _spending(WritePriority.REPLY, port.run),
    "prune": prune,
}

WOKEN_AT_START: tuple[WorkRow, ...] = (("installation", 0), ("prune", 0))
