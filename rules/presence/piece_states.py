"""Works out whether some version of a file has a piece of a change.

The version is compared with the file as it was before the change. That diff tells what became of
the very lines that the piece touches, so the same text in another function is never taken for it.
"""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from itertools import chain, islice

from rules.content import FileChange, TreeEntry
from rules.facts import Facts
from rules.keys import Sha
from rules.presence.edits import Diff, LineEdit, only_significant, significant_lines
from rules.presence.patches import FilePatch, Piece, PieceKind, read_diff

NEARLY_ALL = 0.9
FEW = 0.1
"""The rest. `1 - NEARLY_ALL` is a little less, and would leave out exactly one line in ten."""
_FEW_LINES = 3


class PieceState(Enum):
    """What a version of a file has in the place of a piece."""

    THERE = auto()
    REPLACED = auto()
    """It only removes lines. They are gone, but others have come in their place or next to it."""
    MOSTLY = auto()
    """Half or more of its added lines are there."""
    EDITED = auto()
    """The place holds neither the old text nor the new."""
    OLD = auto()
    """The place is as it was before the change."""


APPLIED = (PieceState.THERE, PieceState.REPLACED)
"""What a piece looks like where it was just applied, whatever the lines around it."""

PieceStates = Mapping[Piece, PieceState]


def total_weight(pieces: Iterable[Piece]) -> float:
    return sum(piece.weight for piece in pieces)


def diff_from_old(facts: Facts, file: FilePatch, version: TreeEntry) -> Diff:
    """The diff from the file as it was before the change to this version of it."""
    return _diff_to(facts, file, file.change.old_blob, version)


def _diff_to(facts: Facts, file: FilePatch, blob: Sha | None, version: TreeEntry) -> Diff:
    if (pair := (blob, version.object_id)) not in file.diffs:
        change = FileChange(version.path, *pair, blob and file.change.old_mode, version.mode)
        file.diffs[pair] = read_diff(facts, change)
    return file.diffs[pair]


def piece_state(facts: Facts, piece: Piece, version: TreeEntry | None) -> PieceState:
    file = piece.file.change
    if version is None:
        return _old_or_new(None, file.old_blob, file.new_blob)
    if piece.kind is PieceKind.PATH:
        return _old_or_new(version.path, piece.file.origin, file.path)
    if piece.kind is PieceKind.MODE:
        return _old_or_new(version.mode, file.old_mode, file.new_mode)
    if not file.new_blob:
        # A deleted file is back, unless this is a new one that only has its name.
        lost = significant_lines(diff_from_old(facts, piece.file, version).removed)
        return PieceState.EDITED if len(lost) > piece.weight / 2 else PieceState.OLD
    if piece.kind is PieceKind.WHOLE or version.object_id in (file.old_blob, file.new_blob):
        return _old_or_new(version.object_id, file.old_blob, file.new_blob)
    changed = diff_from_old(facts, piece.file, version)
    return PieceState.EDITED if changed.binary else _by_lines(piece, edits_at(piece, changed))


def may_have(facts: Facts, piece: Piece, version: TreeEntry | None) -> bool:
    """False only if its state is `EDITED` or `OLD`.

    It reads the version's lines, which all changes to the file share, and no diff of its own.
    """
    file = piece.file.change
    if version and not file.new_blob:
        return False
    if version and piece.kind is PieceKind.LINES:
        if version.object_id in (file.old_blob, file.new_blob):
            return version.object_id == file.new_blob
        lines = _diff_to(facts, piece.file, None, version).added
        return len(piece.added & lines) >= len(piece.added) / 2
    return piece_state(facts, piece, version) is PieceState.THERE


def _old_or_new(value: str | None, old: str | None, new: str | None) -> PieceState:
    return {old: PieceState.OLD, new: PieceState.THERE}.get(value, PieceState.EDITED)


def edits_at(piece: Piece, changed: Diff) -> list[LineEdit]:
    """The edits in the piece's place."""
    own = piece.edit
    if own.removed:
        return list(changed.around(own.old_start, own.old_end))
    # Where an insertion begins and ends as its neighbours do, git may show it slid, and rotated.
    reach = len(own.added) - 1
    near = changed.around(own.old_start - reach, own.old_end + reach)
    return [edit for edit in near if _reaches(edit, own)]


def _reaches(edit: LineEdit, insertion: LineEdit) -> bool:
    lines = insertion.added
    if (below := edit.old_start - insertion.old_start) > 0:
        return edit.added[: len(lines)] == lines[below:] + lines[:below]
    if (above := insertion.old_start - edit.old_end) > 0:
        return edit.added[-len(lines) :] == lines[-above:] + lines[:-above]
    return True


def _by_lines(piece: Piece, edits: list[LineEdit]) -> PieceState:
    if not edits:
        return PieceState.OLD
    gained = set(chain.from_iterable(edit.added for edit in edits))
    lost = set(chain.from_iterable(edit.removed for edit in edits))
    arrived = len(piece.added & gained)
    # A line that this diff removes and adds again has stayed.
    left = len((piece.removed & lost) - gained | piece.removed & piece.added)
    if arrived == len(piece.added) and left == len(piece.removed):
        if piece.added:
            return PieceState.THERE
        few_lost = len(lost) <= len(piece.edit.removed) + _FEW_LINES
        alone = few_lost and not any(only_significant(gained - lost))
        return PieceState.THERE if alone else PieceState.REPLACED
    if arrived and arrived >= len(piece.added) / 2:
        return PieceState.MOSTLY
    if piece.removed:
        is_old = left <= len(piece.removed) * FEW and not arrived
    else:
        is_old = not arrived and _only_neighbours(lost - gained, gained - lost)
    return PieceState.OLD if is_old else PieceState.EDITED


def _only_neighbours(lost: set[bytes], gained: set[bytes]) -> bool:
    """A few lines nearby were edited: nothing new took the piece's place, and the place remains."""
    new, old = ([*islice(only_significant(it), _FEW_LINES + 1)] for it in (gained, lost))
    return len(new) <= len(old) <= _FEW_LINES


def takes_back(diff: Diff, piece: Piece) -> bool:
    """Whether the diff removes a line that the piece adds, or adds one that it removes."""
    return not (piece.added.isdisjoint(diff.removed) and piece.removed.isdisjoint(diff.added))


def reverts_piece(diff: Diff, piece: Piece) -> bool:
    """Whether one of the diff's edits is the piece backwards, give or take its neighbours."""
    return piece.kind is PieceKind.LINES and any(
        piece.added.issubset(edit.removed)
        and piece.removed.issubset(edit.added)
        and _only_neighbours(set(edit.removed) - piece.added, set(edit.added) - piece.removed)
        for edit in diff.edits
    )


def applies_piece(diff: Diff, piece: Piece) -> bool:
    """Whether the diff adds and removes nearly all that the piece does, anywhere in the file."""
    same = len(piece.added & diff.added) + len(piece.removed & diff.removed)
    return same >= (len(piece.added) + len(piece.removed)) * NEARLY_ALL
