"""Writes blobs and trees, and merges texts, with no work tree."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.git.repository import GitRepository
from bot.git.runner import RunOptions, encode
from rules.content import TreeEntry
from rules.keys import Sha

_NO_OBJECT = "0" * 40


async def write_blob(repository: GitRepository, content: bytes) -> Sha:
    return (await repository.run("hash-object", "-w", "--stdin", stdin=content)).text


async def edit_tree(
    repository: GitRepository, base: Sha, edits: Mapping[str, TreeEntry | None]
) -> Sha:
    """The tree of `base` with these files put in. None deletes one."""
    rows = (
        f"{entry.mode} {entry.object_id}\t{path}\0" if entry else f"0 {_NO_OBJECT}\t{path}\0"
        for path, entry in edits.items()
    )
    with TemporaryDirectory(prefix="merge-train-") as folder:
        options = RunOptions({}, {"GIT_INDEX_FILE": str(Path(folder) / "index")})
        await repository.run("read-tree", base, options=options)
        stdin = encode("".join(rows))
        await repository.run("update-index", "-z", "--index-info", stdin=stdin, options=options)
        return (await repository.run("write-tree", "--missing-ok", options=options)).text


async def merge_texts(
    repository: GitRepository, ours: bytes, base: bytes, theirs: bytes
) -> bytes | None:
    """Merges three versions of one file. None if they conflict, or one is binary."""
    with TemporaryDirectory(prefix="merge-train-") as folder:
        paths = [Path(folder) / name for name in ("ours", "base", "theirs")]
        for path, content in zip(paths, (ours, base, theirs), strict=True):
            await asyncio.to_thread(path.write_bytes, content)
        merged = await repository.try_run("merge-file", "--stdout", "--quiet", *map(str, paths))
    return None if merged.status else merged.data
