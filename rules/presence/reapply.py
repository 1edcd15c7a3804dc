"""Carries a rewrite of some lines onto another version of them, also where git sees a conflict.

Each edit stays whole and keeps its place among the lines that both versions have. Where the other
version has lines of its own at that very place, it may come before or after them, or among them
if no bracket stands on a line of its own there.
"""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice, pairwise, product
from typing import NamedTuple

from rules.presence.edits import Diff, LineEdit, significant_lines

Lines = tuple[bytes, ...]

_MOST_LINES = 2000
"""Lining two texts up takes more than linear time."""
_MOST_OUTCOMES = 500
_MOST_COMBINED = 8


class Rewrite(NamedTuple):
    """Some lines before and after they were edited."""

    old: Lines
    new: Lines


def rewrites_agree(ours: Sequence[Rewrite], theirs: Sequence[Rewrite]) -> bool:
    """Do both sides, each taken together, do the same to these lines? In doubt, no."""
    if len(ours) == len(theirs) and all(map(_same, ours, theirs)):
        return True
    if not ours or not theirs:
        return any(whole.old == whole.new for whole in _combined(ours or theirs))
    return any(_same(*pair) for pair in product(_combined(ours), _combined(theirs)))


def _same(one: Rewrite, other: Rewrite) -> bool:
    if one.old == other.old:
        return one.new == other.new
    # One insertion can be cut in several ways, so each side's cut gets a try.
    return other.new in _reapplied(one, other.old) or one.new in _reapplied(other, one.old)


def _combined(rewrites: Sequence[Rewrite]) -> Iterator[Rewrite]:
    """The net rewrites that these may add up to, as their order is not known."""
    results = {rewrite.new for rewrite in rewrites}
    starts = sorted(range(len(rewrites)), key=lambda n: rewrites[n].old in results)
    for start in starts[:_MOST_COMBINED]:
        first, rest = rewrites[start], [*rewrites[:start], *rewrites[start + 1 :]]
        yield from (Rewrite(first.old, end) for end in _apply_all(first.new, rest))


def _apply_all(text: Lines, rest: list[Rewrite]) -> list[Lines]:
    ends = [text]
    while rest:
        for rewrite in sorted(rest, key=lambda rewrite: rewrite.old not in ends):
            outcomes = (outcome for end in ends for outcome in _reapplied(rewrite, end))
            if found := list(islice(outcomes, _MOST_COMBINED)):
                break
        else:
            return []
        ends = found
        rest.remove(rewrite)
    return ends


def _reapplied(rewrite: Rewrite, onto: Lines) -> Iterator[Lines]:
    """Each text that making its edits there can give."""
    if onto == rewrite.old:
        yield rewrite.new
        return
    own, drift = _diff_lines(*rewrite), _diff_lines(rewrite.old, onto)
    if own is None or drift is None:
        return
    choices = [
        [
            edit._replace(old_start=spot)
            for spot in possible_starts(edit, drift)
            if onto[spot : spot + len(edit.removed)] == edit.removed
        ]
        for edit in own.edits
    ]
    for edits in islice(product(*choices), _MOST_OUTCOMES):
        if all(one.old_end < other.old_start for one, other in pairwise(edits)):
            yield apply_edits(onto, edits)


def possible_starts(edit: LineEdit, drift: Diff) -> list[int]:
    """Where the edit can start in the version that `drift` leads to, the likeliest first."""
    at = edit.old_start
    if (last := drift.last_from(at)) is None:
        return [at]
    if last.old_end < at or (last.old_end == at and edit.removed):
        return [at + last.new_end - last.old_end]
    first, final = last.new_start, last.new_end
    # Nothing goes inside a block that only one of the versions has.
    if not last.removed and _has_brackets(last.added):
        return [final, first]
    if not last.added and last.old_start < at < last.old_end and _has_brackets(last.removed):
        return []
    if not edit.removed and last.added:
        # It does not jump over the line that took a neighbour's place.
        first, final = sorted((first + (last.old_start < at), final - (last.old_end > at)))
    return [final, *range(first, final)]


def _has_brackets(lines: Lines) -> bool:
    return not significant_lines(lines).issuperset(line for line in lines if line.strip())


def apply_edits(text: Lines, edits: Iterable[LineEdit]) -> Lines:
    """The edits are in order, and do not overlap."""
    lines: list[bytes] = []
    done = 0
    for edit in edits:
        lines += text[done : edit.old_start] + edit.added
        done = edit.old_end
    return (*lines, *text[done:])


def _diff_lines(old: Lines, new: Lines) -> Diff | None:
    """The diff between two texts. None if too much differs."""
    start = _common_prefix(old, new)
    end = _common_prefix(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if old and new and max(len(old), len(new)) > _MOST_LINES:
        return None
    edits = (
        LineEdit(start + old_at, start + new_at, old[old_at:old_end], new[new_at:new_end])
        for kind, old_at, old_end, new_at, new_end in SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    )
    return Diff(tuple(edits))


def _common_prefix(one: Lines, other: Lines) -> int:
    """How many lines both begin with."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))
