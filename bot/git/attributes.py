"""Shows git the `.gitattributes` files of a commit, which a bare repository would not read.

Git 2.39 takes them only from a work tree, so it gets a temporary one that holds nothing else.
They can name a driver, but only git's config can define one, and ours defines none.
"""

import asyncio
import errno
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from weakref import WeakKeyDictionary

from bot.git.diffs import matching_files
from bot.git.errors import MissingGitObject
from bot.git.repository import GitRepository
from bot.git.runner import EMPTY_TREE, RunOptions, decode, encode
from rules.content import TreeEntry, Unreadable
from rules.keys import Sha

NO_ATTRIBUTES = EMPTY_TREE
FILE_NAME = ".gitattributes"
MAX_BYTES = 1 << 20

_IMPOSSIBLE_PATH = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EEXIST, errno.EISDIR)
_listed_last: WeakKeyDictionary[GitRepository, tuple[Sha, list[TreeEntry]]] = WeakKeyDictionary()
"""One landing or port merges several times under the same commit's attributes."""


async def attribute_files(repository: GitRepository, commit: Sha) -> dict[str, bytes]:
    if commit == NO_ATTRIBUTES:
        return {}
    last, entries = _listed_last.get(repository, (None, []))
    if last != commit:
        entries = await matching_files(repository, commit, [f"**/{FILE_NAME}"])
        _listed_last[repository] = commit, entries
    return await read_files(repository, entries)


async def names_union(repository: GitRepository, commit: Sha) -> bool:
    """Whether its attributes may make a conflict merge cleanly, as only `merge=union` does."""
    files = await attribute_files(repository, commit)
    return any(b"merge=union" in content for content in files.values())


async def read_files(repository: GitRepository, entries: Iterable[TreeEntry]) -> dict[str, bytes]:
    """Git follows no link to attributes, and checks out no path that leaves the work tree."""
    plain = [
        entry
        for entry in entries
        if entry.mode.startswith("100") and entry.path.rpartition("/")[2] == FILE_NAME
        if {"", ".", "..", ".git"}.isdisjoint(entry.path.lower().split("/"))
    ]
    blobs = await repository.blobs([entry.object_id for entry in plain], MAX_BYTES)
    if gap := next((it for it in blobs if isinstance(it, Unreadable)), None):
        raise MissingGitObject(gap.object_id)
    return {e.path: blob for e, blob in zip(plain, blobs, strict=True) if isinstance(blob, bytes)}


@asynccontextmanager
async def under_attributes(
    files: Mapping[str, bytes], options: RunOptions
) -> AsyncIterator[RunOptions]:
    """The options, changed so that git obeys these files."""
    if not files:
        yield options
        return
    with TemporaryDirectory(prefix="merge-train-") as folder:
        await asyncio.to_thread(_write, Path(folder), files)
        environment = {**options.environment, "GIT_WORK_TREE": folder}
        yield replace(options, environment=environment, folder=Path(folder))


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for path, content in files.items():
        try:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        except OSError as error:
            if error.errno not in _IMPOSSIBLE_PATH:
                raise


async def check_attributes(
    repository: GitRepository, files: Mapping[str, bytes], paths: Sequence[str], *names: str
) -> dict[tuple[str, str], str]:
    """Each path's value of each attribute, in the words of `git check-attr`."""
    inside = [path for path in paths if {"", ".", ".."}.isdisjoint(path.split("/"))]
    if not files:
        return {}
    async with under_attributes(files, RunOptions()) as options:
        stdin = encode("".join(f"{path}\0" for path in inside))
        asked = "check-attr", "--stdin", "-z", *names
        fields = decode((await repository.run(*asked, stdin=stdin, options=options)).data).split(
            "\0"
        )
    return {(path, name): value for path, name, value in zip(*[iter(fields)] * 3, strict=False)}
