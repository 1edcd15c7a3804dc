"""Follows added lines by their text, as later commits reword them or move them to any file."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from rules.keys import Sha
from rules.presence.branch import BranchHistory, FileRevision
from rules.presence.edits import Diff, LineEdit, significant_lines
from rules.presence.patches import FilePatch, read_diff
from rules.presence.piece_states import diff_from_old

_SHORTEST_MOVE = 20
"""Fewer characters than this turn up elsewhere by chance."""
_MOST_PAIRS = 10_000
_WORD = re.compile(rb"[\w\x80-\xff]+")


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

    def follow(self, left: SurvivingLines) -> SurvivingLines:
        """What later commits make of the lines."""
        last = left.since
        while revision := self._next_loss(left, last):
            diff, last = read_diff(self._branch.facts, revision.change), revision.commit
            lost = left.lines & diff.removed
            lines = left.lines - lost | _in_place_of(lost, diff)
            if len(lines) >= left.at_first / 2:
                left = left._replace(lines=lines)
            elif moved := self.moved_by(last, left.lines):
                left = moved
            else:
                return left._replace(deletion=revision)
        return left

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
        texts = set(map(bytes.strip, lines)) - self._removed
        enough = max(sum(map(len, texts)) / 2, _SHORTEST_MOVE)
        files = self._branch.patch(commit).files
        taken = {file: sum(map(len, texts & file.diff.added_text)) for file in files}
        if (file := max(taken, key=taken.__getitem__, default=None)) and taken[file] >= enough:
            # Of a line that was added in several places, one copy stands for all.
            added = sorted(line for line in file.diff.added if line.strip() in texts)
            found = frozenset({line.strip(): line for line in added}.values())
            return SurvivingLines(file, commit, found, len(found))
        return None

    def restorer(self, moved: SurvivingLines, old: frozenset[bytes]) -> Sha | None:
        """The commit that put the old lines in place of the moved ones, unless that was undone."""
        branch, found = self._branch, None
        newer = branch.graph.newer_than(moved.since)
        for commit, change in branch.revisions_with(moved.file, newer, moved.lines):
            edits = read_diff(branch.facts, change).edits
            if not found and any(_replaces(edit, moved.lines, old) for edit in edits):
                found = commit
            elif found and branch.follows(commit, found):
                found = None if any(_replaces(edit, old, moved.lines) for edit in edits) else found
        return found

    def are_on_tip(self, left: SurvivingLines) -> bool:
        branch = self._branch
        if left.deletion or not (version := branch.version(left.file, branch.tip)):
            return False
        kept = left.lines & diff_from_old(branch.facts, left.file, version).added
        return len(kept) >= left.at_first / 2


def _replaces(edit: LineEdit, old: frozenset[bytes], new: frozenset[bytes]) -> bool:
    """Whether the edit puts the new lines in place of the old, whatever their indentation."""
    return all(
        set(map(bytes.strip, lines)).issubset(map(bytes.strip, side))
        for lines, side in ((old, edit.removed), (new, edit.added))
    )


def _in_place_of(lost: frozenset[bytes], diff: Diff) -> set[bytes]:
    found = set(lost & diff.added)
    if sum(len(line.strip()) for line in found) < _SHORTEST_MOVE:
        found.clear()
    for edit in diff.edits:
        own = lost.intersection(edit.removed)
        if own and len(edit.removed) * len(edit.added) <= _MOST_PAIRS:
            found.update(_rewordings(own, edit))
    return found


def _rewordings(own: frozenset[bytes], edit: LineEdit) -> Iterator[bytes]:
    """For each of our lines, the added one most like it, unless that is more like another."""
    removed, added = significant_lines(edit.removed), significant_lines(edit.added)
    words = {line: frozenset(_WORD.findall(line)) for line in removed | added}

    def likeness(one: bytes, other: bytes) -> float:
        return 2 * len(words[one] & words[other]) / (len(words[one]) + len(words[other]))

    for line in own if added else ():
        reworded = max(sorted(added), key=partial(likeness, line))
        rival = max((likeness(other, reworded) for other in removed - own), default=0)
        if likeness(line, reworded) >= 1 / 2 and likeness(line, reworded) > rival:
            yield reworded
