"""Throwaway objects that let one git process answer many questions."""

import asyncio
import struct
import zlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from hashlib import sha1
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.git.runner import RunOptions
from rules.keys import Sha

_NOBODY = "merge-train <> 0 +0000"
_PACKED_TYPES = {b"commit": 1, b"tree": 2}


class ScratchObjects:
    """Commits and trees that are built in memory, and shown to git as an alternate."""

    def __init__(self) -> None:
        self._objects: dict[bytes, bytes] = {}
        """Each as a pack holds it, by its binary id."""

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
        name = _digest(b"%s %d\0%s" % (kind, len(content), content))
        self._objects[name] = _packed(_PACKED_TYPES[kind], content)
        return name.hex()

    @asynccontextmanager
    async def as_alternate(self) -> AsyncIterator[RunOptions]:
        """Options under which git can read these objects. The repository never holds them."""
        if not self._objects:
            yield RunOptions()
            return
        with TemporaryDirectory(prefix="merge-train-") as folder:
            await asyncio.to_thread(self.write, Path(folder))
            yield RunOptions(environment={"GIT_ALTERNATE_OBJECT_DIRECTORIES": folder})

    def write(self, folder: Path) -> None:
        """Add them to a folder of objects as one pack, as a file for each would cost far more."""
        names = sorted(self._objects)
        parts = [b"PACK" + struct.pack(">II", 2, len(names)), *(self._objects[it] for it in names)]
        pack = b"".join(parts)
        checksum = _digest(pack)
        # The first version of the index: counts by first byte, then each offset and id.
        firsts = bytes(name[0] for name in names)
        index = struct.pack(">256I", *accumulate(map(firsts.count, range(256))))
        places = zip(accumulate(map(len, parts)), names, strict=False)
        index += b"".join(struct.pack(">I20s", *place) for place in places) + checksum
        path = folder / "pack" / f"pack-{checksum.hex()}"
        path.parent.mkdir(exist_ok=True)
        if not path.with_suffix(".idx").exists():
            path.with_suffix(".pack").write_bytes(pack + checksum)
            # A running git may look at any moment, and must not find half an index.
            path.write_bytes(index + _digest(index))
            path.rename(path.with_suffix(".idx"))


def _digest(data: bytes) -> bytes:
    return sha1(data, usedforsecurity=False).digest()


def _packed(kind: int, content: bytes) -> bytes:
    """The type and the size's low four bits, the rest of the size by sevens, and the content."""
    header, size = [kind << 4 | len(content) & 0xF], len(content) >> 4
    while size:
        header[-1] |= 0x80
        header.append(size & 0x7F)
        size >>= 7
    return bytes(header) + zlib.compress(content, 0)
