"""A working directory, read as the rules for fragments read a commit."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rules.content import TooLarge, TreeEntry
from rules.fragments.trees import MAX_BYTES, SUBMODULE, SYMLINK, is_within, join

_FILE = "100644"
_NEVER_COMMITTED = frozenset({".git", "node_modules"})


@dataclass(frozen=True, slots=True)
class Disk:
    root: Path
    stand_in: tuple[str, Path] | None = None
    """A folder of the tree, and the directory elsewhere that is read in its place."""
    descends: bool = True

    def locate(self, path: str) -> Path:
        if self.stand_in and is_within(self.stand_in[0], path):
            folder, directory = self.stand_in
            return directory / path[len(folder) :].lstrip("/")
        return self.root / path

    def files(self, path: str) -> Sequence[TreeEntry]:
        place = self.locate(path)
        if os.path.isdir(place):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
            return list(_walk(path, place, self.descends))
        return [_entry(path, place)] if os.path.lexists(place) else []

    def content(self, entry: TreeEntry) -> bytes | TooLarge:
        place = self.locate(entry.path)
        if entry.mode == SYMLINK:
            return os.fsencode(place.readlink())
        size = place.stat().st_size
        return TooLarge(size) if size > MAX_BYTES else place.read_bytes()


def _entry(path: str, place: Path) -> TreeEntry:
    # A pipe or a device must not be read; like a submodule, it is there but has no content.
    mode = SYMLINK if place.is_symlink() else _FILE if place.is_file() else SUBMODULE
    return TreeEntry(path, mode, object_id="")


def _walk(top: str, directory: Path, descends: bool) -> Iterator[TreeEntry]:
    pending = [(top, directory)]
    while pending:
        folder, directory = pending.pop()
        for place in directory.iterdir():
            path = join(folder, place.name)
            if place.is_symlink() or not place.is_dir():
                yield _entry(path, place)
            elif descends and place.name not in _NEVER_COMMITTED:
                pending.append((path, place))
