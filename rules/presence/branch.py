"""A branch's commits since a change began, found by the files that they touch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rules.content import FileChange, TreeEntry
from rules.facts import Facts, decide_each
from rules.globs import matches_any
from rules.keys import Sha
from rules.presence.graph import CommitGraph, CommitSet
from rules.presence.patches import FilePatch, Patch, as_rename, read_patch
from rules.presence.questions import FileAt, RenamesBetween, Replay, ReplayResult, read_or_raise

is_ignored = lru_cache(maxsize=1 << 14)(matches_any)


class TouchedFiles:
    """An index of the files that each commit changed against its first parent. It only grows."""

    def __init__(self) -> None:
        self.files: dict[Sha, tuple[FileChange, ...]] = {}
        self.by_path: defaultdict[str, list[tuple[int, FileChange]]] = defaultdict(list)
        self.deletions: defaultdict[str, list[int]] = defaultdict(list)
        """Only by commits that also add a file, and so may be renames."""
        self.known: CommitSet = 0
        self.size = 0

    def add(self, graph: CommitGraph, commit: Sha, files: tuple[FileChange, ...]) -> None:
        if commit in self.files:
            return
        position = graph.positions[commit]
        self.files[commit] = files
        self.known |= 1 << position
        self.size += len(files)
        adds = any(not file.old_blob for file in files)
        for file in files:
            self.by_path[file.path].append((position, file))
            if adds and not file.new_blob:
                self.deletions[file.path].append(position)


class FileRevision(NamedTuple):
    """What one commit did to one file."""

    commit: Sha
    change: FileChange


class BranchHistory:
    """A branch's commits that one change lacks. Lookups are cached between a decision's rounds."""

    def __init__(
        self, facts: Facts, graph: CommitGraph, touches: TouchedFiles, tip: Sha, commits: CommitSet
    ) -> None:
        self.facts = facts
        self.graph = graph
        self.tip = tip
        self.ignored: tuple[str, ...] = ()
        self._touches = touches
        self._held = commits.to_bytes(len(graph.shas) // 8 + 1, "little")
        self._names: dict[str, tuple[str, ...]] = {}
        self._changed: dict[tuple[str, ...], dict[int, FileChange]] = {}
        self._names_of: dict[FilePatch, tuple[str, ...]] = {}
        self._revisions: dict[FilePatch, list[FileRevision]] = {}
        self._exact_touches: dict[tuple[str, ...], list[Sha]] = {}
        self._patches: dict[Sha, Patch] = {}

    def _holds(self, position: int) -> bool:
        byte, bit = divmod(position, 8)
        return byte < len(self._held) and bool(self._held[byte] >> bit & 1)

    @property
    def watched(self) -> frozenset[str]:
        """Every path that was looked at."""
        return frozenset(name for names in self._names.values() for name in names)

    def counts(self, path: str) -> bool:
        return not is_ignored(self.ignored, path)

    def files(self, commit: Sha) -> list[FileChange]:
        return [file for file in self._touches.files[commit] if self.counts(file.path)]

    def touches_only(self, commit: Sha, paths: set[str]) -> bool:
        files = self._touches.files[commit]
        return all(file.path in paths or not self.counts(file.path) for file in files)

    def patch(self, commit: Sha) -> Patch:
        if commit not in self._patches:
            parent = self.graph.first_parent(commit)
            self._patches[commit] = read_patch(self.facts, parent, commit, self.files(commit))
        return self._patches[commit]

    def names(self, path: str) -> tuple[str, ...]:
        """The path, then each one that the branch renamed it to."""
        if path not in self._names:
            names, after = [path], -1
            while moved := self._next_rename(names[-1], after):
                after, name = moved
                names.append(name)
            self._names[path] = tuple(names)
        return self._names[path]

    def _next_rename(self, path: str, after: int) -> tuple[int, str] | None:
        for position in sorted(self._touches.deletions.get(path, ())):
            commit = self.graph.shas[position]
            if position > after and self._holds(position) and self._on_mainline(commit):
                parent = self.graph.first_parent(commit)
                renames = read_or_raise(self.facts, RenamesBetween(parent, commit))
                if path in renames:
                    return position, renames[path]
        return None

    def _on_mainline(self, commit: Sha) -> bool:
        return self.graph.on_mainline(commit, self.tip)

    def names_of(self, file: FilePatch) -> tuple[str, ...]:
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

    def revisions(self, file: FilePatch) -> list[FileRevision]:
        """Each commit that touched the file under any of its names, parents first."""
        if file not in self._revisions:
            found, shas = self._changes(self.names_of(file)), self.graph.shas
            self._revisions[file] = [FileRevision(shas[at], found[at]) for at in sorted(found)]
        return self._revisions[file]

    def _changes(self, names: tuple[str, ...]) -> dict[int, FileChange]:
        if names not in self._changed:
            found: dict[int, FileChange] = {}
            for name in dict.fromkeys(names):
                for position, change in self._touches.by_path.get(name, ()):
                    if self._holds(position):
                        # A rename shows up twice: as a deletion, and as an addition.
                        first = found.setdefault(position, change)
                        if first is not change:
                            was = first if first.old_blob else change
                            found[position] = as_rename(was, first if first.new_blob else change)
            self._changed[names] = found
        return self._changed[names]

    def touching_all(self, files: Iterable[tuple[str, ...]]) -> list[Sha]:
        """The commits that touch each file under one of its names, parents first."""
        rarest, *others = sorted(map(self._changes, files), key=len)
        positions = set(rarest)
        for changes in others:
            positions = {position for position in positions if position in changes}
        return [self.graph.shas[at] for at in sorted(positions)]

    def touching_exactly(self, paths: Sequence[str]) -> list[Sha]:
        """The commits that touch these files and no others, parents first."""
        if (key := tuple(paths)) not in self._exact_touches:
            files = decide_each(self.names, paths)
            names = {name for file in files for name in file}
            found = self.touching_all(files)
            self._exact_touches[key] = [
                commit for commit in found if self.touches_only(commit, names)
            ]
        return self._exact_touches[key]

    def with_files_of(self, patch: Patch) -> list[Sha]:
        """The commits that touch the patch's files and no others, parents first."""
        paths = {path for file in patch.files for path in (file.origin, file.change.path)}
        return self.touching_exactly(sorted(paths))

    def follows(self, commit: Sha, earlier: Sha) -> bool:
        """Whether the commit descends from the earlier one, and is not it."""
        if self.graph.positions[commit] <= self.graph.positions[earlier]:
            return False
        in_line = self._on_mainline(commit) and self._on_mainline(earlier)
        return in_line or self.graph.is_ancestor(earlier, commit)

    def replay(self, old: Sha | None, new: Sha, onto: Sha, expected: Sha) -> ReplayResult:
        """The answer to `Replay`, without the ignored files."""
        result = read_or_raise(self.facts, Replay(old, new, onto, expected))
        conflicts = tuple(filter(self.counts, result.conflicts))
        return ReplayResult(conflicts, tuple(filter(self.counts, result.differing)))
