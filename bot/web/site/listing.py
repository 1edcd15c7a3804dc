"""Builds each project's row in the list of projects."""

from dataclasses import replace

from cachetools import TTLCache

from bot.report.site.documents import SiteProjectSummary, SiteSummary
from bot.store.copies.projects import ProjectCopy
from bot.store.site_queries import lane_tokens
from bot.web.site.overview import cached_overview
from bot.web.site.refs import project_summary
from bot.web.site.visits import Site
from rules.keys import RepoId

_MOST_PROJECTS = 2000
_KEPT_SECONDS = 300


class ProjectListing:
    """Keeps each project's alerts and counts until one of its lanes has run.

    They are small, so a long list of quiet projects reads no pull request.
    """

    def __init__(self, site: Site) -> None:
        self._site = site
        self._kept: TTLCache[RepoId, tuple[object, SiteSummary | None]] = TTLCache(
            _MOST_PROJECTS, _KEPT_SECONDS, site.services.clock.monotonic
        )

    async def row(self, copy: ProjectCopy) -> SiteProjectSummary:
        """Only for a project that the visitor may see."""
        home = copy.project.home
        async with self._site.services.database.reading() as connection:
            version = copy, await lane_tokens(connection, home)
        kept, summary = self._kept.get(home, (None, None))
        if kept != version:
            summary = (await cached_overview(self._site, copy)).summary
            self._kept[home] = version, summary
        return replace(project_summary(self._site, copy), summary=summary)
