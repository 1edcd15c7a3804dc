"""Finds what a drafted plan leaves of its text, so that nothing is dropped without a word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from rules.language.clauses import clip_reason, collapse_spaces
from rules.language.prose import ProseLine
from rules.language.references import MAYBE_REFERENCE
from rules.plans.passages import Sentence
from rules.vocabulary import Reference

_LINE_END = re.compile(r"\r\n?|\n")
_LINK_DEFINITION = re.compile(r" {0,3}\[[^\]]+\]: ")


class LeftoverCause(Enum):
    """Why a sentence, or a part of it, adds nothing to a draft."""

    NOT_UNDERSTOOD = auto()
    MERGED = auto()
    NO_BRANCH = auto()
    """Its repository is outside the project, or has no branch in the channel."""
    ACROSS_REPOS = auto()
    """A twin, or an included change, would be in another repository."""
    QUOTED = auto()


@dataclass(frozen=True, slots=True)
class Leftover:
    """A sentence that is handed back with a draft."""

    line: int
    sentence: str
    cause: LeftoverCause = LeftoverCause.NOT_UNDERSTOOD
    changes: tuple[Reference, ...] = ()
    """Those that it names in vain. Empty where it speaks of a change without naming it."""


@dataclass(slots=True)
class Reading:
    """What was made of one sentence."""

    line: int
    sentence: Sentence
    used: set[Reference] = field(default_factory=set)
    """The changes of which it made a step, a rule or an exclusion."""
    refused: dict[Reference, LeftoverCause] = field(default_factory=dict)
    is_vague: bool = False
    """It states a rule, and does not name both changes."""


def find_leftovers(readings: Sequence[Reading]) -> Iterator[Leftover]:
    """Goes by sentence: that a change is a step does not make a later remark on it understood."""
    for reading in readings:
        causes: dict[LeftoverCause, list[Reference]] = {}
        for change in dict.fromkeys(reading.sentence.changes):
            if change in reading.refused or change not in reading.used:
                cause = reading.refused.get(change, LeftoverCause.NOT_UNDERSTOOD)
                causes.setdefault(cause, []).append(change)
        if reading.is_vague or MAYBE_REFERENCE.search(reading.sentence.masked()):
            causes.setdefault(LeftoverCause.NOT_UNDERSTOOD, [])
        text = clip_reason(reading.sentence.text)
        yield from (Leftover(reading.line, text, why, tuple(it)) for why, it in causes.items())


def find_quoted(body: str, prose: Sequence[ProseLine]) -> Iterator[Leftover]:
    """The lines with a reference that are not the author's own words, such as quotes and code."""
    read = {line.number for line in prose}
    for number, line in enumerate(_LINE_END.split(body), 1):
        if number not in read and MAYBE_REFERENCE.search(line) and not _LINK_DEFINITION.match(line):
            yield Leftover(number, clip_reason(collapse_spaces(line)), LeftoverCause.QUOTED)
