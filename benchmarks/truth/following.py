"""Follows one landed hunk through every later commit, by line numbers, as `git blame` would."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from benchmarks.truth.history import Commit, FileDiff, History, Hunk

NINE_TENTHS = 0.9
_WORD = re.compile(rb"[0-9A-Za-z\x80-\xff]+")
_SHORTEST_MOVE = 20
_MOST_PAIRS = 20_000


def worded(lines: Iterable[bytes]) -> set[bytes]:
    """Blank lines and brackets say nothing of whose they are."""
    return set(filter(_WORD.search, lines))


@dataclass(eq=False)
class Place:
    """Where a landed hunk is, and what has become of it."""

    landed_path: bytes
    old: set[bytes]
    new: set[bytes]
    is_header: bool
    in_new_file: bool
    at: int
    """The last commit that has been applied."""
    start: int
    end: int
    path: bytes = field(init=False)
    lines: set[bytes] = field(init=False)
    """Its lines that are left, and what the others were rewritten into."""
    taken_back_by: int | None = None
    applied_again: bool = False

    def __post_init__(self) -> None:
        self.path, self.lines = self.landed_path, set(self.new)

    @property
    def weight(self) -> int:
        return len(self.old) + len(self.new)


def follow(history: History, place: Place, removed_by_change: set[bytes]) -> None:
    """Sets `taken_back_by`, unless the hunk stands at the tip or went with the code around it."""
    while revision := next(history.revisions_after(place.path, place.at), None):
        place.at, file = revision
        place.path = file.path
        if not _apply(place, file, history.commits[place.at], removed_by_change):
            return


def _apply(place: Place, file: FileDiff, commit: Commit, removed_by_change: set[bytes]) -> bool:
    """Takes one revision into account. False once there is nothing left to follow."""
    hunks = [file.header] if place.is_header else _move(place, file)
    if not hunks:
        return True
    removed = {line for hunk in hunks for line in hunk.removed}
    added = {line for hunk in hunks for line in hunk.added}
    removed, added = removed - added, added - removed
    if place.taken_back_by is not None:
        adds_its_own = _most(place.new, added) if place.new else not worded(added)
        if adds_its_own and _most(place.old, removed):
            place.taken_back_by, place.lines, place.applied_again = None, set(place.new), True
        return True
    lost, before = place.lines & removed, place.lines
    place.lines = before - lost | (added & place.old)
    left = place.new & (place.lines | added)
    if not worded(place.old | place.new):
        # Blank lines and brackets turn up in any edit, so only the very inverse counts.
        if (removed, added) == (place.new, place.old):
            place.taken_back_by = place.at
        return not file.deleted
    if place.old and _most(place.old, place.lines) and len(left) <= len(place.new) / 10:
        place.taken_back_by = place.at
        return True
    if not lost:
        return bool(place.lines) or not file.deleted
    if len(lost) > len(before) / 2 and _relocate(place, lost, commit, hunks, removed_by_change):
        return True
    others = worded(removed - lost)
    if place.old and lost == before and _relocate_with(place, others, commit, hunks):
        return True
    rewritten = _rewritten(lost, others, worded(added))
    place.lines |= rewritten
    if len(place.lines) > len(place.new) / 10:
        return True
    around = len(others) - len(worded(added) - rewritten) > len(lost) or file.deleted
    if not place.old and (not around or (place.in_new_file and file.deleted)):
        place.taken_back_by = place.at
    return bool(place.taken_back_by) or not around


def _most(lines: set[bytes], within: set[bytes]) -> bool:
    return len(lines & within) >= len(lines) * NINE_TENTHS


def _move(place: Place, file: FileDiff) -> list[Hunk]:
    """Renumbers the place, and gives the hunks that overlap or touch it."""
    hunks = file.hunks
    if file.created:
        place.start, place.end = 0, hunks[0].new_end
        return hunks
    first = bisect_left(hunks, place.start, key=lambda hunk: hunk.old_end)
    last = bisect_right(hunks, place.end, key=lambda hunk: hunk.old_start)

    def shift(count: int) -> int:
        return hunks[count - 1].new_end - hunks[count - 1].old_end if count else 0

    start, end = place.start + shift(first), place.end + shift(last)
    if touching := hunks[first:last]:
        head, tail, empty = touching[0], touching[-1], place.start == place.end
        # Lines that are added or edited next to it stay outside.
        before = head.old_end == place.start and not empty and place.old.isdisjoint(head.added)
        after = tail.old_start == place.end and not empty and place.old.isdisjoint(tail.added)
        start = head.new_end if before else min(start, head.new_start)
        end = tail.new_start if after else max(end, tail.new_end)
    place.start, place.end = start, end
    return touching


def _relocate(
    place: Place, lost: set[bytes], commit: Commit, here: list[Hunk], removed_by_change: set[bytes]
) -> bool:
    """Follows the lines to where the commit put them, if it put half of them somewhere else."""
    texts = _texts(lost) - removed_by_change
    for file, hunk in _destinations(texts, sum(len(it.strip()) for it in lost), commit, here):
        _settle(place, file, hunk, texts)
        return True
    return False


def _relocate_with(place: Place, others: set[bytes], commit: Commit, here: list[Hunk]) -> bool:
    """Follows the code around a replacement, which may arrive with its new lines or its old."""
    around, old, new = _texts(others), _texts(place.old), _texts(place.new)
    for file, hunk in _destinations(around, sum(map(len, around)), commit, here):
        arrived = _texts(hunk.added)
        if new and new <= arrived:
            _settle(place, file, hunk, new)
            return True
        if old <= arrived - around and arrived.isdisjoint(new):
            _settle(place, file, hunk, old)
            place.taken_back_by = place.at
            return True
    return False


def _texts(lines: Iterable[bytes]) -> set[bytes]:
    return {line.strip() for line in lines}


def _destinations(
    texts: set[bytes], size: int, commit: Commit, here: list[Hunk]
) -> Iterator[tuple[FileDiff, Hunk]]:
    """The other hunks that gain text of half this size. One that only indents a line gains none."""
    sizes: Counter[tuple[int, int]] = Counter()
    for text in texts:
        sizes.update(dict.fromkeys(commit.adding.get(text, ()), len(text)))
    enough = max(size / 2, _SHORTEST_MOVE)
    for f, h in sorted(sizes, key=lambda where: (-sizes[where], where)):
        if sizes[f, h] >= enough and (hunk := commit.files[f].hunks[h]) not in here:
            gained = texts & _texts(hunk.added) - _texts(hunk.removed)
            if sum(map(len, gained)) >= enough:
                yield commit.files[f], hunk


def _settle(place: Place, file: FileDiff, hunk: Hunk, texts: set[bytes]) -> None:
    numbered = enumerate(hunk.added, hunk.new_start)
    found = {number: line for number, line in numbered if line.strip() in texts}
    place.path, place.start, place.end = file.path, min(found), max(found) + 1
    place.lines, place.in_new_file = set(found.values()), file.created and place.in_new_file


def _rewritten(lost: set[bytes], others: set[bytes], added: set[bytes]) -> set[bytes]:
    """The added lines that take the place of ours: those not more like a neighbour that went."""
    if not others or (len(lost) + len(others)) * len(added) > _MOST_PAIRS:
        return added
    words = {line: set(_WORD.findall(line)) for line in lost | others | added}

    def likeness(line: bytes, among: set[bytes]) -> float:
        return max(len(words[line] & words[it]) / len(words[line] | words[it]) for it in among)

    return {line for line in added if likeness(line, lost) >= likeness(line, others)}
