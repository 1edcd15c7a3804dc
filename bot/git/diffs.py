"""Compares commits and blobs, many in one git process."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from bot.git import output
from bot.git.errors import GitError
from bot.git.hunks import PrintedEdits, parse_patches
from bot.git.repository import SUBMODULE_MODE, GitRepository, encode_lines
from bot.git.runner import EMPTY_TREE, RunOptions, SendRequest
from bot.git.scratch import ScratchObjects
from rules.content import FileChange, TreeEntry, Unreadable
from rules.keys import Sha
from rules.presence.edits import LineEdits

Item = TypeVar("Item")

CommitPair = tuple[Sha | None, Sha]
"""An old commit and a new one, both already here. None stands for nothing at all."""
BlobPair = tuple[Sha | None, Sha | None]

LARGEST_TEXT = 8 << 20
"""A larger file is compared as a binary is: by its id."""

_PAIRS_PER_REQUEST = 200
_RAW = ("diff-tree", "--stdin", "--always", "-r", "--raw", "-z", "--ignore-submodules=none")
_PATCHES = ("diff-tree", "--stdin", "-p", "-U0", "--no-renames", "--full-index")


async def in_batches(
    work: Callable[[Sequence[Item]], Awaitable[None]], items: Sequence[Item], size: int
) -> None:
    await in_pairs(work, batches(items, size))


def batches(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    """At least two, unless the items are few."""
    size = min(size, max(len(items) // 2 + 1, size // 10))
    return (items[start : start + size] for start in range(0, len(items), size))


async def in_pairs(work: Callable[[Item], Awaitable[object]], items: Iterable[Item]) -> None:
    """Work on two at a time, so that git works for one while the other's output is read."""
    waiting = iter(items)

    async def worker() -> None:
        for item in waiting:
            await work(item)

    for outcome in await asyncio.gather(worker(), worker(), return_exceptions=True):
        if outcome is not None:
            raise outcome


async def changed_files(
    repository: GitRepository, pairs: Sequence[CommitPair]
) -> list[tuple[FileChange, ...]]:
    """What differs in each pair. Reads no blob."""
    found = output.parse_changes(await _compare(repository, pairs, "--no-renames"))
    if len(found) != len(pairs):
        raise GitError("git diff-tree skipped a commit")
    return found


async def changed_between_trees(
    repository: GitRepository, pairs: Sequence[tuple[Sha, Sha]]
) -> list[tuple[FileChange, ...]]:
    scratch = ScratchObjects()
    unequal = [(old, new) for old, new in pairs if old != new]
    commits = [(scratch.commit(old), scratch.commit(new)) for old, new in unequal]
    listed = await _compare(repository, commits, "--no-renames", scratch=scratch)
    found = dict(zip(unequal, output.parse_changes(listed), strict=True))
    return [found.get(pair, ()) for pair in pairs]


async def matching_files(
    repository: GitRepository, commit: Sha, globs: Sequence[str]
) -> list[TreeEntry]:
    """The commit's files that match a pattern. Git filters them, so a large tree costs little."""
    options = RunOptions(environment={"GIT_LITERAL_PATHSPECS": "0"})
    asked = "diff-tree", "-r", "--raw", "-z", "--no-renames", EMPTY_TREE, commit, "--"
    listed = await repository.run(*asked, *(f":(glob){it}" for it in globs), options=options)
    (files,) = output.parse_changes(f"{commit}\0".encode() + listed.data)
    return [
        TreeEntry(it.path, it.new_mode, it.new_blob) for it in files if it.new_mode and it.new_blob
    ]


async def find_renames(
    repository: GitRepository, pairs: Sequence[CommitPair]
) -> list[dict[str, str] | Unreadable]:
    """For each pair, the new path of each file that moved."""
    needs = [rename_candidates(files) for files in await changed_files(repository, pairs)]
    missing = await repository.fetch_blobs(blob for each in needs for blob in each)
    asked = [pair for pair, each in zip(pairs, needs, strict=True) if each and not each & missing]
    listed = await _compare(repository, asked, "-M", "-l5000", "--diff-filter=R")
    moves = dict(zip(asked, output.parse_renames(listed), strict=True))
    return [
        Unreadable(min(each & missing)) if each & missing else moves.get(pair, {})
        for pair, each in zip(pairs, needs, strict=True)
    ]


def blobs_of(files: Iterable[FileChange]) -> set[Sha]:
    """Both versions of each file. A submodule's id names a commit elsewhere, and is left out."""
    return {
        blob
        for file in files
        for blob, mode in ((file.old_blob, file.old_mode), (file.new_blob, file.new_mode))
        if blob and mode != SUBMODULE_MODE
    }


def rename_candidates(files: Sequence[FileChange]) -> set[Sha]:
    """The blobs that git reads to look for renames among these files."""
    deleted = blobs_of(file for file in files if not file.new_blob)
    added = blobs_of(file for file in files if not file.old_blob)
    return deleted | added if deleted and added else set()


async def _compare(
    repository: GitRepository,
    pairs: Sequence[CommitPair],
    *flags: str,
    scratch: ScratchObjects | None = None,
) -> bytes:
    if not pairs:
        return b""
    scratch = scratch or ScratchObjects()
    # Given a commit and then another, git takes the second for the first one's parent.
    stdin = encode_lines(f"{new} {old or scratch.commit(EMPTY_TREE)}" for old, new in pairs)
    async with scratch.as_alternate() as options:
        return (await repository.run(*_RAW, *flags, stdin=stdin, options=options)).data


async def line_edits(
    repository: GitRepository, pairs: Sequence[BlobPair]
) -> list[LineEdits | Unreadable]:
    """How each old blob became its new one. None stands for a file that is not there."""
    async with LineComparer(repository) as comparer:
        found = await comparer.hunks(pairs)
    return [tuple(PrintedEdits(it)) if isinstance(it, bytes) else it for it in found]


class LineComparer(AsyncExitStack):
    """Compares blobs in one git process, which starts when first needed and ends with the block.

    Versions of a file are stored as deltas of each other. A new process would unpack them anew.
    """

    def __init__(self, repository: GitRepository) -> None:
        super().__init__()
        self._repository = repository
        self._running: tuple[SendRequest, Path] | None = None
        self._starting = asyncio.Lock()

    async def hunks(self, pairs: Sequence[BlobPair]) -> list[bytes | Unreadable | None]:
        """Each diff as git prints it, which is the smallest form to keep. None for a binary."""
        blobs = (blob for pair in pairs for blob in pair if blob)
        missing = await self._repository.fetch_blobs(blobs)
        readable = list({pair: None for pair in pairs if missing.isdisjoint(pair)})
        found: dict[BlobPair, bytes | None] = {}

        async def compare(batch: Sequence[BlobPair]) -> None:
            printed = parse_patches(await self._patches(batch))
            found.update((pair, printed.get(number, b"")) for number, pair in enumerate(batch))

        await in_batches(compare, readable, _PAIRS_PER_REQUEST)
        return [
            found[pair] if pair in found else Unreadable(min(missing.intersection(pair)))
            for pair in pairs
        ]

    async def _patches(self, pairs: Sequence[BlobPair]) -> bytes:
        scratch = ScratchObjects()
        request = encode_lines([" ".join(map(scratch.numbered_tree, zip(*pairs, strict=True)))])
        async with self._starting:
            ask, folder = self._running = self._running or await self._start()
        scratch.write(folder)
        reply = await ask(request)
        # Git repeats a request that it could read. If not, a run of its own tells what is wrong.
        if reply is None or not reply.startswith(request):
            run = self._repository.run(*_PATCHES, stdin=request, options=_diff_options(folder))
            if not (reply := (await run).data).startswith(request):
                raise GitError("git diff-tree skipped a tree")
        return reply

    async def _start(self) -> tuple[SendRequest, Path]:
        folder = Path(self.enter_context(TemporaryDirectory(prefix="merge-train-")))
        batch_process = self._repository.git.batch_process(
            self._repository.path, _PATCHES, _diff_options(folder)
        )
        return await self.enter_async_context(batch_process), folder


def _diff_options(folder: Path) -> RunOptions:
    config = {"core.bigFileThreshold": str(LARGEST_TEXT)}
    return RunOptions(config, {"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(folder)})
