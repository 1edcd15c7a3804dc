"""One finding in words. Each situation registers its own function with `word`."""

from dataclasses import dataclass
from functools import singledispatch

from bot.report.advice import advise_commit
from bot.report.markdown import text
from bot.report.names import Names
from rules.findings import Finding
from rules.pulls import Pull


@dataclass(frozen=True, slots=True)
class LineAnnotation:
    """Shown beside a line of the diff. Plain text."""

    path: str
    line: int
    message: str


@dataclass(frozen=True, slots=True)
class FindingText:
    """All of it is Markdown."""

    title: str
    """One short line with no full stop. The weightiest becomes the check's title."""
    detail: str = ""
    step: str = ""
    """What to do next."""
    annotations: tuple[LineAnnotation, ...] = ()
    needs_commit: bool = False
    """The step is to commit something, so it is only shown through `next_step`."""

    def next_step(self, pull: Pull | None, names: Names) -> str:
        """For the pull request whose check it is on, if any."""
        return (
            advise_commit(self.step, pull, names) if self.needs_commit and self.step else self.step
        )


@singledispatch
def describe_finding(finding: Finding, names: Names) -> FindingText:
    raise NotImplementedError(f"{type(finding).__name__} has no wording.")


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def in_channel(finding: Finding, names: Names) -> str:
    """A project of one channel has no use for its name."""
    several = len(names.snapshot.project.channels) > 1
    return f" in {text(finding.channel)}" if finding.channel and several else ""
