"""Puts a decision's questions to answerers until it has none left."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeVar

from rules.asking import Facts, Question, Questions, attempt
from rules.keys import RepoId

Item = TypeVar("Item")
Result = TypeVar("Result")

Answers = dict[Question[Any], Any]
Answerer = Callable[[Sequence[Any]], Awaitable[Sequence[Any]]]
"""Takes a batch of questions of one type, and returns their answers in the same order."""
Answerers = Mapping[type[Question[Any]], Answerer]


def repo_of(question: Any) -> RepoId:
    """The repository that it names, itself or through its change."""
    repo: RepoId = getattr(question, "change", question).repo
    return repo


def repo_by_repo(answer: Callable[[RepoId, Sequence[Any]], Awaitable[Sequence[Any]]]) -> Answerer:
    async def answer_all(questions: Sequence[Any]) -> list[Any]:
        batches: defaultdict[RepoId, list[Any]] = defaultdict(list)
        for question in questions:
            batches[repo_of(question)].append(question)
        answers: Answers = {}
        for repo, batch in batches.items():
            answers.update(zip(batch, await answer(repo, batch), strict=True))
        return [answers[question] for question in questions]

    return answer_all


async def settle(
    decide: Callable[[Facts], Result], answerers: Answerers, known: Answers | None = None
) -> Result:
    """Run one decision to its end. New answers are added to `known`."""
    (result,) = await settle_each(lambda _, facts: decide(facts), [None], answerers, known)
    return result


async def settle_each(
    decide: Callable[[Item, Facts], Result],
    items: Sequence[Item],
    answerers: Answerers,
    known: Answers | None = None,
) -> list[Result]:
    """Run one decision for each item, in shared rounds. A finished one is not run again."""
    answers = {} if known is None else known
    results: dict[int, Result] = {}
    while len(results) < len(items):
        pending: set[Question[Any]] = set()
        for index, item in enumerate(items):
            if index in results:
                continue
            outcome = _attempt(decide, item, answers)
            if isinstance(outcome, Questions):
                pending |= outcome.pending
            else:
                results[index] = outcome
        await _ask(pending, answerers, answers)
    return [results[index] for index in range(len(items))]


def _attempt(
    decide: Callable[[Item, Facts], Result], item: Item, answers: Answers
) -> Result | Questions:
    return attempt(lambda facts: decide(item, facts), Facts(answers))


async def _ask(pending: set[Question[Any]], answerers: Answerers, answers: Answers) -> None:
    batches: defaultdict[type[Question[Any]], list[Question[Any]]] = defaultdict(list)
    # Sorted, so that a simulated run replays from its seed whatever the hash seed is.
    for question in sorted(pending, key=repr):
        batches[type(question)].append(question)
    for kind, batch in batches.items():
        answers.update(zip(batch, await answerers[kind](batch), strict=True))
