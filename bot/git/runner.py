"""Runs git so that it behaves the same on every host."""

import asyncio
import fcntl
import os
import re
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import PIPE, Popen
from typing import BinaryIO, TypeVar

from bot.clock import Clock
from bot.effects import Effect, Effects
from bot.git.errors import GitError, GitMissing, GitTimeout
from bot.git.processes import communicate, end, exchange
from bot.git.readers import ObjectReader, ObjectReaders

Result = TypeVar("Result")
SendRequest = Callable[[bytes], Awaitable[bytes | None]]
"""Sends whole lines to a running git, and returns its reply. None once it has ended."""

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
OLDEST_GIT = (2, 39)
TIMEOUT_SECONDS = 600.0
_MAX_PROCESSES = 16
_END_MARKER = b"\nover\n"
_CAT_FILE = ("cat-file", "--batch-command", "--buffer", "-z")
# Git reports this name missing, which ends each reply. No file's content can foresee it.
_NO_SUCH_NAME = b"?" + os.urandom(16).hex().encode()
_INSTALL = "Install git {}.{} or newer, and put it on PATH.".format(*OLDEST_GIT)

# What git needs to start and to reach a remote. Some hosts install it under their own prefix.
_INHERITED = re.compile(
    r"PATH|TMPDIR|GIT_EXEC_PATH|LD_LIBRARY_PATH|GIT_SSL_CA(INFO|PATH)|SSL_CERT_(FILE|DIR)"
    r"|(?i:(https?|all|no)_proxy)"
)
# These would point git at another repository, as they do inside a hook.
_REDIRECTING = re.compile(
    r"GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|SHALLOW_FILE|QUARANTINE_PATH"
    r"|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES)"
)
_NO_HOST_CONFIG = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_FLUSH": "0",
    # Or glibc hands its memory back after each large diff, and faults it in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.deltaBaseCacheLimit": "32m",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
# Some versions would otherwise obey the `.gitattributes` at HEAD.
_BARE_CONFIG = {**_CONFIG, "attr.tree": EMPTY_TREE}
_USER_IN_URL = re.compile(r"(?<=://)[^/\s]*@")


def encode(text: str) -> bytes:
    """Paths and names are bytes to git. Those that are not UTF-8 survive the round trip."""
    return text.encode(errors="surrogateescape")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def is_utf_8(text: str) -> bool:
    return encode(text).decode(errors="replace") == text


def without_credentials(text: str) -> str:
    return _USER_IN_URL.sub("", text)


def _readable(errors: bytes, secrets: Sequence[str] = ()) -> str:
    text = without_credentials(errors.decode(errors="replace").strip())
    for secret in secrets:
        text = text.replace(secret, "***")
    return text


@dataclass(frozen=True, slots=True)
class RunOptions:
    """What one run needs beyond its arguments. Nothing here shows in a process list."""

    config: Mapping[str, str] = field(default_factory=dict, repr=False)
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    as_user: bool = False
    """Keep the user's config and environment, which hold their ways of signing in."""
    folder: Path = Path("/")


DEFAULT_OPTIONS = RunOptions()


@dataclass(frozen=True, slots=True)
class GitResult:
    """The exit status and output of one run of git."""

    command: str
    status: int
    data: bytes
    stderr: str

    @property
    def text(self) -> str:
        return decode(self.data).removesuffix("\n")

    def failure(self, kind: type[GitError] = GitError) -> GitError:
        return kind(f"git {self.command} failed: {self.stderr[-2000:] or self.status}")


class Git:
    """Runs git processes, a limited number at a time and each with a time limit."""

    def __init__(self, clock: Clock | None = None, effects: Effects | None = None) -> None:
        self.clock = clock or Clock()
        self.readers = ObjectReaders(self.clock)
        self._effects = effects or Effects()
        self._slots = asyncio.Semaphore(_MAX_PROCESSES)

    async def run(
        self,
        directory: Path | None,
        arguments: Sequence[str],
        stdin: bytes = b"",
        options: RunOptions = DEFAULT_OPTIONS,
        seconds: float = TIMEOUT_SECONDS,
    ) -> GitResult:
        """Run git on the git directory, whatever its exit status.

        Users' text belongs on `stdin`, or in `arguments` after `--end-of-options`.
        """
        command = arguments[0]
        effect = Effect("git", command, writes=command == "push")
        async with self._effects.performing(effect), self._slots:
            process = _start(arguments, _environment(directory, options), options.folder)
            talk = communicate(process, stdin)
            data, errors = await self._finish(process, talk, command, seconds)
        return GitResult(command, process.returncode, data, _readable(errors, options.secrets))

    async def cat_file(self, directory: Path, commands: Sequence[bytes]) -> GitResult:
        """Run commands of `cat-file --batch-command` in the repository's long-lived process."""
        request = b"\0".join([*commands, b"info " + _NO_SUCH_NAME, b"flush", b""])
        async with self._effects.performing(Effect("git", "cat-file", writes=False)):
            reader = self.readers.get(directory)
            async with reader.turn, self._slots:
                was_running = reader.process is not None
                result = await self._ask(directory, reader, request)
                if was_running and (result.status or result.stderr):
                    # The fault may be the old process's alone. A new one's word counts.
                    result = await self._ask(directory, reader, request)
        return result

    async def _ask(self, directory: Path, reader: ObjectReader, request: bytes) -> GitResult:
        if reader.outdated:
            reader.stop()
        process = reader.process = reader.process or _start(
            _CAT_FILE, _environment(directory, DEFAULT_OPTIONS), DEFAULT_OPTIONS.folder
        )
        talk = asyncio.create_task(exchange(process, request, _NO_SUCH_NAME + b" missing\n"))
        healthy = False
        try:
            data, errors = await self._finish(process, talk, "cat-file", TIMEOUT_SECONDS)
            # Git tells of a damaged pack only once, and then reports its objects missing.
            healthy = data is not None and not errors
        finally:
            if not talk.done():  # Cancelled twice. A pipe must stay open while the loop watches it.
                reader.process = None
                talk.add_done_callback(lambda _: end(process))
            elif not healthy or reader.outdated or not self.readers.is_open(directory, reader):
                reader.stop()
        status = 0 if data is not None else process.returncode or 1
        return GitResult("cat-file", status, data or b"", _readable(errors))

    @asynccontextmanager
    async def batch_process(
        self, directory: Path, arguments: Sequence[str], options: RunOptions
    ) -> AsyncIterator[SendRequest]:
        """One process for many requests, so that its caches stay warm.

        The command must echo a line that it does not understand, as `diff-tree --stdin` does.
        """
        command = arguments[0]
        turn = asyncio.Lock()

        async def send(request: bytes) -> bytes | None:
            if requests.is_closing():
                return None
            # Sent at once, so that git has its next task while the last reply is being used.
            requests.write(request + _END_MARKER)
            async with turn:
                with suppress(asyncio.IncompleteReadError):
                    return (await replies.readuntil(_END_MARKER)).removesuffix(_END_MARKER)
            return None

        async def ask(request: bytes) -> bytes | None:
            async with self._effects.performing(Effect("git", command, writes=False)), self._slots:
                return await self._finish(process, send(request), command, TIMEOUT_SECONDS)

        async with _wide_pipe() as (replies, inlet):
            with inlet:
                environment = _environment(directory, options)
                process = _start(arguments, environment, options.folder, inlet.fileno())
            assert process.stdin
            loop = asyncio.get_running_loop()
            requests, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
            process.stdin = None  # The transport closes it.
            # Read from the start, or git would stall once its warnings had filled their pipe.
            ending = asyncio.ensure_future(communicate(process))
            try:
                yield ask
            finally:
                requests.close()
                await self._finish(process, ending, command, TIMEOUT_SECONDS)

    async def check_version(self) -> None:
        """Raises `GitMissing`, with the fix, unless a recent enough git is installed."""
        found = re.search(r"(\d+)\.(\d+)", (await self.run(None, ["version"])).text)
        if not found or (int(found[1]), int(found[2])) < OLDEST_GIT:
            raise GitMissing(f"git {found[0] if found else 'here'} is too old. {_INSTALL}")

    async def _finish(
        self, process: Popen[bytes], work: Awaitable[Result], command: str, seconds: float
    ) -> Result:
        done = asyncio.Event()
        talk = asyncio.ensure_future(work)
        talk.add_done_callback(lambda _: done.set())
        try:
            if not await self.clock.wait(done, seconds):
                raise GitTimeout(f"git {command} took more than {seconds:g} seconds")
            return talk.result()
        finally:
            if not talk.done():
                # The whole group, or a transport helper would keep the pipes open.
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await asyncio.wait([talk])


@asynccontextmanager
async def _wide_pipe() -> AsyncIterator[tuple[asyncio.StreamReader, BinaryIO]]:
    """A pipe that holds a megabyte where it can, so that git works on while nobody reads."""
    outlet, inlet = os.pipe()
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, 1 << 20)
    reader = asyncio.StreamReader(limit=sys.maxsize)
    with os.fdopen(inlet, "wb") as writing:
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(outlet, "rb")
        )
        with closing(transport):
            yield reader, writing


def _start(
    arguments: Sequence[str], environment: Mapping[str, str], folder: Path, stdout: int = PIPE
) -> Popen[bytes]:
    try:
        return Popen(
            ["git", *map(encode, arguments)],
            bufsize=0,
            stdin=PIPE,
            stdout=stdout,
            stderr=PIPE,
            env=environment,
            cwd=folder,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise GitMissing(f"git was not found. {_INSTALL}") from None


def _environment(directory: Path | None, options: RunOptions) -> dict[str, str]:
    if options.as_user:
        found = {name: os.environ[name] for name in os.environ if not _REDIRECTING.fullmatch(name)}
    else:
        found = {name: os.environ[name] for name in os.environ if _INHERITED.fullmatch(name)}
        found |= _NO_HOST_CONFIG
    found |= _ENVIRONMENT | dict(options.environment)
    if directory is not None:
        found["GIT_DIR"] = str(directory.absolute())
    count = int(found.get("GIT_CONFIG_COUNT") or 0)
    config = _CONFIG if "GIT_WORK_TREE" in options.environment else _BARE_CONFIG
    for key, value in (config | dict(options.config)).items():
        found[f"GIT_CONFIG_KEY_{count}"] = key
        found[f"GIT_CONFIG_VALUE_{count}"] = value
        count += 1
    return found | {"GIT_CONFIG_COUNT": str(count)}
