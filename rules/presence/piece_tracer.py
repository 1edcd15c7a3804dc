"""Follows one piece of a landed change through the commits that came after it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from heapq import nlargest

from propcache import cached_property

from rules.content import TreeEntry
from rules.facts import decide_each
from rules.keys import Sha
from rules.presence.branch import FileRevision
from rules.presence.edits import Diff
from rules.presence.evidence import LandingEvidence
from rules.presence.kept_lines import KeptLines
from rules.presence.moved_hunks import MovedHunk, RevertElsewhere
from rules.presence.patches import FilePatch, Piece, PieceKind, new_version, read_diff
from rules.presence.piece_states import (
    APPLIED,
    FEW,
    PieceState,
    applies_piece,
    diff_from_old,
    edits_at,
    piece_state,
    reverts_piece,
    takes_back,
)
from rules.presence.sought_change import SoughtChange
from rules.presence.surviving_lines import LineFollower, SurvivingLines

_RevisionDiffs = list[tuple[FileRevision, Diff]]

_MOST_VERSIONS = 6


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
        self.kept_lines = KeptLines(sought, landing)
        self._turns: dict[FilePatch, dict[Piece, list[FileRevision]]] = {}
        self._revisions: dict[FilePatch, list[FileRevision]] = {}
        self._survivors: dict[tuple[Piece, Sha], SurvivingLines] = {}
        self._elsewhere: dict[Piece, RevertElsewhere | None] = {}
        self._moved: dict[Piece, MovedHunk] = {}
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
            self._suspected[piece] = not self.kept_lines.keep(piece) and (
                self._sought.states[piece] is PieceState.OLD
                or self.dropped_by_merge(piece)
                or any(_turning_points(piece, self.later(piece)))
                or self.revert_elsewhere(piece) is not None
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
        """The commit that took it back, unless it only adds lines and those live on elsewhere."""
        if piece.removed or not piece.added:
            return undoer
        follower = self._follower
        moved = follower.moved_by(undoer, piece.added)
        if moved and follower.are_on_tip(follower.follow(piece, moved)):
            return None
        if piece.trivial or undoer == self.arrival:
            return undoer
        left = self._surviving(piece, self._first)
        if left.deletion:
            # A commit that came before the undoer may have been made good since.
            deleter = left.deletion.commit
            return deleter if self._branch.follows(deleter, undoer) else undoer
        in_place = left.file is piece.file and left.lines <= piece.added
        return undoer if in_place or not follower.are_on_tip(left) else None

    def _surviving(self, piece: Piece, since: Sha) -> SurvivingLines:
        if (piece, since) not in self._survivors:
            added = SurvivingLines(piece.file, since, piece.added, len(piece.added))
            self._survivors[piece, since] = self._follower.follow(piece, added)
        return self._survivors[piece, since]

    @cached_property
    def _follower(self) -> LineFollower:
        removed = {line.strip() for file in self._sought.patch.files for line in file.diff.removed}
        return LineFollower(self._branch, self.arrival, removed)

    def _undoer(self, piece: Piece, turns: Sequence[FileRevision], read: set[Sha]) -> Sha | None:
        old_now = self._sought.states[piece] is PieceState.OLD
        if old_now and len(turns) == 1:
            return turns[0].commit

        def state_after(revision: FileRevision) -> PieceState:
            if revision.commit in read or piece.kind is not PieceKind.LINES:
                return piece_state(self._facts, piece, new_version(revision.change))
            return PieceState.EDITED

        undoer, applied = None, self._first
        for (commit, change), state in zip(turns, decide_each(state_after, turns), strict=True):
            diff, edited = read_diff(self._facts, change), state is PieceState.EDITED
            if state is PieceState.THERE or (state in APPLIED and _only_removes(diff, piece)):
                applied = commit
                if undoer and self._branch.follows(commit, undoer):
                    undoer = None
            elif state is PieceState.OLD or (edited and reverts_piece(diff, piece)):
                undoer = undoer or commit
        if undoer:
            return undoer
        if self.dropped_by_merge(piece):
            return self.arrival
        if not old_now:
            deleter = self._deleter_of_rewording(piece, applied) if turns else None
            revert = self.revert_elsewhere(piece)
            return revert.commit if revert else deleter
        if turns:
            return turns[-1].commit
        return None if self._only_misplaced(piece) else self._took_most(piece)

    def _deleter_of_rewording(self, piece: Piece, applied: Sha) -> Sha | None:
        """The commit that took back an insertion after its lines had been reworded."""
        if piece.removed or piece.trivial or not piece.added:
            return None
        left = self._surviving(piece, applied)
        if not left.deletion:
            return None
        diff = read_diff(self._facts, left.deletion.change)
        reworded = replace(piece, added=left.lines)
        return left.deletion.commit if reverts_piece(diff, reworded) else None

    def revert_elsewhere(self, piece: Piece) -> RevertElsewhere | None:
        """Where the piece's old lines were put back, after its code had moved to another file."""
        if piece.trivial or not piece.removed:
            return None
        if piece not in self._elsewhere:
            if piece not in self._moved:
                self._moved[piece] = MovedHunk(self._branch, self._follower, piece)
            on_tip = self._sought.versions[piece.file]
            self._elsewhere[piece] = self._moved[piece].find_revert(self._first, on_tip)
        return self._elsewhere[piece]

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


def _only_removes(diff: Diff, piece: Piece) -> bool:
    return any(not edit.added and piece.removed.issubset(edit.removed) for edit in diff.edits)


def _turning_points(piece: Piece, later: _RevisionDiffs) -> Iterator[FileRevision]:
    """The revisions that may have undone the piece or applied it again, judged by lines alone."""
    left, away = set(piece.added), set(piece.removed)
    few = (len(left) + len(away)) * FEW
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
