"""How often presence is right on a real repository that squash-merges.

Run `python -m benchmarks.presence_public CLONE [SIZE]` on what `git clone --mirror` makes. Every
answer is held against `benchmarks.truth`, and each that is not right is printed.

It exits with 1 if fewer than 98% are right, or if any `present` is false.
"""

import argparse
import asyncio
import gc
import sys
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.presence_generated import LEAST_FOUND, cherry_finds, score
from benchmarks.truth.history import History
from benchmarks.truth.verdicts import Fate, Judge, Verdict
from bot.git.runner import Git
from bot.git.sources import open_source
from bot.query.cache import GitCache
from bot.query.landed import COMMAND_MEGABYTES, PresenceChecker
from rules.content import Presence, PresenceState
from rules.keys import Sha

_SIZE = 1000
_RIGHT = {
    Fate.STANDS: {PresenceState.PRESENT},
    Fate.TAKEN_BACK: {PresenceState.REVERTED, PresenceState.PARTIAL},
    Fate.NEVER_LANDED: {PresenceState.ABSENT, PresenceState.PARTIAL},
    Fate.EMPTY: {PresenceState.UNKNOWN},
    Fate.UNDECIDED: set(),
}


def _sample(numbers: list[int], size: int, draw: int) -> list[int]:
    """Each earlier draw takes its numbers out first, and no fewer than the usual size."""
    drawn: set[int] = set()
    for seed, count in enumerate([*[max(size, _SIZE)] * draw, size]):
        numbers = [number for number in numbers if number not in drawn]
        drawn = set(Random(seed).sample(numbers, min(count, len(numbers))))
    return sorted(drawn)


def _heads(history: History) -> dict[int, Sha]:
    listed = history.text("for-each-ref", "--format=%(objectname) %(refname)", "refs/pull/*/head")
    return dict(sorted((int(line.split("/")[2]), line[:40]) for line in listed.splitlines()))


async def _answers(clone: Path, heads: Mapping[int, Sha], tip: Sha) -> dict[int, Presence]:
    async with open_source(Git(), str(clone)) as source:
        checker = PresenceChecker(source.repository, cache=GitCache(COMMAND_MEGABYTES))
        return await checker.pulls(heads, tip, tip)


def _report(truths: Mapping[int, Verdict], answers: Mapping[int, Presence]) -> bool:
    """Prints the score, and says whether it meets the target."""
    kinds: Counter[tuple[Fate, PresenceState]] = Counter()
    for number, (fate, reason) in truths.items():
        if (answer := answers[number]).state not in _RIGHT[fate]:
            kinds[fate, answer.state] += 1
            commits = " ".join(sha[:9] for sha in answer.commits[-3:])
            print(f"#{number} is {answer.state} [{commits}], but {fate} {reason}".strip())
    fates = Counter(fate for fate, _ in truths.values())
    print("The truth: " + ", ".join(f"{fates[fate]} {fate}" for fate in Fate))
    for (fate, state), count in kinds.most_common():
        print(f"{count:>5} {state}, but {fate}")
    right, undecided = len(truths) - kinds.total(), fates[Fate.UNDECIDED]
    false = sum(kinds[fate, PresenceState.PRESENT] for fate in Fate if fate is not Fate.UNDECIDED)
    print(
        f"Right: {right:,} of {len(truths):,}, {right / len(truths):.1%} "
        f"(target {LEAST_FOUND:.0%}); wrong: {kinds.total() - undecided}; "
        f"undecided: {undecided}; false present: {false} (target 0)"
    )
    return right / len(truths) >= LEAST_FOUND and not false


def _truths(clone: Path, size: int, draw: int) -> tuple[Sha, dict[int, Sha], dict[int, Verdict]]:
    """The default branch's tip, a sample of heads, and what is true of each."""
    with TemporaryDirectory() as scratch:
        history = History(clone, "HEAD", Path(scratch))
        judge, every = Judge(history), _heads(history)
        # Older pull requests were fast-forwarded, which leaves no trace of where they began.
        numbers = [number for number in every if number >= min(judge.named, default=0)]
        heads = {number: every[number] for number in _sample(numbers, size, draw)}
        return history.tip, heads, {n: judge.verdict(n, head) for n, head in heads.items()}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.presence_public", description=__doc__)
    parser.add_argument("clone", type=Path, help="a full clone with refs/pull/*")
    parser.add_argument("size", type=int, nargs="?", default=_SIZE, help="how many to sample")
    parser.add_argument("--draw", type=int, default=0, help="no two draws share a pull request")
    parser.add_argument("--cherry", action="store_true", help="also score `git cherry` (slow)")
    options = parser.parse_args()
    # The whole history is in memory, and each collection would walk it for nothing.
    gc.disable()
    tip, heads, truths = _truths(options.clone, options.size, options.draw)
    gc.enable()
    answers = asyncio.run(_answers(options.clone, heads, tip))
    met = _report(truths, answers)
    decided = {n: it.fate is Fate.STANDS for n, it in truths.items() if _RIGHT[it.fate]}
    present = {number for number in heads if answers[number].state is PresenceState.PRESENT}
    score("merge-train", [(stands, number in present) for number, stands in decided.items()])
    if options.cherry:
        found = partial(cherry_finds, options.clone, tip)
        score("git cherry", [(stands, found(heads[n])) for n, stands in decided.items()])
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
