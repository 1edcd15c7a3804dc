"""A branch's commits since a change began, found by the files that they touch."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rules.content import FileChange, TreeEntry
from rules.facts import Facts, decide_each
from rules.keys import Sha
from rules.presence.graph import CommitSet
from rules.presence.history_index import CommitIndex, HistoryIndex, Names, is_ignored
from rules.presence.patches import FilePatch, Patch, read_patch
from rules.presence.questions import FileAt, RenamesBetween, Replay, ReplayResult, read_or_raise


class FileRevision(NamedTuple):
    """What one commit did to one file."""

    commit: Sha
    change: FileChange


class BranchHistory:
    """A branch's commits that one change lacks. Lookups are cached between a decision's rounds."""

    def __init__(self, facts: Facts, index: HistoryIndex, tip: Sha, commits: CommitSet) -> None:
        self.facts = facts
        self.graph = index.graph
        self.tip = tip
        self.commits = commits
        self.ignored: tuple[str, ...] = ()
        self._index = index
        self._names: dict[str, Names] = {}
        self._names_of: dict[FilePatch, Names] = {}
        self._alike: dict[tuple[str, ...], CommitIndex] = {}
        self._arrivals: dict[Sha, int] = {}
        self._patches: dict[Sha, Patch] = {}

    @property
    def watched(self) -> frozenset[str]:
        """Every path that was looked at."""
        return frozenset(name for names in self._names.values() for name in names)

    def counts(self, path: str) -> bool:
        return not is_ignored(self.ignored, path)

    def files(self, commit: Sha) -> list[FileChange]:
        return self._index.touches.counted(commit, self.ignored)

    def touches_only(self, commit: Sha, paths: set[str]) -> bool:
        return self._index.touches.only_in(commit, paths, self.ignored)

    def patch(self, commit: Sha) -> Patch:
        if commit not in self._patches:
            parent = self.graph.first_parent(commit)
            self._patches[commit] = read_patch(self.facts, parent, commit, self.files(commit))
        return self._patches[commit]

    def names(self, path: str) -> Names:
        """The path, then each one that the branch renamed it to."""
        if path not in self._names:
            names, after = [path], -1
            while moved := self._next_rename(names[-1], after):
                after, name = moved
                names.append(name)
            self._names[path] = tuple(names)
        return self._names[path]

    def _next_rename(self, path: str, after: int) -> tuple[int, str] | None:
        for position in sorted(self._index.touches.deletions.get(path, ())):
            commit = self.graph.shas[position]
            if position > after and self.commits >> position & 1 and self._on_mainline(commit):
                parent = self.graph.first_parent(commit)
                renames = read_or_raise(self.facts, RenamesBetween(parent, commit))
                if path in renames:
                    return position, renames[path]
        return None

    def _on_mainline(self, commit: Sha) -> bool:
        return self.graph.on_mainline(commit, self.tip)

    def latest(self, commits: Sequence[Sha]) -> Sha:
        """The last of these, given parents first. Of parallel ones, the mainline's counts."""
        last = commits[-1]
        own = (sha for sha in reversed(commits) if self._on_mainline(sha))
        sha = next(own, last)
        return last if sha == last or self.graph.is_ancestor(sha, last) else sha

    def names_of(self, file: FilePatch) -> Names:
        """Wherever the branch may keep the file, the likeliest place first."""
        if file not in self._names_of:
            path = file.change.path
            names = [*reversed(self.names(path))]
            if not file.change.old_blob:
                names.insert(0, path)
            if file.origin != path:
                names += reversed(self.names(file.origin))
            self._names_of[file] = tuple(dict.fromkeys(names))
        return self._names_of[file]

    def version(self, file: FilePatch, commit: Sha) -> TreeEntry | None:
        found = self.facts.all(FileAt(commit, name) for name in self.names_of(file))
        return next(filter(None, found), None)

    def touching(self, *files: FilePatch) -> CommitSet:
        """The commits that touch all of these files, each under any of its names."""
        return self.commits & self._index.touching_all(map(self.names_of, files))

    def revisions(self, file: FilePatch, among: CommitSet = -1) -> list[FileRevision]:
        """Each commit that touched the file, parents first."""
        names, shas = self.names_of(file), self.graph.shas
        changes = self._index.changes(names)
        found = self.graph.places(self.commits & among & self._index.by_line(names).commits)
        return [FileRevision(shas[at], changes[at]) for at in found]

    def editing(
        self, file: FilePatch, among: CommitSet, values: Iterable[object], at_least: float = 1
    ) -> CommitSet:
        """The commits that may add or remove so many of these lines, or leave this blob."""
        index = self._index.by_line(self.names_of(file))
        return index.find(self.facts, self.commits & among, values, at_least)

    def edited(self, file: FilePatch, among: CommitSet, values: Iterable[object]) -> list[object]:
        """Those of the lines that one of the commits may add or remove."""
        index = self._index.by_line(self.names_of(file))
        return index.held(self.facts, self.commits & among, values)

    def unread(self, file: FilePatch) -> CommitSet:
        """The file's revisions that no search has read yet."""
        return self.commits & self._index.by_line(self.names_of(file)).unread

    def revisions_with(
        self, file: FilePatch, among: CommitSet, values: Iterable[object]
    ) -> list[FileRevision]:
        """The revisions that may add or remove one of these lines, or leave this blob."""
        found = self.editing(file, among, values)
        return self.revisions(file, found) if found else []

    def touching_exactly(self, paths: Sequence[str]) -> CommitSet:
        """The commits that touch these files and no others."""
        return self.commits & self._by_balance(paths).commits

    def with_files_of(self, patch: Patch) -> CommitSet:
        """The commits that touch the patch's files and no others."""
        return self.touching_exactly(patch.paths)

    def with_balance(self, patch: Patch, balance: int, among: CommitSet = -1) -> list[Sha]:
        """Those with the patch's files that may have this balance, parents first."""
        found = self._by_balance(patch.paths).find(self.facts, self.commits & among, [balance])
        return list(self.graph.listed(found))

    def _by_balance(self, paths: Sequence[str]) -> CommitIndex:
        if (key := tuple(paths)) not in self._alike:
            files = tuple(decide_each(self.names, paths))
            self._alike[key] = self._index.by_balance(files, self.ignored)
        return self._alike[key]

    def follows(self, commit: Sha, earlier: Sha) -> bool:
        """Whether the commit descends from the earlier one, and is not it."""
        graph = self.graph
        if graph.positions[commit] <= graph.positions[earlier]:
            return False
        if not self._on_mainline(commit) or not graph.is_ancestor(earlier, self.tip):
            return graph.is_ancestor(earlier, commit)
        if earlier not in self._arrivals:
            self._arrivals[earlier] = graph.positions[graph.arrival(earlier, self.tip)]
        return graph.positions[commit] >= self._arrivals[earlier]

    def replay(self, old: Sha | None, new: Sha, onto: Sha, expected: Sha) -> ReplayResult:
        """The answer to `Replay`, without the ignored files."""
        result = read_or_raise(self.facts, Replay(old, new, onto, expected))
        conflicts = tuple(filter(self.counts, result.conflicts))
        return ReplayResult(conflicts, tuple(filter(self.counts, result.differing)))
