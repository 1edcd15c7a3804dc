"""Follows one piece of a landed change through the commits that came after it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from heapq import nlargest
from typing import NamedTuple

from propcache import cached_property

from rules.content import TreeEntry
from rules.facts import decide_each
from rules.keys import Sha
from rules.presence.branch import FileRevision
from rules.presence.edits import Diff, LineEdit, significant_lines
from rules.presence.evidence import LandingEvidence
from rules.presence.patches import FilePatch, Piece, PieceKind, new_version, read_diff
from rules.presence.piece_states import (
    APPLIED,
    NEARLY_ALL,
    PieceState,
    applies_piece,
    diff_from_old,
    edits_at,
    piece_state,
    reverts_piece,
    takes_back,
)
from rules.presence.sought_change import SoughtChange

_RevisionDiffs = list[tuple[FileRevision, Diff]]

_SHORTEST_MOVE = 20
"""Fewer characters than this turn up elsewhere by chance."""
_MOST_PAIRS = 10_000
_MOST_VERSIONS = 6
_WORD = re.compile(rb"[\w\x80-\xff]+")


class SurvivingLines(NamedTuple):
    """What is left of the lines that a piece added."""

    lines: frozenset[bytes]
    """Its lines that are left, and those that the others were reworded into."""
    deleted_by: Sha | None
    """The commit after which fewer than half as many were left."""


def _follow_lines(piece: Piece, later: _RevisionDiffs) -> SurvivingLines:
    """Follow added lines by their text, as later commits reword them or move them in the file."""
    lines = piece.added
    for revision, diff in later:
        if lost := lines & diff.removed:
            lines = lines - lost | _in_place_of(lost, diff)
            if len(lines) < len(piece.added) / 2:
                return SurvivingLines(frozenset(), revision.commit)
    return SurvivingLines(lines, None)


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


class PieceTracer:
    """Finds the commit that undid a piece. Lookups are cached between a decision's rounds."""

    def __init__(self, sought: SoughtChange, landing: LandingEvidence) -> None:
        self._sought = sought
        self._branch = sought.branch
        self._facts = sought.branch.facts
        self._first, self.landed = landing.commits[0], landing.commits[-1]
        self.arrival = self._branch.graph.arrival(self.landed, self._branch.tip)
        """Where it reached the branch's own line: its last commit, or a merge."""
        self._newer = self._branch.graph.newer_than(self._first)
        self._turns: dict[FilePatch, dict[Piece, list[FileRevision]]] = {}
        self._revisions: dict[FilePatch, list[FileRevision]] = {}
        self._survivors: dict[Piece, SurvivingLines] = {}
        self._suspected: dict[Piece, bool] = {}
        self._later: dict[Piece, _RevisionDiffs] = {}

    def revisions(self, file: FilePatch) -> list[FileRevision]:
        """The file's revisions since the change began to land."""
        if file not in self._revisions:
            self._revisions[file] = self._since_landing(self._branch.revisions(file, self._newer))
        return self._revisions[file]

    def later(self, piece: Piece) -> _RevisionDiffs:
        """The revisions since then that edit a line of the piece, or bring back the old file."""
        if piece not in self._later:
            if piece.kind is PieceKind.LINES:
                traces = [piece.file.change.old_blob, *piece.added, *piece.removed]
                found = self._branch.revisions_with(piece.file, self._newer, traces)
                self._later[piece] = self._with_diffs(self._since_landing(found))
            else:
                self._later[piece] = self._with_diffs(self.revisions(piece.file))
        return self._later[piece]

    def _since_landing(self, revisions: list[FileRevision]) -> list[FileRevision]:
        return [it for it in revisions if self._branch.follows(it.commit, self._first)]

    def _with_diffs(self, revisions: list[FileRevision]) -> _RevisionDiffs:
        return decide_each(lambda it: (it, read_diff(self._facts, it.change)), revisions)

    def may_be_undone(self, piece: Piece) -> bool:
        """Whether the piece may have been undone. Cheap, and true of every piece that was."""
        if piece not in self._suspected:
            self._suspected[piece] = (
                self._sought.states[piece] is PieceState.OLD
                or self.dropped_by_merge(piece)
                or any(_turning_points(piece, self.later(piece)))
            )
        return self._suspected[piece]

    def undoers(self, file: FilePatch, pieces: Sequence[Piece]) -> dict[Piece, Sha]:
        """The commit that took back each of a file's pieces, unless one applied it again."""
        if file not in self._turns:
            later = zip(pieces, decide_each(self.later, pieces), strict=True)
            self._turns[file] = {piece: list(_turning_points(piece, own)) for piece, own in later}
        turns = self._turns[file]
        # A lock file turns at hundreds of commits. Only the versions that matter most are read.
        weights: defaultdict[Sha, float] = defaultdict(float)
        for piece, revisions in turns.items():
            for revision in revisions:
                weights[revision.commit] += piece.weight
        read = set(nlargest(_MOST_VERSIONS, weights, key=weights.__getitem__))
        found = decide_each(lambda piece: (piece, self._undoer(piece, turns[piece], read)), pieces)
        return {piece: undoer for piece, undoer in found if undoer}

    def confirm_undoer(self, piece: Piece, undoer: Sha) -> Sha | None:
        """The commit that took it back, unless its lines live on elsewhere."""
        return None if self._was_moved(piece, undoer) else self._deleter(piece, undoer)

    def _deleter(self, piece: Piece, undoer: Sha) -> Sha | None:
        """The commit that deleted an insertion. None if it only moved and was rewritten."""
        if piece.removed or piece.trivial or not piece.added or undoer == self.arrival:
            return undoer
        if piece not in self._survivors:
            later = [it for it in self.revisions(piece.file) if it.commit != self.arrival]
            self._survivors[piece] = _follow_lines(piece, self._with_diffs(later))
        survivors, version = self._survivors[piece], self._sought.versions[piece.file]
        if survivors.deleted_by or version is None or survivors.lines <= piece.added:
            # A commit that came before the undoer may have been made good since.
            is_later = survivors.deleted_by and self._branch.follows(survivors.deleted_by, undoer)
            return survivors.deleted_by if is_later else undoer
        kept = survivors.lines & diff_from_old(self._facts, piece.file, version).added
        return None if len(kept) >= len(piece.added) / 2 else undoer

    def _undoer(self, piece: Piece, turns: Sequence[FileRevision], read: set[Sha]) -> Sha | None:
        old_now = self._sought.states[piece] is PieceState.OLD
        if old_now and len(turns) == 1:
            return turns[0].commit

        def state_after(revision: FileRevision) -> PieceState:
            if revision.commit in read or piece.kind is not PieceKind.LINES:
                return piece_state(self._facts, piece, new_version(revision.change))
            return PieceState.EDITED

        undoer = None
        for (commit, change), state in zip(turns, decide_each(state_after, turns), strict=True):
            diff, edited = read_diff(self._facts, change), state is PieceState.EDITED
            if state is PieceState.THERE or (state in APPLIED and _only_removes(diff, piece)):
                if undoer and self._branch.follows(commit, undoer):
                    undoer = None
            elif state is PieceState.OLD or (edited and reverts_piece(diff, piece)):
                undoer = undoer or commit
        if undoer:
            return undoer
        if self.dropped_by_merge(piece):
            return self.arrival
        if not old_now or (not turns and self._only_misplaced(piece)):
            return None
        return turns[-1].commit if turns else self._took_most(piece)

    def _took_most(self, piece: Piece) -> Sha:
        """The commit that took back most of a piece, where none took back nearly all."""
        taken = {
            revision.commit: len(piece.added & diff.removed) + len(piece.removed & diff.added)
            for revision, diff in reversed(self._with_diffs(self.revisions(piece.file)))
        }
        return max(taken, key=taken.__getitem__, default=self.arrival)

    def _only_misplaced(self, piece: Piece) -> bool:
        """The file has its lines, and no commit took them away: they landed in another place."""
        version = self._sought.versions[piece.file]
        if version is None or not piece.added:
            return False
        return piece.added <= diff_from_old(self._facts, piece.file, version).added

    def dropped_by_merge(self, piece: Piece) -> bool:
        """Whether the merge that landed it kept the branch's side of a conflict instead."""
        if self.arrival == self.landed:
            return False
        version_at = partial(self._branch.version, piece.file)
        before, offered, after = decide_each(version_at, self._around_merge)
        if offered == after or piece_state(self._facts, piece, after) in APPLIED:
            return False
        if piece_state(self._facts, piece, offered) not in APPLIED:
            return False
        return before == after or self._place(piece, before) == self._place(piece, after)

    @cached_property
    def _around_merge(self) -> tuple[Sha, Sha, Sha]:
        graph = self._branch.graph
        ours, *others = graph.parents(self.arrival)
        theirs = next(sha for sha in others if graph.is_ancestor(self.landed, sha))
        return ours, theirs, self.arrival

    def _place(self, piece: Piece, version: TreeEntry | None) -> object:
        if version is None or piece.kind is not PieceKind.LINES:
            return version
        edits = edits_at(piece, diff_from_old(self._facts, piece.file, version))
        return [(edit.removed, edit.added) for edit in edits]

    def _was_moved(self, piece: Piece, undoer: Sha) -> bool:
        """Whether the undoer put the piece's added lines elsewhere, where they still are."""
        if piece.removed or not piece.added:
            return False
        lines = set(map(bytes.strip, piece.added)) - self._removed
        enough = max(sum(map(len, lines)) / 2, _SHORTEST_MOVE)

        def kept_in(file: FilePatch) -> bool:
            taken = lines & file.diff.added_text
            if sum(map(len, taken)) < enough:
                return False
            if not (version := self._branch.version(file, self._branch.tip)):
                return False
            gained = diff_from_old(self._facts, file, version).added_text
            return sum(map(len, taken & gained)) >= enough

        return any(decide_each(kept_in, self._branch.patch(undoer).files))

    @cached_property
    def _removed(self) -> set[bytes]:
        return {line.strip() for file in self._sought.patch.files for line in file.diff.removed}


def _only_removes(diff: Diff, piece: Piece) -> bool:
    return any(not edit.added and piece.removed.issubset(edit.removed) for edit in diff.edits)


def _turning_points(piece: Piece, later: _RevisionDiffs) -> Iterator[FileRevision]:
    """The revisions that may have undone the piece or applied it again, judged by lines alone."""
    left, away = set(piece.added), set(piece.removed)
    few = (len(left) + len(away)) * (1 - NEARLY_ALL)
    turned = False
    for revision, diff in later:
        backwards = takes_back(diff, piece)
        if backwards:
            left -= left & diff.removed
            away -= away & diff.added
        if (
            piece.kind is not PieceKind.LINES
            or revision.change.new_blob == piece.file.change.old_blob
            or (backwards and len(left) + len(away) <= few)
            or (turned and applies_piece(diff, piece))
        ):
            turned = True
            yield revision
