"""The files that fragments are read from: a commit's, or those that a merge would leave."""

import posixpath
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from rules.content import (
    BlobBytes,
    DeletedFile,
    FileChange,
    FilesMatching,
    FilesUnder,
    TooLarge,
    TreeEntry,
    Unreadable,
)
from rules.facts import Facts
from rules.fragments.problems import FragmentCode, file_error
from rules.globs import matches_any
from rules.keys import RepoId, Sha
from rules.problems import ParseError

MAX_BYTES = 1024 * 1024
SYMLINK = "120000"
SUBMODULE = "160000"
_MAX_HOPS = 40


class FileTree(Protocol):
    """Files to read: in git, or on disk."""

    def files(self, path: str) -> Sequence[TreeEntry]:
        """Every file at or below `path`."""

    def matching(self, globs: tuple[str, ...]) -> Sequence[TreeEntry]:
        """The files that match one of these patterns."""

    def content(self, entry: TreeEntry) -> bytes | TooLarge:
        """A file's bytes, or where a symbolic link points."""


class MissingObject(Exception):
    """Git lacks an object, so fragments cannot be checked until the next fetch."""

    def __init__(self, object_id: Sha) -> None:
        super().__init__(object_id)
        self.object_id = object_id


@dataclass(frozen=True, slots=True)
class CommitTree:
    """The files of one commit."""

    facts: Facts
    repo: RepoId
    commit: Sha

    def files(self, path: str) -> Sequence[TreeEntry]:
        return self._listed(self.facts[FilesUnder(self.repo, self.commit, path)])

    def matching(self, globs: tuple[str, ...]) -> Sequence[TreeEntry]:
        return self._listed(self.facts[FilesMatching(self.repo, self.commit, globs)])

    @staticmethod
    def _listed(entries: Sequence[TreeEntry] | Unreadable) -> Sequence[TreeEntry]:
        if isinstance(entries, Unreadable):
            raise MissingObject(entries.object_id)
        return entries

    def content(self, entry: TreeEntry) -> bytes | TooLarge:
        content = self.facts[BlobBytes(self.repo, entry.object_id, MAX_BYTES)]
        if isinstance(content, Unreadable):
            raise MissingObject(content.object_id)
        return content

    def deleted(self, path: str) -> TreeEntry | None:
        return self.facts[DeletedFile(self.repo, self.commit, path)]


@dataclass(frozen=True, slots=True)
class MergedTree:
    """A tree with a change's files laid over it."""

    base: FileTree
    changes: Sequence[FileChange]

    def files(self, path: str) -> Sequence[TreeEntry]:
        return self._overlaid(self.base.files(path), partial(is_within, path))

    def matching(self, globs: tuple[str, ...]) -> Sequence[TreeEntry]:
        return self._overlaid(self.base.matching(globs), partial(matches_any, globs))

    def _overlaid(self, old: Sequence[TreeEntry], wanted: Callable[[str], bool]) -> list[TreeEntry]:
        changed = {change.path: change for change in self.changes if wanted(change.path)}
        entries = [entry for entry in old if entry.path not in changed]
        return entries + [
            TreeEntry(change.path, change.new_mode, change.new_blob)
            for change in changed.values()
            if change.new_mode and change.new_blob
        ]

    def content(self, entry: TreeEntry) -> bytes | TooLarge:
        return self.base.content(entry)


def join(*parts: str) -> str:
    """A normal path from the root, which is itself the empty path."""
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def is_within(folder: str, path: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def leaves_root(path: str) -> bool:
    return path.startswith("/") or is_within("..", path)


def entry_at(tree: FileTree, path: str) -> TreeEntry | None:
    return next((entry for entry in tree.files(path) if entry.path == path), None)


def read_entry(tree: FileTree, entry: TreeEntry, folders: Iterable[str] = ("",)) -> bytes:
    """A file's bytes, through any symbolic links that stay within `folders`."""
    path, target = entry.path, ""
    for _ in range(_MAX_HOPS):
        if entry.mode == SUBMODULE:
            raise file_error(FragmentCode.SUBFOLDER, path, found=posixpath.basename(path))
        content = tree.content(entry)
        if isinstance(content, TooLarge):
            raise too_large(path, content.size, MAX_BYTES)
        if entry.mode != SYMLINK:
            return content
        target = content.decode(errors="surrogateescape")
        following = join(posixpath.dirname(entry.path), target)
        if leaves_root(following) or not any(is_within(folder, following) for folder in folders):
            raise file_error(FragmentCode.ESCAPING_LINK, path, found=target)
        found = None if "\0" in target else entry_at(tree, following)
        if found is None:
            break
        entry = found
    raise file_error(FragmentCode.DANGLING_LINK, path, found=target)


def read_path(tree: FileTree, path: str) -> bytes | None:
    entry = entry_at(tree, path)
    return None if entry is None else read_entry(tree, entry)


def too_large(path: str, size: int, limit: int) -> ParseError:
    return file_error(FragmentCode.TOO_LARGE, path, found=str(size), expected=(str(limit),))
