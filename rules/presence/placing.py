"""Whether a commit made a patch's lines in their own place, when a replay cannot tell."""

from rules.asking import Facts
from rules.presence.edits import Diff, Edit, telling
from rules.presence.patches import Aspect, FilePatch, Piece, pieces_of, result_of
from rules.presence.standing import MADE, drift, standing_of

_CONTEXT = 3


def same_place(facts: Facts, own: FilePatch, other: FilePatch) -> bool:
    """They gain and lose the same lines. Is that in the same order, and in the same code?"""
    if _in_order(own.diff) != _in_order(other.diff):
        return False
    version = result_of(other.change)
    if version is None or not own.diff.edits:
        return True
    pieces = [piece for piece in pieces_of(own) if piece.aspect is Aspect.LINES]
    # Git shows blank lines and brackets now here, now there. They count when they are all there is.
    return all(
        standing_of(facts, piece, version) in MADE
        or _placed(piece, other.diff, drift(facts, own, version))
        for piece in [piece for piece in pieces if not piece.trivial] or pieces
    )


def _in_order(diff: Diff) -> tuple[list[bytes], list[bytes]]:
    added, removed = telling(diff.added), telling(diff.removed)
    return (
        [line for edit in diff.edits for line in edit.added if line in added],
        [line for edit in diff.edits for line in edit.removed if line in removed],
    )


def _placed(piece: Piece, made: Diff, drifted: Diff) -> bool:
    """The commit has it where its place was, or in code that moved away from there.

    `made` is the commit's diff, and `drifted` leads from the piece's old file to the same result.
    """
    own = piece.edit
    backwards = drifted.inverse
    left_behind = _nearby(drifted, own.old_start, own.old_end)
    left_behind -= set(map(bytes.strip, piece.added | piece.removed))
    for edit in made.edits:
        if piece.added.isdisjoint(edit.added) and piece.removed.isdisjoint(edit.removed):
            continue
        start, end = _source(backwards, edit)
        # Lines that git shows rotated have slid, by less than their number.
        slack = 0 if edit[2:] == own[2:] else len(own.added) + len(own.removed) - 1
        if start - slack <= own.old_end and own.old_start <= end + slack:
            return True
        if not left_behind.isdisjoint(_nearby(backwards, edit.new_start, edit.new_end)):
            return True
    return False


def _source(backwards: Diff, edit: Edit) -> tuple[int, int]:
    """The lines of the old file in whose place the edit's result stands."""
    if over := backwards.around(edit.new_start, edit.new_end):
        return over[0].new_start, over[-1].new_end
    earlier = backwards.around(0, edit.new_start)
    shift = earlier[-1].new_end - earlier[-1].old_end if earlier else 0
    return edit.new_start + shift, edit.new_end + shift


def _nearby(diff: Diff, start: int, end: int) -> frozenset[bytes]:
    """The lines that the diff removes around these, without the indentation that a move changes."""
    start, end = start - _CONTEXT, end + _CONTEXT
    found = (
        line.strip()
        for edit in diff.around(start, end)
        for line in edit.removed[max(start - edit.old_start, 0) : end - edit.old_start]
    )
    return telling(list(found))
