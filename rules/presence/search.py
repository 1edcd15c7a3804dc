"""Decides whether a change is on a branch now."""

from collections import defaultdict
from collections.abc import Iterable

from propcache import cached_property

from rules.content import Change, Evidence, Hunk, Presence, PresenceOn, PresenceState, UnknownReason
from rules.presence.branch import BranchHistory
from rules.presence.commit_range import CommitRange
from rules.presence.evidence import EVIDENCE_FINDERS, LandingEvidence
from rules.presence.graph import CommitGraph, CommitSet
from rules.presence.history_index import is_ignored
from rules.presence.patches import FilePatch, Piece, PieceKind
from rules.presence.piece_states import PieceState
from rules.presence.questions import (
    FileAt,
    FilesBetween,
    NamesUnion,
    UnreadableAnswer,
    read_or_raise,
)
from rules.presence.reverts import FoundRevert, RevertSearch
from rules.presence.sought_change import SoughtChange

_MOST_HUNKS = 100


def unknown_presence(doubt: UnknownReason) -> Presence:
    return Presence(PresenceState.UNKNOWN, doubt=doubt)


def commits_to_search(question: PresenceOn, graph: CommitGraph) -> CommitSet:
    """The commits of the branch that can have landed the change, or undone it."""
    return graph.ancestors(question.tip) & ~graph.ancestors(question.change.head)


class PresenceSearch:
    """Answers one `PresenceOn`. Finished stages are kept between a decision's rounds.

    The branch must hold the `commits_to_search`, and its facts must show answers as they arrive.
    """

    def __init__(self, question: PresenceOn, own: CommitRange, branch: BranchHistory) -> None:
        self._question = question
        self._range = own
        self._branch = branch
        self._finders = list(EVIDENCE_FINDERS)
        self._landing: LandingEvidence | None = None
        self._revert_search: RevertSearch | None = None

    def presence(self) -> Presence:
        if self._doubt:
            return unknown_presence(self._doubt)
        try:
            found = self._search()
        except UnreadableAnswer:
            return unknown_presence(UnknownReason.MISSING_OBJECT)
        if found.state is PresenceState.ABSENT and self._question.merged_here:
            return Presence(PresenceState.VANISHED)
        return found

    def watched(self) -> frozenset[str] | None:
        """The paths that a new commit must touch to change the answer. None: any commit may."""
        if self._doubt:
            return None
        sought = self._sought
        if "versions" in vars(sought):
            # Only a merge would find a file that the branch keeps under an unknown name.
            versions = sought.versions.items()
            if any(not version and file.change.old_blob for file, version in versions):
                return None
        return self._branch.watched | {file.path for file in sought.files}

    @cached_property
    def _doubt(self) -> UnknownReason | None:
        graph, change = self._branch.graph, self._question.change
        head, tip = graph.ancestors(change.head), graph.ancestors(self._question.tip)
        if graph.is_cut(head ^ tip) or not graph.cut.isdisjoint(self._range.commits):
            return UnknownReason.SHALLOW_HISTORY
        if not head & tip or (change.base and not self._range.start and not self._range.guessed):
            return UnknownReason.UNRELATED_HISTORY
        return None if self._sought.files else UnknownReason.EMPTY

    @cached_property
    def _sought(self) -> SoughtChange:
        change, ignored = self._question.change, self._question.ignored
        files = self._branch.facts[FilesBetween(self._range.start, change.head)]
        if counted := tuple(file for file in files if not is_ignored(ignored, file.path)):
            self._branch.ignored = ignored
        return SoughtChange(change, self._range, self._branch, counted or files)

    def _search(self) -> Presence:
        sought = self._sought
        while self._finders and not self._landing:
            self._landing = self._finders[0](sought)
            del self._finders[0]
        if not (landing := self._landing):
            return _not_landed(sought, self._question.with_missing)
        present = Presence(PresenceState.PRESENT, landing.evidence, landing.commits)
        if not landing.commits or self._untouched:
            return present
        self._revert_search = self._revert_search or RevertSearch(sought, landing)
        if self._revert_search.plainly_stands:
            return present
        if not (revert := self._revert_search.find() or self._revert_of_union(landing)):
            return present
        commits = tuple(sorted(revert.commits, key=self._branch.graph.positions.__getitem__))
        if revert.whole:
            return Presence(PresenceState.REVERTED, commits=commits)
        return Presence(PresenceState.PARTIAL, commits=commits, missing=_hunks(revert.pieces))

    def _revert_of_union(self, landing: LandingEvidence) -> FoundRevert | None:
        """A union may land other lines than the change's own. Taking those back reverts it too."""
        sought, branch, graph = self._sought, self._branch, self._branch.graph
        if all(state is PieceState.THERE for state in sought.states.values()):
            return None
        if landing.evidence is Evidence.CONTAINED or not read_or_raise(
            branch.facts, NamesUnion(branch.tip)
        ):
            return None
        commits = landing.commits
        if landing.evidence is Evidence.ANCESTOR:
            alike = graph.listed(branch.with_files_of(sought.patch))
            commits = tuple(it for it in alike if sought.change.head in graph.parents(it)[1:])[:1]
        parents = [graph.first_parent(it) for it in commits]
        if not commits or parents[1:] != list(commits[:-1]):
            return None
        paths = {file.path for file in sought.files}
        files = tuple(
            it for it in branch.facts[FilesBetween(parents[0], commits[-1])] if it.path in paths
        )
        change = Change(sought.change.repo, commits[-1], parents[0])
        landed = SoughtChange(change, CommitRange(parents[0], commits), branch, files)
        if not files or landed.patch.balance == sought.patch.balance:
            return None
        return RevertSearch(landed, LandingEvidence(Evidence.PICKED, commits)).find()

    @cached_property
    def _untouched(self) -> bool:
        """The tip has every file exactly as the change left it, so no line need be read."""
        files = self._sought.files
        found = self._branch.facts.all(FileAt(self._question.tip, file.path) for file in files)
        return all(
            (file.new_blob, file.new_mode) == ((at.object_id, at.mode) if at else (None, None))
            for file, at in zip(files, found, strict=True)
        )


def _has_a_piece(sought: SoughtChange) -> bool:
    """Whether the tip has, whole or mostly, a piece that is not trivial."""
    weights: defaultdict[FilePatch, float] = defaultdict(float)
    for piece in sought.all_pieces:
        if piece in sought.candidates and not piece.trivial:
            weights[piece.file] += len(piece.added)
    files = sorted(weights, key=weights.__getitem__, reverse=True)
    # The likeliest file mostly tells, and then no other is compared with the tip.
    return any(
        state in (PieceState.THERE, PieceState.MOSTLY) and not piece.trivial
        for some in (files[:1], files[1:])
        for piece, state in sought.states_in({it: sought.versions[it] for it in some}).items()
    )


def _not_landed(sought: SoughtChange, with_missing: bool) -> Presence:
    if sought.lacked_object:
        return unknown_presence(UnknownReason.MISSING_OBJECT)
    if not _has_a_piece(sought):
        return Presence(PresenceState.ABSENT)
    if not with_missing:
        return Presence(PresenceState.PARTIAL)
    states, versions = sought.states, sought.versions
    lacking = [piece for piece in states if states[piece] is not PieceState.THERE]
    # With every line there and yet no clean merge, the lines are mixed with other edits.
    mixed = (
        piece
        for piece in states
        if (version := versions[piece.file]) and version.object_id != piece.file.change.new_blob
    )
    modes = (
        Piece(file, PieceKind.MODE)
        for file, version in versions.items()
        if version and not file.change.old_mode and version.mode != file.change.new_mode
    )
    return Presence(PresenceState.PARTIAL, missing=_hunks([*(lacking or mixed), *modes]))


def _hunks(pieces: Iterable[Piece]) -> tuple[Hunk, ...]:
    return tuple(piece.hunk() for piece in list(pieces)[:_MOST_HUNKS])
