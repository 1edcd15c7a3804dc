"""Keeps track of a hunk's place by line numbers, so that its doubles are never taken for it."""

from difflib import SequenceMatcher
from itertools import chain
from typing import NamedTuple

from rules.presence.edits import Diff, LineEdit, only_significant, significant_lines

_CONTEXT = 5
_NEAR = 3


class Place(NamedTuple):
    """Some lines of one version of a file, or the gap between two."""

    start: int
    end: int
    is_gap: bool = False
    """It was found with no significant line, though it may span blank ones."""

    def shared_with(self, edit: LineEdit) -> int:
        """How many of its lines the edit removes."""
        return min(self.end, edit.old_end) - max(self.start, edit.old_start)

    def edits_in(self, diff: Diff) -> list[LineEdit]:
        """The edits of its lines. Those next to it count only if it has none."""
        start, end, is_gap = self
        near = diff.around(start, end)
        if is_gap or start == end:
            return near
        return [edit for edit in near if edit.old_start < end and edit.old_end > start]

    def after(self, diff: Diff) -> "Place":
        """Where it is in the diff's new version, with all that has replaced its lines."""
        if edits := self.edits_in(diff):
            first, last = edits[0], edits[-1]
            above, below = first.old_start - self.start, self.end - last.old_end
            return Place(first.new_start - max(above, 0), last.new_end + max(below, 0), self.is_gap)
        before = diff.last_from(self.start)
        shift = before.new_end - before.old_end if before else 0
        return Place(self.start + shift, self.end + shift, self.is_gap)


class Excerpt(NamedTuple):
    """The significant lines in a place, and the nearest ones around it, without indentation."""

    above: list[bytes]
    own: list[bytes]
    below: list[bytes]

    @property
    def lines(self) -> list[bytes]:
        return [*self.above, *self.own, *self.below]

    @property
    def landmarks(self) -> list[bytes]:
        """The longest of the next few lines on each side, as the least likely to have a double."""
        return [max(side, key=len) for side in (self.above[-_NEAR:], self.below[:_NEAR]) if side]


def removed_around(place: Place, edits: list[LineEdit]) -> Excerpt:
    """What these edits remove in the place and around it."""

    def between(start: int, end: int) -> list[bytes]:
        parts = (
            edit.removed[max(start - edit.old_start, 0) : max(end - edit.old_start, 0)]
            for edit in edits
        )
        return [*map(bytes.strip, only_significant([*chain.from_iterable(parts)]))]

    start, end, reach = place.start, place.end, 3 * _CONTEXT
    above, below = between(start - reach, start), between(end, end + reach)
    return Excerpt(above[-_CONTEXT:], between(start, end), below[:_CONTEXT])


def find_among_added(cut: Excerpt, diff: Diff, size: int) -> tuple[Place, Excerpt] | None:
    """Where the diff adds the code that was cut out. Up to `size` lines may be in its place."""
    numbered = [pair for edit in diff.edits for pair in enumerate(edit.added, edit.new_start)]
    significant = significant_lines(diff.added)
    numbers = [number for number, line in numbered if line in significant]
    lines = [line.strip() for _, line in numbered if line in significant]
    blocks = SequenceMatcher(None, cut.lines, lines, autojunk=False).get_matching_blocks()
    matches = [(ours + n, theirs + n) for ours, theirs, count in blocks for n in range(count)]
    first, last = len(cut.above), len(cut.above) + len(cut.own)
    above = max((theirs + 1 for ours, theirs in matches if ours < first), default=None)
    below = min((theirs for ours, theirs in matches if ours >= last), default=None)
    own = [theirs for ours, theirs in matches if first <= ours < last]
    if above is not None and below is not None and below - above <= size + _CONTEXT:
        start, end = above, below
    elif own:
        start, end = own[0], own[-1] + 1
    elif above is not None:
        start, end = above, min(above + size, len(lines))
    elif below is not None:
        start, end = max(below - size, 0), below
    else:
        return None
    if start < end:
        place = Place(numbers[start], numbers[end - 1] + 1)
    else:
        top = numbers[start - 1] + 1 if start else numbers[end]
        place = Place(top, numbers[end] if end < len(numbers) else top, is_gap=True)
    return place, Excerpt(lines[:start][-_CONTEXT:], lines[start:end], lines[end:][:_CONTEXT])
