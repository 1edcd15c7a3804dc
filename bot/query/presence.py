"""Answers `PresenceOn` for many changes in one pass, with a few git processes for them all."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from bot.git.diffs import batches, in_pairs
from bot.git.hunks import PrintedDiff
from bot.query.cache import CachedPresence, RepoReader
from bot.query.diffs import searching
from bot.query.driver import Answerer, Answerers, Answers, run_decisions
from bot.query.unchanged import cached_presences
from rules.content import Presence, PresenceOn, PresenceState, UnknownReason, Unreadable
from rules.facts import Facts
from rules.presence.branch import BranchHistory
from rules.presence.commit_range import CommitRange
from rules.presence.edits import Diff
from rules.presence.history_index import HistoryIndex
from rules.presence.questions import LinesBetween, Replay
from rules.presence.search import PresenceSearch, commits_to_search, unknown_presence

_Ranges = dict[PresenceOn, CommitRange]
_Presences = dict[PresenceOn, Presence]

_CHANGES_PER_PASS = 1800
"""A pass has its own git process, which holds on to every request that it has read."""
_CHANGES_PER_GROUP = 150
_FILES_PER_GROUP = 1000
_BYTES_PER_DIFF = 100_000
"""An estimate, which makes a small budget get checked more often."""


async def answer_presence(
    reader: RepoReader,
    questions: Sequence[PresenceOn],
    progress: Callable[[int], None] = lambda _: None,
    index: HistoryIndex | None = None,
) -> list[Presence]:
    """Answer them together. `progress` is told how many more changes have their answer."""
    index = index or HistoryIndex(reader.history.graph, reader.history.touches)
    return await _Batch(reader, index, progress).answer(questions) if questions else []


class _Batch:
    def __init__(
        self, reader: RepoReader, index: HistoryIndex, progress: Callable[[int], None]
    ) -> None:
        self._reader, self._cache, self._progress = reader, reader.cache, progress
        self._graph, self._touches = reader.history.graph, reader.history.touches
        self._index = index

    async def answer(self, questions: Sequence[PresenceOn]) -> list[Presence]:
        repository, history = self._reader.repository, self._reader.history
        answers = await cached_presences(self._reader, questions)
        asked = list(dict.fromkeys(it for it in questions if it not in answers))
        gone = await history.load(repository, (each.tip for each in asked))
        ranges = zip(asked, await self._reader.ranges(each.change for each in asked), strict=True)
        readable = {q: it for q, it in ranges if isinstance(it, CommitRange) and q.tip not in gone}
        commits = 0
        for question in readable:
            commits |= commits_to_search(question, self._graph)
        await history.read_touches(repository, commits)
        self._progress(len(questions) - len(readable))
        answers |= await self._search(readable)
        unreadable = unknown_presence(UnknownReason.MISSING_OBJECT)
        return [answers.get(question, unreadable) for question in questions]

    async def _search(self, ranges: _Ranges) -> _Presences:
        answers: _Presences = {}
        # Neighbours in history read the same trees, and versions that are deltas of each other.
        position = self._graph.positions
        questions = sorted(ranges, key=lambda it: (it.tip, -position[it.change.head]))
        for start in range(0, len(questions), _CHANGES_PER_PASS):
            async with searching(self._reader) as answerers:
                # Two groups at a time, so that git works for one while the other decides.
                search = partial(self._search_group, ranges, answerers, answers)
                await in_pairs(search, self._groups(questions[start : start + _CHANGES_PER_PASS]))
        return answers | await self._recheck_fast_forwards(ranges, answers)

    def _groups(self, questions: Sequence[PresenceOn]) -> Iterator[Sequence[PresenceOn]]:
        """A group's searches are all in memory at once, so large changes make small groups."""
        for batch in batches(questions, _CHANGES_PER_GROUP):
            sizes = (len(self._touches.files.get(it.change.head, ())) for it in batch)
            size = len(batch) * _FILES_PER_GROUP // max(sum(sizes), _FILES_PER_GROUP) + 1
            yield from (batch[at : at + size] for at in range(0, len(batch), size))

    async def _search_group(
        self,
        ranges: _Ranges,
        answerers: Answerers,
        answers: _Presences,
        group: Sequence[PresenceOn],
    ) -> None:
        with suppress(_OverBudget):
            await self._search_together({it: ranges[it] for it in group}, answerers, answers)
        waiting = [question for question in group if question not in answers]
        size = len(waiting) // 3 + 1
        for start in range(0, len(waiting), size):
            await self._search_group(ranges, answerers, answers, waiting[start : start + size])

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
            limited = _within(self._cache.budget // 3, answerers[LinesBetween])
            answerers = {**answerers, LinesBetween: limited}
        await run_decisions(decide, list(ranges), answerers, known, costly=[Replay])

    async def _recheck_fast_forwards(self, ranges: _Ranges, answers: _Presences) -> _Presences:
        """A fast-forwarded change may be longer than its last commit: ask for all it could be."""
        doubtful = {
            question: replace(question, change=replace(question.change, base=question.tip))
            for question, own in ranges.items()
            if own.guessed and answers[question].state is PresenceState.PRESENT
            if own.start and not self._graph.is_ancestor(own.start, question.tip)
        }
        found = await answer_presence(self._reader, [*doubtful.values()])
        return {
            question: unknown_presence(UnknownReason.EMPTY)
            for question, widest in zip(doubtful, found, strict=True)
            if widest.state is not PresenceState.PRESENT
        }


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
    return 1000 + (2 * len(diff.printed) if isinstance(diff, PrintedDiff) else 0)
