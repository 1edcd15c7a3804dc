"""Finds the revert of a hunk that replaced lines, after the code around it has moved."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from rules.keys import Sha
from rules.presence.branch import BranchHistory, FileRevision
from rules.presence.edits import Diff, LineEdit, only_significant, significant_lines, unindented
from rules.presence.patches import FilePatch, Piece, read_diff
from rules.presence.surviving_lines import LineFollower


class RevertElsewhere(NamedTuple):
    """The commit that put a hunk's old lines back, and the file in which it did."""

    commit: Sha
    file: FilePatch


class _Sides(NamedTuple):
    """A hunk's two sides without indentation: the one that the code has now, and the other."""

    held: frozenset[bytes]
    other: frozenset[bytes]

    def cut_in(self, diff: Diff) -> LineEdit | None:
        """The edit that cuts out the code around the lines."""
        return next((edit for edit, text in diff.cuts if self.held <= text), None)

    def are_swapped_in(self, diff: Diff) -> bool:
        return self.other <= diff.added_text and any(map(self.are_swapped_by, diff.edits))

    def are_swapped_by(self, edit: LineEdit) -> bool:
        added = unindented(edit.added)
        is_back = self.other <= added and added.isdisjoint(self.held - self.other)
        return is_back and self.held <= unindented(edit.removed)

    def are_swapped_on_the_way(self, cut: LineEdit, arrived: Diff) -> bool:
        """Whether the code arrives with the other side in its midst, as after a bad merge."""
        around, back = unindented(cut.removed), self.other - self.held
        lines = tuple(line for edit in arrived.edits for line in edit.added)
        pairs = map(set, pairwise(map(bytes.strip, only_significant(lines))))
        return (
            self.are_swapped_by(cut._replace(added=lines))
            and around.isdisjoint(back)
            and any(pair & back and pair & around for pair in pairs)
        )


def find_revert_elsewhere(
    branch: BranchHistory, follower: LineFollower, piece: Piece, later: Iterable[FileRevision]
) -> RevertElsewhere | None:
    """Follows the hunk from file to file. `later` are the revisions of its own file."""
    sides, found = _Sides(unindented(piece.added), unindented(piece.removed)), None
    file, lines, revisions = piece.file, piece.added, list(later)
    while revisions and (found or not sides.held <= sides.other):
        commit, change = revisions.pop(0)
        diff = read_diff(branch.facts, change)
        if lines.isdisjoint(diff.removed) or (found and not branch.follows(commit, found.commit)):
            continue
        swapped = sides.are_swapped_in(diff)
        if swapped and file is piece.file:
            continue
        if not swapped and (cut := sides.cut_in(diff)):
            # Lines that are too short to be told apart go with the code around them.
            code = significant_lines(cut.removed)
            if not (moved := follower.moved_by(commit, lines) or follower.moved_by(commit, code)):
                return found
            file, diff = moved.file, moved.file.diff
            swapped = sides.are_swapped_on_the_way(cut, diff)
        elif not swapped and (file is piece.file or not sides.held <= diff.added_text):
            continue
        if swapped:
            sides = _Sides(sides.other, sides.held)
            found = None if found else RevertElsewhere(commit, file)
        lines = frozenset(line for line in diff.added if line.strip() in sides.held)
        sides = sides._replace(held=unindented(lines))
        revisions = branch.revisions_with(file, branch.graph.newer_than(commit), lines)
    return found
