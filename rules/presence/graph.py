"""A repository's commits in memory, so that questions of ancestry need no process."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush

from rules.keys import Sha

CommitSet = int
"""A set of commits: one bit for each, at its position in the graph."""

_RECENT = 64
_RECENT_BITS = 16 << 20
_MAINLINES = 4


class CommitGraph:
    """Commits in topological order, parents first. It only grows."""

    def __init__(self) -> None:
        self.shas: list[Sha] = []
        self.positions: dict[Sha, int] = {}
        self.ends: set[Sha] = set()
        """The commits with no child here. All the others are their ancestors."""
        self.cut: set[Sha] = set()
        """The commits at which a shallow clone's history breaks off."""
        self.merges: CommitSet = 0
        self._parents: list[tuple[int, ...]] = []
        # The ancestors of a few commits, at which every walk can stop. They thin out as the
        # graph grows, to keep their memory linear.
        self._checkpoints: dict[int, CommitSet] = {}
        self._next_checkpoint = 0
        self._recent: dict[Sha, CommitSet] = {}
        self._mainlines: dict[Sha, list[int]] = {}

    def __contains__(self, sha: Sha) -> bool:
        return sha in self.positions

    def add(self, commits: Iterable[tuple[Sha, Sequence[Sha]]]) -> None:
        """Take in commits with their parents, oldest first."""
        for sha, parents in commits:
            if sha in self.positions:
                continue
            position = len(self.shas)
            self._parents.append(tuple(self.positions[parent] for parent in parents))
            self.positions[sha] = position
            self.shas.append(sha)
            if len(parents) > 1:
                self.merges |= 1 << position
            self.ends.difference_update(parents)
            self.ends.add(sha)
            if position >= self._next_checkpoint:
                self._checkpoints[position] = self._walk(position)
                self._next_checkpoint = position + 32 + position // 256

    def parents(self, sha: Sha) -> tuple[Sha, ...]:
        return tuple(self.shas[each] for each in self._parents[self.positions[sha]])

    def first_parent(self, sha: Sha) -> Sha | None:
        parents = self._parents[self.positions[sha]]
        return self.shas[parents[0]] if parents else None

    def is_merge(self, sha: Sha) -> bool:
        return len(self._parents[self.positions[sha]]) > 1

    def merge_base(self, one: Sha, other: Sha) -> Sha | None:
        return self.newest(self.ancestors(one) & self.ancestors(other))

    def ancestors(self, sha: Sha) -> CommitSet:
        """The commit itself, and all that it descends from."""
        if sha not in self._recent:
            found = self._walk(self.positions[sha])
            if len(self._recent) >= max(_RECENT, _RECENT_BITS // (len(self.shas) + 1000)):
                self._recent.clear()
            self._recent[sha] = found
        return self._recent[sha]

    def _walk(self, start: int) -> CommitSet:
        found = 0
        waiting = [-start]
        while waiting:
            position = -heappop(waiting)
            if found >> position & 1:
                continue
            if known := self._checkpoints.get(position) or self._recent.get(self.shas[position]):
                found |= known
                continue
            found |= 1 << position
            for parent in self._parents[position]:
                heappush(waiting, -parent)
        return found

    def holds(self, commits: CommitSet, sha: Sha) -> bool:
        return sha in self.positions and bool(commits >> self.positions[sha] & 1)

    def is_cut(self, commits: CommitSet) -> bool:
        return any(self.holds(commits, sha) for sha in self.cut)

    def is_ancestor(self, commit: Sha, of: Sha) -> bool:
        return of in self and self.holds(self.ancestors(of), commit)

    def listed(self, commits: CommitSet) -> Iterator[Sha]:
        """The set's commits, oldest first."""
        return map(self.shas.__getitem__, self.places(commits))

    def places(self, commits: CommitSet) -> Iterator[int]:
        """The positions of the set's commits, oldest first."""
        if not commits:
            return
        first = (commits & -commits).bit_length() - 1
        digits = f"{commits >> first:b}"
        at = len(digits)
        while (at := digits.rfind("1", 0, at)) >= 0:
            yield first + len(digits) - 1 - at

    def set_of(self, shas: Iterable[Sha]) -> CommitSet:
        return self.set_at(map(self.positions.__getitem__, shas))

    @staticmethod
    def set_at(positions: Iterable[int]) -> CommitSet:
        if not (listed := list(positions)):
            return 0
        # In bytes, as each `|` would copy a number with a bit for every commit.
        first = min(listed) >> 3
        bits = bytearray((max(listed) >> 3) - first + 1)
        for position in listed:
            bits[(position >> 3) - first] |= 1 << (position & 7)
        return int.from_bytes(bits, "little") << 8 * first

    def newer_than(self, sha: Sha) -> CommitSet:
        """A mask that keeps all of the commit's descendants, and none of its ancestors."""
        return -2 << self.positions[sha]

    def newest(self, commits: CommitSet) -> Sha | None:
        """A commit of the set that none of the others descends from."""
        return self.shas[commits.bit_length() - 1] if commits else None

    def mainline(self, tip: Sha) -> list[int]:
        """The positions of the tip's first parents and its own, oldest first."""
        if tip not in self._mainlines:
            # Mainlines mostly share their older part, so the walk ends on the last one.
            last: list[int] = next(reversed(self._mainlines.values()), [])
            line, shared = [self.positions[tip]], 0
            while not shared and (parents := self._parents[line[-1]]):
                at = bisect_left(last, parents[0])
                if last[at : at + 1] == [parents[0]]:
                    shared = at + 1
                else:
                    line.append(parents[0])
            if len(self._mainlines) >= _MAINLINES:
                del self._mainlines[next(iter(self._mainlines))]
            self._mainlines[tip] = last[:shared] + line[::-1]
        return self._mainlines[tip]

    def on_mainline(self, commit: Sha, tip: Sha) -> bool:
        line, position = self.mainline(tip), self.positions[commit]
        return position <= line[-1] and line[bisect_left(line, position)] == position

    def arrival(self, commit: Sha, tip: Sha) -> Sha:
        """The commit of the tip's mainline that brought in one of its ancestors."""
        if self.on_mainline(commit, tip):
            return commit
        line = self.mainline(tip)
        start = bisect_left(line, self.positions[commit])
        at = bisect_left(line, True, start, key=lambda p: self.is_ancestor(commit, self.shas[p]))
        return self.shas[line[at]]
