"""What became of a change after it landed: which of its pieces were taken back, and by whom."""

from collections.abc import Sequence
from functools import cached_property, partial

from rules.asking import each
from rules.content import FileChange, TreeEntry
from rules.keys import Sha
from rules.presence.branch import Step
from rules.presence.edits import Diff, telling
from rules.presence.landing import Landing
from rules.presence.matching import alike, matches
from rules.presence.patches import Aspect, FilePatch, Patch, Piece, diff_of, result_of
from rules.presence.standing import NEARLY_ALL, Standing, drift, edits_at, standing_of
from rules.presence.subject import Subject

_SHORTEST_MOVE = 20
"""Fewer characters than this turn up elsewhere by chance."""


class Aftermath:
    def __init__(self, subject: Subject, landing: Landing) -> None:
        self._subject = subject
        self._branch = subject.branch
        self._facts = subject.branch.facts
        self._landing = landing
        self._restored: set[Sha] = set()
        self._traced: dict[FilePatch, dict[Piece, Sha]] = {}
        self._arrival = self._branch.graph.arrival(landing.commits[-1], self._branch.tip)

    @cached_property
    def undone(self) -> dict[Piece, Sha]:
        """Each piece that was taken back and not applied again, with the commit that did it."""
        each(self._trace_file, self._subject.patch.files)
        found = {piece: by for traced in self._traced.values() for piece, by in traced.items()}
        moved = each(self._was_moved, found)
        return {piece: found[piece] for piece, kept in zip(found, moved, strict=True) if not kept}

    def _unsettled(self, file: FilePatch) -> list[Piece]:
        standings = self._subject.standings
        return [p for p in self._subject.pieces[file] if standings[p] is not Standing.THERE]

    def _later(self, file: FilePatch) -> list[tuple[Step, Diff]]:
        first = self._landing.commits[0]
        steps = [s for s in self._branch.steps(file) if self._branch.follows(s.commit, first)]
        return each(lambda step: (step, diff_of(self._facts, step.change)), steps)

    def _trace_file(self, file: FilePatch) -> None:
        if file not in self._traced and (pieces := self._unsettled(file)):
            found = each(partial(self._trace, self._later(file)), pieces)
            self._traced[file] = {p: by for p, by in zip(pieces, found, strict=True) if by}

    def _trace(self, later: Sequence[tuple[Step, Diff]], piece: Piece) -> Sha | None:
        steps = _turning_points(piece, later)
        standings = each(lambda s: standing_of(self._facts, piece, result_of(s.change)), steps)
        undoer = None
        for step, standing in zip(steps, standings, strict=True):
            if standing is Standing.OLD:
                undoer = undoer or step.commit
            elif (
                undoer and standing is Standing.THERE and self._branch.follows(step.commit, undoer)
            ):
                self._restored.add(step.commit)
                undoer = None
        if undoer:
            return undoer
        if self._dropped_by_merge(piece):
            return self._arrival
        if self._subject.standings[piece] is not Standing.OLD or self._only_misplaced(piece):
            return None
        return later[-1][0].commit if later else self._arrival

    def _only_misplaced(self, piece: Piece) -> bool:
        """No commit took its lines away, and the file has them: they were put in another place."""
        version = self._subject.versions[piece.file]
        if version is None or not piece.added:
            return False
        return piece.added <= drift(self._facts, piece.file, version).added

    def _dropped_by_merge(self, piece: Piece) -> bool:
        """The merge that brought it to the branch kept the branch's side of a conflict."""
        graph, landed = self._branch.graph, self._landing.commits[-1]
        if self._arrival == landed:
            return False
        ours, *others = graph.parents(self._arrival)
        theirs = next(parent for parent in others if graph.is_ancestor(landed, parent))
        before, offered, after = each(
            partial(self._branch.version, piece.file), (ours, theirs, self._arrival)
        )
        standings = each(partial(standing_of, self._facts, piece), (offered, after))
        if standings[0] is not Standing.THERE or standings[1] is Standing.THERE:
            return False
        return before == after or self._place(piece, before) == self._place(piece, after)

    def _place(self, piece: Piece, version: TreeEntry | None) -> object:
        if version is None or piece.aspect is not Aspect.LINES:
            return version
        edits = edits_at(piece, drift(self._facts, piece.file, version))
        return [(edit.removed, edit.added) for edit in edits]

    def _was_moved(self, piece: Piece) -> bool:
        """Its added lines went elsewhere in the commit that took them away, and are there still."""
        if piece.removed or not piece.added:
            return False
        lines = _stripped(piece.added) - self._removed
        enough = max(sum(map(len, lines)) / 2, _SHORTEST_MOVE)

        def kept_in(file: FilePatch) -> bool:
            taken = lines & _stripped(file.diff.added)
            if sum(map(len, taken)) < enough:
                return False
            version = self._branch.version(file, self._branch.tip)
            if version is None:
                return False
            gained = _stripped(drift(self._facts, file, version).added)
            return sum(map(len, taken & gained)) >= enough

        patch = self._branch.patch(self._traced[piece.file][piece])
        return any(each(kept_in, patch.files))

    @cached_property
    def _removed(self) -> set[bytes]:
        return {line for file in self._subject.patch.files for line in _stripped(file.diff.removed)}

    def only_undoes(self, commit: Sha) -> bool:
        """The commit does nothing but take back lines of the change."""
        own = self._subject.patch.files
        names = {name: file for file in own for name in self._branch.names_of(file)}
        if self._branch.graph.is_merge(commit) or not self._branch.touches_only(commit, set(names)):
            return False
        return all(
            telling(file.diff.added) <= names[file.change.path].diff.removed
            and telling(file.diff.removed) <= names[file.change.path].diff.added
            for file in self._branch.patch(commit).files
        )

    @cached_property
    def reverts(self) -> dict[Sha, Sha]:
        """The landed commits that were reverted whole, with their reverts.

        The pieces alone miss the revert of a commit that mends an earlier one of the same change,
        and of a landing that was adapted to the branch.
        """
        graph, subject = self._branch.graph, self._subject
        patches = {sha: self._branch.patch(sha) for sha in self.landed_in if self._may_revert(sha)}
        if len(subject.commit_files) > 1:
            own = [sha for sha, files in subject.commit_files.items() if self._touched_later(files)]
            patches |= dict(zip(own, each(subject.commit_patch, own), strict=True))
        usable = {sha: patch for sha, patch in patches.items() if patch.old}
        found = zip(usable, each(self._revert_of, usable.values()), strict=True)
        return {
            sha: revert
            for sha, revert in found
            if revert and not any(graph.is_ancestor(revert, again) for again in self._restored)
        }

    @cached_property
    def landed_in(self) -> list[Sha]:
        """Single commits of the branch that brought all of it."""
        found = [self._arrival] if self._arrival != self._landing.commits[-1] else []
        if (
            len(self._landing.commits) == 1
            and self._landing.commits[0] != self._subject.change.head
        ):
            found.append(self._landing.commits[0])
        paths = {file.path for file in self._subject.files}
        return [sha for sha in found if {file.path for file in self._branch.files(sha)} >= paths]

    def _may_revert(self, commit: Sha) -> bool:
        return self._touched_later(self._branch.files(commit))

    def _touched_later(self, files: Sequence[FileChange]) -> bool:
        last = self._landing.commits[-1]
        found = self._branch.alike([file.path for file in files])
        return any(self._branch.follows(sha, last) for sha in found)

    def _revert_of(self, patch: Patch) -> Sha | None:
        branch, last = self._branch, self._landing.commits[-1]
        later = [sha for sha in alike(branch, patch) if branch.follows(sha, last)]
        inverse = patch.inverse()
        undoing = each(partial(matches, branch, inverse), later)
        if not any(undoing):
            return None
        revert = None
        doing = each(partial(matches, branch, patch), later)
        for commit, undoes, does in zip(later, undoing, doing, strict=True):
            if does and revert and branch.follows(commit, revert):
                revert = None
            elif undoes:
                revert = revert or commit
        return revert


def _turning_points(piece: Piece, later: Sequence[tuple[Step, Diff]]) -> list[Step]:
    """The steps that may have taken the piece back or applied it again, judged by lines alone."""
    if piece.aspect is not Aspect.LINES:
        return [step for step, _ in later]
    found: list[Step] = []
    left, away = set(piece.added), set(piece.removed)
    for step, diff in later:
        undoes = not (piece.added.isdisjoint(diff.removed) and piece.removed.isdisjoint(diff.added))
        if undoes:
            left.difference_update(piece.added & diff.removed)
            away.difference_update(piece.removed & diff.added)
        gone = len(left) + len(away) <= (len(piece.added) + len(piece.removed)) * (1 - NEARLY_ALL)
        redoes = found and (piece.added & diff.added or piece.removed & diff.removed)
        if (undoes and gone) or redoes or step.change.new_blob == piece.file.change.old_blob:
            found.append(step)
    return found


def _stripped(lines: frozenset[bytes]) -> set[bytes]:
    return set(map(bytes.strip, lines))
