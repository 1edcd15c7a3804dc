"""The shape of a finding's text, and the function with which each finding registers its own."""

from dataclasses import dataclass
from functools import singledispatch

from bot.report.advice import advise_commit
from bot.report.markdown import text
from bot.report.names import Names
from rules.findings import Finding
from rules.pulls import Pull


@dataclass(frozen=True, slots=True)
class LineAnnotation:
    """Plain text that GitHub shows beside a line of the diff."""

    path: str
    line: int
    message: str


@dataclass(frozen=True, slots=True)
class FindingText:
    """One finding in words, all of them Markdown."""

    title: str
    """One short line with no full stop. The most severe finding's becomes the check's title."""
    detail: str = ""
    step: str = ""
    """What to do next."""
    annotations: tuple[LineAnnotation, ...] = ()
    needs_commit: bool = False
    """The step is to commit something, so it is only shown through `next_step`."""

    def next_step(self, pull: Pull | None, names: Names) -> str:
        """The step, adjusted to the pull request whose check shows it, if any."""
        if self.needs_commit and self.step:
            return advise_commit(self.step, pull, names)
        return self.step


@singledispatch
def describe_finding(finding: Finding, names: Names) -> FindingText:
    raise NotImplementedError(f"{type(finding).__name__} has no wording.")


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def in_channel(finding: Finding, names: Names) -> str:
    """The words ` in CHANNEL`, or nothing in a project with only one channel."""
    several = len(names.snapshot.project.channels) > 1
    return f" in {text(finding.channel)}" if finding.channel and several else ""
