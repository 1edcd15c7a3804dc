"""How often presence is right on generated histories, beside `git cherry`.

Run `python -m benchmarks.presence_generated [SEEDS]`. It exits with 1 on any false `present`, or
if fewer than 98% of the landed changes are found.
"""

import asyncio
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.histories import Fate, Generator
from bot.git.runner import Git
from bot.git.sources import open_source
from bot.query.landed import PresenceChecker
from rules.content import PresenceState

LEAST_FOUND = 0.98
_SEEDS = 40


@dataclass(frozen=True)
class Case:
    seed: int
    number: int
    fate: Fate
    state: PresenceState


async def cases(seed: int, path: Path) -> list[Case]:
    generator = Generator(seed, pulls=100, commits=600, files=45)
    generator.build(path)
    async with open_source(Git(), str(path)) as source:
        heads, (tip,) = await source.pulls(), await source.resolve(["main"])
        assert tip
        found = await PresenceChecker(source.repository).landed(list(heads.values()), tip, tip)
    return [
        Case(seed, number, generator.fates[number], presence.state)
        for number, presence in zip(heads, found, strict=True)
    ]


def cherry_finds(repository: Path, branch: str, head: str) -> bool:
    """Whether `git cherry` sees every commit of the head on the branch."""
    command = ["git", "-C", str(repository), "cherry", branch, head]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.returncode == 0 and "+" not in done.stdout


def score(name: str, answers: Iterable[tuple[bool, bool]]) -> tuple[float, int]:
    """Prints and returns the share found and the count of false answers, from (truth, answer)."""
    pairs = list(answers)
    landed = [answer for truth, answer in pairs if truth]
    others = [answer for truth, answer in pairs if not truth]
    share = sum(landed) / len(landed)
    print(
        f"{name:<12} found {sum(landed):,} of {len(landed):,} landed changes ({share:.1%}); "
        f"false present: {sum(others):,} of {len(others):,}"
    )
    return share, sum(others)


def main(seeds: int = _SEEDS) -> int:
    found: list[Case] = []
    cherry: list[tuple[bool, bool]] = []
    for seed in range(seeds):
        with TemporaryDirectory() as folder:
            new = asyncio.run(cases(seed, Path(folder)))
            found += new
            cherry += [
                (case.fate.present, cherry_finds(Path(folder), "main", f"pull/{case.number}/head"))
                for case in new
            ]
    answers = [(case.fate.present, case.state is PresenceState.PRESENT) for case in found]
    for case, (truth, answer) in zip(found, answers, strict=True):
        if truth != answer:
            print(f"seed {case.seed} #{case.number}: {case.fate} is {case.state}")
    share, false = score("merge-train", answers)
    score("git cherry", cherry)
    return int(share < LEAST_FOUND or false > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:2])))
