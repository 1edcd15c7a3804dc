"""Finds conflict markers among the lines that a change adds."""

import re
from collections.abc import Iterable, Iterator

from rules.presence.edits import Edit

_MARKER = re.compile(rb"(?:<{7,}|>{7,})(?:\s|$)|={7,}\s*$")


def conflict_lines(edits: Iterable[Edit]) -> Iterator[int]:
    """The first line of each full set. A heading's underline alone is none."""
    opened, divided = 0, False
    for edit in edits:
        for number, line in enumerate(edit.added, edit.new_start + 1):
            if not _MARKER.match(line):
                continue
            if line.startswith(b"<"):
                opened, divided = number, False
            elif line.startswith(b"="):
                divided = True
            elif opened and divided:
                yield opened
                opened = 0
