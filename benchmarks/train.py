"""How many rounds of CI the train needs, beside other ways to run a merge queue.

    python -m benchmarks.train [--seeds 200]

All units are queued at the start, and every CI run takes one round. A candidate fails exactly when
it holds a bad unit. Every policy is the train's own scheduling code, given other slots or a fixed
batch size. The serial queue and the bisected batch have one slot, and the others four. Exits with 1
if the train needs more than 1.15 times the rounds of the best fixed size.
"""

import argparse
import random
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import fmean

from rules.keys import Branch, PullKey
from rules.train import builds, landing
from rules.train.candidates import CandidatePart, CiStatus, CiVerdict, PullMerge
from rules.train.causes import Cause, CheckNote, ReasonCode
from rules.train.entries import BranchTarget, QueuedPull, QueueEntry
from rules.train.events import EventKind, TrainUpdate
from rules.train.scheduler import Build, Land, Probe, next_step
from rules.train.state import Train

UNITS = 200
SLOTS = 4
RATES = (0.01, 0.05, 0.20)
SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 21, 25, 34, 50)
BISECTED_BATCH = 8
ALLOWED_RATIO = 1.15

_MAIN = Branch(1, "main")
_START = datetime(2000, 1, 1, tzinfo=UTC)
_GREEN = CiVerdict(CiStatus.PASSED)
_RED = CiVerdict(CiStatus.FAILED, Cause(ReasonCode.CHECKS_FAILED, _MAIN, checks=(CheckNote("ci"),)))
_QUEUE = tuple(
    QueueEntry(
        n, (QueuedPull(PullKey(1, n), str(n), _MAIN),), "main", "maintainer", _START, place=n
    )
    for n in range(1, UNITS + 1)
)


@dataclass(frozen=True)
class Cost:
    rounds: float
    runs: float
    wait: float
    """Rounds until a good unit has landed, on average."""


class Simulation:
    def __init__(self, bad: frozenset[int], slots: int, size: int | None) -> None:
        self.bad, self.slots, self.size = bad, slots, size
        self.train = Train(_QUEUE, entry_count=UNITS, place_count=UNITS)
        self.tip = "0"
        self.rounds = self.runs = 0
        self.landed: dict[int, int] = {}

    def run(self) -> Cost:
        self._schedule()
        while self.train.entries:
            self.rounds += 1
            for each in builds.find_unpushed(self.train, self._tracks()):
                self.runs += 1
                verdict = _GREEN if self.bad.isdisjoint(each.entries) else _RED
                self._keep(builds.record_verdict(self.train, each.id, verdict))
            self._schedule()
        if self.landed.keys() != {entry.id for entry in _QUEUE} - self.bad:
            raise AssertionError("a good unit did not land, or a bad one did")
        return Cost(self.rounds, self.runs, fmean(self.landed.values()))

    def _tracks(self) -> dict[Branch, BranchTarget]:
        return {_MAIN: BranchTarget(self.tip, slots=self.slots)}

    def _schedule(self) -> None:
        while step := next_step(self.train, self._tracks(), self.size):
            if isinstance(step, Land):
                self._keep(landing.record_intent(self.train, step.candidate))
                self.tip = step.candidate.parts[0].commit
                self._keep(landing.record_move(self.train, step.candidate.id, _MAIN, self.tip))
            elif isinstance(step, TrainUpdate):
                self._keep(step)
            else:
                parts = [self._merge(step)]
                self._keep(builds.record_build(self.train, step, parts, self._tracks(), _START))

    def _merge(self, step: Build | Probe) -> CandidatePart:
        if isinstance(step, Probe):
            return CandidatePart(_MAIN, step.tip, f"{step.tip}?", step.tip)
        commit, merges = self.tip, []
        for entry in step.entries:
            commit = str(hash((commit, entry.id)))
            merges.append(PullMerge(entry.id, entry.members[0].pull, str(entry.id), commit, commit))
        return CandidatePart(
            _MAIN, self.tip, commit, commit, tuple(merges), squash=commit, ci_on_commit=False
        )

    def _keep(self, update: TrainUpdate) -> None:
        self.train = update.train
        for event in update.events:
            if event.kind is EventKind.LANDED:
                self.landed.update((entry.id, self.rounds) for entry in event.entries)


def bad_units(rate: float, seed: int) -> frozenset[int]:
    chance = random.Random(seed)
    return frozenset(entry.id for entry in _QUEUE if chance.random() < rate)


def mean_cost(worlds: Sequence[frozenset[int]], slots: int, size: int | None) -> Cost:
    costs = [Simulation(bad, slots, size).run() for bad in worlds]
    return Cost(*(fmean(getattr(each, name) for each in costs) for name in Cost.__annotations__))


def best_fixed(worlds: Sequence[frozenset[int]], rate: float) -> tuple[int, Cost]:
    """Walks outwards from a likely size, each way until the rounds are 10% worse than the best."""
    start = min(range(len(SIZES)), key=lambda at: abs(SIZES[at] - 1 / (SLOTS * rate)))
    costs: dict[int, Cost] = {}
    for sizes in (SIZES[start:], SIZES[:start][::-1]):
        for size in sizes:
            costs[size] = mean_cost(worlds, SLOTS, size)
            if costs[size].rounds > 1.1 * min(each.rounds for each in costs.values()):
                break
    return min(costs.items(), key=lambda each: each[1].rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    seeds = parser.parse_args().seeds
    print(f"{UNITS} units, {SLOTS} slots, means over {seeds} seeds\n")
    print("| Bad | Policy | Rounds | CI runs | Wait, in rounds | Rounds / best fixed |")
    print("|---|---|---|---|---|---|")
    ratios = []
    for rate in RATES:
        worlds = [bad_units(rate, seed) for seed in range(seeds)]
        size, best = best_fixed(worlds, rate)
        costs = {
            "serial queue, one slot": mean_cost(worlds, 1, 1),
            "speculative window": best if size == 1 else mean_cost(worlds, SLOTS, 1),
            f"batch of {BISECTED_BATCH} and bisect, one slot": mean_cost(worlds, 1, BISECTED_BATCH),
            f"best fixed batch ({size})": best,
            "merge-train": mean_cost(worlds, SLOTS, None),
        }
        for name, cost in costs.items():
            figures = f"{cost.rounds:.1f} | {cost.runs:.1f} | {cost.wait:.1f}"
            print(f"| {rate:.0%} | {name} | {figures} | {cost.rounds / best.rounds:.3f} |")
        sys.stdout.flush()
        ratios.append(costs["merge-train"].rounds / best.rounds)
    sys.exit(max(ratios) > ALLOWED_RATIO)


if __name__ == "__main__":
    main()
