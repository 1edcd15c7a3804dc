"""Follows one piece of a landed change through the commits that came after it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from heapq import nlargest

from rules.content import TreeEntry
from rules.facts import decide_each
from rules.keys import Sha
from rules.presence.branch import FileRevision
from rules.presence.edits import Diff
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
from rules.presence.surviving_lines import SHORTEST_MOVE, SurvivingLines, follow_lines

_MOST_VERSIONS = 6


class PieceTracer:
    def __init__(self, subject: SoughtChange, landing: LandingEvidence) -> None:
        self._subject = subject
        self._branch = subject.branch
        self._facts = subject.branch.facts
        self._first, self.landed = landing.commits[0], landing.commits[-1]
        self.arrival = self._branch.graph.arrival(self.landed, self._branch.tip)
        """Where it reached the branch's own line: its last commit, or a merge."""
        self._turns: dict[FilePatch, dict[Piece, list[FileRevision]]] = {}
        self._steps: dict[FilePatch, list[FileRevision]] = {}
        self._heirs: dict[Piece, SurvivingLines] = {}
        self._suspected: dict[Piece, bool] = {}
        self._later: dict[FilePatch, list[tuple[FileRevision, Diff]]] = {}

    def steps(self, file: FilePatch) -> list[FileRevision]:
        if file not in self._steps:
            steps, follows = self._branch.steps(file), self._branch.follows
            self._steps[file] = [step for step in steps if follows(step.commit, self._first)]
        return self._steps[file]

    def later(self, file: FilePatch) -> list[tuple[FileRevision, Diff]]:
        if file not in self._later:
            self._later[file] = decide_each(
                lambda s: (s, read_diff(self._facts, s.change)), self.steps(file)
            )
        return self._later[file]

    def suspect(self, piece: Piece) -> bool:
        """Cheap, and true of every piece that has an undoer."""
        if piece not in self._suspected:
            self._suspected[piece] = (
                self._subject.standings[piece] is PieceState.OLD
                or self.dropped_by_merge(piece)
                or any(_turning_points(piece, self.later(piece.file)))
            )
        return self._suspected[piece]

    def undoers(self, file: FilePatch, pieces: Sequence[Piece]) -> dict[Piece, Sha]:
        """The commit that took back each of a file's pieces, unless one applied it again."""
        later = self.later(file)
        if file not in self._turns:
            self._turns[file] = {piece: list(_turning_points(piece, later)) for piece in pieces}
        turns = self._turns[file]
        # A lock file turns at hundreds of commits. Only the weightiest versions are read whole.
        weights: defaultdict[Sha, float] = defaultdict(float)
        for piece, steps in turns.items():
            for step in steps:
                weights[step.commit] += piece.weight
        read = set(nlargest(_MOST_VERSIONS, weights, key=weights.__getitem__))
        found = decide_each(lambda piece: self._undoer(piece, turns[piece], read), pieces)
        return {piece: undoer for piece, undoer in zip(pieces, found, strict=True) if undoer}

    def confirmed(self, piece: Piece, undoer: Sha) -> Sha | None:
        """The commit that took it back, unless its lines live on elsewhere."""
        return None if self._was_moved(piece, undoer) else self._deleter(piece, undoer)

    def _deleter(self, piece: Piece, undoer: Sha) -> Sha | None:
        """An insertion's place also looks bare once it has moved and been rewritten."""
        if piece.removed or piece.trivial or not piece.added or undoer == self.arrival:
            return undoer
        if piece not in self._heirs:
            later = [pair for pair in self.later(piece.file) if pair[0].commit != self.arrival]
            self._heirs[piece] = follow_lines(piece, later)
        heirs, version = self._heirs[piece], self._subject.versions[piece.file]
        if heirs.deleted_by or version is None or heirs.lines <= piece.added:
            # A commit that came before the undoer may have been made good since.
            is_later = heirs.deleted_by and self._branch.follows(heirs.deleted_by, undoer)
            return heirs.deleted_by if is_later else undoer
        kept = heirs.lines & diff_from_old(self._facts, piece.file, version).added
        return None if len(kept) >= len(piece.added) / 2 else undoer

    def _undoer(self, piece: Piece, steps: Sequence[FileRevision], read: set[Sha]) -> Sha | None:
        old_now = self._subject.standings[piece] is PieceState.OLD
        if old_now and len(steps) == 1:
            return steps[0].commit

        def standing_after(step: FileRevision) -> PieceState:
            if step.commit in read or piece.aspect is not PieceKind.LINES:
                return piece_state(self._facts, piece, new_version(step.change))
            return PieceState.EDITED

        undoer = None
        for step, standing in zip(steps, decide_each(standing_after, steps), strict=True):
            diff = read_diff(self._facts, step.change)
            if standing is PieceState.THERE or (standing in APPLIED and _only_removes(diff, piece)):
                if undoer and self._branch.follows(step.commit, undoer):
                    undoer = None
            elif standing is PieceState.OLD or (
                standing is PieceState.EDITED and reverts_piece(diff, piece)
            ):
                undoer = undoer or step.commit
        if undoer:
            return undoer
        if self.dropped_by_merge(piece):
            return self.arrival
        if not old_now or (not steps and self._only_misplaced(piece)):
            return None
        return steps[-1].commit if steps else self._took_most(piece)

    def _took_most(self, piece: Piece) -> Sha:
        """It is gone, though no commit shows nearly all of it going."""
        taken = {
            step.commit: len(piece.added & diff.removed) + len(piece.removed & diff.added)
            for step, diff in reversed(self.later(piece.file))
        }
        return max(taken, key=taken.__getitem__, default=self.arrival)

    def _only_misplaced(self, piece: Piece) -> bool:
        """The file has its lines, and no commit took them away: they landed in another place."""
        version = self._subject.versions[piece.file]
        if version is None or not piece.added:
            return False
        return piece.added <= diff_from_old(self._facts, piece.file, version).added

    def dropped_by_merge(self, piece: Piece) -> bool:
        """The merge that brought it to the branch kept the branch's side of a conflict."""
        if self.arrival == self.landed:
            return False
        before, offered, after = decide_each(
            partial(self._branch.version, piece.file), self._around_merge
        )
        if offered == after or piece_state(self._facts, piece, after) in APPLIED:
            return False
        if piece_state(self._facts, piece, offered) not in APPLIED:
            return False
        return before == after or self._place(piece, before) == self._place(piece, after)

    @cached_property
    def _around_merge(self) -> tuple[Sha, Sha, Sha]:
        graph = self._branch.graph
        ours, *others = graph.parents(self.arrival)
        return (
            ours,
            next(sha for sha in others if graph.is_ancestor(self.landed, sha)),
            self.arrival,
        )

    def _place(self, piece: Piece, version: TreeEntry | None) -> object:
        if version is None or piece.aspect is not PieceKind.LINES:
            return version
        edits = edits_at(piece, diff_from_old(self._facts, piece.file, version))
        return [(edit.removed, edit.added) for edit in edits]

    def _was_moved(self, piece: Piece, undoer: Sha) -> bool:
        """The commit that took its added lines away put them elsewhere, where they still are."""
        if piece.removed or not piece.added:
            return False
        lines = set(map(bytes.strip, piece.added)) - self._removed
        enough = max(sum(map(len, lines)) / 2, SHORTEST_MOVE)

        def kept_in(file: FilePatch) -> bool:
            taken = lines & file.diff.added_text
            if sum(map(len, taken)) < enough:
                return False
            version = self._branch.version(file, self._branch.tip)
            gained = (
                diff_from_old(self._facts, file, version).added_text if version else frozenset()
            )
            return sum(map(len, taken & gained)) >= enough

        return any(decide_each(kept_in, self._branch.patch(undoer).files))

    @cached_property
    def _removed(self) -> set[bytes]:
        return {line.strip() for file in self._subject.patch.files for line in file.diff.removed}


def _only_removes(diff: Diff, piece: Piece) -> bool:
    return any(not edit.added and piece.removed.issubset(edit.removed) for edit in diff.edits)


def _turning_points(
    piece: Piece, later: Sequence[tuple[FileRevision, Diff]]
) -> Iterator[FileRevision]:
    """The steps that may have taken the piece back or applied it again, judged by lines alone."""
    left, away = set(piece.added), set(piece.removed)
    few = (len(left) + len(away)) * (1 - NEARLY_ALL)
    turned = False
    for step, diff in later:
        backwards = takes_back(diff, piece)
        if backwards:
            left -= left & diff.removed
            away -= away & diff.added
        if (
            piece.aspect is not PieceKind.LINES
            or step.change.new_blob == piece.file.change.old_blob
            or (backwards and len(left) + len(away) <= few)
            or (turned and applies_piece(diff, piece))
        ):
            turned = True
            yield step
