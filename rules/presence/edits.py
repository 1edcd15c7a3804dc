"""Line-by-line diffs of one file."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import compress, repeat
from operator import attrgetter
from typing import NamedTuple

from propcache import cached_property


class LineEdit(NamedTuple):
    """One run of changed lines, with no context. Positions count from 0.

    Lines lack their final newline. A last line that never had one ends in `UNTERMINATED`.
    """

    old_start: int
    new_start: int
    removed: tuple[bytes, ...]
    added: tuple[bytes, ...]

    @property
    def old_end(self) -> int:
        return self.old_start + len(self.removed)

    @property
    def new_end(self) -> int:
        return self.new_start + len(self.added)


UNTERMINATED = b"\n"
"""No line can hold a newline, so this mark is never mistaken for content."""

LineEdits = Sequence[LineEdit] | None
"""None when either version is binary, or too large to compare by lines."""

_MARKER = re.compile(rb"(<++|=++|>++)(?:[ \t\r\n]|$)")
_OLD_START = attrgetter("old_start")
_WORD = re.compile(rb"[\w\x80-\xff]+")
_WORDLESS = bytes(code for code in range(128) if not chr(code).isalnum())


def significant_lines(lines: Collection[bytes]) -> frozenset[bytes]:
    """The lines with a word in them. Blank lines and brackets match by chance."""
    return frozenset(only_significant(lines))


def only_significant(lines: Collection[bytes]) -> Iterator[bytes]:
    """The `significant_lines` in their order, with repeats."""
    return compress(lines, map(bytes.lstrip, lines, repeat(_WORDLESS)))


def unindented(lines: Iterable[bytes]) -> frozenset[bytes]:
    return frozenset(map(bytes.strip, lines))


def words_in(line: bytes) -> frozenset[bytes]:
    return frozenset(_WORD.findall(line))


class Diff:
    """A file's edits. What is derived from them is cached, as many changes read the same diff."""

    def __init__(self, edits: LineEdits) -> None:
        self.binary = edits is None
        self.edits: Sequence[LineEdit] = () if edits is None else edits

    @property
    def lines(self) -> list[bytes]:
        """All that it removes or adds."""
        return self.removed_lines() + self.added_lines()

    def removed_lines(self) -> list[bytes]:
        return [line for edit in self.edits for line in edit.removed]

    def added_lines(self) -> list[bytes]:
        return [line for edit in self.edits for line in edit.added]

    @cached_property
    def is_wordless(self) -> bool:
        """None of its lines is significant."""
        return not any(only_significant(self.lines))

    @cached_property
    def added(self) -> frozenset[bytes]:
        return frozenset(self.added_lines())

    @cached_property
    def added_text(self) -> frozenset[bytes]:
        """The added lines without indentation, which changes when code moves."""
        return unindented(self.added_lines())

    @cached_property
    def cuts(self) -> list[tuple[LineEdit, frozenset[bytes]]]:
        """The edits that remove far more than they add, each with those lines unindented."""
        cuts = (edit for edit in self.edits if len(edit.removed) > 2 * len(edit.added))
        return [(edit, unindented(edit.removed)) for edit in cuts]

    @cached_property
    def removed(self) -> frozenset[bytes]:
        return frozenset(self.removed_lines())

    @cached_property
    def balance(self) -> int:
        """A checksum of the lines gained and lost. A diff's is the sum of its parts'."""
        return sum(map(hash, self.added_lines())) - sum(map(hash, self.removed_lines()))

    @cached_property
    def inverse(self) -> "Diff":
        edits = (LineEdit(e.new_start, e.old_start, e.added, e.removed) for e in self.edits)
        return self if self.binary else Diff(tuple(edits))

    def around(self, start: int, end: int) -> list[LineEdit]:
        """The edits that overlap or touch these lines of the old version."""
        count = len(self.edits)
        first = bisect_left(range(count), (start, start), key=self._old_span)
        if first and self._old_span(first - 1)[1] >= start:
            first -= 1
        found = []
        while first < count and self._old_span(first)[0] <= end:
            found.append(self.edits[first])
            first += 1
        return found

    def _old_span(self, at: int) -> tuple[int, int]:
        return self.edits[at].old_start, self.edits[at].old_end

    def last_from(self, line: int) -> LineEdit | None:
        """The last edit that starts at this line of the old version, or before it."""
        count = bisect_right(self.edits, line, key=_OLD_START)
        return self.edits[count - 1] if count else None


def find_conflict_markers(edits: Iterable[LineEdit]) -> Iterator[tuple[int, int]]:
    """The first line and the size of each full set of markers. A heading's `=======` is no set."""
    opened: dict[int, int] = {}
    divided: set[int] = set()
    for edit in edits:
        for number, line in enumerate(edit.added, edit.new_start + 1):
            if not (marker := _MARKER.match(line)):
                continue
            size = len(marker[1])
            if line.startswith(b"<"):
                opened[size] = number
                divided.discard(size)
            elif line.startswith(b"="):
                divided.add(size)
            elif size in opened and size in divided:
                yield opened.pop(size), size


def marker_size(attribute: str) -> int:
    """What git makes of a value of `conflict-marker-size`."""
    digits = re.match(r"\+?0*([1-9][0-9]{0,8})", attribute)
    return int(digits[1]) if digits else 7
