"""Builds a project's page of figures."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from statistics import median

from aiohttp import web
from cachetools import LRUCache

from bot.report.site import figure_documents as documents
from bot.report.site import figures as words
from bot.report.site.filters import match_choice
from bot.store import audit_counts, train_figures, trains
from bot.store.copies.projects import ProjectCopy
from bot.store.database import Database
from bot.web.site.refs import fields_of, project_summary
from bot.web.site.visits import Visit
from rules.keys import RepoId
from rules.train.ci_history import find_flaky_checks
from rules.train.figures import Landing, percentile, timed
from rules.train.state import Train

_MOST_KEPT = 32
_Counted = tuple[
    documents.SiteLandings, tuple[documents.SiteDay, ...], tuple[documents.SiteDeparture, ...]
]


class FiguresPage:
    """Answers the page's route. It counts the history again only when that has grown."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._counted: LRUCache[Hashable, tuple[Hashable, _Counted]] = LRUCache(_MOST_KEPT)
        self._counting = asyncio.Lock()

    async def __call__(self, visit: Visit) -> web.Response:
        copy, query = await visit.project(), visit.request.query
        period = match_choice("number of days", query.get("days", ""), [*map(str, words.PERIODS)])
        channel = match_choice("channel", query.get("channel", ""), list(copy.project.channels))
        today = visit.services.clock.now().astimezone(UTC).date()
        days = [today - timedelta(ago) for ago in range(int(period or words.USUAL_PERIOD))][::-1]
        document = await self.load(copy, channel or None, days)
        return await visit.reply(
            document,
            "figures",
            project=project_summary(visit.site, copy),
            channels=list(copy.project.channels),
            view=None if visit.wants_json else words.present(document),
        )

    async def load(
        self, copy: ProjectCopy, channel: str | None, days: Sequence[date]
    ) -> documents.SiteFigures:
        home = copy.project.home
        async with self._database.reading() as connection:
            train = await trains.get(connection, home)
            ahead = await audit_counts.since(connection, home, days[0])
            first = await train_figures.first_run_at(connection, home)
            version = days[-1], first, await train_figures.last_counted_id(connection, home)
        key = home, channel, len(days)
        kept = self._counted.get(key)
        if kept is None or kept[0] != version:
            async with self._counting:
                kept = self._counted.get(key)
                if kept is None or kept[0] != version:
                    counted = await _count(self._database, home, channel, days, first)
                    kept = self._counted[key] = version, counted
        flaky, leads = _flaky_checks(copy, channel, train), _leads(copy, channel, days, ahead)
        return documents.SiteFigures(channel, *kept[1], tuple(flaky), tuple(leads))


async def _count(
    database: Database,
    home: RepoId,
    channel: str | None,
    days: Sequence[date],
    first: datetime | None,
) -> _Counted:
    tally = await train_figures.tally(
        database, home, channel, datetime.combine(days[0], time(), UTC)
    )
    by_day = defaultdict(list)
    for landing in tally.landings:
        by_day[landing.at.astimezone(UTC).date()].append(landing)
    # Before its first run the train was not in use, or its store has been lost since.
    known = {day: by_day[day] for day in days if first and day >= first.astimezone(UTC).date()}
    departures = sorted(tally.departures.items(), key=lambda it: (-it[1], it[0]))
    return (
        _summarize([it for each in known.values() for it in each] if known else None),
        tuple(documents.SiteDay(**fields_of(_summarize(known.get(it))), day=it) for it in days),
        tuple(documents.SiteDeparture(*each) for each in departures),
    )


def _summarize(landings: Sequence[Landing] | None) -> documents.SiteLandings:
    if landings is None:
        return documents.SiteLandings(None, None, None, None, None)
    seconds = timed(landings)
    return documents.SiteLandings(
        landed_count=len(landings),
        forced_count=sum(it.forced for it in landings),
        timed_count=len(seconds),
        median_time=round(median(seconds)) if seconds else None,
        p90_time=percentile(seconds, 90),
    )


def _flaky_checks(
    copy: ProjectCopy, channel: str | None, train: Train
) -> Iterator[documents.SiteBranchFlake]:
    project = copy.project
    for it in find_flaky_checks(train.runs):
        repo = it.branch.repo
        is_shown = channel is None or project.channels[channel].branch_in(repo) == it.branch
        if is_shown and repo in project.repos:
            alias = project.aliases[repo]
            yield documents.SiteBranchFlake(alias, it.name, it.flakes, it.runs, it.branch.name)


def _leads(
    copy: ProjectCopy, channel: str | None, days: Sequence[date], ahead: audit_counts.AheadCounts
) -> Iterator[documents.SiteLead]:
    for name in copy.project.channels:
        target = copy.membership.channel(name).promotes_to
        if target and channel in (None, name, target):
            counts = (documents.SiteDayAhead(day, ahead.get((name, target, day))) for day in days)
            yield documents.SiteLead(name, target, tuple(counts))
