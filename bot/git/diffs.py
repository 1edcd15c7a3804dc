"""Differences between commits and between blobs, many to a process."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

from bot.git import output
from bot.git.errors import GitError
from bot.git.repository import EMPTY_TREE, SUBMODULE, Repository, lines
from bot.git.scratch import Scratch
from rules.content import FileChange, Unreadable
from rules.keys import Sha
from rules.presence.edits import Edits

Item = TypeVar("Item")

Pair = tuple[Sha | None, Sha]
"""An old commit and a new one, both already here. None stands for nothing at all."""
BlobPair = tuple[Sha | None, Sha | None]

LARGEST_TEXT = 8 << 20
"""A larger file is compared as a binary is: by its id."""

_PAIRS_PER_PROCESS = 200


async def in_batches(
    work: Callable[[Sequence[Item]], Awaitable[None]], items: Sequence[Item], size: int
) -> None:
    """Two at a time, so that git works on one batch while the last one's output is read."""
    size = min(size, max(len(items) // 2 + 1, size // 10))
    starts = iter(range(0, len(items), size))

    async def worker() -> None:
        for start in starts:
            await work(items[start : start + size])

    for outcome in await asyncio.gather(worker(), worker(), return_exceptions=True):
        if outcome is not None:
            raise outcome


async def changed_files(
    repository: Repository, pairs: Sequence[Pair]
) -> list[tuple[FileChange, ...]]:
    """What differs in each pair. Reads no blob."""
    found = output.changes(await _compare(repository, pairs, "--no-renames"))
    if len(found) != len(pairs):
        raise GitError("git diff-tree skipped a commit")
    return found


async def changed_between_trees(
    repository: Repository, pairs: Sequence[tuple[Sha, Sha]]
) -> list[tuple[FileChange, ...]]:
    if not pairs:
        return []
    scratch = Scratch()
    stdin = lines(f"{scratch.commit(new)} {scratch.commit(old)}" for old, new in pairs)
    async with scratch.visible() as setup:
        result = await repository.run(*_RAW, "--no-renames", stdin=stdin, setup=setup)
    return output.changes(result.data)


async def renames(
    repository: Repository, pairs: Sequence[Pair]
) -> list[dict[str, str] | Unreadable]:
    """For each pair, the new path of each file that moved."""
    needs = [moved_blobs(files) for files in await changed_files(repository, pairs)]
    missing = await repository.fetch_blobs(blob for each in needs for blob in each)
    asked = [pair for pair, each in zip(pairs, needs, strict=True) if each and not each & missing]
    found = output.renames(await _compare(repository, asked, "-M", "-l5000", "--diff-filter=R"))
    moves = dict(zip(asked, found, strict=True))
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
        if blob and mode != SUBMODULE
    }


def moved_blobs(files: Sequence[FileChange]) -> set[Sha]:
    """The blobs that git reads to look for renames among these files."""
    deleted = blobs_of(file for file in files if not file.new_blob)
    added = blobs_of(file for file in files if not file.old_blob)
    return deleted | added if deleted and added else set()


_RAW = ("diff-tree", "--stdin", "--always", "-r", "--raw", "-z", "--ignore-submodules=none")


async def _compare(repository: Repository, pairs: Sequence[Pair], *options: str) -> bytes:
    if not pairs:
        return b""
    scratch = Scratch()
    # Given a commit and then another, git takes the second for the first one's parent.
    stdin = lines(f"{new} {old or scratch.commit(EMPTY_TREE)}" for old, new in pairs)
    async with scratch.visible() as setup:
        return (await repository.run(*_RAW, *options, stdin=stdin, setup=setup)).data


async def line_edits(repository: Repository, pairs: Sequence[BlobPair]) -> list[Edits | Unreadable]:
    """How each old blob became its new one. None stands for a file that is not there."""
    missing = await repository.fetch_blobs(blob for pair in pairs for blob in pair if blob)
    readable = list({pair: None for pair in pairs if missing.isdisjoint(pair)})
    found: dict[BlobPair, Edits] = {}

    async def compare(batch: Sequence[BlobPair]) -> None:
        found.update(zip(batch, await _line_edits(repository, batch), strict=True))

    await in_batches(compare, readable, _PAIRS_PER_PROCESS)
    return [
        found[pair] if pair in found else Unreadable(min(missing.intersection(pair)))
        for pair in pairs
    ]


async def _line_edits(repository: Repository, pairs: Sequence[BlobPair]) -> list[Edits]:
    scratch = Scratch()
    old = scratch.numbered_tree([old for old, _ in pairs])
    new = scratch.numbered_tree([new for _, new in pairs])
    async with scratch.visible({"core.bigFileThreshold": str(LARGEST_TEXT)}) as setup:
        result = await repository.run(
            "diff-tree", "-p", "-U0", "--no-renames", old, new, setup=setup
        )
    found = output.edits(result.data)
    return [found.get(number, ()) for number in range(len(pairs))]
