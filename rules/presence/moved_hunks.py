"""Finds the revert of a hunk that removed or replaced lines, after the code around it has moved.

Text picks the few revisions that may move the hunk or take it back. Line numbers then decide.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import or_
from typing import NamedTuple

from rules.content import TreeEntry
from rules.facts import decide_filter
from rules.keys import Sha
from rules.presence.branch import BranchHistory, FileRevision
from rules.presence.edits import Diff, LineEdit, significant_lines, unindented
from rules.presence.graph import CommitSet
from rules.presence.patches import FilePatch, Piece, read_diff
from rules.presence.piece_states import diff_from_old
from rules.presence.places import Excerpt, Place, find_among_added, removed_around
from rules.presence.surviving_lines import LineFollower

_FEW_LINES = 3
_MOST_EDITS = 8
"""Lines that more commits edit, as in a lock file, say nothing of where a hunk went."""
_MOST_HUNKS = 16
_INDENTS = [*(b" " * width for width in range(25)), *(b"\t" * width for width in range(1, 7))]


class RevertElsewhere(NamedTuple):
    """The commit that put a hunk's old lines back, and the file in which it did."""

    commit: Sha
    file: FilePatch


class _Sides(NamedTuple):
    """A hunk's two sides without indentation: the one that the code has now, and the other."""

    held: frozenset[bytes]
    other: frozenset[bytes]

    def are_swapped(self, removed: frozenset[bytes], added: frozenset[bytes]) -> bool:
        """Whether the other side replaces the held one, or what that was reworded into."""
        held, other = self
        if not other:
            return removed == held and not added
        if not other <= added or not added.isdisjoint(held - other):
            return False
        if other <= removed:
            return other < held <= removed
        return bool(held and held <= removed) or len(added - other) <= len(removed) + _FEW_LINES


@dataclass(frozen=True, slots=True, eq=False)
class _Hunk:
    """Where a hunk was last seen, and what had become of it by then."""

    file: FilePatch
    since: Sha
    blob: Sha | None
    place: Place
    """In that blob."""
    code: Excerpt
    sides: _Sides
    revert: RevertElsewhere | None = None

    def swapped_by(self, commit: Sha) -> "_Hunk":
        revert = None if self.revert else RevertElsewhere(commit, self.file)
        return replace(self, sides=_Sides(self.sides.other, self.sides.held), revert=revert)

    def cut_in(self, diff: Diff) -> Iterator[frozenset[bytes]]:
        """What each cut has of it, if that includes its lines or a landmark."""
        held, landmarks = self.sides.held, self.code.landmarks
        for _, text in diff.cuts:
            if held and held <= text:
                yield held
            if landmarks and not text.isdisjoint(landmarks):
                yield text.intersection([*self.code.lines, *held])


def is_one_of_many(piece: Piece) -> bool:
    """Such a hunk, as in a lock file, is followed only if its own lines are the next to move."""
    return len(piece.file.diff.edits) > _MOST_HUNKS


class MovedHunk:
    """Follows one hunk from file to file. What it has learnt is kept between rounds."""

    def __init__(self, branch: BranchHistory, follower: LineFollower, piece: Piece) -> None:
        self._branch, self._follower, self._piece = branch, follower, piece
        self._size = max(len(piece.added), len(piece.removed))
        self._waiting: list[_Hunk] | None = None
        self._candidates: dict[_Hunk, list[FileRevision]] = {}

    def find_revert(self, landed: Sha, on_tip: TreeEntry | None) -> RevertElsewhere | None:
        if self._waiting is None:
            file, edit = self._piece.file, self._piece.edit
            sides = _Sides(unindented(self._piece.added), unindented(self._piece.removed))
            place, code = Place(edit.new_start, edit.new_end), self._gone_around(on_tip)
            first = _Hunk(file, landed, file.change.new_blob, place, code, sides)
            self._waiting = [] if sides.held == sides.other else [first]
        while self._waiting:
            hunk = self._waiting[-1]
            if not (later := self._next(hunk)) and hunk.revert:
                return hunk.revert
            self._waiting[-1:] = later
        return None

    def _gone_around(self, on_tip: TreeEntry | None) -> Excerpt:
        """Its neighbours that the tip lacks. Mostly there are none, and nothing is looked up."""
        facts, file, edit = self._branch.facts, self._piece.file, self._piece.edit
        if is_one_of_many(self._piece):
            return Excerpt([], [], [])
        if on_tip:
            changed = diff_from_old(facts, file, on_tip)
        else:
            changed = read_diff(facts, replace(file.change, new_blob=None, new_mode=None))
        place = Place(edit.old_start, edit.old_end)
        gone = removed_around(place, changed.around(place.start - 2, place.end + 2))
        above, below = (it if len(it) > 1 else [] for it in (gone.above, gone.below))
        return Excerpt(above, [], below)

    def _revisions(self, hunk: _Hunk) -> list[FileRevision]:
        """Those that may move it, or swap its sides once it has moved."""
        branch, at_home = self._branch, hunk.file is self._piece.file
        newer = branch.graph.newer_than(hunk.since)
        end = b"\r" * any(line.endswith(b"\r") for line in self._piece.removed)

        def editing(text: bytes) -> CommitSet:
            return branch.editing(hunk.file, newer, [it + text + end for it in _INDENTS])

        cutting = [*map(editing, hunk.code.landmarks)]
        if at_home and (own := self._piece.added):
            cutting.append(branch.editing(hunk.file, newer, own, len(own)))
        found = reduce(or_, (it for it in cutting if it.bit_count() <= _MOST_EDITS), 0)
        for side in () if at_home else filter(None, hunk.sides):
            found |= editing(max(sorted(side), key=len))
        revisions = branch.revisions(hunk.file, found) if found else []
        later = [it for it in revisions if branch.follows(it.commit, hunk.since)]
        if at_home and is_one_of_many(self._piece):
            del later[1:]
        return decide_filter(partial(self._may_matter, hunk), later)

    def _may_matter(self, hunk: _Hunk, revision: FileRevision) -> bool:
        diff = read_diff(self._branch.facts, revision.change)
        moves = (self._follower.moved_by(revision.commit, lines) for lines in hunk.cut_in(diff))
        return bool(revision.change.old_blob) and (self._may_swap(hunk, diff) or any(moves))

    def _may_swap(self, hunk: _Hunk, diff: Diff) -> bool:
        """In its own file, the hunk's state tells that."""
        return hunk.file is not self._piece.file and hunk.sides.other <= diff.added_text

    def _next(self, hunk: _Hunk) -> list[_Hunk]:
        """The hunk after it is next moved or swapped. There are more if it may also have stayed."""
        if hunk not in self._candidates:
            self._candidates[hunk] = self._revisions(hunk)
        facts = self._branch.facts
        found: list[_Hunk] = []
        for commit, change in self._candidates[hunk]:
            diff = read_diff(facts, change)
            meanwhile = replace(change, old_blob=hunk.blob, new_blob=change.old_blob)
            place = hunk.place.after(read_diff(facts, meanwhile))
            edits = place.edits_in(diff)
            if self._may_swap(hunk, diff) and _swap(hunk.sides, place, edits):
                now = replace(hunk, since=commit, blob=change.new_blob, place=place.after(diff))
                return [*found, now.swapped_by(commit)]
            if any(edit in edits for edit, _ in diff.cuts):
                cut = removed_around(place, edits)
                found += (moved := self._moved(hunk, commit, cut))
                # A gap at the edge of a cut belongs as much to the code that stays.
                if (cut.above and cut.below) or (moved and (cut.own or hunk.revert)):
                    break
        return found

    def _moved(self, hunk: _Hunk, commit: Sha, cut: Excerpt) -> list[_Hunk]:
        """The hunk where the commit put the code that it cut out, if it did."""
        moved_by = self._follower.moved_by
        if len(cut.own) > 2 * self._size + _FEW_LINES:
            return []  # It has long been rewritten, along with the code around it.
        moved = moved_by(commit, frozenset(cut.lines)) or moved_by(commit, frozenset(cut.own))
        if not moved or not (found := find_among_added(cut, moved.file.diff, self._size)):
            return []
        (place, code), file = found, moved.file
        hunk = _Hunk(file, commit, file.change.new_blob, place, code, hunk.sides, hunk.revert)
        # The code may arrive with the other side in its midst, as after a bad merge.
        back = hunk.sides.other - hunk.sides.held
        is_swapped = hunk.sides.are_swapped(frozenset(cut.own), frozenset(code.own))
        return [hunk.swapped_by(commit) if is_swapped and back.isdisjoint(cut.lines) else hunk]


def _swap(sides: _Sides, place: Place, edits: list[LineEdit]) -> bool:
    """Whether these edits of the place swap the sides, and leave nothing of the held one."""
    removed = significant_lines([line for edit in edits for line in edit.removed])
    added = significant_lines([line for edit in edits for line in edit.added])
    enough = min(place.end - place.start, len(sides.held))
    is_gone = sum(map(place.shared_with, edits)) >= enough
    return is_gone and sides.are_swapped(unindented(removed), unindented(added))
