"""Follows added lines by their text, as later commits reword them or move them to any file."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from rules.keys import Sha
from rules.presence.branch import BranchHistory, FileRevision
from rules.presence.edits import Diff, LineEdit, significant_lines, unindented, words_in
from rules.presence.patches import FilePatch, Piece, new_version, read_diff
from rules.presence.piece_states import diff_from_old, edits_at

_SHORTEST_MOVE = 20
"""Fewer characters than this turn up elsewhere by chance."""
_MOST_PAIRS = 10_000


class SurvivingLines(NamedTuple):
    """What is left of some added lines, or what was until they were deleted."""

    file: FilePatch
    since: Sha
    """The patch and the commit that put them in the file where they are."""
    lines: frozenset[bytes]
    """Those that are left, and those that the others were reworded into."""
    at_first: int
    """How many came into that file."""
    deletion: FileRevision | None = None
    """The revision after which fewer than half as many were left."""


class LineFollower:
    """Follows the lines of one landed change."""

    def __init__(self, branch: BranchHistory, arrival: Sha, removed: set[bytes]) -> None:
        self._branch = branch
        self._arrival = arrival
        self._removed = removed
        """What the change itself removes. If those lines turn up elsewhere, they have gone back."""

    def follow(self, piece: Piece, left: SurvivingLines) -> SurvivingLines:
        """What later commits make of the piece's lines."""
        last = left.since
        while revision := self._next_loss(left, last):
            diff, last = read_diff(self._branch.facts, revision.change), revision.commit
            lost = left.lines & diff.removed
            if left.file is piece.file:
                # The same lines may have gone from another place in the file.
                lost -= self._in_its_place(piece, revision)
            lines = left.lines - lost | _in_place_of(lost, diff)
            if len(lines) >= left.at_first / 2:
                left = left._replace(lines=lines)
            elif moved := self.moved_by(last, left.lines):
                left = moved
            else:
                return left._replace(deletion=revision)
        return left

    def _in_its_place(self, piece: Piece, revision: FileRevision) -> set[bytes]:
        if not (version := new_version(revision.change)):
            return set()
        edits = edits_at(piece, diff_from_old(self._branch.facts, piece.file, version))
        return {line for edit in edits for line in edit.added}

    def _next_loss(self, left: SurvivingLines, last: Sha) -> FileRevision | None:
        branch = self._branch
        for revision in branch.revisions_with(left.file, branch.graph.newer_than(last), left.lines):
            commit, change = revision
            counts = commit != self._arrival and branch.follows(commit, left.since)
            if counts and left.lines & read_diff(branch.facts, change).removed:
                return revision
        return None

    def moved_by(self, commit: Sha, lines: frozenset[bytes]) -> SurvivingLines | None:
        """Where the commit put half of the lines or more, however it indented them."""
        texts = unindented(lines) - self._removed
        enough = max(sum(map(len, texts)) / 2, _SHORTEST_MOVE)
        taken = {
            file: _new_copies(texts, file.diff)
            for file in self._branch.patch(commit).files
            if sum(map(len, texts & file.diff.added_text)) >= enough
        }
        sizes = {file: sum(map(len, copies)) for file, copies in taken.items()}
        if (file := max(sizes, key=sizes.__getitem__, default=None)) and sizes[file] >= enough:
            return SurvivingLines(file, commit, frozenset(taken[file].values()), len(taken[file]))
        return None

    def are_on_tip(self, left: SurvivingLines) -> bool:
        branch = self._branch
        if left.deletion or not (version := branch.version(left.file, branch.tip)):
            return False
        kept = left.lines & diff_from_old(branch.facts, left.file, version).added
        return len(kept) >= left.at_first / 2


def _new_copies(texts: frozenset[bytes], diff: Diff) -> dict[bytes, bytes]:
    """For each text that the diff adds, one line with it. A line that is indented is not new."""
    found: dict[bytes, bytes] = {}
    for edit in diff.edits:
        if new := texts.intersection(map(bytes.strip, edit.added)):
            new -= unindented(set(edit.removed).difference(edit.added))
            found |= {line.strip(): line for line in edit.added if line.strip() in new}
    return found


def _in_place_of(lost: frozenset[bytes], diff: Diff) -> set[bytes]:
    found = set(lost & diff.added)
    if sum(len(line.strip()) for line in found) < _SHORTEST_MOVE:
        found.clear()
    for edit in diff.edits:
        if not (own := lost.intersection(edit.removed)):
            continue
        texts = unindented(own)
        found.update(line for line in edit.added if line.strip() in texts)
        if len(edit.removed) * len(edit.added) <= _MOST_PAIRS:
            found.update(_rewordings(own, edit))
    return found


def _rewordings(own: frozenset[bytes], edit: LineEdit) -> Iterator[bytes]:
    """For each of our lines, the added one most like it, unless that is more like another."""
    removed, added = significant_lines(edit.removed), significant_lines(edit.added)
    words = {line: words_in(line) for line in removed | added}

    def likeness(one: bytes, other: bytes) -> float:
        return 2 * len(words[one] & words[other]) / (len(words[one]) + len(words[other]))

    for line in own if added else ():
        reworded = max(sorted(added), key=partial(likeness, line))
        rival = max((likeness(other, reworded) for other in removed - own), default=0)
        if likeness(line, reworded) >= 1 / 2 and likeness(line, reworded) > rival:
            yield reworded
            # A line that is wrapped lives on in each of its parts.
            if words[reworded] < words[line]:
                yield from (part for part in added if words[part] < words[line])
