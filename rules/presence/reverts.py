"""Finds out whether a change that landed was taken back since, in whole or in part."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from propcache import cached_property

from rules.content import FileChange
from rules.facts import decide_each, decide_filter
from rules.keys import Sha
from rules.presence.edits import significant_lines, unindented
from rules.presence.evidence import LandingEvidence
from rules.presence.matches import contains_patch, is_same_patch
from rules.presence.patches import FilePatch, Patch, Piece, PieceKind
from rules.presence.piece_states import NEARLY_ALL, PieceState, takes_back
from rules.presence.piece_tracer import PieceTracer
from rules.presence.questions import UnreadableAnswer
from rules.presence.sought_change import SoughtChange

_UNSETTLED = (PieceState.REPLACED, PieceState.MOSTLY, PieceState.EDITED, PieceState.OLD)
_FEW_REVISIONS = 8


@dataclass(frozen=True, slots=True)
class FoundRevert:
    """The pieces of a change that were taken back, and the commits that did it."""

    whole: bool
    commits: Collection[Sha]
    pieces: Collection[Piece]


class RevertSearch:
    """Looks for a revert of one landed change. Finished stages are kept between rounds."""

    def __init__(self, sought: SoughtChange, landing: LandingEvidence) -> None:
        self._sought = sought
        self._branch = sought.branch
        self._landing = landing
        self._tracer = PieceTracer(sought, landing)

    @cached_property
    def plainly_stands(self) -> bool:
        """Whether so much of it was never edited that no file need be compared with the tip."""
        kept, pieces = self._tracer.kept_lines, self._sought.all_pieces
        try:
            edited = kept.edited if kept.are_cheap else pieces
            return len(edited) < len(pieces) and not (self._is_substantial(edited) or self._reverts)
        except UnreadableAnswer:
            return False

    def find(self) -> FoundRevert | None:
        states = self._sought.states
        changed = [piece for piece in states if states[piece] is not PieceState.THERE]
        if not changed:
            return None
        decide_each(partial(getattr, self), ["_undone", "_reverts"])  # In shared rounds.
        undone, reverts = self._undone, self._reverts
        if not undone and not reverts:
            return None
        own = self._sought.commit_files
        remains = any(p.added and not p.trivial for p in self._sought.pieces_in(PieceState.THERE))
        whole = self._sought.share_of(undone) >= NEARLY_ALL and not remains
        with_all_of_it = [*self._landed_in, *(own if len(own) == 1 else ())]
        whole = whole or any(sha in reverts for sha in with_all_of_it)
        return FoundRevert(whole, {*undone.values(), *reverts.values()}, undone or changed)

    # Three filters, each costlier than the last. Each gives nothing if the rest does not matter.

    @cached_property
    def _suspects(self) -> list[Piece]:
        pieces = self._sought.pieces_in(*_UNSETTLED)
        # A few files with short histories clear most changes, and then no other history is read.
        for files in self._in_stages:
            if not self._is_substantial(pieces):
                return []
            asked = [piece for piece in pieces if piece.file in files]
            cleared = set(asked) - set(decide_filter(self._tracer.may_be_undone, asked))
            pieces = [piece for piece in pieces if piece not in cleared]
        return pieces if self._is_substantial(pieces) else []

    @cached_property
    def _in_stages(self) -> list[set[FilePatch]]:
        """The files in reading order. Those with nothing left come first, as each matters alone."""
        states, pieces = self._sought.states, self._sought.pieces
        first = {
            file
            for file, own in pieces.items()
            if any(map(_replaces, own)) and all(states[piece] in _UNSETTLED for piece in own)
        }
        rest = pieces.keys() - first
        short = {it for it in rest if self._branch.touching(it).bit_count() <= _FEW_REVISIONS}
        return [first, short, rest - short]

    @cached_property
    def _removed(self) -> dict[Piece, Sha]:
        by_file = groupby(self._suspects, lambda piece: piece.file)
        files = decide_each(lambda group: self._tracer.undoers(group[0], list(group[1])), by_file)
        found = {piece: undoer for file in files for piece, undoer in file.items()}
        return found if self._is_real_revert(found) else {}

    @cached_property
    def _undone(self) -> dict[Piece, Sha]:
        """The pieces that were taken back and not applied again, with the commits that did it."""
        undoers = decide_each(
            lambda found: self._tracer.confirm_undoer(*found), self._removed.items()
        )
        found = {p: undoer for p, undoer in zip(self._removed, undoers, strict=True) if undoer}
        # Lines that lingered elsewhere until later still count towards the commit that cut them.
        cut = {piece: self._removed[piece] for piece in found}
        is_real = self._is_real_revert(found) or (cut != found and self._is_real_revert(cut))
        return found if is_real else {}

    def _is_real_revert(self, undone: Mapping[Piece, Sha]) -> bool:
        by_commit: defaultdict[Sha, list[Piece]] = defaultdict(list)
        for piece, commit in undone.items():
            by_commit[commit].append(piece)
        share = self._sought.share_of(undone)
        if share >= NEARLY_ALL or any(map(_replaces, self._whole_files(undone))):
            return True
        return any(decide_each(self._is_substantial, by_commit.values()))

    def _whole_files(self, pieces: Collection[Piece]) -> list[Piece]:
        """Those of them that, together, are all that the change did to some file."""
        lost = set(pieces)
        return [p for own in self._sought.pieces.values() if lost.issuperset(own) for p in own]

    def _is_substantial(self, pieces: Collection[Piece]) -> bool:
        """Whether one commit that took these back would leave the change less than whole.

        Later work that drops a test or an import undoes nothing. A commit counts if it puts old
        lines back in half of the change or in all of one file, or does nothing but take back.
        """
        share, whole = self._sought.share_of(pieces), self._whole_files(pieces)
        restores = any(map(_restores, pieces))
        if share >= NEARLY_ALL or (share >= 1 / 2 and restores) or any(map(_replaces, whole)):
            return True
        # By lines, a fix is a small part beside its test. By files, it is half.
        files = {piece.file for piece in whole if piece.file.change.old_blob}
        small = share < 1 - NEARLY_ALL and len(files) < len(self._sought.pieces) / 2
        if small and not restores:
            return False
        # Hunks that a merge dropped were never there.
        return any(decide_each(self._tracer.dropped_by_merge, pieces)) or any(
            piece.kind is not PieceKind.LINES
            or takes_back(file.diff, piece)
            or ((revert := self._tracer.revert_elsewhere(piece)) and revert.commit == patch.new)
            for patch in self._pure_undos(pieces)
            for file in patch.files
            for piece in pieces
            if not piece.trivial and file.change.path in self._paths_of(piece)
        )

    def _paths_of(self, piece: Piece) -> tuple[str, ...]:
        """Its file's names, and those of a file where it was undone after it had moved there."""
        revert = self._tracer.revert_elsewhere(piece)
        names_of = self._branch.names_of
        return (*names_of(piece.file), *(names_of(revert.file) if revert else ()))

    def _pure_undos(self, pieces: Collection[Piece]) -> list[Patch]:
        """The later commits to these pieces that do nothing but take back lines of the change."""
        branch, own = self._branch, self._sought.patch.files
        elsewhere = decide_each(self._tracer.revert_elsewhere, pieces)
        files = {name: piece.file for piece in pieces for name in self._paths_of(piece)}
        files |= {name: file for file in own for name in branch.names_of(file)}
        found = decide_each(self._tracer.later, (piece for piece in pieces if not piece.trivial))
        later = {revision.commit for revisions in found for revision, _ in revisions}
        later.update(revert.commit for revert in elsewhere if revert)
        commits = later.difference(self._landing.commits, [self._tracer.arrival])
        names = set(files)
        within = (sha for sha in commits if branch.touches_only(sha, names))
        return [
            patch
            for patch in decide_each(branch.patch, within)
            if all(_only_takes_back(file, files[file.change.path]) for file in patch.files)
        ]

    @cached_property
    def _reverts(self) -> dict[Sha, Sha]:
        """The landed commits that were reverted whole, with their reverts.

        The pieces alone miss the revert of a commit that fixes an earlier one of the same change,
        and of a landing that was adapted to the branch.
        """
        sought, branch = self._sought, self._branch
        landed = [sha for sha in self._landed_in if self._touched_later(branch.files(sha))]
        # A commit that the change itself took back again is no part of it.
        paths = {file.path for file in sought.files}
        own = [
            sha
            for sha, files in sought.commit_files.items()
            if any(file.path in paths for file in files) and self._touched_later(files)
        ]
        patches = [*decide_each(branch.patch, landed), *decide_each(sought.commit_patch, own)]
        patches = [patch for patch in patches if patch.old]
        found = zip(patches, decide_each(self._revert_of, patches), strict=True)
        return {patch.new: revert for patch, revert in found if revert}

    @cached_property
    def _landed_in(self) -> list[Sha]:
        """Single commits of the branch that brought all of it."""
        sought, tracer = self._sought, self._tracer
        found = {tracer.arrival, tracer.landed} if len(self._landing.commits) == 1 else set()
        paths = {file.path for file in sought.files}
        found -= {sought.change.head}
        return sorted(s for s in found if {file.path for file in self._branch.files(s)} >= paths)

    def _touched_later(self, files: Sequence[FileChange]) -> bool:
        branch, landed = self._branch, self._tracer.landed
        found = branch.touching_exactly([file.path for file in files])
        newer = branch.graph.listed(found & branch.graph.newer_than(landed))
        return any(branch.follows(sha, landed) for sha in newer)

    def _revert_of(self, patch: Patch) -> Sha | None:
        branch, landed = self._branch, self._tracer.landed
        alike = branch.with_balance(patch, -patch.balance, branch.graph.newer_than(landed))
        if not (later := [sha for sha in alike if branch.follows(sha, landed)]):
            return None
        if not (reverts := decide_filter(partial(is_same_patch, branch, patch.inverse()), later)):
            return None
        revert = reverts[-1]
        ways = [patch, self._sought.patch] if patch.new in self._landed_in else [patch]
        again = [
            (way, sha)
            for way in ways
            for sha in branch.graph.listed(branch.touching(*way.files))
            if branch.follows(sha, revert)
        ]
        return None if any(decide_each(lambda pair: self._applies(*pair), again)) else revert

    def _applies(self, patch: Patch, commit: Sha) -> bool:
        """Whether the commit makes the patch, perhaps among other changes."""
        branch = self._branch
        made = {line for file in branch.patch(commit).files for line in file.diff.added}
        if not all(significant_lines(file.diff.added) <= made for file in patch.files):
            return False
        return is_same_patch(branch, patch, commit) or contains_patch(branch, patch, commit)


def _only_takes_back(later: FilePatch, own: FilePatch) -> bool:
    """Whether all its lines are the change's, backwards. Another file may indent them otherwise."""
    form = frozenset if later.change.path == own.change.path else unindented
    pairs = (later.diff.added, own.diff.removed), (later.diff.removed, own.diff.added)
    return all(form(significant_lines(lines)) <= form(among) for lines, among in pairs)


def _restores(piece: Piece) -> bool:
    """Whether undoing the piece brings something back, and does not only take something away."""
    if piece.kind is PieceKind.LINES:
        return bool(piece.removed) and not piece.trivial
    return piece.kind is not PieceKind.PATH and piece.file.change.old_blob is not None


def _replaces(piece: Piece) -> bool:
    return _restores(piece) and (piece.kind is not PieceKind.LINES or bool(piece.added))
