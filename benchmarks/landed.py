"""`merge-train landed`, as a whole process with no cache, beside `git cherry` once for each PR.

Run `python -m benchmarks.landed [CLONE] [--sample]`, where CLONE has refs/pull/*. It exits with 1
unless `landed` is 2 times as fast for all of the clone's PRs, or 20 times for a sample of 300.
With no clone, it must be 10 times as fast for 300 PRs in 10,000 generated commits, and its answers
must meet the targets of `presence_generated`.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import MERGE_TRAIN, Cost, compiled, timed
from benchmarks.histories import Fate, Generator
from benchmarks.presence_generated import LEAST_FOUND, score
from rules.content import PresenceState

SAMPLE = 300
_ROUNDS = 3
_STEADY_SECONDS = 10
"""A baseline that takes this long is run only once."""


def _are_right(states: Mapping[int, str], fates: Mapping[int, Fate]) -> bool:
    answers = (
        (fate.present, states[number] == PresenceState.PRESENT) for number, fate in fates.items()
    )
    share, false = score("landed", answers)
    return share >= LEAST_FOUND and not false


def _pulls(repository: str, sample: bool) -> list[int]:
    """A sample is spread evenly from the oldest to the newest."""
    listing = ["git", "-C", repository, "for-each-ref", "--format=%(refname)", "refs/pull/*/head"]
    refs = subprocess.check_output(listing, text=True).split()
    numbers = sorted(int(ref.split("/")[2]) for ref in refs)
    count = min(SAMPLE, len(numbers)) if sample else len(numbers)
    return [numbers[place * len(numbers) // count] for place in range(count)]


def _cherry(repository: str, pulls: list[int]) -> Cost:
    command = ["git", "-C", repository, "cherry", "HEAD"]
    costs = [timed([*command, f"refs/pull/{number}/head"])[0] for number in pulls]
    return Cost(sum(it.seconds for it in costs), sum(it.cpu_seconds for it in costs), 0)


def _compare(
    name: str, repository: str, pulls: list[int], wanted: float
) -> tuple[bool, dict[int, str]]:
    """Whether `landed` is fast enough, and its answers."""
    command = [*MERGE_TRAIN, "landed", "--repo", repository, "--in", "HEAD", "--json", *pulls]
    runs, baselines = [timed(command)], [_cherry(repository, pulls)]
    for _ in range(_ROUNDS - 1):
        runs.append(timed(command))
        if baselines[0].seconds < _STEADY_SECONDS:
            baselines.append(_cherry(repository, pulls))
    (ours, printed), theirs = min(runs), min(baselines)
    states = {int(number): each["state"] for number, each in json.loads(printed).items()}
    if [*states] != pulls or any(other != printed for _, other in runs):
        raise SystemExit("The answers of `landed` are incomplete, or differ from run to run.")
    ratio = theirs.seconds / ours.seconds
    print(
        f"{name}, {len(pulls)} PRs: landed {ours}, git cherry {theirs}: "
        f"{ratio:.1f} times as fast, {wanted:g} wanted"
    )
    return ratio >= wanted, states


def _generated() -> bool:
    with TemporaryDirectory() as folder:
        generator = Generator(seed=0, pulls=300, commits=10_000, files=1000)
        generator.build(Path(folder))
        # As a clone would be. The pack that fast-import writes has poor deltas.
        subprocess.run(["git", "-C", folder, "repack", "-adfq"], check=True)
        fast, states = _compare("10,000 generated commits", folder, _pulls(folder, False), 10)
    return _are_right(states, generator.fates) and fast


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.landed", description=__doc__)
    parser.add_argument("clone", nargs="?")
    parser.add_argument("--sample", action="store_true", help=f"only {SAMPLE} of its PRs")
    options = parser.parse_args()
    with compiled("landed"):
        if clone := options.clone:
            pulls = _pulls(clone, options.sample)
            met, _ = _compare(clone, clone, pulls, 20 if options.sample else 2)
        else:
            met = _generated()
    sys.exit(not met)


if __name__ == "__main__":
    main()
