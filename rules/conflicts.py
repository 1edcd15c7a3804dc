"""Reads the conflicts that git marked in a file, and matches them with ones that were resolved."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

# Git labels each side with a commit's id, which tells its markers from lines that look alike.
_HUNK = re.compile(
    rb"^(<{7,}) [0-9a-f]{40}[^\n]*\n(.*?)^>{7,} [0-9a-f]{40}[^\n]*\n", re.MULTILINE | re.DOTALL
)
_MARKER = re.compile(rb"^(?:<{7}|>{7}) ", re.MULTILINE)


class HunkKey(NamedTuple):
    """What makes two conflicts the same one, whichever side was merged into which."""

    line_above: bytes
    sides: frozenset[bytes]
    line_below: bytes


@dataclass(frozen=True, slots=True)
class ConflictedText:
    """A file's conflicts, and the merged text before, between and after them."""

    merged: tuple[bytes, ...]
    hunks: tuple[frozenset[bytes], ...]

    @property
    def keys(self) -> list[HunkKey]:
        return [
            HunkKey(above[above.rfind(b"\n", 0, -1) + 1 :], sides, below.partition(b"\n")[0])
            for above, sides, below in zip(self.merged, self.hunks, self.merged[1:], strict=False)
        ]

    def with_resolutions(self, known: Mapping[HunkKey, bytes]) -> bytes:
        """The text with each known resolution in place, and a line that stands for each other."""
        parts = (known.get(key, _placeholder(key)) for key in self.keys)
        return self.merged[0] + b"".join(map(bytes.__add__, parts, self.merged[1:]))

    def is_resolved_in(self, text: bytes) -> bool:
        return not any(_placeholder(key) in text for key in self.keys)

    def takes_sides(self, text: bytes) -> bool:
        """Whether the text is this one with one side of each conflict, and nothing else."""
        ends = {len(self.merged[0])} if text.startswith(self.merged[0]) else set()
        for sides, below in zip(self.hunks, self.merged[1:], strict=True):
            choices = [side + below for side in sides]
            ends = {at + len(it) for at in ends for it in choices if text.startswith(it, at)}
        return len(text) in ends

    def resolutions_in(self, resolved: bytes) -> dict[HunkKey, bytes]:
        """What took each conflict's place. Empty if anything else changed, or if in doubt."""
        first, *between, last = self.merged
        if not (resolved.startswith(first) and resolved[len(first) :].endswith(last)):
            return {}
        inside = resolved[len(first) : len(resolved) - len(last)]
        parts = _split(inside, between)
        backwards = _split(inside[::-1], [it[::-1] for it in reversed(between)])
        if not parts or parts != [it[::-1] for it in reversed(backwards)]:
            return {}
        pairs = set(zip(self.keys, parts, strict=True))
        whole_lines = all(it.endswith(b"\n") for it in parts[: None if last else -1] if it)
        return dict(pairs) if whole_lines and len(pairs) == len(set(self.keys)) else {}


def _placeholder(key: HunkKey) -> bytes:
    digests = sorted(sha256(side).hexdigest() for side in key.sides)
    return f"conflict {' '.join(digests)}\n".encode()


def _split(text: bytes, separators: list[bytes]) -> list[bytes]:
    parts = []
    for separator in separators:
        part, found, text = text.partition(separator) if separator else (b"", b"", b"")
        if not found:
            return []
        parts.append(part)
    return [*parts, text]


def parse_conflicts(marked: bytes) -> ConflictedText | None:
    """None if no conflict is marked, or if a side has a line that could be the divider."""
    pieces, hunks = _HUNK.split(marked), []
    for opening, inside in zip(pieces[1::3], pieces[2::3], strict=True):
        sides = re.split(rb"(?m)^={%d}\r?\n" % len(opening), inside)
        if len(sides) != 2:
            return None
        hunks.append(frozenset(sides))
    return ConflictedText(tuple(pieces[::3]), tuple(hunks)) if hunks else None


def keeps_markers(conflicted: ConflictedText, resolved: bytes) -> bool:
    """Whether it was committed with its conflict, as some tools do."""
    own = [*conflicted.merged, *(side for sides in conflicted.hunks for side in sides)]
    return len(_MARKER.findall(resolved)) > sum(len(_MARKER.findall(it)) for it in own)
