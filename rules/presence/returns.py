"""Narrows down which of a branch's reverted commits a merge of another branch may bring back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from propcache import cached_property

from rules.content import FileChange
from rules.facts import Facts, decide_each, decide_filter
from rules.keys import Sha
from rules.presence.edits import Diff, LineEdit, only_significant, significant_lines
from rules.presence.graph import CommitGraph, CommitSet
from rules.presence.history_index import BINARY, WORDLESS, CommitIndex, HistoryIndex, TouchedFiles
from rules.presence.patches import read_diff
from rules.presence.questions import RenamesBetween, UnreadableAnswer

MergedAs = tuple[str, FileChange]
"""A path in the branch's history, and what the merge does to a file that it may be now."""

_FEW = 4
_SOME = 1 / 3
"""Less than a reverted piece must regain to be mostly there."""
_MOST_SHARED = 50
"""Of the commits that both lines have, so many are searched for each file."""


@dataclass(eq=False)
class IncomingMerge:
    """A merge into `tip`, beside the commits that only its branch has."""

    graph: CommitGraph
    touches: TouchedFiles
    tip: Sha
    result: Sha
    own: CommitSet
    files: Sequence[FileChange]
    """What the merge changes."""
    ahead: Sequence[FileChange]
    """What the branch has changed since the lines parted."""
    _redone: dict[MergedAs, list[int]] = field(default_factory=dict)
    """Kept between a decision's rounds."""

    @property
    def start(self) -> Sha | None:
        """The newest commit of the branch's mainline that is not its own."""
        return self.graph.newest(self._mainline & ~self.own)

    def takes_back(self, facts: Facts, index: HistoryIndex) -> list[MergedAs]:
        """The files in which it takes back a line of the branch's own work.

        Most merges take back none, and then no history need be searched.
        """
        ahead = {file.path: file for file in self.ahead} if self._syncs else {}

        def undoes(pair: MergedAs) -> bool:
            path, merged = pair
            earlier = _related(facts, index, path, merged, self._work).values()
            changes = [*earlier, *filter(None, [ahead.get(path)])]
            # The newest few nearly always tell, and then no others are read.
            stages = changes[-_FEW:], changes[:-_FEW]
            return any(any(decide_each(partial(_undoes, facts, merged), it)) for it in stages)

        pairs = self._former_paths(self._renames(facts))
        undoing = {merged for _, merged in decide_filter(undoes, pairs)}
        return [(path, merged) for path, merged in pairs if merged in undoing]

    def may_bring_back(self, facts: Facts, index: HistoryIndex, taken: list[MergedAs]) -> list[Sha]:
        """The mainline's commits to these files of which it makes an edit again, oldest first."""

        def redone(pair: MergedAs) -> list[int]:
            if pair not in self._redone:
                self._redone[pair] = find_redone(*pair)
            return self._redone[pair]

        def find_redone(path: str, merged: FileChange) -> list[int]:
            shared = index.by_line((path,)).commits & self._mainline & ~self.own
            older = [*self.graph.places(shared & ~self._root)][-_MOST_SHARED:]
            among = self._mainline & self.own | self.graph.set_at(older)
            changes = _related(facts, index, path, merged, among)
            paths = [name for name, file in taken if file is merged]

            def comes_back(at: int) -> bool:
                commit = self.graph.shas[at]
                return self._comes_back(facts, index, paths, merged, commit, changes[at])

            return decide_filter(comes_back, [*changes])

        found = decide_each(redone, taken)
        return [self.graph.shas[at] for at in sorted(set(chain.from_iterable(found)))]

    def _comes_back(
        self,
        facts: Facts,
        index: HistoryIndex,
        paths: Sequence[str],
        merged: FileChange,
        commit: Sha,
        made: FileChange,
    ) -> bool:
        read = partial(read_diff, facts)
        try:
            later, earlier = decide_each(read, [merged, made])
            if later.edits and earlier.edits and earlier.is_wordless:
                # Blank lines and brackets count only in a commit that has nothing else.
                return all(it.is_wordless for it in decide_each(read, self.touches.files[commit]))
        except UnreadableAnswer:
            return True
        if _sets_alike(merged, made):
            return True
        since = self._mainline & self.graph.newer_than(commit)
        edits = [edit for edit in earlier.edits if _shares_a_line(later, edit)]
        by_line = index.by_line((made.path,))
        if any(_redoes(later, it) and _may_be_lost(facts, by_line, since, it) for it in edits):
            return True
        # One line is enough where the branch took the edit back, and made the rest again.
        return bool(edits) and any(
            decide_each(partial(_takes_back_one, facts, index, since & self.own, edits), paths)
        )

    @cached_property
    def _root(self) -> CommitSet:
        return self._mainline & -self._mainline

    @cached_property
    def _mainline(self) -> CommitSet:
        return self.graph.set_at(self.graph.mainline(self.tip))

    @cached_property
    def _syncs(self) -> CommitSet:
        """The merges among its own commits that brought none of the others."""
        graph, found = self.graph, 0
        for sha in graph.listed(self.own & graph.merges):
            if not graph.set_of(graph.parents(sha)) & self.own & ~self._mainline & ~found:
                found |= graph.set_of([sha])
        return found

    @cached_property
    def _work(self) -> CommitSet:
        # What a sync brought is the other line's to take back. What it left out shows in `ahead`.
        return self.own & self._mainline & ~self._syncs

    def _renames(self, facts: Facts) -> dict[str, str]:
        if all(it.old_blob for it in self.files) or all(it.new_blob for it in self.files):
            return {}
        found = facts[RenamesBetween(self.tip, self.result)]
        return found if isinstance(found, dict) else {}

    def _former_paths(self, renames: dict[str, str]) -> list[MergedAs]:
        """Each merged file with each path that it may have had."""
        names: defaultdict[str, dict[FileChange, None]] = defaultdict(dict)
        for file in self.files:
            names[file.path][file] = None
        for old, new in renames.items():
            names[old] |= names[new]
        for files in self._moves():
            # A file that a commit adds may be one that it deletes, renamed.
            added = [it for file in files if not file.old_blob for it in names.get(file.path, ())]
            for file in files if added else ():
                if not file.new_blob:
                    names[file.path] |= dict.fromkeys(added)
        return [(path, merged) for path, files in names.items() for merged in files]

    def _moves(self) -> Iterator[Sequence[FileChange]]:
        if self._syncs:
            yield self.ahead
        for sha in reversed([*self.graph.listed(self._work & self.touches.moves)]):
            yield self.touches.files[sha]


def _related(
    facts: Facts, index: HistoryIndex, path: str, merged: FileChange, among: CommitSet
) -> dict[int, FileChange]:
    """What those of the commits did to the path that may share a line with the merge."""
    by_line, changes = index.by_line((path,)), index.changes((path,))
    if (among := among & by_line.commits) and (diff := _text_diff(facts, merged)):
        among = by_line.find(facts, among, [WORDLESS, *significant_lines([*diff.lines])])
    return {at: changes[at] for at in index.graph.places(among)}


def _undoes(facts: Facts, merged: FileChange, made: FileChange) -> bool:
    """Whether the merge may take back a line of what a commit made."""
    later, earlier = decide_each(partial(_text_diff, facts), [merged, made])
    if later is None or earlier is None or earlier.is_wordless:
        return True
    return bool(significant_lines(later.added & earlier.removed | later.removed & earlier.added))


def _sets_alike(merged: FileChange, made: FileChange) -> bool:
    """Whether both give the file the same content or the same new mode, or both add it."""
    mode = merged.old_mode != merged.new_mode == made.new_mode != made.old_mode
    return mode or merged.new_blob == made.new_blob


def _shares_a_line(later: Diff, edit: LineEdit) -> bool:
    if later.added.isdisjoint(edit.added) and later.removed.isdisjoint(edit.removed):
        return False
    added, removed = later.added.intersection(edit.added), later.removed.intersection(edit.removed)
    return any(only_significant(added | removed))


def _may_be_lost(facts: Facts, by_line: CommitIndex, since: CommitSet, edit: LineEdit) -> bool:
    """Whether these later commits edit some of its lines. What was never lost cannot come back."""
    lines = significant_lines(edit.added) or significant_lines(edit.removed)
    edited = by_line.held(facts, since, [BINARY, *lines])
    return BINARY in edited or len(edited) > len(lines) * _SOME


def _redoes(later: Diff, edit: LineEdit) -> bool:
    """Whether it makes enough of the earlier edit for that to count as back."""
    added = significant_lines(edit.added)
    lines = added or significant_lines(edit.removed)
    return len(lines & (later.added if added else later.removed)) > len(lines) * _SOME


def _takes_back_one(
    facts: Facts, index: HistoryIndex, among: CommitSet, edits: Sequence[LineEdit], path: str
) -> bool:
    """Whether one of these commits to the path may take back one of the edits."""
    by_line, changes = index.by_line((path,)), index.changes((path,))

    def is_taken_back(edit: LineEdit) -> bool:
        backwards = edit._replace(added=edit.removed, removed=edit.added)
        lines = significant_lines(edit.removed) or significant_lines(edit.added)
        found = index.graph.places(by_line.find(facts, among, lines, len(lines) * _SOME))
        diffs = decide_each(lambda at: _text_diff(facts, changes[at]), found)
        return any(diff is None or _redoes(diff, backwards) for diff in diffs)

    return bool(among & by_line.commits) and any(decide_each(is_taken_back, edits))


def _text_diff(facts: Facts, file: FileChange) -> Diff | None:
    """None where lines do not tell all: for a binary, a new mode, or a blob that is missing."""
    try:
        diff = read_diff(facts, file)
    except UnreadableAnswer:
        return None
    new_mode = file.old_mode and file.new_mode and file.old_mode != file.new_mode
    return diff if diff.edits and not new_mode else None
