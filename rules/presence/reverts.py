"""Whether a change that landed was taken back since, in whole or in part."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress, groupby

from rules.content import FileChange
from rules.facts import decide_each
from rules.keys import Sha
from rules.presence.edits import significant_lines
from rules.presence.evidence import LandingEvidence
from rules.presence.matches import commits_with_same_files, contains_patch, is_same_patch
from rules.presence.patches import FilePatch, Patch, Piece, PieceKind
from rules.presence.piece_states import NEARLY_ALL, PieceState, pieces_in, takes_back, total_weight
from rules.presence.piece_tracer import PieceTracer
from rules.presence.sought_change import SoughtChange

_UNSETTLED = (PieceState.REPLACED, PieceState.EDITED, PieceState.OLD)
_FEW_STEPS = 8


@dataclass(frozen=True, slots=True)
class FoundRevert:
    whole: bool
    commits: Collection[Sha]
    pieces: Collection[Piece]


class RevertSearch:
    def __init__(self, subject: SoughtChange, landing: LandingEvidence) -> None:
        self._subject = subject
        self._branch = subject.branch
        self._landing = landing
        self._tracer = PieceTracer(subject, landing)

    def undoing(self) -> FoundRevert | None:
        standings = self._subject.standings
        changed = [piece for piece in standings if standings[piece] is not PieceState.THERE]
        if not changed:
            return None
        decide_each(partial(getattr, self), ["_undone", "_reverts"])  # In shared rounds.
        undone, reverts = self._undone, self._reverts
        if not undone and not reverts:
            return None
        own = self._subject.commit_files
        remains = any(p.added and not p.trivial for p in pieces_in(standings, PieceState.THERE))
        whole = self._share(undone) >= NEARLY_ALL and not remains
        return FoundRevert(
            whole
            or not reverts.keys().isdisjoint([*self._landed_in, *(own if len(own) == 1 else ())]),
            {*undone.values(), *reverts.values()},
            undone or changed,
        )

    # Three sieves, each dearer than the last. Each gives nothing if what is left does not matter.

    @cached_property
    def _suspects(self) -> list[Piece]:
        pieces = pieces_in(self._subject.standings, *_UNSETTLED)
        # A few files with short histories clear most changes, and then no other history is read.
        for files in self._in_stages:
            if not self._matter(pieces):
                return []
            asked = [piece for piece in pieces if piece.file in files]
            cleared = set(asked).difference(
                compress(asked, decide_each(self._tracer.suspect, asked))
            )
            pieces = [piece for piece in pieces if piece not in cleared]
        return pieces if self._matter(pieces) else []

    @cached_property
    def _in_stages(self) -> list[set[FilePatch]]:
        """Its files. First come those of which nothing is plainly left, as each matters alone."""
        standings, pieces = self._subject.standings, self._subject.pieces
        first = {
            file
            for file, own in pieces.items()
            if any(map(_replaces, own)) and all(standings[piece] in _UNSETTLED for piece in own)
        }
        short = {
            file for file in pieces.keys() - first if len(self._branch.steps(file)) <= _FEW_STEPS
        }
        return [first, short, pieces.keys() - first - short]

    @cached_property
    def _removed(self) -> dict[Piece, Sha]:
        by_file = groupby(self._suspects, lambda piece: piece.file)
        files = decide_each(lambda group: self._tracer.undoers(group[0], list(group[1])), by_file)
        found = {piece: undoer for file in files for piece, undoer in file.items()}
        return found if self._undoers_matter(found) else {}

    @cached_property
    def _undone(self) -> dict[Piece, Sha]:
        """The pieces that were taken back and not applied again, with the commits that did it."""
        undoers = decide_each(lambda found: self._tracer.confirmed(*found), self._removed.items())
        found = {p: undoer for p, undoer in zip(self._removed, undoers, strict=True) if undoer}
        return found if self._undoers_matter(found) else {}

    def _undoers_matter(self, undone: Mapping[Piece, Sha]) -> bool:
        by_commit: defaultdict[Sha, list[Piece]] = defaultdict(list)
        for piece, commit in undone.items():
            by_commit[commit].append(piece)
        if self._share(undone) >= NEARLY_ALL or any(map(_replaces, self._whole_files(undone))):
            return True
        return any(decide_each(self._matter, by_commit.values()))

    def _whole_files(self, pieces: Collection[Piece]) -> list[Piece]:
        """Those of them that, together, are all that the change did to some file."""
        lost = set(pieces)
        return [p for own in self._subject.pieces.values() if lost.issuperset(own) for p in own]

    def _matter(self, pieces: Collection[Piece]) -> bool:
        """Whether one commit that took these back would leave the change less than whole.

        Later work drops a test here and an import there, which undoes nothing. It does to put old
        lines back, in half of the change or in all of one file, or to do nothing but take back.
        """
        share, whole = self._share(pieces), self._whole_files(pieces)
        restores = any(map(_restores, pieces))
        if share >= NEARLY_ALL or (share >= 1 / 2 and restores):
            return True
        if any(map(_replaces, whole)):
            return True
        # By lines, a fix is a small part beside its test. By files, it is half.
        files = {piece.file for piece in whole if piece.file.change.old_blob}
        small = share < 1 - NEARLY_ALL and len(files) < len(self._subject.pieces) / 2
        if small and not restores:
            return False
        # Hunks that a merge dropped were never there.
        return any(decide_each(self._tracer.dropped_by_merge, pieces)) or any(
            piece.aspect is not PieceKind.LINES or takes_back(file.diff, piece)
            for patch in self._pure_undos
            for file in patch.files
            for piece in pieces
            if not piece.trivial and file.change.path in self._branch.names_of(piece.file)
        )

    def _share(self, pieces: Collection[Piece]) -> float:
        return total_weight(pieces) / self._weight

    @cached_property
    def _weight(self) -> float:
        return total_weight(self._subject.standings)

    @cached_property
    def _pure_undos(self) -> list[Patch]:
        """The later commits that do nothing but take back lines of the change."""
        branch, own = self._branch, self._subject.patch.files
        files = {name: file for file in own for name in branch.names_of(file)}
        changed = pieces_in(self._subject.standings, *_UNSETTLED)
        later = {s.commit for file in {p.file for p in changed} for s in self._tracer.steps(file)}
        commits = later.difference(self._landing.commits, [self._tracer.arrival])
        names = set(files)
        return [
            patch
            for patch in decide_each(
                branch.patch, (s for s in commits if branch.touches_only(s, names))
            )
            if all(
                significant_lines(file.diff.added) <= files[file.change.path].diff.removed
                and significant_lines(file.diff.removed) <= files[file.change.path].diff.added
                for file in patch.files
            )
        ]

    @cached_property
    def _reverts(self) -> dict[Sha, Sha]:
        """The landed commits that were reverted whole, with their reverts.

        The pieces alone miss the revert of a commit that mends an earlier one of the same change,
        and of a landing that was adapted to the branch.
        """
        subject, branch = self._subject, self._branch
        landed = [sha for sha in self._landed_in if self._touched_later(branch.files(sha))]
        own = [sha for sha, files in subject.commit_files.items() if self._touched_later(files)]
        patches = [*decide_each(branch.patch, landed), *decide_each(subject.commit_patch, own)]
        patches = [patch for patch in patches if patch.old]
        found = zip(patches, decide_each(self._revert_of, patches), strict=True)
        return {patch.new: revert for patch, revert in found if revert}

    @cached_property
    def _landed_in(self) -> list[Sha]:
        """Single commits of the branch that brought all of it."""
        subject, tracer = self._subject, self._tracer
        found = {tracer.arrival, tracer.landed} if len(self._landing.commits) == 1 else set()
        paths = {file.path for file in subject.files}
        found -= {subject.change.head}
        return sorted(s for s in found if {file.path for file in self._branch.files(s)} >= paths)

    def _touched_later(self, files: Sequence[FileChange]) -> bool:
        found = self._branch.alike([file.path for file in files])
        return any(self._branch.follows(sha, self._tracer.landed) for sha in found)

    def _revert_of(self, patch: Patch) -> Sha | None:
        branch = self._branch
        later = [
            sha
            for sha in commits_with_same_files(branch, patch)
            if branch.follows(sha, self._tracer.landed)
        ]
        undoing = decide_each(partial(is_same_patch, branch, patch.inverse()), later)
        if not any(undoing):
            return None
        revert = [commit for commit, undoes in zip(later, undoing, strict=True) if undoes][-1]
        ways = [patch, self._subject.patch] if patch.new in self._landed_in else [patch]
        again = [
            (way, sha)
            for way in ways
            for sha in branch.touching_all(map(branch.names_of, way.files))
            if branch.follows(sha, revert)
        ]
        return None if any(decide_each(lambda pair: self._applies(*pair), again)) else revert

    def _applies(self, patch: Patch, commit: Sha) -> bool:
        """The commit makes the patch, perhaps among other changes."""
        branch = self._branch
        made = {line for file in branch.patch(commit).files for line in file.diff.added}
        if not all(significant_lines(file.diff.added) <= made for file in patch.files):
            return False
        return is_same_patch(branch, patch, commit) or contains_patch(branch, patch, commit)


def _restores(piece: Piece) -> bool:
    """Undoing it brings something back, and does not merely take something away."""
    if piece.aspect is PieceKind.LINES:
        return bool(piece.removed) and not piece.trivial
    return piece.aspect is not PieceKind.PATH and piece.file.change.old_blob is not None


def _replaces(piece: Piece) -> bool:
    return _restores(piece) and (piece.aspect is not PieceKind.LINES or bool(piece.added))
