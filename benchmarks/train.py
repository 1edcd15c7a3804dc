"""How many rounds of CI the train needs, beside other ways to run a merge queue.

    python -m benchmarks.train [--seeds N] [--only TABLE]

All units are queued at the start, and every CI run takes one round. Every policy is the train's own
scheduling code, given other slots or a fixed batch size. The serial queue and the bisected batch
have one slot, and the others four.

In the first table, a candidate fails exactly when it holds a bad unit, and that unit fails on its
own head too, so nothing is run again. In the second, bad units may pass on their heads, and any run
may fail by chance: a candidate's, a bare tip's, or a head's, which nobody then repeats.

Exits with 1 if the train needs more than 1.15 times the rounds of the best fixed size, or if with
default settings it drops more than 0.5% of good units where CI also runs on their heads. The
third table, and its target, are described in `scopes.py`.
"""

import argparse
import random
import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import fmean

from benchmarks.scopes import compare_scopes
from rules.keys import Branch, PullKey
from rules.train import builds, landing, queueing
from rules.train.candidates import Candidate, CandidatePart, CiStatus, CiVerdict, PullMerge
from rules.train.causes import Cause, CheckNote, ReasonCode
from rules.train.entries import BranchTarget, QueuedPull, QueueEntry
from rules.train.events import EventKind, TrainUpdate
from rules.train.retries import record_passes_on_heads
from rules.train.scheduler import Build, Land, Probe, next_step
from rules.train.state import Train

UNITS = 200
SLOTS = 4
RATES = (0.01, 0.05, 0.20)
SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 21, 25, 34, 50)
BISECTED_BATCH = 8
ALLOWED_RATIO = 1.15
FLAKY = 0.05
ALLOWED_DROPS = 0.005

_MAIN = Branch(1, "main")
_START = datetime(2000, 1, 1, tzinfo=UTC)
_CHECKS = frozenset(["ci"])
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
    retries: float
    dropped: float
    """The share of good units that did not land."""


@dataclass(frozen=True)
class Conditions:
    """How CI behaves, and what `train.retries` is."""

    flaky: float = 0
    """The chance that a run which should pass fails."""
    bad_heads_pass: float | None = 0
    """The share of bad units that fail only once merged. None: CI does not run on heads."""
    retries: int | None = None


class Simulation:
    def __init__(
        self, seed: int, rate: float, slots: int, size: int | None, ci: Conditions
    ) -> None:
        self.slots, self.size, self.ci = slots, size, ci
        self.chance = random.Random(seed)
        self.bad = frozenset(entry.id for entry in _QUEUE if self.chance.random() < rate)
        self.green_heads = {entry.id for entry in _QUEUE if self._passes_on_head(entry.id)}
        self.train = Train(_QUEUE, entry_count=UNITS, place_count=UNITS)
        self.tip = self.tree = "0"
        self.rounds = self.runs = self.retries = 0
        self.landed: dict[int, int] = {}

    def _passes_on_head(self, unit: int) -> bool:
        hidden, flake = self.chance.random(), self.chance.random() < self.ci.flaky
        if self.ci.bad_heads_pass is None or flake:
            return False
        return unit not in self.bad or hidden < self.ci.bad_heads_pass

    def run(self) -> Cost:
        self._schedule()
        while self.train.entries:
            self.rounds += 1
            for each in builds.find_unpushed(self.train, self._tracks()):
                self._test(each)
            self._schedule()
            if self.train.pauses:  # The tip is tested again, here at once.
                self._keep(queueing.retry(self.train, min(self.train.pauses[0].parked)))
                self._schedule()
        good = {entry.id for entry in _QUEUE} - self.bad
        if self.landed.keys() - good or (good - self.landed.keys() and not self.ci.flaky):
            raise AssertionError("a bad unit landed, or a good one did not with no flake to blame")
        dropped = 1 - len(self.landed) / len(good)
        return Cost(self.rounds, self.runs, fmean(self.landed.values()), self.retries, dropped)

    def _test(self, candidate: Candidate) -> None:
        self.runs += 1
        passes = self.bad.isdisjoint(candidate.entries) and self.chance.random() >= self.ci.flaky
        self._keep(builds.record_verdict(self.train, candidate.id, _GREEN if passes else _RED))
        if not (passes or candidate.probe) and candidate.entries[-1] in self.green_heads:
            self._keep(record_passes_on_heads(self.train, candidate.id, _CHECKS))

    def _tracks(self) -> dict[Branch, BranchTarget]:
        target = BranchTarget(self.tip, slots=self.slots, checks=_CHECKS, retries=self.ci.retries)
        return {_MAIN: target}

    def _schedule(self) -> None:
        while step := next_step(self.train, self._tracks(), self.size):
            if isinstance(step, Land):
                self._keep(landing.record_intent(self.train, step.candidate))
                self.tip, self.tree = step.candidate.parts[0].commit, step.candidate.parts[0].tree
                self._keep(landing.record_move(self.train, step.candidate.id, _MAIN, self.tip))
            elif isinstance(step, TrainUpdate):
                self._keep(step)
            elif isinstance(step, Build | Probe):
                parts = [self._merge(step)]
                self._keep(builds.record_build(self.train, step, parts, self._tracks(), _START))

    def _merge(self, step: Build | Probe) -> CandidatePart:
        if isinstance(step, Probe):
            return CandidatePart(_MAIN, step.tip, f"{step.tip}?", self.tree, checks=_CHECKS)
        commit, tree, merges = self.tip, self.tree, []
        for entry in step.entries:
            commit, tree = str(hash((commit, entry.id, entry.salt))), str(hash((tree, entry.id)))
            merges.append(PullMerge(entry.id, entry.members[0].pull, str(entry.id), commit, tree))
        return CandidatePart(
            _MAIN, self.tip, commit, tree, tuple(merges), _CHECKS, squash=commit, ci_on_commit=False
        )

    def _keep(self, update: TrainUpdate) -> None:
        self.train = update.train
        for event in update.events:
            self.retries += event.kind is EventKind.RETRIED
            if event.kind is EventKind.LANDED:
                self.landed.update((entry.id, self.rounds) for entry in event.entries)


def mean_cost(
    seeds: int, rate: float, slots: int, size: int | None, ci: Conditions = Conditions()
) -> Cost:
    costs = [Simulation(seed, rate, slots, size, ci).run() for seed in range(seeds)]
    return Cost(*(fmean(getattr(each, name) for each in costs) for name in Cost.__annotations__))


def best_fixed(seeds: int, rate: float) -> tuple[int, Cost]:
    """Walks outwards from a likely size, each way until the rounds are 10% worse than the best."""
    start = min(range(len(SIZES)), key=lambda at: abs(SIZES[at] - 1 / (SLOTS * rate)))
    costs: dict[int, Cost] = {}
    for sizes in (SIZES[start:], SIZES[:start][::-1]):
        for size in sizes:
            costs[size] = mean_cost(seeds, rate, SLOTS, size)
            if costs[size].rounds > 1.1 * min(each.rounds for each in costs.values()):
                break
    return min(costs.items(), key=lambda each: each[1].rounds)


def compare_policies(seeds: int) -> bool:
    """Prints the first table. True if the target is met."""
    print("| Bad | Policy | Rounds | CI runs | Wait, in rounds | Rounds / best fixed |")
    print("|---|---|---|---|---|---|")
    ratios = []
    for rate in RATES:
        size, best = best_fixed(seeds, rate)
        costs = {
            "serial queue, one slot": mean_cost(seeds, rate, 1, 1),
            "speculative window": best if size == 1 else mean_cost(seeds, rate, SLOTS, 1),
            f"batch of {BISECTED_BATCH} and bisect, one slot": mean_cost(
                seeds, rate, 1, BISECTED_BATCH
            ),
            f"best fixed batch ({size})": best,
            "merge-train": mean_cost(seeds, rate, SLOTS, None),
        }
        for name, cost in costs.items():
            figures = f"{cost.rounds:.1f} | {cost.runs:.1f} | {cost.wait:.1f}"
            print(f"| {rate:.0%} | {name} | {figures} | {cost.rounds / best.rounds:.3f} |")
        sys.stdout.flush()
        ratios.append(costs["merge-train"].rounds / best.rounds)
    return max(ratios) <= ALLOWED_RATIO


def measure_flakes(seeds: int) -> bool:
    """Prints the second table. True if the target is met."""
    print("| Bad | Flaky runs | Bad heads that pass | `retries` | Good units dropped ", end="")
    print("| Rounds | CI runs | Retries |\n|---|---|---|---|---|---|---|---|")
    kinds = Conditions(), Conditions(0, 1), Conditions(FLAKY, 1)
    rows = [(rate, ci) for rate in RATES for ci in kinds]
    rows += [(RATES[1], Conditions(FLAKY, share)) for share in (0.5, 0, None)]
    rows += [(RATES[1], Conditions(FLAKY, 1, retries)) for retries in (0, 1, 2)]
    met = True
    for rate, ci in rows:
        cost, share = mean_cost(seeds, rate, SLOTS, None, ci), ci.bad_heads_pass
        heads = "no CI on heads" if share is None else f"{share:.0%}"
        retries = "unset" if ci.retries is None else ci.retries
        given = f"{rate:.0%} | {ci.flaky:.0%} | {heads} | {retries}"
        figures = f"{cost.dropped:.2%} | {cost.rounds:.1f} | {cost.runs:.1f} | {cost.retries:.1f}"
        print(f"| {given} | {figures} |", flush=True)
        met &= cost.dropped <= ALLOWED_DROPS or ci.retries is not None or share is None
    return met


def main() -> None:
    tables = {
        "policies": (compare_policies, 200),
        "flakes": (measure_flakes, 30),
        "scopes": (compare_scopes, 20),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, help="unless given, those of the documented figures")
    parser.add_argument("--only", choices=tables)
    options = parser.parse_args()
    met = True
    for name, (table, usual) in tables.items():
        if options.only in (None, name):
            seeds = options.seeds or usual
            print(f"\n{UNITS} units, {SLOTS} slots, means over {seeds} seeds\n")
            met &= table(seeds)
    sys.exit(not met)


if __name__ == "__main__":
    main()
