"""Bare partial mirrors, one for each repository id. They are a cache: losing one loses nothing."""

import asyncio
import fcntl
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import mkdtemp
from weakref import WeakValueDictionary

from bot.clock import Clock
from bot.effects import Effects
from bot.git.errors import Damaged
from bot.git.remote import PARTIAL, Discard, Pause, Remote, TokenSource
from bot.git.repository import Repository, create
from bot.git.runner import PLAIN, SECONDS, Git, Output, Setup
from rules.keys import RepoId

_MOST_PACKS = 50
_LOCK_POLL_SECONDS = 0.05
_TIDYING = Setup({**PARTIAL, "gc.pruneExpire": "1.day.ago", "pack.threads": "1"})

_Birth = tuple[int, int] | None
_relied_on: ContextVar[dict[Path, _Birth]] = ContextVar("relied_on")


@contextmanager
def one_job() -> Iterator[None]:
    """Inside, a mirror that starts afresh between two uses raises `Damaged`.

    What the job has fetched is gone then, and it would take that for absent or withheld.
    """
    token = _relied_on.set({})
    try:
        yield
    finally:
        _relied_on.reset(token)


class Mirror(Repository):
    """Made on first use, and again after it was wiped or found damaged."""

    async def attempt(
        self, *arguments: str, stdin: bytes = b"", setup: Setup = PLAIN, seconds: float = SECONDS
    ) -> Output:
        if not self.path.exists():
            self._create()
        birth = self._birth()
        try:
            result = await super().attempt(*arguments, stdin=stdin, setup=setup, seconds=seconds)
        except Damaged:
            await self.discard()
            raise
        if not _relied_on.get({}).setdefault(self.path, birth) == birth == self._birth():
            raise Damaged(f"the mirror {self.path.name} was wiped while it was in use")
        return result

    def _birth(self) -> _Birth:
        """Tells it from one that was made later in the same place, by any process."""
        try:
            found = (self.path / "HEAD").stat()
        except OSError:
            return None
        return found.st_ino, found.st_mtime_ns

    def _create(self) -> None:
        # Renamed into place, so that another process never sees half of it.
        self.path.parent.mkdir(parents=True, exist_ok=True)
        fresh = Path(mkdtemp(dir=self.path.parent, prefix="new-"))
        try:
            create(fresh)
            with suppress(OSError):  # Another process was first.
                fresh.rename(self.path)
        finally:
            shutil.rmtree(fresh, ignore_errors=True)

    async def discard(self) -> None:
        aside = self.path.with_suffix(".discarded")
        await asyncio.to_thread(shutil.rmtree, aside, ignore_errors=True)
        with suppress(OSError):  # Someone else has just done so.
            self.path.rename(aside)
        await asyncio.to_thread(shutil.rmtree, aside, ignore_errors=True)

    @asynccontextmanager
    async def exclusively(self) -> AsyncIterator[None]:
        """Also keeps out replicas that share the disk. A lock of git's met inside is stale."""
        async with super().exclusively():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.with_suffix(".lock").open("w") as lock:
                while not _try_lock(lock.fileno()):
                    await self.git.clock.sleep(_LOCK_POLL_SECONDS)
                yield
                # Every fetch adds a pack, and every pack slows every lookup.
                if len(list(self.path.glob("objects/pack/*.pack"))) > _MOST_PACKS:
                    await self.attempt("gc", "--quiet", setup=_TIDYING)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Mirrors:
    def __init__(self, root: Path, clock: Clock, effects: Effects) -> None:
        self.git = Git(clock, effects)
        self._root = root
        self._in_use: WeakValueDictionary[RepoId, Mirror] = WeakValueDictionary()

    def repository(
        self,
        repo: RepoId,
        url: str,
        token: TokenSource | None = None,
        discard: Discard | None = None,
        pause: Pause | None = None,
    ) -> Repository:
        """The mirror, which from now on fetches from `url`. Nothing is fetched yet."""
        mirror = self._mirror(repo)
        mirror.remote = Remote(url, token, discard, pause=pause)
        return mirror

    async def discard(self, repo: RepoId) -> None:
        """Delete the mirror of a repository that is no longer ours to read."""
        await self._mirror(repo).discard()

    def _mirror(self, repo: RepoId) -> Mirror:
        return self._in_use.setdefault(repo, Mirror(self.git, self._root / f"{repo}.git"))
