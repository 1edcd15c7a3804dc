"""Decides what is true of a pull request, by the table of states in the manual.

A landed hunk is taken back once its old lines are in its place again and its new ones are gone. One
that only adds lines is taken back once they are deleted, unless they were rewritten, were moved, or
went with more lines of other code. A change is taken back if

- nine tenths of it is, by lines with a word in them, or
- one commit takes back half of it, and so puts old lines back, or
- all that it did to one file is, and that replaced something, or
- a commit does nothing but take back a real part (old lines, a tenth, or half of its files), or
- a commit is one of its commits backwards, and that one is not made again.

Messages decide nothing. Where they say that it landed or was reverted, and the content does not
bear that out, the truth is undecided.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from benchmarks.truth.following import NINE_TENTHS, Place, follow, worded
from benchmarks.truth.history import Commit, FileDiff, History
from benchmarks.truth.landing import Change, Line, find_landing, lines_of, read_change

_NUMBER = re.compile(r".*\(#(\d+)\)")
_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{40})")


class Fate(StrEnum):
    STANDS = "stands"
    TAKEN_BACK = "was taken back"
    NEVER_LANDED = "never landed"
    EMPTY = "changes nothing"
    UNDECIDED = "is undecided"


class Verdict(NamedTuple):
    fate: Fate
    reason: str = ""


class Judge:
    """Gives the verdicts for one branch."""

    def __init__(self, history: History) -> None:
        self._history = history
        self.named: dict[int, int] = {}
        """The first commit whose subject ends in each pull request's number."""
        self._said_reverted: set[str] = set()
        self._last_with = {hash(_texts(commit)): at for at, commit in enumerate(history.commits)}
        for at, commit in enumerate(history.commits):
            if (number := _number(commit)) is not None:
                self.named.setdefault(number, at)
            self._said_reverted.update(_REVERTS.findall(commit.message))

    def verdict(self, number: int, head: str) -> Verdict:
        history = self._history
        if (change := read_change(history, head)) is None:
            return Verdict(Fate.UNDECIDED, "it is unrelated, or an object is missing")
        # A pull request that was reset to its base has another's commit for a head.
        own = history.positions.get(head)
        if not change.files or (own and _number(history.commits[own]) not in (None, number)):
            return Verdict(Fate.EMPTY)
        if not (landing := find_landing(history, change, self.named.get(number))):
            if number in self.named:
                return Verdict(Fate.UNDECIDED, f"{self._name(self.named[number])} lacks some of it")
            return Verdict(Fate.NEVER_LANDED)
        return self._after_landing(change, landing)

    def _after_landing(self, change: Change, landing: dict[int, set[Line]]) -> Verdict:
        history, last = self._history, max(landing)
        places = list(_places(history, landing))
        removed = {text.strip() for _, added, text in lines_of(change.files) if not added}
        for place in places:
            follow(history, place, removed)
        if undoer := _undoer(history, places) or self._revert_of_a_commit(change, last):
            return Verdict(Fate.TAKEN_BACK, f"by {self._name(undoer)}")
        said = history.commits[last].sha in self._said_reverted
        if said and not any(place.applied_again for place in places):
            return Verdict(Fate.UNDECIDED, f"a message says that {self._name(last)} is reverted")
        return Verdict(Fate.STANDS, f"since {self._name(last)}")

    def _revert_of_a_commit(self, change: Change, landed: int) -> int | None:
        commits = self._history.log("--no-merges", f"{change.base}..{change.head}")
        made = {line[1:] for line in lines_of(change.files)}
        for commit in commits if len(commits) > 1 else ():
            lines = _texts(commit)
            backwards = self._last_with.get(hash(frozenset((not a, b) for a, b in lines)), 0)
            counts = backwards > landed and worded(text for _, text in lines & made)
            if counts and not all(self._is_made_after(file, backwards) for file in commit.files):
                return backwards
        return None

    def _is_made_after(self, own: FileDiff, at: int) -> bool:
        return any(
            own.sides[0] <= file.sides[0] and own.sides[1] <= file.sides[1]
            for _, file in self._history.revisions_after(own.old_path, at)
        )

    def _name(self, at: int) -> str:
        commit = self._history.commits[at]
        return f"{commit.sha[:9]} {commit.message.splitlines()[0][:60]}"


def _number(commit: Commit) -> int | None:
    found = _NUMBER.match(commit.message)
    return int(found[1]) if found else None


def _texts(commit: Commit) -> frozenset[tuple[bool, bytes]]:
    return frozenset(line[1:] for line in lines_of(commit.files))


def _places(history: History, landing: dict[int, set[Line]]) -> Iterator[Place]:
    """The hunks that brought it. Those without a word count only if there are no others."""
    keep = worded if worded(line[2] for lines in landing.values() for line in lines) else set
    for at, lines in landing.items():
        for file in history.commits[at].files:
            for hunk in (file.header, *file.hunks):
                old = keep(line for line in hunk.removed if (file.path, False, line) in lines)
                new = keep(line for line in hunk.added if (file.path, True, line) in lines)
                if old != new:
                    where = at, hunk.new_start, hunk.new_end
                    kind = hunk is file.header, file.created
                    yield Place(file.path, old - new, new - old, *kind, *where)


def _undoer(history: History, places: list[Place]) -> int | None:
    """The commit that took the change back, if one did."""
    by_commit: defaultdict[int, list[Place]] = defaultdict(list)
    by_file: defaultdict[bytes, list[Place]] = defaultdict(list)
    for place in places:
        by_file[place.landed_path].append(place)
        if place.taken_back_by is not None:
            by_commit[place.taken_back_by].append(place)

    def share(some: list[Place]) -> float:
        return sum(place.weight for place in some) / sum(place.weight for place in places)

    if sum(map(share, by_commit.values())) >= NINE_TENTHS:
        return max(by_commit)
    for own in by_file.values():
        if all(it.taken_back_by for it in own) and any(it.old and it.new for it in own):
            return max(it.taken_back_by or 0 for it in own)
    for at, lost in by_commit.items():
        restores = any(place.old for place in lost)
        files = [own for own in by_file.values() if set(own) <= set(lost)]
        is_real = restores or share(lost) >= 1 / 10 or len(files) >= len(by_file) / 2
        if (restores and share(lost) >= 1 / 2) or (
            is_real and _only_takes_back(history.commits[at], places)
        ):
            return at
    return None


def _only_takes_back(commit: Commit, places: list[Place]) -> bool:
    old = {line for place in places for line in place.old}
    new = {line for place in places for line in place.new}
    return all(
        worded(hunk.added) - set(hunk.removed) <= old
        and worded(hunk.removed) - set(hunk.added) <= new
        for file in commit.files
        for hunk in file.hunks
    )
