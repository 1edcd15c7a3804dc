"""Lets the rules for fragments read a working directory as they read a commit."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rules.content import TooLarge, TreeEntry
from rules.fragments.trees import MAX_BYTES, SUBMODULE, SYMLINK, is_within, join
from rules.globs import folder_of, matches_any

_FILE = "100644"
_NEVER_COMMITTED = frozenset({".git", "node_modules", "site-packages"})


@dataclass(frozen=True, slots=True)
class WorkingTree:
    """The files under a directory, as a git tree."""

    root: Path
    mount: tuple[str, Path] | None = None
    """A folder of the tree, and the directory elsewhere that is read in its place."""
    recursive: bool = True

    def locate(self, path: str) -> Path:
        if self.mount and is_within(self.mount[0], path):
            folder, directory = self.mount
            return directory / path[len(folder) :].lstrip("/")
        return self.root / path

    def files(self, path: str) -> Sequence[TreeEntry]:
        full_path = self.locate(path)
        if os.path.isdir(full_path):  # noqa: PTH112 (Path.is_dir raises for too long a name)
            return list(_walk(path, full_path, self.recursive))
        return [_entry(path, full_path)] if os.path.lexists(full_path) else []

    def matching(self, globs: tuple[str, ...]) -> Sequence[TreeEntry]:
        tops = {folder_of(glob) for glob in globs}
        named = {name for glob in globs for name in glob.split("/")}
        found = (entry for top in tops for entry in _listing(self, top, named))
        return [entry for entry in found if matches_any(globs, entry.path)]

    def content(self, entry: TreeEntry) -> bytes | TooLarge:
        full_path = self.locate(entry.path)
        if entry.mode == SYMLINK:
            return os.fsencode(full_path.readlink())
        size = full_path.stat().st_size
        return TooLarge(size) if size > MAX_BYTES else full_path.read_bytes()


def _listing(tree: WorkingTree, top: str, named: set[str]) -> Iterator[TreeEntry]:
    """A search of the whole project passes over hidden folders, where tools keep their own."""
    for folder, inner, names in os.walk(tree.root / top):
        inner[:] = [
            it for it in inner if it in named or not (it.startswith(".") or it in _NEVER_COMMITTED)
        ]
        prefix = join(os.path.relpath(folder, tree.root))
        yield from (_entry(join(prefix, name), Path(folder, name)) for name in names)


def _entry(path: str, full_path: Path) -> TreeEntry:
    # A pipe or a device must not be read; like a submodule, it is there but has no content.
    mode = SYMLINK if full_path.is_symlink() else _FILE if full_path.is_file() else SUBMODULE
    return TreeEntry(path, mode, object_id="")


def _walk(top: str, directory: Path, recursive: bool) -> Iterator[TreeEntry]:
    pending = [(top, directory)]
    while pending:
        folder, directory = pending.pop()
        for full_path in directory.iterdir():
            path = join(folder, full_path.name)
            if full_path.is_symlink() or not full_path.is_dir():
                yield _entry(path, full_path)
            elif recursive and full_path.name not in _NEVER_COMMITTED:
                pending.append((path, full_path))
