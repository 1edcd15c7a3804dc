"""Answers the questions of `rules.twins.questions`, from the diffs that presence reads too."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from bot.git.repository import Repository
from bot.query.driver import settle_each
from bot.query.history import History
from bot.query.memory import GitMemory
from bot.query.presence import small_answerers
from rules.asking import Facts
from rules.content import Change, Unreadable
from rules.presence.questions import Spoiled
from rules.twins.comparing import compare
from rules.twins.questions import Brings, Compare, Comparison, Fingerprint, FingerprintOf
from rules.twins.tally import Span, brings, fingerprint

Answer = TypeVar("Answer")


async def comparisons(
    repository: Repository, history: History, questions: Sequence[Compare], memory: GitMemory
) -> list[Comparison | Unreadable]:
    changes = {each: (*each.originals, *each.copies) for each in questions}
    return await _answer(repository, history, memory, changes, compare)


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

    def attempt(question: Any, facts: Facts) -> Answer | Unreadable:
        spans = []
        for change in changes[question]:
            if isinstance(extent := extents[change], Unreadable):
                return extent
            spans.append(Span(change, extent.start))
        try:
            return decide(facts, question, spans)
        except Spoiled:
            return Unreadable(spans[0].change.head)

    return await settle_each(attempt, list(changes), small_answerers(repository, memory))
