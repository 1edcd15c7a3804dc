"""Answers the questions of `rules.twins.questions`, from the diffs that presence reads too."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any, TypeVar

from bot.git.repository import Repository
from bot.query.driver import settle_each
from bot.query.history import History
from bot.query.memory import GitMemory
from bot.query.presence import presence_of, small_answerers
from rules.content import Change, PresenceOn, State, Unreadable
from rules.facts import Facts
from rules.presence.extent import Extent, earlier_merges, landing_line
from rules.presence.numbers import number_in_subject
from rules.presence.questions import Spoiled
from rules.twins.comparing import compare
from rules.twins.questions import Brings, Compare, Comparison, Fingerprint, FingerprintOf
from rules.twins.tally import Span, brings, fingerprint

Answer = TypeVar("Answer")
_Numbered = tuple[Change, int | None, tuple[str, ...]]
"""A change, its pull request's number, and the paths that are left out."""


async def comparisons(
    repository: Repository, history: History, questions: Sequence[Compare], memory: GitMemory
) -> list[Comparison | Unreadable]:
    numbered = {
        (change, number, question.ignored): None
        for question in questions
        for change, number in zip(question.changes, question.numbers, strict=False)
    }
    earlier = await _merged_earlier(repository, history, memory, list(numbered))

    def members(question: Compare) -> list[tuple[int, Change]]:
        pulls = zip_longest(question.changes, question.numbers)
        return [
            (owner, part)
            for owner, (change, number) in enumerate(pulls)
            for part in (*earlier.get((change, number, question.ignored), ()), change)
        ]

    def decide(facts: Facts, question: Compare, spans: Sequence[Span]) -> Comparison:
        return compare(facts, question, spans, [owner for owner, _ in members(question)])

    changes = {q: tuple(part for _, part in members(q)) for q in questions}
    return await _answer(repository, history, memory, changes, decide)


async def _merged_earlier(
    repository: Repository, history: History, memory: GitMemory, pulls: Sequence[_Numbered]
) -> dict[_Numbered, list[Change]]:
    """The earlier heads that each one's base merged under its number and still has, in order."""
    extents = await history.extents(repository, [change for change, _, _ in pulls])
    candidates = [
        (pull, part)
        for pull, extent in zip(pulls, extents, strict=True)
        if pull[1] and isinstance(extent, Extent)
        for part in reversed(earlier_merges(pull[0], extent, history.graph))
    ]
    found: dict[_Numbered, list[Change]] = {}
    merges = await repository.commits([part.merge_commit or "" for _, part in candidates])
    for (pull, part), merge in zip(candidates, merges, strict=True):
        change, number, ignored = pull
        if number_in_subject(merge.subject, merge.parents) == number:
            asked = PresenceOn(part, landing_line(change, history.graph), ignored=ignored)
            (presence,) = await presence_of(repository, history, [asked], memory)
            if presence.state is State.PRESENT:
                found.setdefault(pull, []).append(part)
    return found


async def fingerprints(
    repository: Repository, history: History, questions: Sequence[FingerprintOf], memory: GitMemory
) -> list[Fingerprint | Unreadable]:
    def decide(facts: Facts, question: FingerprintOf, spans: Sequence[Span]) -> Fingerprint:
        return fingerprint(spans[0].patch(facts, question.ignored))

    return await _answer(repository, history, memory, {q: (q.change,) for q in questions}, decide)


async def bringers(
    repository: Repository, history: History, questions: Sequence[Brings], memory: GitMemory
) -> list[bool | Unreadable]:
    def decide(facts: Facts, question: Brings, spans: Sequence[Span]) -> bool:
        return brings(spans[0].patch(facts, ()), question.path, question.lines)

    return await _answer(repository, history, memory, {q: (q.change,) for q in questions}, decide)


async def _answer(
    repository: Repository,
    history: History,
    memory: GitMemory,
    changes: dict[Any, tuple[Change, ...]],
    decide: Callable[[Facts, Any, Sequence[Span]], Answer],
) -> list[Answer | Unreadable]:
    """`changes` has each question, with the changes that it is about."""
    named = list({change: None for some in changes.values() for change in some})
    extents = dict(zip(named, await history.extents(repository, named), strict=True))

    def try_run(question: Any, facts: Facts) -> Answer | Unreadable:
        spans = []
        for change in changes[question]:
            if isinstance(extent := extents[change], Unreadable):
                return extent
            spans.append(Span(change, extent.start))
        try:
            return decide(facts, question, spans)
        except Spoiled:
            return Unreadable(spans[0].change.head)

    return await settle_each(try_run, list(changes), small_answerers(repository, memory))
