"""Counts the lines that changes gain and lose, so that sets of them can be added and subtracted."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256

from rules.content import Change
from rules.facts import Facts
from rules.keys import Sha
from rules.presence.history_index import is_ignored
from rules.presence.patches import FilePatch, Patch, Piece, read_patch, split_into_pieces
from rules.presence.questions import FilesBetween
from rules.twins.questions import ChangedLine, Fingerprint

Token = tuple[str, str, bytes]
"""A path, and a line, a mode or a binary's id."""
Tally = Counter[Token]
"""Above zero for what is gained, below for what is lost."""

LINE = "line"


@dataclass(frozen=True, slots=True)
class ChangeSpan:
    """A change, with the commit that it starts from."""

    change: Change
    start: Sha | None

    def patch(self, facts: Facts, ignored: tuple[str, ...]) -> Patch:
        files = facts[FilesBetween(self.start, self.change.head)]
        counted = [file for file in files if not is_ignored(ignored, file.path)]
        return read_patch(facts, self.start, self.change.head, counted)


def tally_pieces(file: FilePatch) -> dict[Piece, Tally]:
    """Each piece with its share of what the file gains and loses."""
    change, path = file.change, file.change.path
    pieces = {piece: Tally() for piece in split_into_pieces(file)}
    if not pieces:
        return pieces
    tallies = list(pieces.values())
    # A file has a mode while it exists, so this also counts its creation, deletion and move.
    _move(tallies[0], "mode", (file.origin, change.old_mode), (path, change.new_mode))
    if file.diff.binary:
        _move(tallies[-1], "blob", (path, change.old_blob), (path, change.new_blob))
    for piece, tally in pieces.items():
        for edit in (piece.edit,) if change.new_blob else file.diff.edits:
            tally.update((path, LINE, line) for line in edit.added)
            tally.subtract((path, LINE, line) for line in edit.removed)
    return pieces


def _move(tally: Tally, kind: str, *ends: tuple[str, str | None]) -> None:
    for (path, value), sign in zip(ends, (-1, 1), strict=True):
        if value:
            tally[path, kind, value.encode()] += sign


def net_tally(gained: Iterable[Tally], lost: Iterable[Tally] = ()) -> dict[Token, int]:
    found = Tally()
    for tally in gained:
        found.update(tally)
    for tally in lost:
        found.subtract(tally)
    return {token: count for token, count in found.items() if count}


def fingerprint(patch: Patch) -> Fingerprint:
    net = sorted(net_tally(t for file in patch.files for t in tally_pieces(file).values()).items())

    def digest(sign: int) -> str:
        return sha256(repr([(token, sign * n) for token, n in net]).encode()).hexdigest()[:24]

    return Fingerprint(digest(1), digest(-1))


def changes_lines(patch: Patch, path: str, lines: Sequence[ChangedLine]) -> bool:
    diff = next((file.diff for file in patch.files if file.change.path == path), None)
    if diff is None:
        return False
    found = sum(line in (diff.added if added else diff.removed) for added, line in lines)
    return found > len(lines) / 2
