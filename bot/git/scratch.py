"""Throwaway objects that let one git process answer many questions."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from hashlib import sha1
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.git.runner import Setup
from rules.keys import Sha

_NOBODY = "merge-train <> 0 +0000"


class Scratch:
    def __init__(self) -> None:
        self._objects: dict[Sha, bytes] = {}

    def commit(self, tree: Sha, parent: Sha | None = None) -> Sha:
        parents = f"parent {parent}\n" if parent else ""
        text = f"tree {tree}\n{parents}author {_NOBODY}\ncommitter {_NOBODY}\n\n"
        return self._add(b"commit", text.encode())

    def numbered_tree(self, blobs: Sequence[Sha | None]) -> Sha:
        """A tree in which each blob is named by its position."""
        entries = (
            b"100644 %09d\0%s" % (number, bytes.fromhex(blob))
            for number, blob in enumerate(blobs)
            if blob
        )
        return self._add(b"tree", b"".join(entries))

    def _add(self, kind: bytes, content: bytes) -> Sha:
        whole = b"%s %d\0%s" % (kind, len(content), content)
        sha = sha1(whole, usedforsecurity=False).hexdigest()
        self._objects[sha] = whole
        return sha

    @asynccontextmanager
    async def visible(self, config: Mapping[str, str] | None = None) -> AsyncIterator[Setup]:
        """A setup under which git can read these objects. The repository never holds them."""
        if not self._objects:
            yield Setup(config or {})
            return
        with TemporaryDirectory(prefix="merge-train-") as folder:
            await asyncio.to_thread(self._write, Path(folder))
            yield Setup(config or {}, {"GIT_ALTERNATE_OBJECT_DIRECTORIES": folder})

    def _write(self, folder: Path) -> None:
        for sha, whole in self._objects.items():
            (folder / sha[:2]).mkdir(exist_ok=True)
            (folder / sha[:2] / sha[2:]).write_bytes(zlib.compress(whole, 1))
