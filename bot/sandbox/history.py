"""Ancestry, differences and merges of commits."""

import difflib
import heapq
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bot.sandbox.objects import SUBMODULE, Commit, Entry, Objects, git_environment


@dataclass(frozen=True, slots=True)
class FileChange:
    """How one file differs between two commits."""

    path: str
    before: Entry | None
    after: Entry | None

    @property
    def status(self) -> str:
        return "added" if not self.before else "modified" if self.after else "removed"


class History(Objects):
    """An object store that can also compare and merge commits."""

    def __init__(self, git_dir: Path) -> None:
        super().__init__(git_dir)
        self._depths: dict[str, int] = {}
        self._merges: dict[tuple[str, str], str | None] = {}
        self._line_counts: dict[FileChange, tuple[int, int]] = {}

    def depth(self, sha: str) -> int:
        """Greater for a commit than for any of its ancestors."""
        waiting = [sha]
        while sha not in self._depths:
            parents = self.commit(waiting[-1]).parents
            if unknown := [parent for parent in parents if parent not in self._depths]:
                waiting += unknown
            else:
                deepest = max((self._depths[parent] for parent in parents), default=0)
                self._depths[waiting.pop()] = deepest + 1
        return self._depths[sha]

    def between(self, known: Iterable[str], tip: str) -> list[Commit]:
        """The commits that `tip` reaches and none of `known` does, parents first."""
        hidden = set(known)
        seen = hidden | {tip}
        heap = sorted((-self.depth(sha), sha) for sha in seen)
        wanted = {tip} - hidden
        found = []
        while wanted:
            commit = self.commit(heapq.heappop(heap)[1])
            if commit.sha in hidden:
                hidden.update(commit.parents)
                wanted.difference_update(commit.parents)
            else:
                found.append(commit)
                wanted.remove(commit.sha)
                wanted.update(parent for parent in commit.parents if parent not in hidden)
            for parent in commit.parents:
                if parent not in seen:
                    seen.add(parent)
                    heapq.heappush(heap, (-self.depth(parent), parent))
        return found[::-1]

    def reaches(self, tip: str, ancestor: str) -> bool:
        return self.depth(ancestor) <= self.depth(tip) and not self.between([tip], ancestor)

    def merge_base(self, base: str, head: str) -> str | None:
        own = {commit.sha: commit for commit in self.between([base], head)}
        edge = {parent for commit in own.values() for parent in commit.parents} - own.keys()
        return max(sorted(edge), key=self.depth, default=None) if own else head

    def changes(self, old: str | None, new: str) -> list[FileChange]:
        trees = self.commit(old).tree if old else None, self.commit(new).tree
        return [FileChange(path, *sides) for path, sides in self.differences(*trees).items()]

    def own_changes(self, commit: Commit) -> list[FileChange]:
        return self.changes(commit.parents[0] if commit.parents else None, commit.sha)

    def count_lines(self, change: FileChange) -> tuple[int, int]:
        """Lines added and removed."""
        if change not in self._line_counts:
            old, new = self._lines(change.before), self._lines(change.after)
            blocks = difflib.SequenceMatcher(None, old, new).get_matching_blocks()
            kept = sum(block.size for block in blocks)
            self._line_counts[change] = len(new) - kept, len(old) - kept
        return self._line_counts[change]

    def _lines(self, entry: Entry | None) -> list[bytes]:
        content = self.content(entry.sha) if entry and entry.mode != SUBMODULE else b""
        return [] if b"\0" in content else content.splitlines()

    def merge(self, ours: str, theirs: str) -> str | None:
        """The tree that merging gives, or None for a conflict."""
        if self.reaches(theirs, ours):
            return self.commit(theirs).tree
        if (ours, theirs) not in self._merges:
            done = subprocess.run(
                ["git", f"--git-dir={self.git_dir}", "merge-tree", "--write-tree", ours, theirs],
                capture_output=True,
                env=git_environment(),
                check=False,
            )
            self._merges[ours, theirs] = None if done.returncode else done.stdout[:40].decode()
        return self._merges[ours, theirs]

    def replay(self, commit: Commit, onto: str) -> str | None:
        """The tree that cherry-picking gives, or None for a conflict."""
        if not commit.parents:
            return None
        parent, tree = commit.parents[0], self.commit(onto).tree
        if self.commit(parent).tree == tree:
            return commit.tree
        # git 2.39 cannot be told the merge base, so give it a history that has no other.
        stand_in = self.write_commit(tree, [parent], commit.author, commit.committer, "Replay")
        return self.merge(stand_in, commit.sha)
