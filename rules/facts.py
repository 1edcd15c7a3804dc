"""Lets a pure decision ask for facts that have not been fetched yet.

Which facts matter depends on the rules, so they cannot all be fetched first. A decision reads
`facts[question]` as if everything were known. `try_decide` turns the gaps into `OpenQuestions`,
which the driver gets answered in one batch before it tries again.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Generic, TypeVar, cast

Answer = TypeVar("Answer")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Question(Generic[Answer]):
    """The base of frozen dataclasses that each name one fact."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class OpenQuestions:
    """What a decision must know before it can go on."""

    pending: frozenset[Question[Any]]


class _Unanswered(Exception):
    def __init__(self, pending: Iterable[Question[Any]]) -> None:
        self.pending = frozenset(pending)


class Facts:
    """The answers fetched so far, with a record of which ones were read."""

    def __init__(self, answers: Mapping[Question[Any], Any]) -> None:
        self._answers = answers
        self.read: set[Question[Any]] = set()

    def __getitem__(self, question: Question[Answer]) -> Answer:
        try:
            answer = self._answers[question]
        except KeyError:
            raise _Unanswered([question]) from None
        self.read.add(question)
        return cast("Answer", answer)

    def all(self, questions: Iterable[Question[Answer]]) -> list[Answer]:
        """Several answers; the missing ones are asked for in the same round."""
        return decide_each(self.__getitem__, questions)

    def prefetch(self, *questions: Question[Any]) -> None:
        """Ask in one round for answers of several types that are about to be read."""
        self.all(questions)


def decide_each(decide: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Decide every item, pooling their questions so that one round serves them all."""
    results: list[Result] = []
    pending: set[Question[Any]] = set()
    for item in items:
        try:
            results.append(decide(item))
        except _Unanswered as gap:
            pending |= gap.pending
    if pending:
        raise _Unanswered(pending)
    return results


def decide_filter(keep: Callable[[Item], bool], items: Sequence[Item]) -> list[Item]:
    """The items that `keep` accepts, with their questions pooled as in `decide_each`."""
    return list(compress(items, decide_each(keep, items)))


def try_decide(decide: Callable[[Facts], Result], facts: Facts) -> Result | OpenQuestions:
    """The decision, or the questions that it still has."""
    try:
        return decide(facts)
    except _Unanswered as gap:
        return OpenQuestions(gap.pending)
