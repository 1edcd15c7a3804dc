"""Decides whether a change is on a branch now."""

from collections.abc import Iterable
from functools import cached_property

from rules.content import Hunk, Presence, PresenceOn, PresenceState, UnknownReason
from rules.facts import Facts
from rules.presence.branch import BranchHistory, TouchedFiles, is_ignored
from rules.presence.commit_range import CommitRange
from rules.presence.evidence import (
    LandingEvidence,
    find_by_ancestry,
    find_by_merging,
    find_by_picks,
    find_by_squash,
)
from rules.presence.graph import CommitGraph, CommitSet
from rules.presence.patches import Piece, PieceKind
from rules.presence.piece_states import PieceState, pieces_in
from rules.presence.questions import FileAt, FilesBetween, UnreadableAnswer
from rules.presence.reverts import RevertSearch
from rules.presence.sought_change import SoughtChange

_MOST_HUNKS = 100


def unknown_presence(doubt: UnknownReason) -> Presence:
    return Presence(PresenceState.UNKNOWN, doubt=doubt)


def commits_to_search(question: PresenceOn, graph: CommitGraph) -> CommitSet:
    """The commits of the branch that can have landed the change, or undone it."""
    return graph.ancestors(question.tip) & ~graph.ancestors(question.change.head)


class PresenceSearch:
    """One question, over the rounds that it takes. Each finished stage is kept for the next.

    `facts` must show answers as they arrive, and `touches` must hold the `searched` commits.
    """

    def __init__(
        self,
        question: PresenceOn,
        extent: CommitRange,
        graph: CommitGraph,
        touches: TouchedFiles,
        facts: Facts,
    ) -> None:
        self._question = question
        self._extent = extent
        self._graph = graph
        self._facts = facts
        commits = commits_to_search(question, graph)
        self._branch = BranchHistory(facts, graph, touches, question.tip, commits)
        self._ways = [find_by_ancestry, find_by_picks, find_by_squash, find_by_merging]
        self._landing: LandingEvidence | None = None
        self._aftermath: RevertSearch | None = None

    def presence(self) -> Presence:
        if self._doubt:
            return unknown_presence(self._doubt)
        try:
            found = self._look()
        except UnreadableAnswer:
            return unknown_presence(UnknownReason.MISSING_OBJECT)
        if found.state is PresenceState.ABSENT and self._question.merged_here:
            return Presence(PresenceState.VANISHED)
        return found

    def watched(self) -> frozenset[str] | None:
        """New commits that touch none of these paths leave the answer as it is. None: any may."""
        if self._doubt:
            return None
        subject = self._subject
        if "versions" in vars(subject):
            # Only a merge would find a file that the branch keeps under an unknown name.
            versions = subject.versions.items()
            if any(not version and file.change.old_blob for file, version in versions):
                return None
        return self._branch.watched | {file.path for file in subject.files}

    @cached_property
    def _doubt(self) -> UnknownReason | None:
        graph, change = self._graph, self._question.change
        head, tip = graph.ancestors(change.head), graph.ancestors(self._question.tip)
        if graph.is_cut(head ^ tip) or not graph.cut.isdisjoint(self._extent.commits):
            return UnknownReason.SHALLOW_HISTORY
        if not head & tip or (change.base and not self._extent.start and not self._extent.guessed):
            return UnknownReason.UNRELATED_HISTORY
        return None if self._subject.files else UnknownReason.EMPTY

    @cached_property
    def _subject(self) -> SoughtChange:
        change, ignored = self._question.change, self._question.ignored
        files = self._facts[FilesBetween(self._extent.start, change.head)]
        if counted := tuple(file for file in files if not is_ignored(ignored, file.path)):
            self._branch.ignored = ignored
        return SoughtChange(change, self._extent, self._branch, counted or files)

    def _look(self) -> Presence:
        subject = self._subject
        while self._ways and not self._landing:
            self._landing = self._ways[0](subject)
            del self._ways[0]
        if not (landing := self._landing):
            return (
                unknown_presence(UnknownReason.MISSING_OBJECT)
                if subject.lacked_object
                else _not_landed(subject)
            )
        present = Presence(PresenceState.PRESENT, landing.evidence, landing.commits)
        if not landing.commits or self._untouched:
            return present
        self._aftermath = self._aftermath or RevertSearch(subject, landing)
        if not (undoing := self._aftermath.undoing()):
            return present
        commits = tuple(sorted(undoing.commits, key=self._graph.positions.__getitem__))
        if undoing.whole:
            return Presence(PresenceState.REVERTED, commits=commits)
        return Presence(PresenceState.PARTIAL, commits=commits, missing=_hunks(undoing.pieces))

    @cached_property
    def _untouched(self) -> bool:
        """The tip has every file exactly as the change left it, so no line need be read."""
        files = self._subject.files
        found = self._facts.all(FileAt(self._question.tip, file.path) for file in files)
        return all(
            (file.new_blob, file.new_mode) == ((at.object_id, at.mode) if at else (None, None))
            for file, at in zip(files, found, strict=True)
        )


def _not_landed(subject: SoughtChange) -> Presence:
    standings = subject.standings
    found = pieces_in(standings, PieceState.THERE, PieceState.MOSTLY)
    if all(piece.trivial for piece in found):
        return Presence(PresenceState.ABSENT)
    lacking = [piece for piece in standings if standings[piece] is not PieceState.THERE]
    # With every line there and yet no clean merge, the lines are mixed with other edits.
    versions = subject.versions
    mixed = (
        piece
        for piece in standings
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
