"""Reads a pull request's number from the subject of the commit that landed it."""

import re
from collections.abc import Sequence

from rules.keys import Sha

_NUMBER = r"([1-9][0-9]{0,8})"
_SQUASHED = re.compile(rf"\(#{_NUMBER}\)\s*$")
_MERGED = re.compile(
    rf"^merge (?:\w+ )?#{_NUMBER}\b|\b(?:pull request|PR) ?#?{_NUMBER}\b|\bpull/{_NUMBER}/head\b",
    re.IGNORECASE,
)


def number_in_subject(subject: str, parents: Sequence[Sha]) -> int | None:
    """The number as GitHub and builders write it. One that is only mentioned does not count."""
    found = _MERGED.search(subject) if len(parents) > 1 else None
    found = found or _SQUASHED.search(subject)
    return int(found[found.lastindex or 0]) if found else None
