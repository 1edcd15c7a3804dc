"""Answers the questions of `rules.twins.questions`, from the diffs that presence reads too."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

from bot.query.cache import RepoReader
from bot.query.diffs import diff_answerers
from bot.query.driver import run_decisions
from bot.query.presence import answer_presence
from rules.content import Change, PresenceOn, PresenceState, Unreadable
from rules.facts import Answer, Facts
from rules.presence.commit_range import CommitRange, find_earlier_merges, newest_base_commit
from rules.presence.questions import UnreadableAnswer
from rules.pulls import number_in_subject
from rules.twins.comparison import compare_twins
from rules.twins.questions import (
    ChangesLines,
    CompareTwins,
    Fingerprint,
    FingerprintOf,
    TwinComparison,
)
from rules.twins.tally import ChangeSpan, changes_lines, fingerprint

_Numbered = tuple[Change, int | None, tuple[str, ...]]
"""A change, its pull request's number, and the paths that are left out."""


async def answer_comparisons(
    reader: RepoReader, questions: Sequence[CompareTwins]
) -> list[TwinComparison | Unreadable]:
    numbered = {
        (change, number, question.ignored): None
        for question in questions
        for change, number in zip(question.changes, question.numbers, strict=False)
    }
    earlier = await _merged_earlier(reader, list(numbered))

    def members(question: CompareTwins) -> list[tuple[int, Change]]:
        pulls = zip_longest(question.changes, question.numbers)
        return [
            (owner, part)
            for owner, (change, number) in enumerate(pulls)
            for part in (*earlier.get((change, number, question.ignored), ()), change)
        ]

    def decide(facts: Facts, question: CompareTwins, spans: Sequence[ChangeSpan]) -> TwinComparison:
        return compare_twins(facts, question, spans, [owner for owner, _ in members(question)])

    changes = {q: tuple(part for _, part in members(q)) for q in questions}
    return await _answer(reader, changes, decide)


async def _merged_earlier(
    reader: RepoReader, pulls: Sequence[_Numbered]
) -> dict[_Numbered, list[Change]]:
    """The earlier heads that each one's base merged under its number and still has, in order."""
    graph, ranges = reader.history.graph, await reader.ranges(change for change, _, _ in pulls)
    candidates = [
        (pull, part)
        for pull, own_range in zip(pulls, ranges, strict=True)
        if pull[1] and isinstance(own_range, CommitRange)
        for part in reversed(find_earlier_merges(pull[0], own_range, graph))
    ]
    found: dict[_Numbered, list[Change]] = {}
    merges = await reader.repository.commits([part.merge_commit or "" for _, part in candidates])
    for (pull, part), merge in zip(candidates, merges, strict=True):
        change, number, ignored = pull
        if number_in_subject(merge.subject, merge.parents) == number:
            asked = PresenceOn(part, newest_base_commit(change, graph), ignored=ignored)
            (presence,) = await answer_presence(reader, [asked])
            if presence.state is PresenceState.PRESENT:
                found.setdefault(pull, []).append(part)
    return found


async def answer_fingerprints(
    reader: RepoReader, questions: Sequence[FingerprintOf]
) -> list[Fingerprint | Unreadable]:
    def decide(facts: Facts, question: FingerprintOf, spans: Sequence[ChangeSpan]) -> Fingerprint:
        return fingerprint(spans[0].patch(facts, question.ignored))

    return await _answer(reader, {q: (q.change,) for q in questions}, decide)


async def answer_changes_lines(
    reader: RepoReader, questions: Sequence[ChangesLines]
) -> list[bool | Unreadable]:
    def decide(facts: Facts, question: ChangesLines, spans: Sequence[ChangeSpan]) -> bool:
        return changes_lines(spans[0].patch(facts, ()), question.path, question.lines)

    return await _answer(reader, {q: (q.change,) for q in questions}, decide)


async def _answer(
    reader: RepoReader,
    changes: dict[Any, tuple[Change, ...]],
    decide: Callable[[Facts, Any, Sequence[ChangeSpan]], Answer],
) -> list[Answer | Unreadable]:
    """Run `decide` for each question. `changes` has each, with the changes that it is about."""
    named = list({change: None for some in changes.values() for change in some})
    ranges = dict(zip(named, await reader.ranges(named), strict=True))

    def try_run(question: Any, facts: Facts) -> Answer | Unreadable:
        spans = []
        for change in changes[question]:
            if isinstance(own_range := ranges[change], Unreadable):
                return own_range
            spans.append(ChangeSpan(change, own_range.start))
        try:
            return decide(facts, question, spans)
        except UnreadableAnswer:
            return Unreadable(spans[0].change.head)

    answerers = diff_answerers(reader.repository, reader.cache)
    return await run_decisions(try_run, list(changes), answerers)
