"""Builds the lanes. Each has a work row for every key, and one worker at a time runs a row."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from bot.github.rate_limits import WritePriority, write_priority
from bot.store import releases, twins
from bot.store.tables import prunable_tables, prune_some
from bot.store.work import Lease, WorkRow
from bot.work import locations
from bot.work.audit.lane import AuditLane
from bot.work.context.loader import ProjectLoader
from bot.work.context.resolver import FactSources
from bot.work.locks import LocksLane
from bot.work.plans.lane import PlansLane
from bot.work.project_lane import ProjectLane
from bot.work.refresh import installations
from bot.work.refresh.lane import RefreshLane
from bot.work.refresh.membership import MembershipLane
from bot.work.releases.lane import ReleasesLane
from bot.work.services import Services
from bot.work.train.lane import TrainLane
from bot.work.twins.lane import TwinsLane

ROWS_AT_ONCE = 2000
_HOUR = 3600


async def prune(lease: Lease) -> float:
    most = 0
    for table in prunable_tables():
        async with lease.transaction() as connection:
            most = max(most, await prune_some(connection, table, lease.clock.now(), ROWS_AT_ONCE))
    return 0 if most >= ROWS_AT_ONCE else _HOUR


Lane = Callable[[Lease], Awaitable[float | None]]
"""Returns the seconds until it wants to run again unprompted. An exception backs its row off."""
WOKEN_AT_START: tuple[WorkRow, ...] = (("installation", 0), ("prune", 0))


def make_lanes(services: Services) -> Mapping[str, Lane]:
    """The lanes of one process, by their names in the store. Each owns what it keeps in memory."""
    settings, github, mirrors = services.settings, services.github, services.mirrors
    sources = FactSources(services.database, github, mirrors)
    projects = ProjectLoader(sources, settings.github_url, settings.merge_train_public_url)
    twins_lane, locations_lane = TwinsLane(projects), locations.LocationsLane(projects)
    return {
        "installation": partial(installations.run, github, settings.merge_train_sweep_interval),
        "refresh": RefreshLane(github, mirrors, services.clock).run,
        "membership": MembershipLane().run,
        "checks": ProjectLane(projects, twins_lane, locations_lane).run,
        "train": _with_priority(WritePriority.LANDING, TrainLane(projects).run),
        "audit": AuditLane(projects).run,
        "locks": LocksLane(projects).run,
        locations.LANE: locations_lane.run,
        "plans": _with_priority(WritePriority.REPLY, PlansLane(projects).run),
        twins.LANE: _with_priority(WritePriority.REPLY, twins_lane.run),
        releases.LANE: _with_priority(WritePriority.REPLY, ReleasesLane(projects).run),
        "prune": prune,
    }


def _with_priority(priority: WritePriority, lane: Lane) -> Lane:
    async def run(lease: Lease) -> float | None:
        with write_priority(priority):
            return await lane(lease)

    return run
