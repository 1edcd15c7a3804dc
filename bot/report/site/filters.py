"""Narrowing a project to some of its pull requests."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace

from bot.report.markdown import listed, printable
from bot.report.site.documents import Backlog, Owed, Project, Pull
from bot.report.site.labels import OPEN_STATES


class BadFilter(Exception):
    """Its message names the cause and the cure."""


@dataclass(frozen=True, slots=True)
class Filters:
    """An empty one lets everything through."""

    channel: str = ""
    repo: str = ""
    author: str = ""
    state: str = ""

    def __bool__(self) -> bool:
        return any(astuple(self))

    def spelt_as_in(self, project: Project) -> "Filters":
        """Raises `BadFilter` for a name that the project does not have."""
        keys = {repo.name.lower(): repo.key for repo in project.repos}
        repo = keys.get(self.repo.strip().lower(), self.repo)
        return Filters(
            one_of("channel", self.channel, [channel.name for channel in project.channels]),
            one_of("repo", repo, list(keys.values())),
            printable(self.author.strip().removeprefix("@")),
            one_of("state", "_".join(self.state.replace("-", " ").split()), list(OPEN_STATES)),
        )

    def narrow(self, project: Project) -> Project:
        """Alerts and the train stay whole: they bear on every pull request of their channel."""
        channels = tuple(
            replace(
                channel, pulls=self._matching(channel.pulls), backlog=self._owed(channel.backlog)
            )
            for channel in project.channels
            if self.channel in ("", channel.name)
        )
        others = () if self.channel else self._matching(project.other_pulls)
        return replace(project, channels=channels, other_pulls=others)

    def _matching(self, pulls: Iterable[Pull]) -> tuple[Pull, ...]:
        return tuple(pull for pull in pulls if self._lets(pull) and self.state in ("", pull.state))

    def _owed(self, backlog: Backlog | None) -> Backlog | None:
        return backlog and replace(backlog, changes=tuple(filter(self._lets, backlog.changes)))

    def _lets(self, change: Pull | Owed) -> bool:
        return self.repo in ("", change.repo) and self.author.lower() in ("", change.author.lower())


def one_of(what: str, written: str, known: list[str]) -> str:
    written = written.strip()
    if not written or written in known:
        return written
    for name in known:
        if name.lower() == written.lower():
            return name
    raise BadFilter(f"There is no {what} “{printable(written[:100])}”. Give {listed(known, 'or')}.")
