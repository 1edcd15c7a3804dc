"""Answers `PresenceOn` for many changes in one pass, with a few git processes for them all."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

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
from bot.git.merges import CleanMerge, MergeConflict, ThreeWayMerge, merge_each
from bot.git.output import PrintedEdits
from bot.git.repository import GitRepository
from bot.query.cache import CachedPresence, GitCache, RepoReader
from bot.query.driver import Answerer, Answerers, Answers, run_decisions
from rules.content import Presence, PresenceOn, PresenceState, UnknownReason, Unreadable
from rules.facts import Facts
from rules.keys import Sha
from rules.presence.branch import BranchHistory
from rules.presence.commit_range import CommitRange
from rules.presence.edits import Diff
from rules.presence.graph import CommitSet
from rules.presence.history_index import CommitIndex, HistoryIndex, ReadInto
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
from rules.presence.search import PresenceSearch, commits_to_search, unknown_presence

_Ranges = dict[PresenceOn, CommitRange]
_Presences = dict[PresenceOn, Presence]

_CHANGES_PER_PASS = 500
_COMMITS_PER_READ = 1000
_BYTES_PER_DIFF = 100_000
"""An estimate, which makes a small budget get checked more often."""


async def answer_presence(
    reader: RepoReader,
    questions: Sequence[PresenceOn],
    progress: Callable[[int], None] = lambda _: None,
) -> list[Presence]:
    """Answer them together. `progress` is told how many more changes have their answer."""
    return await _Batch(reader, progress).answer(questions)


class _Batch:
    def __init__(self, reader: RepoReader, progress: Callable[[int], None]) -> None:
        self._reader, self._cache, self._progress = reader, reader.cache, progress
        self._graph, self._touches = reader.history.graph, reader.history.touches
        self._index = HistoryIndex(self._graph, self._touches)

    async def answer(self, questions: Sequence[PresenceOn]) -> list[Presence]:
        repository, history = self._reader.repository, self._reader.history
        answers = {
            question: earlier.presence
            for question in questions
            for earlier in self._cache.presences(question)
            if earlier.tip == question.tip
        }
        asked = [question for question in dict.fromkeys(questions) if question not in answers]
        gone = await history.load(repository, (each.tip for each in asked))
        ranges = zip(asked, await self._reader.ranges(each.change for each in asked), strict=True)
        readable = {q: it for q, it in ranges if isinstance(it, CommitRange) and q.tip not in gone}
        commits = 0
        for question in readable:
            commits |= commits_to_search(question, self._graph)
        await history.read_touches(repository, commits)
        answers |= {q: found for q in readable if (found := self._carried_over(q))}
        remaining = {q: own for q, own in readable.items() if q not in answers}
        self._progress(len(questions) - len(remaining))
        answers |= await self._search(remaining)
        unreadable = unknown_presence(UnknownReason.MISSING_OBJECT)
        return [answers.get(question, unreadable) for question in questions]

    def _carried_over(self, question: PresenceOn) -> Presence | None:
        """The answer for an earlier tip, if no commit since can have changed it."""
        graph, change, tip = self._graph, question.change, question.tip
        reached = graph.ancestors(tip)
        for earlier in self._cache.presences(question):
            if earlier.watched is None or not graph.holds(reached, earlier.tip):
                continue
            new = reached & ~graph.ancestors(earlier.tip)
            if new & graph.ancestors(change.head) or graph.holds(new, change.merge_commit or ""):
                continue
            paths = (file.path for sha in graph.listed(new) for file in self._touches.files[sha])
            # Through a merge's later parent, the tip need not have the earlier tip's content.
            if graph.on_mainline(earlier.tip, tip) and earlier.watched.isdisjoint(paths):
                self._cache.add_presence(question, replace(earlier, tip=tip), earlier.tip)
                return earlier.presence
        return None

    async def _search(self, ranges: _Ranges) -> _Presences:
        answers: _Presences = {}
        questions = list(ranges)
        for start in range(0, len(questions), _CHANGES_PER_PASS):
            own = {each: ranges[each] for each in questions[start : start + _CHANGES_PER_PASS]}
            async with LineComparer(self._reader.repository) as comparer:
                answers |= await self._search_in_groups(own, self._answerers(comparer))
        return answers | await self._recheck_fast_forwards(ranges, answers)

    def _answerers(self, comparer: LineComparer) -> Answerers:
        found = dict(diff_answerers(self._reader.repository, self._cache, comparer))
        for kind in (RenamesBetween, LinesBetween):
            found[kind] = _deduplicated(found[kind])
        return {**found, ReadInto: partial(self._read_into, found)}

    async def _read_into(self, answerers: Answerers, questions: Sequence[ReadInto]) -> list[None]:
        wanted: defaultdict[CommitIndex, CommitSet] = defaultdict(int)
        for question in questions:
            wanted[question.index] |= question.commits & question.index.unread
        unread = [(index, at) for index, own in wanted.items() for at in self._graph.places(own)]
        for start in range(0, len(unread), _COMMITS_PER_READ):
            batch = unread[start : start + _COMMITS_PER_READ]
            await run_decisions(lambda it, facts: it[0].read(facts, it[1]), batch, answerers)
        return [None] * len(questions)

    async def _search_in_groups(self, ranges: _Ranges, answerers: Answerers) -> _Presences:
        """Search in two groups, so that git works for one while the other decides."""
        answers: _Presences = {}

        async def search(group: Sequence[PresenceOn]) -> None:
            size = len(group)
            while waiting := [question for question in group if question not in answers][:size]:
                try:
                    own = {each: ranges[each] for each in waiting}
                    await self._search_together(own, answerers, answers)
                except _OverBudget:
                    size = max(len(waiting) // 3, 1)

        await in_batches(search, list(ranges), _CHANGES_PER_PASS)
        return answers

    async def _search_together(
        self, ranges: _Ranges, answerers: Answerers, answers: _Presences
    ) -> None:
        known: Answers = {}
        facts, searches = Facts(known), {}
        for question, own in ranges.items():
            commits = commits_to_search(question, self._graph)
            branch = BranchHistory(facts, self._index, question.tip, commits)
            searches[question] = PresenceSearch(question, own, branch)

        def decide(question: PresenceOn, _: Facts) -> None:
            presence = answers[question] = searches[question].presence()
            search = searches.pop(question)
            if presence.doubt is not UnknownReason.MISSING_OBJECT and not ranges[question].guessed:
                cached = CachedPresence(question.tip, presence, search.watched())
                self._cache.add_presence(question, cached)
            self._progress(1)

        if len(ranges) > 1:
            limited = _within(self._cache.budget // 2, answerers[LinesBetween])
            answerers = {**answerers, LinesBetween: limited}
        await run_decisions(decide, list(ranges), answerers, known)

    async def _recheck_fast_forwards(self, ranges: _Ranges, answers: _Presences) -> _Presences:
        """A fast-forwarded change may be longer than its last commit: ask for all it could be."""
        doubtful = {
            question: replace(question, change=replace(question.change, base=question.tip))
            for question, own in ranges.items()
            if own.guessed and answers[question].state is PresenceState.PRESENT
            if own.start and not self._graph.is_ancestor(own.start, question.tip)
        }
        found = await answer_presence(self._reader, [*doubtful.values()]) if doubtful else []
        return {
            question: unknown_presence(UnknownReason.EMPTY)
            for question, widest in zip(doubtful, found, strict=True)
            if widest.state is not PresenceState.PRESENT
        }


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


class _OverBudget(Exception):
    pass


def _within(budget: int, answer: Answerer) -> Answerer:
    spent, size = 0, budget // _BYTES_PER_DIFF + 1

    async def counting(questions: Sequence[Any]) -> list[Any]:
        nonlocal spent
        found: list[Any] = []
        for start in range(0, len(questions), size):
            if spent > budget:
                raise _OverBudget
            found += await answer(questions[start : start + size])
            spent += sum(map(_parsed_bytes, found[start:]))
        return found

    return counting


def _parsed_bytes(diff: Diff | Unreadable) -> int:
    """Roughly what it takes up once it has been read."""
    edits = diff.edits if isinstance(diff, Diff) else None
    return 1000 + (3 * edits.size if isinstance(edits, PrintedEdits) else 0)


def diff_answerers(
    repository: GitRepository, cache: GitCache, comparer: LineComparer | None = None
) -> Answerers:
    """Answerers for the questions of `rules.presence.questions`."""

    async def hunks(questions: Sequence[LinesBetween]) -> list[bytes | Unreadable | None]:
        async with nullcontext(comparer) if comparer else LineComparer(repository) as running:
            return await running.hunks([(each.old, each.new) for each in questions])

    async def diffs(questions: Sequence[LinesBetween]) -> list[Diff | Unreadable]:
        return [
            it if isinstance(it, Unreadable) else Diff(None if it is None else PrintedEdits(it))
            for it in await cache.answer(hunks, questions)
        ]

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
