"""Keeps a `git cat-file` running for each repository in use, so that a read starts no process."""

import asyncio
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from subprocess import Popen

from bot.clock import Clock
from bot.git.processes import end
from rules.keys import Sha

MAX_READERS = 16
IDLE_SECONDS = 60.0
"""A reader ends once it has not been used for between one and two such periods."""

Generation = tuple[int, int] | None


def generation_of(directory: Path) -> Generation:
    """Tells this repository from one that any process made later in the same place."""
    try:
        found = os.stat(f"{directory}/HEAD")  # noqa: PTH116 (half the cost, on every read)
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns


class ObjectReader:
    """One repository's process, and the objects that it has seen there."""

    def __init__(self, directory: Path) -> None:
        self.turn = asyncio.Lock()
        """Held for a whole request. Only its holder touches the process."""
        self.process: Popen[bytes] | None = None
        self.seen: defaultdict[str, set[Sha]] = defaultdict(set)
        """By type."""
        self.outdated = False
        self._directory = directory
        self._generation: Generation = None
        self._packs: set[str] = set()

    def check_files(self) -> None:
        """Start afresh if the repository may have lost objects.

        Git finds new packs by itself, but goes on reading those that were deleted under it.
        """
        generation, packs = generation_of(self._directory), set()
        with suppress(OSError):
            names = os.listdir(f"{self._directory}/objects/pack")  # noqa: PTH208 (as above)
            packs = {name for name in names if name.startswith("pack-") and name.endswith(".idx")}
        if generation != self._generation or not packs >= self._packs:
            self.reset()
        self._generation, self._packs = generation, packs

    def reset(self) -> None:
        """Forget all that was seen, and end the process as soon as no request is using it."""
        self.seen, self.outdated = defaultdict(set), True
        if not self.turn.locked():
            self.stop()

    def stop(self) -> None:
        process, self.process, self.outdated = self.process, None, False
        if process:
            end(process)


class ObjectReaders:
    """The readers of the repositories that were used last. None outlives the event loop."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._readers: dict[Path, ObjectReader] = {}
        """The least recently used first."""
        self._unused: set[Path] = set()
        self._expiry: asyncio.Task[None] | None = None

    def get(self, directory: Path) -> ObjectReader:
        """The repository's reader, checked against its files."""
        reader = self._readers.pop(directory, None) or ObjectReader(directory)
        if len(self._readers) >= MAX_READERS:
            self.close(next(iter(self._readers)))
        self._readers[directory] = reader
        self._unused.discard(directory)
        if self._expiry is None:
            self._expiry = asyncio.create_task(self._close_unused())
            self._expiry.add_done_callback(self._expiry_ended)
        reader.check_files()
        return reader

    def is_open(self, directory: Path, reader: ObjectReader) -> bool:
        return self._readers.get(directory) is reader

    def close(self, directory: Path) -> None:
        if reader := self._readers.pop(directory, None):
            reader.reset()

    def close_all(self) -> None:
        for directory in list(self._readers):
            self.close(directory)
        expiry, self._expiry = self._expiry, None
        if expiry:
            expiry.cancel()

    async def _close_unused(self) -> None:
        while self._readers:
            self._unused = set(self._readers)
            await self._clock.wait(asyncio.Event(), IDLE_SECONDS)
            for directory in self._unused:
                self.close(directory)
        self._expiry = None

    def _expiry_ended(self, task: asyncio.Task[None]) -> None:
        if task is self._expiry:  # Cancelled from outside, as all tasks are when their loop ends.
            self.close_all()
