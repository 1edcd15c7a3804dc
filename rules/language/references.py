"""Parses references to pull requests and commits, in every way that people write them."""

import re
from dataclasses import dataclass

from rules.problems import ParseError, Problem, ProblemCode
from rules.vocabulary import Reference


@dataclass(frozen=True, slots=True)
class NameScope:
    """The channel and repository names that are known where a text is written.

    It is hashable, so that results can be cached by text and scope. Names are in lower case.
    """

    channels: tuple[str, ...] = ()
    """As the config spells them."""
    own_names: frozenset[str] = frozenset()
    """Every name of this repository: `vllm#1, #2` is not ambiguous in vllm."""
    repo_names: frozenset[str] = frozenset()
    """Every name known to mean a repository: it tells `b12x #3` from `whether #3`."""
    renamed: frozenset[tuple[str, str]] = frozenset()
    """The old and the present name of each channel that was renamed after the text was written."""


MAX_RANGE = 100
_MAX_NUMBER = 2**31 - 1

NAME = r"[A-Za-z0-9_.][A-Za-z0-9_.-]{0,99}"
FULL_NAME = rf"[A-Za-z0-9][A-Za-z0-9_-]{{0,38}}/{NAME}"
SHA = r"[0-9a-fA-F]{7,40}"
_REPO = rf"(?:{FULL_NAME}|{NAME})"
_END = r"(?![\w#@]|\.[0-9])"
_DASH = r"(?:[-\u2013\u2014]|\.\.\.?)"
_FILLER = r"(?:pull requests?|pulls?|prs?|commits?|issues?|both|also|then|the|see)"
_VERB = r"(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|needs|requires)"
_NO_NAME = rf"(?!(?:{_FILLER}|{_VERB}|and|or|with|plus|to|in|on|not|of|by|from|for|as)\b)"

_URL = re.compile(
    rf"(?:https?://[^\s/]{{1,255}}|(?:www\.)?github\.com)/(?P<repo>{FULL_NAME})/"
    rf"(?:(?:pulls?|issues)/(?P<number>[0-9]+)|commits?/(?P<commit>{SHA}))(?!\w)"
    r"(?:\.diff|\.patch)?(?:[/?#](?:[\w/?#=&%.-]{0,300}[\w/])?)?",
    re.I,
)
_NUMBER = re.compile(
    rf"(?:{_FILLER} ?){{0,3}}(?=#)|(?:{_FILLER} ){{0,3}}(?P<repo>{_REPO})(?=#)", re.I
)
_SPACED_REPO = re.compile(
    rf"(?:{_FILLER} ){{0,3}}{_NO_NAME}(?P<repo>{_REPO}) (?:(?:prs?|pull requests?) ?)?(?=#)", re.I
)
_SPAN = re.compile(
    rf"#(?P<first>[0-9]+)(?:@(?P<head>{SHA})"
    rf"|(?:{_DASH}| {_DASH} (?=#|[0-9]+(?:,|$)))#?(?P<last>[0-9]+))?{_END}(?!{_DASH}#?[0-9])"
)
_COMMIT = re.compile(rf"(?:{_FILLER} ){{0,3}}(?P<repo>{_REPO})?@(?P<commit>{SHA}){_END}", re.I)
_BARE_COMMIT = re.compile(
    # A run of digits is more likely a measurement, and a run of letters a word.
    rf"(?:commits? `?)?(?=[0-9]{{0,39}}[a-f])(?=[a-f]{{0,39}}[0-9])(?P<commit>{SHA}){_END}(?![-/])",
    re.I,
)
_FILLERS = re.compile(rf"(?:{_FILLER} ){{0,3}}", re.I)
MAYBE_REFERENCE = re.compile(rf"#[0-9]|@{SHA}\b|/(?:pulls?|issues)/[0-9]|/commits?/{SHA}")
"""Finds what may be a reference, anywhere in a text."""


@dataclass(frozen=True, slots=True)
class ReferenceMention:
    """One reference or one range, and where it stands in its text."""

    references: tuple[Reference, ...]
    start: int
    end: int
    head: str | None = None
    """The commit in `#12@abc1234`."""
    spaced: bool = False
    """Written as `b12x #3`, where the word may be no repository at all."""

    @property
    def repo(self) -> str | None:
        return self.references[0].repo


def is_reference_url(url: str) -> bool:
    return _URL.match(url) is not None


def mention_at(text: str, start: int) -> ReferenceMention | None:
    """The mention at `start`, if any. Raises `ParseError` for an impossible number or range."""
    fillers = _FILLERS.match(text, start)
    if found := _URL.match(text, fillers.end() if fillers else start):
        if found["commit"]:
            return _commit(found, start)
        reference = Reference(found["repo"], _number(found["number"]))
        return ReferenceMention((reference,), start, found.end())
    for pattern in (_NUMBER, _SPACED_REPO):
        if (named := pattern.match(text, start)) and (span := _SPAN.match(text, named.end())):
            references = tuple(Reference(named["repo"], number) for number in _numbers(span))
            head = span["head"] and span["head"].lower()
            return ReferenceMention(references, start, span.end(), head, pattern is _SPACED_REPO)
    found = _COMMIT.match(text, start) or _BARE_COMMIT.match(text, start)
    return _commit(found, start) if found else None


def _commit(found: re.Match[str], start: int) -> ReferenceMention:
    reference = Reference(found.groupdict().get("repo"), commit=found["commit"].lower())
    return ReferenceMention((reference,), start, found.end())


def _number(digits: str) -> int:
    if len(digits) > len(str(_MAX_NUMBER)) or not 0 < int(digits) <= _MAX_NUMBER:
        raise ParseError(Problem(ProblemCode.BAD_REFERENCE, found=f"#{digits}"))
    return int(digits)


def _numbers(span: re.Match[str]) -> range:
    first = _number(span["first"])
    digits = span["last"] or span["first"]
    if len(digits) > len(str(_MAX_NUMBER)) or int(digits) - first >= MAX_RANGE:
        raise ParseError(Problem(ProblemCode.RANGE_TOO_LONG, found=span[0], limit=MAX_RANGE))
    if int(digits) < first:
        raise ParseError(Problem(ProblemCode.BACKWARD_RANGE, found=span[0]))
    return range(first, _number(digits) + 1)
