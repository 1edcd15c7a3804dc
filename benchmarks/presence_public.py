"""How often presence is right on a real repository that squash-merges, beside `git cherry`.

Run `python -m benchmarks.presence_public PATH-OR-URL [SAMPLE]`. A pull request is taken to have
landed if a subject on the default branch has `(#N)`. That says nothing of what happened later,
or of a change that landed under another number, so every disagreement is printed, with the subject
of the commit that explains it.

It exits with 1 if fewer than 98% of those with a subject are `present`, or if one with no subject
is `present` and `git apply --reverse` does not bear that out.
"""

import asyncio
import re
import sys
from collections import Counter
from random import Random

from benchmarks.presence_generated import LEAST_FOUND, cherry_finds, score
from bot.git.runner import Git, RunOptions
from bot.git.sources import SourceRepository, open_source
from bot.query.cache import GitCache
from bot.query.landed import COMMAND_MEGABYTES, PresenceChecker
from rules.content import Presence, PresenceState, UnknownReason
from rules.keys import Sha

_SAMPLE = 1000
_SQUASH = re.compile(r".*\(#(\d+)\)")


async def _subjects(source: SourceRepository, tip: Sha) -> dict[Sha, str]:
    listed = await source.repository.run("log", "--format=%H %s", tip)
    return {line[:40]: line[41:] for line in listed.text.split("\n")}


async def _unapplies(source: SourceRepository, head: Sha, answer: Presence, tip: Sha) -> bool:
    """A second opinion: the net patch, with context, can be taken off where it is said to be."""
    repository = source.repository
    index = RunOptions(environment={"GIT_INDEX_FILE": str(repository.path / "index")})
    await repository.run("read-tree", (answer.commits or [tip])[-1], options=index)
    patch = await repository.run("diff", "--binary", "-U1", f"{tip}...{head}")
    check = ("apply", "--cached", "--reverse", "--check")
    return not (await repository.try_run(*check, stdin=patch.data, options=index)).status


async def _measure(where: str, size: int) -> int:
    async with open_source(Git(), where) as source:
        (tip,) = await source.resolve([source.default_branch or "HEAD"])
        assert tip
        subjects = await _subjects(source, tip)
        landed = {int(n[1]): sha for sha, line in subjects.items() if (n := _SQUASH.match(line))}
        heads = await source.pulls()
        # Before the first squash, the repository merged in ways that subjects do not record.
        numbers = [number for number in heads if number >= min(landed)]
        numbers = sorted(Random(0).sample(numbers, min(size, len(numbers))))
        inquiry = PresenceChecker(source.repository, cache=GitCache(COMMAND_MEGABYTES))
        answers = await inquiry.pulls({number: heads[number] for number in numbers}, tip, tip)
        others = [
            n for n in numbers if n not in landed and answers[n].state is PresenceState.PRESENT
        ]
        borne_out = [n for n in others if await _unapplies(source, heads[n], answers[n], tip)]
        unreadable = [n for n in numbers if answers[n].doubt is UnknownReason.MISSING_OBJECT]
        numbers = [number for number in numbers if number not in unreadable]
        cherry = [cherry_finds(source.repository.path, tip, heads[number]) for number in numbers]
    for number in numbers:
        if (number in landed) != (answers[number].state is PresenceState.PRESENT):
            print(_disagreement(number, answers[number], number in landed, subjects))
    print(f"{len(numbers):,} pull requests, and {len(unreadable):,} left out for missing objects")
    states = Counter(answers[number].state.value for number in numbers if number in landed)
    print(f"Those with a subject: {dict(states.most_common())}")
    truths = [number in landed for number in numbers]
    present = [answers[number].state is PresenceState.PRESENT for number in numbers]
    share, _ = score("merge-train", zip(truths, present, strict=True))
    score("git cherry", zip(truths, cherry, strict=True))
    doubtful = sorted(set(others) - set(borne_out))
    print(f"Of those present with no subject, `git apply --reverse` does not bear out: {doubtful}")
    traced = sum(bool(answers[n].commits or answers[n].evidence) for n in numbers if n in landed)
    print(f"Present, or traced to a commit that undid it (no target): {traced / sum(truths):.1%}")
    print(
        f"Found: {share:.1%} (target {LEAST_FOUND:.0%}); "
        f"present and not borne out: {len(doubtful)} (target 0)"
    )
    return int(share < LEAST_FOUND or bool(doubtful))


def _disagreement(number: int, answer: Presence, landed: bool, subjects: dict[Sha, str]) -> str:
    why = "; ".join(f"{sha[:8]} {subjects.get(sha, '')[:70]}" for sha in answer.commits[-2:])
    said = f"{answer.state} {answer.evidence or answer.doubt or ''}".strip()
    return f"#{number} has {'a' if landed else 'no'} subject, and is {said}: {why}"


def main(where: str, size: int = _SAMPLE) -> int:
    return asyncio.run(_measure(where, size))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], *map(int, sys.argv[2:3])))
