"""Finds the few commits that can matter to a change, without comparing it with every commit.

Each commit is read once, however many changes are looked for. An index only narrows a search
down: what it finds is still put to the test, and it finds every commit that could not be read.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, repeat

from rules.content import FileChange
from rules.facts import Facts, Item, Question
from rules.globs import matches_any
from rules.keys import Sha
from rules.presence.edits import only_significant
from rules.presence.graph import CommitGraph, CommitSet
from rules.presence.patches import as_rename, read_diff, read_patch
from rules.presence.questions import UnreadableAnswer

is_ignored = lru_cache(maxsize=1 << 14)(matches_any)

WORDLESS = "wordless"
"""Finds the revisions of a file that edit no significant line."""
BINARY = "binary"
"""Finds those whose lines are not known."""

Names = tuple[str, ...]
"""The paths that one file has had."""


class TouchedFiles:
    """An index of the files that each commit changed against its first parent. It only grows."""

    def __init__(self) -> None:
        self.files: dict[Sha, tuple[FileChange, ...]] = {}
        self.by_path: defaultdict[str, list[tuple[int, FileChange]]] = defaultdict(list)
        self.deletions: defaultdict[str, list[int]] = defaultdict(list)
        """Only by commits that also add a file, and so may be renames."""
        self.moves: CommitSet = 0
        """The commits that have such deletions."""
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
                self.moves |= 1 << position

    def counted(self, commit: Sha, ignored: tuple[str, ...]) -> list[FileChange]:
        return [file for file in self.files[commit] if not is_ignored(ignored, file.path)]

    def only_in(self, commit: Sha, paths: set[str], ignored: tuple[str, ...]) -> bool:
        return all(it.path in paths or is_ignored(ignored, it.path) for it in self.files[commit])


@dataclass(slots=True, eq=False)
class CommitIndex:
    """Some commits, by hashes of what each holds. A commit is read when a search first needs it."""

    name: object
    commits: CommitSet = field(repr=False)
    hashes_of: Callable[[Facts, int], Iterable[int]] = field(repr=False)
    done: CommitSet = field(default=0, repr=False)
    unreadable: CommitSet = field(default=0, repr=False)
    _positions: dict[int, tuple[int, ...]] = field(default_factory=dict, repr=False)

    @property
    def unread(self) -> CommitSet:
        return self.commits & ~self.done

    def read(self, facts: Facts, position: int) -> None:
        """Take in one commit, as the answer to `ReadInto`."""
        if self.done >> position & 1:
            return
        try:
            hashes = set(self.hashes_of(facts, position))
        except UnreadableAnswer:
            hashes = set()
            self.unreadable |= 1 << position
        self.done |= 1 << position
        positions, alone = self._positions, (position,)
        for known in (again := positions.keys() & hashes):
            positions[known] += alone
        positions.update(dict.fromkeys(hashes - again, alone))

    def find(
        self, facts: Facts, among: CommitSet, values: Iterable[object], at_least: float = 1
    ) -> CommitSet:
        """Those of the commits that may hold so many of the values."""
        if unread := among & self.unread:
            facts[ReadInto(self, unread)]
        found = chain.from_iterable(map(self._positions.get, map(hash, values), repeat(())))
        if at_least > 1:
            enough = {at for at, count in Counter(found).items() if count >= at_least}
        else:
            enough = set(found)
        return among & (CommitGraph.set_at(enough) | self.unreadable)

    def held(self, facts: Facts, among: CommitSet, values: Iterable[Item]) -> list[Item]:
        """Those of the values that one of the commits may hold."""
        if unread := among & self.unread:
            facts[ReadInto(self, unread)]
        if among & self.unreadable:
            return list(values)
        first = (among & -among).bit_length() - 1

        def is_held(value: Item) -> bool:
            found = self._positions.get(hash(value), ())
            return any(among >> at & 1 for at in reversed(found) if at >= first)

        return list(filter(is_held, values))


@dataclass(frozen=True, slots=True)
class ReadInto(Question[None]):
    """Have the index read these of its commits. All who ask in one round share the work."""

    index: CommitIndex
    commits: CommitSet = field(repr=False)


class HistoryIndex:
    """What the searches of one batch share. It follows `touches` as that grows."""

    def __init__(self, graph: CommitGraph, touches: TouchedFiles) -> None:
        self.graph = graph
        self.touches = touches
        self._changes: dict[Names, dict[int, FileChange]] = {}
        self._size = touches.size
        self._by_line: dict[Names, CommitIndex] = {}
        self._by_balance: dict[tuple[tuple[Names, ...], tuple[str, ...]], CommitIndex] = {}

    def changes(self, names: Names) -> dict[int, FileChange]:
        """What each commit did to the file, by the commit's position."""
        if self._size != self.touches.size:
            self._size = self.touches.size
            self._changes.clear()
            self._by_balance.clear()
        if names not in self._changes:
            found = self._changes[names] = {}
            for name in dict.fromkeys(names):
                for position, change in self.touches.by_path.get(name, ()):
                    # A rename shows up twice: as a deletion, and as an addition.
                    first = found.setdefault(position, change)
                    if first is not change:
                        was = first if first.old_blob else change
                        found[position] = as_rename(was, first if first.new_blob else change)
            commits, hashes_of = self.graph.set_at(found), partial(_line_hashes, found)
            index = self._by_line.setdefault(names, CommitIndex(names, commits, hashes_of))
            index.commits, index.hashes_of = commits, hashes_of
        return self._changes[names]

    def by_line(self, names: Names) -> CommitIndex:
        """The commits that touch the file, by the lines that they edit and the blob they leave."""
        self.changes(names)
        return self._by_line[names]

    def by_balance(self, files: tuple[Names, ...], ignored: tuple[str, ...]) -> CommitIndex:
        """The commits that touch these files and no others, by the balance of their patch."""
        touching = self.touching_all(files)
        if (files, ignored) not in self._by_balance:
            graph, touches, paths = self.graph, self.touches, set(chain.from_iterable(files))
            found = graph.listed(touching)
            exact = graph.set_of(it for it in found if touches.only_in(it, paths, ignored))

            def hashes_of(facts: Facts, position: int) -> Iterable[int]:
                commit = graph.shas[position]
                own = touches.counted(commit, ignored)
                return [hash(read_patch(facts, graph.first_parent(commit), commit, own).balance)]

            self._by_balance[files, ignored] = CommitIndex(files, exact, hashes_of)
        return self._by_balance[files, ignored]

    def touching_all(self, files: Iterable[Names]) -> CommitSet:
        found, *others = (self.by_line(names).commits for names in files)
        for commits in others:
            found &= commits
        return found


def _line_hashes(changes: dict[int, FileChange], facts: Facts, position: int) -> Iterable[int]:
    change = changes[position]
    diff = read_diff(facts, change)
    lines = diff.lines
    marks = () if any(only_significant(lines)) else [WORDLESS, *[BINARY] * diff.binary]
    return map(hash, chain([change.new_blob], marks, lines))
