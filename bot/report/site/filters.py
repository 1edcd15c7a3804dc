"""Filters a project's page by channel, repository, author and state."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace

from bot.report.markdown import listed, printable
from bot.report.site.documents import SiteBacklog, SiteBacklogChange, SiteProject, SitePull
from bot.report.site.labels import OPEN_STATES


class BadFilter(Exception):
    """A filter has an unknown value. The message names the cause and the fix."""


@dataclass(frozen=True, slots=True)
class ProjectFilters:
    """The filters of a project's page. An empty one lets everything through."""

    channel: str = ""
    repo: str = ""
    author: str = ""
    state: str = ""

    def __bool__(self) -> bool:
        return any(astuple(self))

    def normalize(self, project: SiteProject) -> "ProjectFilters":
        """Spell each value as the project does. Raises `BadFilter` for one that it lacks."""
        keys = {repo.name.lower(): repo.key for repo in project.repos}
        repo = keys.get(self.repo.strip().lower(), self.repo)
        return ProjectFilters(
            match_choice("channel", self.channel, [channel.name for channel in project.channels]),
            match_choice("repo", repo, list(keys.values())),
            printable(self.author.strip().removeprefix("@")),
            match_choice(
                "state", "_".join(self.state.replace("-", " ").split()), list(OPEN_STATES)
            ),
        )

    def apply(self, project: SiteProject) -> SiteProject:
        """Drop what does not match. Alerts and the train stay, as they bear on a whole channel."""
        channels = tuple(
            replace(
                channel,
                pulls=self._filter_pulls(channel.pulls),
                backlog=self._filter_backlog(channel.backlog),
            )
            for channel in project.channels
            if self.channel in ("", channel.name)
        )
        others = () if self.channel else self._filter_pulls(project.other_pulls)
        return replace(project, channels=channels, other_pulls=others)

    def _filter_pulls(self, pulls: Iterable[SitePull]) -> tuple[SitePull, ...]:
        return tuple(it for it in pulls if self._matches(it) and self.state in ("", it.state))

    def _filter_backlog(self, backlog: SiteBacklog | None) -> SiteBacklog | None:
        return backlog and replace(backlog, changes=tuple(filter(self._matches, backlog.changes)))

    def _matches(self, change: SitePull | SiteBacklogChange) -> bool:
        return self.repo in ("", change.repo) and self.author.lower() in ("", change.author.lower())


def match_choice(what: str, written: str, known: list[str]) -> str:
    written = written.strip()
    if not written or written in known:
        return written
    for name in known:
        if name.lower() == written.lower():
            return name
    raise BadFilter(f"There is no {what} “{printable(written[:100])}”. Give {listed(known, 'or')}.")
