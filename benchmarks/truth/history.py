"""The diffs of a branch's first-parent commits, read from one `git log`."""

import os
import re
import subprocess
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

Lines = tuple[bytes, ...]

_FORMAT = ("-p", "-U0", "-M", "-l3000", "--full-index", "--no-ext-diff", "--no-textconv")
_HUNK = re.compile(rb"-(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?")
_HEADER = re.compile(rb"^(rename from|rename to|old mode|new mode|index) (.*)", re.MULTILINE)


class Hunk(NamedTuple):
    """A run of changed lines. Positions count from 0."""

    old_start: int
    new_start: int
    removed: Lines
    added: Lines

    @property
    def old_end(self) -> int:
        return self.old_start + len(self.removed)

    @property
    def new_end(self) -> int:
        return self.new_start + len(self.added)


@dataclass(frozen=True, eq=False)
class FileDiff:
    """What a diff does to one file. A binary is one line, its blob id."""

    old_path: bytes
    path: bytes
    hunks: list[Hunk]
    created: bool
    deleted: bool
    header: Hunk
    """Its path and mode, as two lines, where they change."""

    @cached_property
    def sides(self) -> tuple[frozenset[bytes], frozenset[bytes]]:
        """All the lines that it removes, and all that it adds."""
        hunks = self.header, *self.hunks
        removed = frozenset(line for hunk in hunks for line in hunk.removed)
        return removed, frozenset(line for hunk in hunks for line in hunk.added)


@dataclass(frozen=True)
class Commit:
    sha: str
    message: str
    files: list[FileDiff]

    @cached_property
    def adding(self) -> dict[bytes, set[tuple[int, int]]]:
        """For each added line without its indentation, the numbers of its files and hunks."""
        found = defaultdict(set)
        for f, file in enumerate(self.files):
            for h, hunk in enumerate(file.hunks):
                for line in hunk.added:
                    found[line.strip()].add((f, h))
        return found


class History:
    """A branch of a full clone. Trial merges write to `scratch`, and never to the clone."""

    def __init__(self, clone: Path, branch: str, scratch: Path) -> None:
        self._clone, self._environment = clone, dict(os.environ)
        objects = self.text("rev-parse", "--path-format=absolute", "--git-path", "objects")
        self._environment["GIT_OBJECT_DIRECTORY"] = str(scratch)
        self._environment["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = objects
        self.tip = self.text("rev-parse", branch)
        self.commits = self.log("--first-parent", "--diff-merges=first-parent", self.tip)
        """Oldest first."""
        if [commit.sha for commit in self.commits[-1:]] != [self.tip]:
            raise ValueError(f"git cannot show every diff of {branch}: use a full clone")
        self.positions = {commit.sha: at for at, commit in enumerate(self.commits)}
        self._revisions: defaultdict[bytes, list[tuple[int, FileDiff]]] = defaultdict(list)
        for at, commit in enumerate(self.commits):
            for file in commit.files:
                for path in {file.old_path, file.path}:
                    self._revisions[path].append((at, file))

    def git(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        command = ["git", "-C", str(self._clone), "-c", "core.quotePath=false", *arguments]
        return subprocess.run(command, env=self._environment, capture_output=True, check=False)

    def text(self, *arguments: str) -> str:
        return self.git(*arguments).stdout.decode(errors="replace").strip()

    def log(self, *which: str) -> list[Commit]:
        log = self.git("log", "--reverse", *_FORMAT, "--format=%x00%x01%H%B%x00%x02", *which)
        return [_commit(text) for text in (b"\n" + log.stdout).split(b"\n\0\1")[1:]]

    def revisions_after(self, path: bytes, at: int) -> Iterator[tuple[int, FileDiff]]:
        """What each later commit does to a file, through its renames."""
        while True:
            revisions = self._revisions[path]
            index = bisect_right(revisions, at, key=lambda revision: revision[0])
            if index == len(revisions):
                return
            at, file = revisions[index]
            path = file.path
            yield at, file

    def diff(self, old: str, new: str) -> list[FileDiff] | None:
        """None if the clone lacks an object."""
        done = self.git("diff", *_FORMAT, old, new)
        return None if done.returncode else list(_files(b"\n" + done.stdout))


def _commit(text: bytes) -> Commit:
    message, _, patch = text[40:].partition(b"\0\2")
    return Commit(text[:40].decode(), message.decode(errors="replace"), list(_files(patch)))


def _files(patch: bytes) -> Iterator[FileDiff]:
    for text in patch.split(b"\ndiff --git ")[1:]:
        head, *bodies = text.split(b"\n@@ ")
        names, fields = head.partition(b"\n")[0], dict(_HEADER.findall(head))
        name = names[: len(names) // 2].strip(b'"')[2:]
        old_path, path = (fields.get(b"rename " + end, name) for end in (b"from", b"to"))
        created, deleted = b"\nnew file mode" in head, b"\ndeleted file mode" in head
        hunks = [_hunk(body) for body in bodies]
        if not hunks and b"index" in fields:
            old, new = fields[b"index"].split()[0].split(b"..")
            hunks = [Hunk(0, 0, () if created else (old,), () if deleted else (new,))]
        before = {old_path, fields.get(b"old mode", b"")}
        after = {path, fields.get(b"new mode", b"")}
        header = Hunk(0, 0, tuple(before - after), tuple(after - before))
        yield FileDiff(old_path, path, hunks, created, deleted, header)


def _hunk(text: bytes) -> Hunk:
    first, *lines = text.split(b"\n")
    numbers = _HUNK.match(first)
    assert numbers, first
    removed = tuple(line[1:] for line in lines if line[:1] == b"-")
    added = tuple(line[1:] for line in lines if line[:1] == b"+")
    # An empty side is numbered by the line before it.
    return Hunk(int(numbers[1]) - bool(removed), int(numbers[3]) - bool(added), removed, added)
