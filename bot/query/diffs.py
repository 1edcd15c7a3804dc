"""Answers the questions of `rules.presence.questions`: diffs, renames and trial merges."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from bot.git import output
from bot.git.attributes import names_union
from bot.git.diffs import (
    LineComparer,
    changed_between_trees,
    changed_files,
    find_renames,
    in_batches,
)
from bot.git.errors import MissingGitObject
from bot.git.hunks import PrintedDiff
from bot.git.merges import CleanMerge, MergeConflict, ThreeWayMerge, merge_each
from bot.git.repository import GitRepository
from bot.query.cache import GitCache, RepoReader
from bot.query.driver import Answerer, Answerers, run_decisions
from rules.content import Unreadable
from rules.keys import Sha
from rules.presence.edits import Diff
from rules.presence.graph import CommitGraph, CommitSet
from rules.presence.history_index import CommitIndex, ReadInto
from rules.presence.questions import (
    FileAt,
    FilesBetween,
    LinesBetween,
    MergeGives,
    NamesUnion,
    RenamesBetween,
    Replay,
    ReplayResult,
)

_COMMITS_PER_READ = 1000


@asynccontextmanager
async def searching(reader: RepoReader) -> AsyncIterator[Answerers]:
    """Answerers for many rounds of questions, which share one git process for their diffs."""
    async with LineComparer(reader.repository) as comparer:
        found = dict(diff_answerers(reader.repository, reader.cache, comparer))
        for kind in (RenamesBetween, LinesBetween):
            found[kind] = _deduplicated(found[kind])
        yield {**found, ReadInto: partial(_read_into, reader.history.graph, found, asyncio.Lock())}


async def _read_into(
    graph: CommitGraph, answerers: Answerers, turn: asyncio.Lock, questions: Sequence[ReadInto]
) -> list[None]:
    async def read(batch: Sequence[tuple[CommitIndex, int]]) -> None:
        await run_decisions(lambda it, facts: it[0].read(facts, it[1]), batch, answerers)

    # In turns, as searches that run side by side mostly want the same commits.
    async with turn:
        wanted: defaultdict[CommitIndex, CommitSet] = defaultdict(int)
        for question in questions:
            wanted[question.index] |= question.commits & question.index.unread
        unread = [(index, at) for index, own in wanted.items() for at in graph.places(own)]
        await in_batches(read, unread, _COMMITS_PER_READ)
    return [None] * len(questions)


def _deduplicated(answer: Answerer) -> Answerer:
    """Reads once what both groups ask for at the same time: the second waits for the cache."""
    busy: dict[Any, asyncio.Event] = {}

    async def once(questions: Sequence[Any]) -> Sequence[Any]:
        awaited = {question: busy[question] for question in questions if question in busy}
        own, done = [each for each in questions if each not in awaited], asyncio.Event()
        busy.update(dict.fromkeys(own, done))
        try:
            found = dict(zip(own, await answer(own), strict=True))
        finally:
            for question in own:
                del busy[question]
            done.set()
        for event in awaited.values():
            await event.wait()
        found.update(zip(awaited, await answer([*awaited]), strict=True))
        return [found[question] for question in questions]

    return once


def diff_answerers(
    repository: GitRepository, cache: GitCache, comparer: LineComparer | None = None
) -> Answerers:
    """Answerers that go through the cache. With no comparer, each round starts its own."""

    async def hunks(questions: Sequence[LinesBetween]) -> list[bytes | Unreadable | None]:
        async with nullcontext(comparer) if comparer else LineComparer(repository) as running:
            return await running.hunks([(each.old, each.new) for each in questions])

    # The cache holds only text. What is parsed of it is shared for as long as a search holds it.
    parsed: WeakValueDictionary[LinesBetween, Diff] = WeakValueDictionary()

    def parse(question: LinesBetween, printed: bytes | None) -> Diff:
        if (diff := parsed.get(question)) is None:
            diff = parsed[question] = Diff(None) if printed is None else PrintedDiff(printed)
        return diff

    async def diffs(questions: Sequence[LinesBetween]) -> list[Diff | Unreadable]:
        found = zip(questions, await cache.answer(hunks, questions), strict=True)
        return [it if isinstance(it, Unreadable) else parse(question, it) for question, it in found]

    uncached: Answerers = {
        FilesBetween: lambda asked: changed_files(repository, [(q.old, q.new) for q in asked]),
        RenamesBetween: lambda asked: find_renames(repository, [(q.old, q.new) for q in asked]),
        FileAt: lambda asked: repository.entries([(q.commit, q.path) for q in asked]),
        Replay: partial(_replay, repository),
        NamesUnion: partial(_each, partial(_names_union, repository)),
        MergeGives: partial(_each, partial(_merge_gives, repository)),
    }
    cached = {kind: partial(cache.answer, read) for kind, read in uncached.items()}
    return {**cached, LinesBetween: diffs}


async def _each(
    read: Callable[[Any], Awaitable[bool]], questions: Sequence[Any]
) -> list[bool | Unreadable]:
    found: list[bool | Unreadable] = []
    for question in questions:
        try:
            found.append(await read(question))
        except MissingGitObject as error:
            found.append(Unreadable(error.object_id))
    return found


async def _names_union(repository: GitRepository, question: NamesUnion) -> bool:
    return await names_union(repository, question.commit)


async def _merge_gives(repository: GitRepository, question: MergeGives) -> bool:
    asked = question.replay
    way = ThreeWayMerge(asked.onto, asked.new, asked.old)
    (result,) = await merge_each(repository, [way], follow_folders=True, attributes=asked.onto)
    if isinstance(result, Unreadable):
        raise MissingGitObject(result.object_id)
    (expected,) = await repository.commits([asked.expected])
    return result == CleanMerge(expected.tree)


async def _replay(
    repository: GitRepository, questions: Sequence[Replay]
) -> list[ReplayResult | Unreadable]:
    ways = [ThreeWayMerge(q.onto, q.new, q.old) for q in questions]
    results = await merge_each(repository, ways, follow_folders=True)
    expected = [question.expected for question in questions]
    trees = map(output.parse_commit, expected, await repository.read(expected))
    pairs = [
        (commit.tree, commit.tree if isinstance(result, Unreadable) else _tree(result))
        for commit, result in zip(trees, results, strict=True)
    ]
    found: list[ReplayResult | Unreadable] = []
    for result, files in zip(results, await changed_between_trees(repository, pairs), strict=True):
        if isinstance(result, Unreadable):
            found.append(result)
            continue
        # A conflict over a renamed folder names no file, and is a conflict all the same.
        conflicts = (result.files or (".",)) if isinstance(result, MergeConflict) else ()
        differing = {file.path for file in files}.difference(conflicts)
        found.append(ReplayResult(conflicts, tuple(sorted(differing))))
    return found


def _tree(result: CleanMerge | MergeConflict) -> Sha:
    return result.tree if isinstance(result, CleanMerge) else result.marked_tree
