"""The data of the page of figures. Like `documents`, it is a public contract.

Times are in seconds, days are in UTC, and what is not known is None.
"""

from dataclasses import dataclass
from datetime import date

from bot.report.site.documents import SiteFlakyCheck


@dataclass(frozen=True, slots=True)
class SiteLandings:
    """The pull requests that the train landed in some span of time."""

    landed_count: int | None
    forced_count: int | None
    timed_count: int | None
    """Those that the two times are of."""
    median_time: int | None
    p90_time: int | None


@dataclass(frozen=True, slots=True)
class SiteDay(SiteLandings):
    """One day's landings."""

    day: date


@dataclass(frozen=True, slots=True)
class SiteDeparture:
    """How many units left the queue for one reason."""

    code: str
    count: int


@dataclass(frozen=True, slots=True)
class SiteBranchFlake(SiteFlakyCheck):
    """A flaky check, with the branch on which it is."""

    branch: str


@dataclass(frozen=True, slots=True)
class SiteDayAhead:
    """How many changes a channel was ahead by at one day's last audit."""

    day: date
    count: int | None


@dataclass(frozen=True, slots=True)
class SiteLead:
    """How far a channel was ahead of the one that it promotes to."""

    channel: str
    promotes_to: str
    days: tuple[SiteDayAhead, ...]


@dataclass(frozen=True, slots=True)
class SiteFigures:
    """A project's page of figures. Days come oldest first, and the last is today."""

    channel: str | None
    total: SiteLandings
    days: tuple[SiteDay, ...]
    departures: tuple[SiteDeparture, ...]
    flaky_checks: tuple[SiteBranchFlake, ...]
    leads: tuple[SiteLead, ...]
