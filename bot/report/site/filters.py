"""Filters a project's page by a search, and by channel, repository, author and state."""

import re
from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass, replace
from urllib.parse import urlencode

from bot.report.markdown import listed, one_line, printable
from bot.report.site.briefing import NEEDS_PERSON
from bot.report.site.documents import (
    SiteBacklog,
    SiteBacklogChange,
    SiteChannel,
    SiteEvent,
    SiteProject,
    SitePull,
)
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
    q: str = ""
    """A search: each of its words must be in the title, the number or the author."""

    def __bool__(self) -> bool:
        return any(astuple(self))

    @property
    def narrows_lists(self) -> bool:
        """Whether it looks for certain pull requests, and not just at one channel."""
        return bool(replace(self, channel=""))

    def query(self, **changes: str) -> str:
        """The part of a URL, with its `?`, that asks for these filters with some changed."""
        wanted = {name: value for name, value in (asdict(self) | changes).items() if value}
        return f"?{urlencode(wanted)}" if wanted else ""

    def normalize(self, project: SiteProject) -> "ProjectFilters":
        """Spell each value as the project does. Raises `BadFilter` for one that it lacks."""
        keys = {repo.name.lower(): repo.key for repo in project.repos}
        repo = keys.get(self.repo.strip().lower(), self.repo)
        return ProjectFilters(
            match_choice("channel", self.channel, [channel.name for channel in project.channels]),
            match_choice("repo", repo, list(keys.values())),
            printable(self.author.strip().removeprefix("@")),
            match_choice(
                "state",
                "_".join(self.state.replace("-", " ").split()),
                [NEEDS_PERSON, *OPEN_STATES],
            ),
            one_line(self.q),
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
        events = tuple(it for it in project.recent_events if self._shows(it, channels))
        merges = tuple(it for it in project.recent_merges if self.channel in ("", *it.channels))
        return replace(
            project,
            channels=channels,
            other_pulls=others,
            recent_events=events,
            recent_merges=merges,
        )

    def _shows(self, event: SiteEvent, channels: Iterable[SiteChannel]) -> bool:
        tips = {(tip.repo, tip.name) for channel in channels for tip in channel.branches}
        moved = any((move.repo, move.branch) in tips for move in event.moves)
        return self.channel in ("", event.channel) or moved

    def _filter_pulls(self, pulls: Iterable[SitePull]) -> tuple[SitePull, ...]:
        return tuple(it for it in pulls if self._has_state(it) and self._matches(it))

    def _has_state(self, pull: SitePull) -> bool:
        return pull.needs_person if self.state == NEEDS_PERSON else self.state in ("", pull.state)

    def _filter_backlog(self, backlog: SiteBacklog | None) -> SiteBacklog | None:
        return backlog and replace(backlog, changes=tuple(filter(self._matches, backlog.changes)))

    def _matches(self, change: SitePull | SiteBacklogChange) -> bool:
        return (
            self.repo in ("", change.repo)
            and self.author.lower() in ("", change.author.lower())
            and all(_is_found(word, change) for word in self.q.casefold().split())
        )


def _is_found(word: str, change: SitePull | SiteBacklogChange) -> bool:
    """A number is matched whole, so that `12` does not find #120."""
    title, author = (change.title or "").casefold(), change.author.casefold()
    if word in (str(change.pr), f"#{change.pr}", str(change).casefold(), change.url.casefold()):
        return True
    if word.removeprefix("#").isdecimal():
        return re.search(rf"(?<!\d){word}(?!\d)", title) is not None
    if word.startswith("@") and author.startswith(word[1:]):
        return True
    return word in title or word in author


def match_choice(what: str, written: str, known: list[str]) -> str:
    written = written.strip()
    if not written or written in known:
        return written
    for name in known:
        if name.lower() == written.lower():
            return name
    raise BadFilter(f"There is no {what} “{printable(written[:100])}”. Give {listed(known, 'or')}.")
