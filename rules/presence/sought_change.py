"""Reads the change that is being looked for, once and only as far as needed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from propcache import cached_property

from rules.content import Change, FileChange, TreeEntry
from rules.facts import decide_each
from rules.keys import Sha
from rules.presence.branch import BranchHistory
from rules.presence.commit_range import CommitRange
from rules.presence.graph import CommitSet
from rules.presence.patches import FilePatch, Patch, Piece, PieceKind, read_patch, split_into_pieces
from rules.presence.piece_states import (
    NEARLY_ALL,
    PieceState,
    PieceStates,
    may_have,
    piece_state,
    total_weight,
)
from rules.presence.questions import FilesBetween


@dataclass
class SoughtChange:
    """A change, its pieces, and their states on the branch that is searched."""

    change: Change
    commit_range: CommitRange
    branch: BranchHistory
    files: tuple[FileChange, ...]
    """Its net effect, without the files that are left out."""
    lacked_object: bool = False
    """A commit that might have landed it could not be read."""
    _states: dict[tuple[FilePatch, TreeEntry | None], PieceStates] = field(default_factory=dict)
    _appliers: dict[Piece, CommitSet] = field(default_factory=dict)

    @cached_property
    def patch(self) -> Patch:
        return read_patch(self.branch.facts, self.commit_range.start, self.change.head, self.files)

    @cached_property
    def pieces(self) -> dict[FilePatch, list[Piece]]:
        return {file: list(split_into_pieces(file)) for file in self.patch.files}

    @cached_property
    def commit_files(self) -> dict[Sha, list[FileChange]]:
        """What each of its commits changes. Merges, and commits that change nothing, are not in."""
        graph, facts = self.branch.graph, self.branch.facts
        commits = [sha for sha in self.commit_range.commits if not graph.is_merge(sha)]
        found = facts.all(FilesBetween(graph.first_parent(sha), sha) for sha in commits)
        counted = ([file for file in files if self.branch.counts(file.path)] for files in found)
        return {sha: files for sha, files in zip(commits, counted, strict=True) if files}

    def commit_patch(self, commit: Sha) -> Patch:
        parent = self.branch.graph.first_parent(commit)
        return read_patch(self.branch.facts, parent, commit, self.commit_files[commit])

    @cached_property
    def versions(self) -> dict[FilePatch, TreeEntry | None]:
        """Each file as the tip has it."""
        return self.versions_at(self.branch.tip)

    @cached_property
    def states(self) -> PieceStates:
        """Each piece as the tip has it."""
        return self.states_in(self.versions)

    @cached_property
    def candidates(self) -> set[Piece]:
        """The pieces that the tip may have, whole or mostly. Far cheaper to tell than `states`."""
        facts, versions = self.branch.facts, self.versions

        def of_file(file: FilePatch) -> list[Piece]:
            return [piece for piece in self.pieces[file] if may_have(facts, piece, versions[file])]

        return set(chain.from_iterable(decide_each(of_file, versions)))

    @cached_property
    def all_pieces(self) -> list[Piece]:
        return list(chain.from_iterable(self.pieces.values()))

    def may_apply(self, piece: Piece) -> CommitSet:
        """The branch's commits that edit nearly all of the piece's lines, or else its file."""
        if piece.kind is not PieceKind.LINES:
            return self.branch.touching(piece.file)
        if piece not in self._appliers:
            lines = [*piece.added, *piece.removed]
            found = self.branch.editing(piece.file, -1, lines, len(lines) * NEARLY_ALL)
            self._appliers[piece] = found
        return self._appliers[piece]

    def pieces_in(self, *wanted: PieceState) -> list[Piece]:
        return [piece for piece, state in self.states.items() if state in wanted]

    @cached_property
    def _weight(self) -> float:
        return total_weight(self.all_pieces)

    def share_of(self, pieces: Iterable[Piece]) -> float:
        return total_weight(pieces) / self._weight

    def is_negligible(self, pieces: Iterable[Piece]) -> bool:
        return total_weight(pieces) <= self._weight * (1 - NEARLY_ALL)

    def versions_at(self, commit: Sha) -> dict[FilePatch, TreeEntry | None]:
        return dict(decide_each(lambda f: (f, self.branch.version(f, commit)), self.patch.files))

    def states_in(self, versions: dict[FilePatch, TreeEntry | None]) -> PieceStates:
        def of_file(file: FilePatch) -> PieceStates:
            facts, version = self.branch.facts, versions[file]
            if (file, version) not in self._states:
                found = {piece: piece_state(facts, piece, version) for piece in self.pieces[file]}
                self._states[file, version] = found
            return self._states[file, version]

        return dict(pair for found in decide_each(of_file, versions) for pair in found.items())
