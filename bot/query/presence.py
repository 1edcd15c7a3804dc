"""Answers `PresenceOn` for many changes in one pass, with a few git processes for them all."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from bot.git import output
from bot.git.diffs import (
    LineComparer,
    changed_between_trees,
    changed_files,
    find_renames,
    in_batches,
    line_edits,
)
from bot.git.merges import CleanMerge, MergeConflict, ThreeWayMerge, merge_each
from bot.git.repository import GitRepository
from bot.query.cache import CachedPresence, GitCache, fact_bytes
from bot.query.driver import Answerer, Answerers, Answers, run_decisions
from bot.query.history import RepoHistory
from rules.content import Presence, PresenceOn, PresenceState, UnknownReason, Unreadable
from rules.facts import Facts
from rules.keys import Sha
from rules.presence.commit_range import CommitRange
from rules.presence.edits import Diff
from rules.presence.questions import (
    FileAt,
    FilesBetween,
    LinesBetween,
    RenamesBetween,
    Replay,
    ReplayResult,
)
from rules.presence.search import PresenceSearch, commits_to_search, unknown_presence

_CHANGES_PER_PASS = 500
_BYTES_PER_DIFF = 100_000
"""A guess, by which a small budget is looked at more often."""
_UNKNOWN = object()


async def answer_presence(
    repository: GitRepository,
    history: RepoHistory,
    questions: Sequence[PresenceOn],
    memory: GitCache,
    progress: Callable[[int], None] = lambda _: None,
) -> list[Presence]:
    """`progress` is told how many more changes have their answer."""
    found: list[Presence] = []
    for start in range(0, len(questions), _CHANGES_PER_PASS):
        batch = questions[start : start + _CHANGES_PER_PASS]
        async with LineComparer(repository) as comparer:
            found += await _Pass(repository, comparer, history, memory, progress).answer(batch)
    return found


class _Pass:
    def __init__(
        self,
        repository: GitRepository,
        comparer: LineComparer,
        history: RepoHistory,
        memory: GitCache,
        progress: Callable[[int], None],
    ) -> None:
        self._repository = repository
        self._history = history
        self._graph = history.graph
        self._memory = memory
        self._progress = progress
        self._answerers = dict(diff_answerers(repository, memory, comparer))
        for kind in (RenamesBetween, LinesBetween):
            self._answerers[kind] = _sharing(self._answerers[kind])

    async def answer(self, questions: Sequence[PresenceOn]) -> list[Presence]:
        answers = {
            question: earlier.presence
            for question in questions
            for earlier in self._memory.settled(question)
            if earlier.tip == question.tip
        }
        asked = [question for question in dict.fromkeys(questions) if question not in answers]
        gone = await self._history.load(self._repository, (each.tip for each in asked))
        extents = await self._history.extents(self._repository, [each.change for each in asked])
        readable = {
            question: extent
            for question, extent in zip(asked, extents, strict=True)
            if isinstance(extent, CommitRange) and question.tip not in gone
        }
        commits = 0
        for question in readable:
            commits |= commits_to_search(question, self._graph)
        await self._history.read_touches(self._repository, commits)
        answers |= {q: found for q in readable if (found := self._carried_over(q))}
        remaining = {q: extent for q, extent in readable.items() if q not in answers}
        self._progress(len(questions) - len(remaining))
        answers |= await self._search(remaining)
        return [
            answers.get(question) or unknown_presence(UnknownReason.MISSING_OBJECT)
            for question in questions
        ]

    def _carried_over(self, question: PresenceOn) -> Presence | None:
        """The answer for an earlier tip, if no commit since can have changed it."""
        graph, change = self._graph, question.change
        reached = graph.ancestors(question.tip)
        for earlier in self._memory.settled(question):
            if earlier.watched is None or not graph.holds(reached, earlier.tip):
                continue
            new = reached & ~graph.ancestors(earlier.tip)
            if new & graph.ancestors(change.head) or graph.holds(new, change.merge_commit or ""):
                continue
            files = (file for sha in graph.listed(new) for file in self._history.touches.files[sha])
            # Through a merge's later parent, the tip need not have the earlier tip's content.
            if graph.on_mainline(earlier.tip, question.tip) and earlier.watched.isdisjoint(
                file.path for file in files
            ):
                self._memory.keep_settled(question, replace(earlier, tip=question.tip), earlier.tip)
                return earlier.presence
        return None

    async def _search(self, extents: dict[PresenceOn, CommitRange]) -> dict[PresenceOn, Presence]:
        """In two groups, so that git works for one while the other decides."""
        answers: dict[PresenceOn, Presence] = {}

        async def search(group: Sequence[PresenceOn]) -> None:
            size = len(group)
            while waiting := [question for question in group if question not in answers][:size]:
                try:
                    await self._search_together({each: extents[each] for each in waiting}, answers)
                except _OverBudget:
                    size = max(len(waiting) // 3, 1)

        await in_batches(search, list(extents), _CHANGES_PER_PASS)
        return answers | await self._second_look(extents, answers)

    async def _search_together(
        self, extents: dict[PresenceOn, CommitRange], answers: dict[PresenceOn, Presence]
    ) -> None:
        known: Answers = {}
        facts, touches = Facts(known), self._history.touches
        searches = {q: PresenceSearch(q, extents[q], self._graph, touches, facts) for q in extents}

        def decide(question: PresenceOn, _: Facts) -> None:
            presence = answers[question] = searches[question].presence()
            search = searches.pop(question)
            if presence.doubt is not UnknownReason.MISSING_OBJECT and not extents[question].guessed:
                settled = CachedPresence(question.tip, presence, search.watched())
                self._memory.keep_settled(question, settled, None)
            self._progress(1)

        answerers = dict(self._answerers)
        if len(extents) > 1:
            answerers[LinesBetween] = _within(self._memory.budget // 2, answerers[LinesBetween])
        await run_decisions(decide, list(extents), answerers, known)

    async def _second_look(
        self, extents: dict[PresenceOn, CommitRange], answers: dict[PresenceOn, Presence]
    ) -> dict[PresenceOn, Presence]:
        """A fast-forwarded change may be longer than its last commit: ask for all it could be."""
        doubtful = {
            question: replace(question, change=replace(question.change, base=question.tip))
            for question, extent in extents.items()
            if extent.guessed
            and answers[question].state is PresenceState.PRESENT
            and extent.start
            and not self._graph.is_ancestor(extent.start, question.tip)
        }
        if not doubtful:
            return {}
        found = await answer_presence(
            self._repository, self._history, [*doubtful.values()], self._memory
        )
        return {
            question: unknown_presence(UnknownReason.EMPTY)
            for question, widest in zip(doubtful, found, strict=True)
            if widest.state is not PresenceState.PRESENT
        }


def _sharing(answer: Answerer) -> Answerer:
    """Both groups ask about the same large commits and files. The second waits for the memory."""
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
            spent += sum(map(fact_bytes, found[start:]))
        return found

    return counting


def diff_answerers(
    repository: GitRepository, memory: GitCache, comparer: LineComparer | None = None
) -> Answerers:
    """For the questions of `rules.presence.questions`."""
    answerers: dict[Any, Callable[[GitRepository, Sequence[Any]], Awaitable[Sequence[Any]]]] = {
        FilesBetween: lambda repo, asked: changed_files(repo, [(q.old, q.new) for q in asked]),
        RenamesBetween: lambda repo, asked: find_renames(repo, [(q.old, q.new) for q in asked]),
        FileAt: lambda repo, asked: repo.entries([(q.commit, q.path) for q in asked]),
        LinesBetween: partial(_lines_between, comparer),
        Replay: _replay,
    }
    return {
        kind: partial(_remembering, memory, partial(answer, repository))
        for kind, answer in answerers.items()
    }


async def _remembering(memory: GitCache, answer: Answerer, questions: Sequence[Any]) -> list[Any]:
    found = {question: memory.fact(question, _UNKNOWN) for question in questions}
    new = [question for question in questions if found[question] is _UNKNOWN]
    for question, fact in zip(new, await answer(new) if new else (), strict=True):
        found[question] = fact
        if not isinstance(fact, Unreadable):
            memory.keep_fact(question, fact)
    return [found[question] for question in questions]


async def _lines_between(
    comparer: LineComparer | None, repository: GitRepository, questions: Sequence[LinesBetween]
) -> list[Diff | Unreadable]:
    pairs = [(each.old, each.new) for each in questions]
    found = await (comparer.edits(pairs) if comparer else line_edits(repository, pairs))
    return [each if isinstance(each, Unreadable) else Diff(each) for each in found]


async def _replay(
    repository: GitRepository, questions: Sequence[Replay]
) -> list[ReplayResult | Unreadable]:
    results = await merge_each(repository, [ThreeWayMerge(q.onto, q.new, q.old) for q in questions])
    expected = [question.expected for question in questions]
    trees = map(output.parse_commit, expected, await repository.read(expected))
    pairs = [
        (commit.tree, _tree(result) or commit.tree)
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


def _tree(result: CleanMerge | MergeConflict | Unreadable) -> Sha | None:
    if isinstance(result, CleanMerge):
        return result.tree
    return result.marked_tree if isinstance(result, MergeConflict) else None
