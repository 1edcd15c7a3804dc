"""Keeps a bare partial mirror of each repository. They are a cache: losing one loses nothing."""

import asyncio
import fcntl
import os
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import mkdtemp
from weakref import WeakValueDictionary

from bot.clock import Clock
from bot.effects import Effects
from bot.git.errors import DamagedRepository
from bot.git.output import is_sha
from bot.git.readers import Generation, generation_of
from bot.git.remote import PARTIAL_CLONE_CONFIG, DiscardToken, PauseBeforeRetry, Remote, TokenSource
from bot.git.repository import GitRepository, init_bare
from bot.git.runner import Git, RunOptions, decode
from rules.keys import RepoId, Sha

_MAX_PACKS = 50
_LOCK_POLL_SECONDS = 0.05
_GC_OPTIONS = RunOptions(
    {**PARTIAL_CLONE_CONFIG, "gc.pruneExpire": "1.day.ago", "pack.threads": "1"}
)

_generations_used: ContextVar[dict[Path, Generation]] = ContextVar("generations_used")


@contextmanager
def detect_wiped_mirrors() -> Iterator[None]:
    """Inside, a mirror that starts afresh between two uses raises `DamagedRepository`.

    What the job has fetched is gone then, and it would take that for absent or withheld.
    """
    token = _generations_used.set({})
    try:
        yield
    finally:
        _generations_used.reset(token)


class Mirror(GitRepository):
    """A repository that is made on first use, and again after it was wiped or found damaged."""

    @asynccontextmanager
    async def _in_use(self) -> AsyncIterator[None]:
        if not self.path.exists():
            self._create()
        generation = generation_of(self.path)
        try:
            yield
        except DamagedRepository:
            await self.discard()
            raise
        first_used = _generations_used.get({}).setdefault(self.path, generation)
        if not first_used == generation == generation_of(self.path):
            raise DamagedRepository(f"the mirror {self.path.name} was wiped while it was in use")

    async def _branches(self) -> dict[str, Sha]:
        """Needs no process, as the refs are plain files here, and the fetch lock is held."""
        async with self._in_use():
            try:
                return await asyncio.to_thread(_read_branches, self.path)
            except (FileNotFoundError, ValueError) as error:
                raise DamagedRepository(f"the mirror {self.path.name} has a broken ref") from error

    def _create(self) -> None:
        # Renamed into place, so that another process never sees half of it.
        self.path.parent.mkdir(parents=True, exist_ok=True)
        fresh = Path(mkdtemp(dir=self.path.parent, prefix="new-"))
        try:
            init_bare(fresh)
            with suppress(OSError):  # Another process was first.
                fresh.rename(self.path)
        finally:
            shutil.rmtree(fresh, ignore_errors=True)

    async def discard(self) -> None:
        aside = self.path.with_suffix(".discarded")
        await asyncio.to_thread(shutil.rmtree, aside, ignore_errors=True)
        with suppress(OSError):  # Someone else has just done so.
            self.path.rename(aside)
        self.git.readers.close(self.path)
        await asyncio.to_thread(shutil.rmtree, aside, ignore_errors=True)

    @asynccontextmanager
    async def fetch_lock(self) -> AsyncIterator[None]:
        """Also keeps out replicas that share the disk. A lock of git's met inside is stale."""
        async with super().fetch_lock():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.with_suffix(".lock").open("w") as lock:
                while not _try_lock(lock.fileno()):
                    await self.git.clock.sleep(_LOCK_POLL_SECONDS)
                yield
                # Every fetch adds a pack, and every pack slows every lookup.
                if len(list(self.path.glob("objects/pack/*.pack"))) > _MAX_PACKS:
                    await self.try_run("gc", "--quiet", options=_GC_OPTIONS)
                    self.git.readers.close(self.path)  # It may have seen what was pruned last.


def _read_branches(mirror: Path) -> dict[str, Sha]:
    """In git's order. A branch's own file counts before its line in `packed-refs`."""
    found, packed = {}, mirror / "packed-refs"
    for line in packed.read_bytes().splitlines() if packed.exists() else ():
        tip, is_branch, name = line.partition(b" refs/heads/")
        if is_branch:
            found[name] = tip
    folders = [(mirror / "refs/heads", b"")] if (mirror / "refs/heads").exists() else []
    for folder, prefix in folders:
        for file in folder.iterdir():
            name = prefix + os.fsencode(file.name)
            if file.is_dir():
                folders.append((file, name + b"/"))
            elif not name.endswith(b".lock") and not file.name.startswith("."):
                found[name] = file.read_bytes().strip()
    tips = {decode(name): decode(found[name]) for name in sorted(found)}
    if not all(map(is_sha, tips.values())):
        raise ValueError("not an object id")
    return tips


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Mirrors:
    """The folder of all mirrors, by repository id."""

    def __init__(self, root: Path, clock: Clock, effects: Effects) -> None:
        self.git = Git(clock, effects)
        self._root = root
        self._in_use: WeakValueDictionary[RepoId, Mirror] = WeakValueDictionary()

    def repository(
        self,
        repo: RepoId,
        url: str,
        token: TokenSource | None = None,
        discard: DiscardToken | None = None,
        wait_before_retry: PauseBeforeRetry | None = None,
    ) -> GitRepository:
        """The mirror, which from now on fetches from `url`. Nothing is fetched yet."""
        mirror = self._mirror(repo)
        mirror.remote = Remote(url, token, discard, wait_before_retry=wait_before_retry)
        return mirror

    async def discard(self, repo: RepoId) -> None:
        """Delete the mirror of a repository that is no longer ours to read."""
        await self._mirror(repo).discard()

    def close(self) -> None:
        """End the processes that are kept for reading."""
        self.git.readers.close_all()

    def _mirror(self, repo: RepoId) -> Mirror:
        return self._in_use.setdefault(repo, Mirror(self.git, self._root / f"{repo}.git"))
