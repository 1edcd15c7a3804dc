"""Decides whether a change is on a branch now."""

from collections.abc import Iterable
from functools import cached_property

from rules.content import Doubt, Hunk, Presence, PresenceOn, State
from rules.facts import Facts
from rules.presence.branch import BranchSince, Touches, is_ignored
from rules.presence.extent import Extent
from rules.presence.graph import Commits, Graph
from rules.presence.landing import Landing, by_ancestry, by_merging, by_picks, by_squash
from rules.presence.patches import Aspect, Piece
from rules.presence.questions import FileAt, FilesBetween, Spoiled
from rules.presence.standing import Standing, those
from rules.presence.subject import Subject
from rules.presence.undoing import Aftermath

_MOST_HUNKS = 100


def unknown(doubt: Doubt) -> Presence:
    return Presence(State.UNKNOWN, doubt=doubt)


def searched(question: PresenceOn, graph: Graph) -> Commits:
    """The commits of the branch that can have landed the change, or undone it."""
    return graph.ancestors(question.tip) & ~graph.ancestors(question.change.head)


class Search:
    """One question, over the rounds that it takes. Each finished stage is kept for the next.

    `facts` must show answers as they arrive, and `touches` must hold the `searched` commits.
    """

    def __init__(
        self, question: PresenceOn, extent: Extent, graph: Graph, touches: Touches, facts: Facts
    ) -> None:
        self._question = question
        self._extent = extent
        self._graph = graph
        self._facts = facts
        commits = searched(question, graph)
        self._branch = BranchSince(facts, graph, touches, question.tip, commits)
        self._ways = [by_ancestry, by_picks, by_squash, by_merging]
        self._landing: Landing | None = None
        self._aftermath: Aftermath | None = None

    def presence(self) -> Presence:
        if self._doubt:
            return unknown(self._doubt)
        try:
            found = self._look()
        except Spoiled:
            return unknown(Doubt.MISSING_OBJECT)
        if found.state is State.ABSENT and self._question.merged_here:
            return Presence(State.VANISHED)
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
    def _doubt(self) -> Doubt | None:
        graph, change = self._graph, self._question.change
        head, tip = graph.ancestors(change.head), graph.ancestors(self._question.tip)
        if graph.is_cut(head ^ tip) or not graph.cut.isdisjoint(self._extent.commits):
            return Doubt.SHALLOW_HISTORY
        if not head & tip or (change.base and not self._extent.start and not self._extent.guessed):
            return Doubt.UNRELATED_HISTORY
        return None if self._subject.files else Doubt.EMPTY

    @cached_property
    def _subject(self) -> Subject:
        change, ignored = self._question.change, self._question.ignored
        files = self._facts[FilesBetween(self._extent.start, change.head)]
        if counted := tuple(file for file in files if not is_ignored(ignored, file.path)):
            self._branch.ignored = ignored
        return Subject(change, self._extent, self._branch, counted or files)

    def _look(self) -> Presence:
        subject = self._subject
        while self._ways and not self._landing:
            self._landing = self._ways[0](subject)
            del self._ways[0]
        if not (landing := self._landing):
            return unknown(Doubt.MISSING_OBJECT) if subject.lacked_object else _not_landed(subject)
        present = Presence(State.PRESENT, landing.evidence, landing.commits)
        if not landing.commits or self._untouched:
            return present
        self._aftermath = self._aftermath or Aftermath(subject, landing)
        if not (undoing := self._aftermath.undoing()):
            return present
        commits = tuple(sorted(undoing.commits, key=self._graph.positions.__getitem__))
        if undoing.whole:
            return Presence(State.REVERTED, commits=commits)
        return Presence(State.PARTIAL, commits=commits, missing=_hunks(undoing.pieces))

    @cached_property
    def _untouched(self) -> bool:
        """The tip has every file exactly as the change left it, so no line need be read."""
        files = self._subject.files
        found = self._facts.all(FileAt(self._question.tip, file.path) for file in files)
        return all(
            (file.new_blob, file.new_mode) == ((at.object_id, at.mode) if at else (None, None))
            for file, at in zip(files, found, strict=True)
        )


def _not_landed(subject: Subject) -> Presence:
    standings = subject.standings
    found = those(standings, Standing.THERE, Standing.MOSTLY)
    if all(piece.trivial for piece in found):
        return Presence(State.ABSENT)
    lacking = [piece for piece in standings if standings[piece] is not Standing.THERE]
    # With every line there and yet no clean merge, the lines are mixed with other edits.
    versions = subject.versions
    mixed = (
        piece
        for piece in standings
        if (version := versions[piece.file]) and version.object_id != piece.file.change.new_blob
    )
    modes = (
        Piece(file, Aspect.MODE)
        for file, version in versions.items()
        if version and not file.change.old_mode and version.mode != file.change.new_mode
    )
    return Presence(State.PARTIAL, missing=_hunks([*(lacking or mixed), *modes]))


def _hunks(pieces: Iterable[Piece]) -> tuple[Hunk, ...]:
    return tuple(piece.hunk() for piece in list(pieces)[:_MOST_HUNKS])
