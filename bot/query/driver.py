"""Runs pure decisions, and fetches the answers to their questions until they have none left."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

from bot.parsing import parse_files
from rules.content import BlobBytes
from rules.facts import Answer, Facts, Item, OpenQuestions, Question, Result, try_decide
from rules.keys import RepoId

Answers = dict[Question[Any], Any]
Answerer = Callable[[Sequence[Any]], Awaitable[Sequence[Any]]]
"""Takes a batch of questions of one type, and returns their answers in the same order."""
Answerers = Mapping[type[Question[Any]], Answerer]


def repo_of(question: Any) -> RepoId:
    """The repository that it names, itself or through its change, pull request or branch."""
    parts = (getattr(question, name, None) for name in ("change", "pull", "branch"))
    repo: RepoId = next(filter(None, parts), question).repo
    return repo


def batch_by_repo(answer: Callable[[RepoId, Sequence[Any]], Awaitable[Sequence[Any]]]) -> Answerer:
    """An answerer that calls `answer` once for each repository's questions."""

    async def answer_all(questions: Sequence[Any]) -> list[Any]:
        batches: defaultdict[RepoId, list[Any]] = defaultdict(list)
        for question in questions:
            batches[repo_of(question)].append(question)
        answers: Answers = {}
        for repo, batch in batches.items():
            answers.update(zip(batch, await answer(repo, batch), strict=True))
        return [answers[question] for question in questions]

    return answer_all


async def run_decision(
    decide: Callable[[Facts], Result], answerers: Answerers, known: Answers | None = None
) -> Result:
    """Run one decision to its end. New answers are added to `known`."""
    (result,) = await run_decisions(lambda _, facts: decide(facts), [None], answerers, known)
    return result


async def run_decisions(
    decide: Callable[[Item, Facts], Result],
    items: Sequence[Item],
    answerers: Answerers,
    known: Answers | None = None,
    costly: Collection[type[Question[Any]]] = (),
) -> list[Result]:
    """Run one decision for each item, in shared rounds. A finished one is not run again.

    One that reads a file is run in a thread, as it goes on to parse what a user wrote.
    Questions of the `costly` types wait until no other is open, and so come in fewer batches.
    """
    answers = {} if known is None else known
    results: dict[int, Result] = {}
    waiting: dict[int, frozenset[Question[Any]]] = {}
    due = list(range(len(items)))
    while due:
        outcomes = await _attempt_each({i: partial(decide, items[i]) for i in due}, answers)
        for index, outcome in outcomes.items():
            if isinstance(outcome, OpenQuestions):
                waiting[index] = outcome.pending
            else:
                results[index] = outcome
        pending = set[Question[Any]]().union(*waiting.values())
        pending = {question for question in pending if type(question) not in costly} or pending
        await _ask(pending, answerers, answers)
        due = sorted(index for index, own in waiting.items() if not own.isdisjoint(pending))
        for index in due:
            del waiting[index]
    return [results[index] for index in range(len(items))]


class _ReadsFile(BaseException):
    """Moves a decision to a thread. Not an `Exception`, as a decision may catch those."""


class _WithoutFiles(Facts):
    def __getitem__(self, question: Question[Answer]) -> Answer:
        answer = super().__getitem__(question)
        if type(question) is BlobBytes:
            raise _ReadsFile
        return answer


async def _attempt_each(
    decisions: Mapping[int, Callable[[Facts], Result]], answers: Answers
) -> dict[int, Result | OpenQuestions]:
    outcomes: dict[int, Result | OpenQuestions] = {}
    slow = []
    for index, decide in decisions.items():
        try:
            outcomes[index] = try_decide(decide, _WithoutFiles(answers))
        except _ReadsFile:
            slow.append(index)
    for index in slow:
        outcomes[index] = await parse_files(partial(try_decide, decisions[index], Facts(answers)))
    return outcomes


async def _ask(pending: set[Question[Any]], answerers: Answerers, answers: Answers) -> None:
    batches: defaultdict[type[Question[Any]], list[Question[Any]]] = defaultdict(list)
    # Sorted, so that a simulated run replays from its seed whatever the hash seed is.
    for question in sorted(pending, key=repr):
        batches[type(question)].append(question)
    for kind, batch in batches.items():
        answers.update(zip(batch, await answerers[kind](batch), strict=True))
