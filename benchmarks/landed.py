"""`merge-train landed`, as a whole process with no cache, beside `git cherry` once for each PR.

Run `python -m benchmarks.landed [CLONE]`, where CLONE has refs/pull/*. It exits with 1 unless
`landed` is 10 times as fast for 300 PRs in 10,000 generated commits, and as fast on the clone.
On the generated commits, its answers must also meet the targets of `presence_generated`.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.histories import Fate, Generator
from benchmarks.presence_generated import LEAST_FOUND, cherry_finds, score
from rules.content import PresenceState

_ROUNDS = 3


def _timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU in all processes."""
    started, before = perf_counter(), os.times()
    work()
    return perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])


def _are_right(states: Mapping[int, str], fates: Mapping[int, Fate]) -> bool:
    answers = (
        (fate.present, states[number] == PresenceState.PRESENT) for number, fate in fates.items()
    )
    share, false = score("landed", answers)
    return share >= LEAST_FOUND and not false


def _compare(
    name: str, repository: Path, wanted: float, bytecode: str, fates: Mapping[int, Fate] | None
) -> bool:
    listing = ["git", "-C", str(repository), "for-each-ref", "--format=%(refname)"]
    heads = subprocess.check_output([*listing, "refs/pull/*/head"], text=True).split()
    command = [sys.executable, "-m", "bot", "landed", "--repo", str(repository), "--in", "HEAD"]
    # An installation holds compiled modules, and so does every round but the first.
    compiled = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
    answers: list[dict[int, str]] = []

    def landed() -> None:
        done = subprocess.run(
            [*command, "--json"], stdout=subprocess.PIPE, env=compiled, check=False
        )
        answers.append({int(n): each["state"] for n, each in json.loads(done.stdout).items()})
        assert len(answers[-1]) == len(heads)
        assert answers[-1] == answers[0]

    def cherry() -> None:
        for head in heads:
            cherry_finds(repository, "HEAD", head)

    rounds = [(_timed(landed), _timed(cherry)) for _ in range(_ROUNDS)]
    ours, theirs = min(each for each, _ in rounds), min(each for _, each in rounds)
    print(
        f"{name}, {len(heads)} PRs, best of {_ROUNDS}: landed {ours[0]:.2f} s ({ours[1]:.2f} s of "
        f"CPU), git cherry {theirs[0]:.2f} s ({theirs[1]:.2f} s of CPU): "
        f"{theirs[0] / ours[0]:.1f} times as fast, {wanted:g} wanted"
    )
    return (fates is None or _are_right(answers[0], fates)) and theirs[0] / ours[0] >= wanted


def main(clone: str | None = None) -> int:
    with TemporaryDirectory() as folder, TemporaryDirectory() as bytecode:
        met = [_compare(clone, Path(clone), 1, bytecode, None)] if clone else []
        generator = Generator(seed=0, pulls=300, commits=10_000, files=1000)
        generator.build(Path(folder))
        # As a clone would be. The pack that fast-import writes has poor deltas.
        subprocess.run(["git", "-C", folder, "repack", "-adfq"], check=True)
        met.append(
            _compare("10,000 generated commits", Path(folder), 10, bytecode, generator.fates)
        )
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
