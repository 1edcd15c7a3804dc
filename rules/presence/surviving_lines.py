"""Follows added lines by their text, as later commits rewrite them or move them in their file."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from rules.keys import Sha
from rules.presence.branch import FileRevision
from rules.presence.edits import Diff, significant_lines
from rules.presence.patches import Piece

SHORTEST_MOVE = 20
"""Fewer characters than this turn up elsewhere by chance."""
_MOST_PAIRS = 10_000
_WORD = re.compile(rb"[\w\x80-\xff]+")


class SurvivingLines(NamedTuple):
    lines: frozenset[bytes]
    """Its lines that are left, and those that the others were reworded into."""
    deleted_by: Sha | None
    """The commit after which fewer than half as many were left."""


def follow_lines(piece: Piece, later: Sequence[tuple[FileRevision, Diff]]) -> SurvivingLines:
    lines = piece.added
    for step, diff in later:
        if lost := lines & diff.removed:
            lines = lines - lost | _in_place_of(lost, diff)
            if len(lines) < len(piece.added) / 2:
                return SurvivingLines(frozenset(), step.commit)
    return SurvivingLines(lines, None)


def _in_place_of(lost: frozenset[bytes], diff: Diff) -> set[bytes]:
    found = set(lost & diff.added)
    if sum(len(line.strip()) for line in found) < SHORTEST_MOVE:
        found.clear()
    for edit in diff.edits:
        own = lost.intersection(edit.removed)
        if own and len(edit.removed) * len(edit.added) <= _MOST_PAIRS:
            found.update(
                _rewordings(own, significant_lines(edit.removed), significant_lines(edit.added))
            )
    return found


def _rewordings(
    own: frozenset[bytes], removed: frozenset[bytes], added: frozenset[bytes]
) -> Iterator[bytes]:
    """For each of our lines, the added one most like it, unless that is more like another."""
    words = {line: frozenset(_WORD.findall(line)) for line in removed | added}

    def likeness(one: bytes, other: bytes) -> float:
        return 2 * len(words[one] & words[other]) / (len(words[one]) + len(words[other]))

    for line in own if added else ():
        heir = max(sorted(added), key=partial(likeness, line))
        rival = max((likeness(other, heir) for other in removed - own), default=0)
        if likeness(line, heir) >= 1 / 2 and likeness(line, heir) > rival:
            yield heir
