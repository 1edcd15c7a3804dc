"""One finding in words. Each situation registers its own function with `word`."""

from dataclasses import dataclass
from functools import singledispatch

from bot.report.markdown import text
from bot.report.names import Names
from rules.findings import Finding


@dataclass(frozen=True, slots=True)
class Remark:
    """Shown beside a line of the diff. Plain text."""

    path: str
    line: int
    message: str


@dataclass(frozen=True, slots=True)
class Wording:
    """All of it is Markdown."""

    title: str
    """One short line with no full stop. The weightiest becomes the check's title."""
    detail: str = ""
    step: str = ""
    """What to do next."""
    remarks: tuple[Remark, ...] = ()


@singledispatch
def word(finding: Finding, names: Names) -> Wording:
    raise NotImplementedError(f"{type(finding).__name__} has no wording.")


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def in_channel(finding: Finding, names: Names) -> str:
    """A project of one channel has no use for its name."""
    several = len(names.snapshot.project.channels) > 1
    return f" in {text(finding.channel)}" if finding.channel and several else ""
