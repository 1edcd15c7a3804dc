"""Patches, and the pieces of them that a branch may hold or lack."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from rules.content import FileChange, Hunk, TreeEntry
from rules.facts import Facts, decide_each
from rules.keys import Sha
from rules.presence.edits import UNTERMINATED, Diff, LineEdit, significant_lines
from rules.presence.questions import LinesBetween, RenamesBetween, read_or_raise

_SUBMODULE = "160000"
_SAME = Diff(())
_OPAQUE = Diff(None)
_SHOWN_LINES = 20


def read_diff(facts: Facts, file: FileChange) -> Diff:
    if file.old_blob == file.new_blob:
        return _SAME
    if _SUBMODULE in (file.old_mode, file.new_mode):
        return _OPAQUE
    return read_or_raise(facts, LinesBetween(file.old_blob, file.new_blob))


def new_version(file: FileChange) -> TreeEntry | None:
    mode, blob = file.new_mode, file.new_blob
    return TreeEntry(file.path, mode, blob) if mode and blob else None


@dataclass(frozen=True, slots=True, eq=False)
class FilePatch:
    """What a patch does to one file."""

    origin: str
    """Its path before the change, which differs only for a rename."""
    change: FileChange
    diff: Diff
    diffs: dict[tuple[Sha | None, Sha], Diff] = field(default_factory=dict)
    """Diffs between its versions, as each of its pieces asks for the same ones."""

    @property
    def balance(self) -> int:
        """A checksum of the lines gained and lost, a binary's ids, and a change of mode."""
        file = self.change
        modes = hash(file.new_mode) - hash(file.old_mode)
        if self.diff.binary:
            return modes + hash(file.new_blob) - hash(file.old_blob)
        return modes + self.diff.balance


@dataclass(frozen=True, slots=True, eq=False)
class Patch:
    """What changed between two commits."""

    old: Sha | None
    new: Sha
    files: tuple[FilePatch, ...]

    @property
    def balance(self) -> int:
        return sum(file.balance for file in self.files)

    @property
    def paths(self) -> list[str]:
        return sorted({path for file in self.files for path in (file.origin, file.change.path)})

    def inverse(self) -> "Patch":
        assert self.old
        return Patch(self.new, self.old, tuple(map(_inverse, self.files)))


def _inverse(file: FilePatch) -> FilePatch:
    was = file.change
    change = FileChange(file.origin, was.new_blob, was.old_blob, was.new_mode, was.old_mode)
    return FilePatch(was.path, change, file.diff.inverse)


def read_patch(facts: Facts, old: Sha | None, new: Sha, files: Sequence[FileChange]) -> Patch:
    """The patch of these files, with each rename as one file."""
    found = {file.path: (file.path, file) for file in files}
    if any(not file.old_blob for file in files) and any(not file.new_blob for file in files):
        for source, target in read_or_raise(facts, RenamesBetween(old, new)).items():
            if source in found and target in found:
                (_, was), (_, now) = found.pop(source), found[target]
                found[target] = source, as_rename(was, now)
    patches = decide_each(lambda pair: FilePatch(*pair, read_diff(facts, pair[1])), found.values())
    return Patch(old, new, tuple(patches))


def as_rename(was: FileChange, now: FileChange) -> FileChange:
    """A deletion and an addition, as one file that moved."""
    return FileChange(now.path, was.old_blob, now.new_blob, was.old_mode, now.new_mode)


class PieceKind(Enum):
    """What a piece changes in its file."""

    LINES = auto()
    WHOLE = auto()
    """A binary, a submodule, an empty file, or a file's deletion."""
    MODE = auto()
    PATH = auto()


_NO_EDIT = LineEdit(0, 0, (), ())


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    """A hunk, or a change to a file that has no lines."""

    file: FilePatch
    kind: PieceKind
    edit: LineEdit = _NO_EDIT
    added: frozenset[bytes] = frozenset()
    removed: frozenset[bytes] = frozenset()
    """The lines that it is known by: the significant ones, if it has any."""
    weight: float = 1

    @property
    def trivial(self) -> bool:
        return self.weight < 1

    def hunk(self) -> Hunk:
        line = self.edit.new_start + 1 if self.kind is PieceKind.LINES else 0
        return Hunk(self.file.change.path, line, _text(self.edit.removed), _text(self.edit.added))


def _text(lines: Sequence[bytes]) -> tuple[str, ...]:
    shown = lines[:_SHOWN_LINES]
    return tuple(line.removesuffix(UNTERMINATED).decode(errors="replace") for line in shown)


def split_into_pieces(file: FilePatch) -> Iterator[Piece]:
    change = file.change
    if file.origin != change.path:
        yield Piece(file, PieceKind.PATH)
    if change.old_mode and change.new_mode and change.old_mode != change.new_mode:
        yield Piece(file, PieceKind.MODE)
    if change.old_blob == change.new_blob:
        return
    if not change.new_blob or not file.diff.edits:
        yield Piece(file, PieceKind.WHOLE, weight=max(len(significant_lines(file.diff.removed)), 1))
        return
    for edit in file.diff.edits:
        added, removed = significant_lines(edit.added), significant_lines(edit.removed)
        if not (weight := len(added) + len(removed)):
            added, removed = frozenset(edit.added), frozenset(edit.removed)
        yield Piece(file, PieceKind.LINES, edit, added, removed, weight or 0.01)
