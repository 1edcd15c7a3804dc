"""Finds the commits that brought a pull request to the branch, whatever their subjects say."""

import os
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import ceil

from benchmarks.truth.history import Commit, FileDiff, History, Hunk

Line = tuple[bytes, bool, bytes]
"""A path, whether the line is added, and its text."""

_Makers = dict[Line, list[tuple[int, Line]]]
"""For each line of a change, the commits that changed it likewise, and under which path."""

_MOST_MERGES = 3


@dataclass(frozen=True)
class Change:
    """What a head adds to the branch as it was when they parted."""

    base: str
    head: str
    files: list[FileDiff]
    since: int
    """The first commit of the branch that can have brought it."""
    merged_in: int | None
    """The first commit of the branch that holds the head itself."""


def read_change(history: History, head: str) -> Change | None:
    """None if it is unrelated to the branch, or the clone lacks an object."""
    base, merged_in = history.text("merge-base", history.tip, head), None
    if base == head:
        merged_in = _first_to_hold(history, head)
        base = history.text("merge-base", history.commits[merged_in].sha + "^", head)
    if not base or (files := history.diff(base, head)) is None:
        return None
    return Change(base, head, files, _first_to_hold(history, base) + 1, merged_in)


def _first_to_hold(history: History, sha: str) -> int:
    if sha in history.positions:
        return history.positions[sha]

    def holds(commit: Commit) -> bool:
        return history.git("merge-base", "--is-ancestor", sha, commit.sha).returncode == 0

    return bisect_left(history.commits, True, key=holds)


def lines_of(files: Iterable[FileDiff]) -> Iterator[Line]:
    for file in files:
        for hunk in (file.header, *file.hunks):
            yield from ((file.path, True, line) for line in hunk.added)
            yield from ((file.path, False, line) for line in hunk.removed)


def find_landing(history: History, change: Change, named: int | None) -> dict[int, set[Line]]:
    """The commits that brought it, each with its share of the lines. Empty if it never landed.

    It has landed by a commit if merging the head there changes nothing. Where that merge conflicts,
    the branch must by then have made each of the change's lines, in the change's own place. The
    commit that is `named` for the pull request is only the first to be tried.
    """
    makers = _makers(history, change)
    for at in dict.fromkeys([change.merged_in, named, *_candidates(change, makers)]):
        if at is not None and (at == change.merged_in or _holds(history, change, at)):
            shares: defaultdict[int, set[Line]] = defaultdict(set)
            for made in makers.values():
                if earlier := [pair for pair in made if pair[0] <= at]:
                    shares[earlier[-1][0]].add(earlier[-1][1])
            if shares:
                return dict(shares)
    return {}


def _makers(history: History, change: Change) -> _Makers:
    found: defaultdict[Line, list[tuple[int, Line]]] = defaultdict(list)
    for own in change.files:
        for at, file in history.revisions_after(own.old_path, change.since - 1):
            for added in (False, True):
                for text in own.sides[added] & file.sides[added]:
                    found[own.path, added, text].append((at, (file.path, added, text)))
    return found


def _candidates(change: Change, makers: _Makers) -> list[int]:
    """The commits that make most of its lines, and the one by which all have been made."""
    lines = set(lines_of(change.files))
    net = lines - {(path, not added, text) for path, added, text in lines}
    firsts = sorted(makers[line][0][0] for line in net or lines if line in makers)
    # A merge is slow, and cannot come out unchanged before nearly all the lines have been made.
    if len(firsts) < (needed := ceil(len(net or lines) * 0.9)):
        return []
    counts = Counter(at for made in makers.values() for at, _ in made if at >= firsts[needed - 1])
    return [*sorted(counts, key=lambda at: (-counts[at], at))[:_MOST_MERGES], firsts[-1]]


def _holds(history: History, change: Change, at: int) -> bool:
    sha = history.commits[at].sha
    if [(it.path, it.header, it.hunks) for it in change.files] == [
        (it.path, it.header, it.hunks) for it in history.commits[at].files
    ]:
        return True
    merge = history.git("merge-tree", "--write-tree", "--name-only", sha, change.head)
    if merge.returncode not in (0, 1):
        return False
    tree, *conflicts = merge.stdout.partition(b"\n\n")[0].splitlines()
    differing = history.git("diff-tree", "-r", "--name-only", sha, tree.decode()).stdout
    if not set(differing.splitlines()) <= set(conflicts):
        return False
    paths = {_path_at(history, change, file, at): file for file in change.files}
    return all(
        path in paths and _has_hunks(history, change, paths[path], f"{sha}:{os.fsdecode(path)}")
        for path in conflicts
    )


def _path_at(history: History, change: Change, own: FileDiff, at: int) -> bytes:
    revisions = history.revisions_after(own.old_path, change.since - 1)
    return [own.path, *(file.path for when, file in revisions if when <= at)][-1]


def _has_hunks(history: History, change: Change, own: FileDiff, blob: str) -> bool:
    """Whether the branch's file differs from the base's by each hunk, perhaps among other lines."""
    old = f"{change.base}:{os.fsdecode(own.old_path)}"
    theirs = None if own.created else history.diff(old, blob)
    hunks = [hunk for file in theirs or () for hunk in file.hunks]
    return bool(hunks) and all(_is_among(hunk, hunks) for hunk in own.hunks)


def _is_among(own: Hunk, hunks: list[Hunk]) -> bool:
    near = [it for it in hunks if it.old_start <= own.old_end and it.old_end >= own.old_start]
    added = Counter(line for hunk in near for line in hunk.added)
    removed = Counter(line for hunk in near for line in hunk.removed)
    new, old = Counter(own.added), Counter(own.removed)
    return new - old <= added - removed and old - new <= removed - added
