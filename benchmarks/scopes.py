"""How long units wait with `scopes`, and in one line. A table of `benchmarks.train`.

Units are queued at random times. Each changes one of four scopes, chosen evenly, or else a file
outside all. A run takes as long as the slowest scope in its diff, in one line too, and fails
exactly when it holds a bad unit. Both ways are the train's own scheduling code.

`slots` counts for each scope, so scopes may run four times as many candidates at once. One line is
therefore also given 16 slots, and scopes are also given one each.
"""

import random
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from statistics import fmean

from rules.keys import Branch, PullKey
from rules.train import builds, landing, overtaking
from rules.train.candidates import Candidate, CandidatePart, CiStatus, CiVerdict, PullMerge
from rules.train.causes import Cause, CheckNote, ReasonCode
from rules.train.entries import BranchTarget, EntryId, QueuedPull, QueueEntry
from rules.train.events import EventKind, TrainUpdate
from rules.train.scheduler import Build, Land, Probe, Rebase, next_step
from rules.train.state import Train

UNITS = 200
MINUTES = {"docs": 2, "web": 5, "api": 15, "core": 45}
BAD = 0.05
WORKLOADS = ((10, 0.0), (30, 0.0), (10, 0.1))
"""Units an hour, and the share of them that touch all scopes. The target is for those with none."""
ALLOWED_RATIO = 0.5

_MAIN = Branch(1, "main")
_START = datetime(2000, 1, 1, tzinfo=UTC)
_GREEN = CiVerdict(CiStatus.PASSED)
_RED = CiVerdict(CiStatus.FAILED, Cause(ReasonCode.CHECKS_FAILED, _MAIN, checks=(CheckNote("ci"),)))


@dataclass(frozen=True)
class Unit:
    queued_at: float
    scopes: frozenset[str]
    bad: bool


@dataclass(frozen=True)
class Cost:
    wait: float
    """Minutes from the queueing of a good unit to its landing, on average."""
    runner_minutes: float
    """For each unit. Each scope in a run's diff takes a runner, until it ends or is discarded."""


def make_units(per_hour: int, wide: float, seed: int, count: int = UNITS) -> dict[EntryId, Unit]:
    chance, now, units = random.Random(seed), 0.0, {}
    for number in range(1, count + 1):
        now += chance.expovariate(per_hour / 60)
        scopes = list(MINUTES) if chance.random() < wide else [chance.choice(list(MINUTES))]
        units[number] = Unit(now, frozenset(scopes), chance.random() < BAD)
    return units


class Simulation:
    def __init__(self, units: dict[EntryId, Unit], slots: int, scoped: bool) -> None:
        self.units, self.slots, self.scoped = units, slots, scoped
        self.train, self.tip = Train(), "0"
        self.now = self.runner_minutes = 0.0
        self.content = {self.tip: frozenset[EntryId]()}
        self.running: dict[int, tuple[float, list[int]]] = {}
        """For each candidate, when its run began, and the length of each job."""
        self.waits: dict[EntryId, float] = {}

    def run(self) -> Cost:
        coming = sorted(self.units, reverse=True)
        while coming or self.train.entries:
            ends = [(began + max(jobs), it) for it, (began, jobs) in self.running.items()]
            arrival = [(self.units[it].queued_at, 0) for it in coming[-1:]]
            self.now, number = min(ends + arrival)
            if candidate := self.train.candidate(number):
                self._end_run(number)
                bad = any(self.units[it].bad for it in self.content[candidate.parts[0].commit])
                self._keep(builds.record_verdict(self.train, number, _RED if bad else _GREEN))
            else:
                self._queue(coming.pop())
            self._schedule()
        if self.waits.keys() != {number for number, it in self.units.items() if not it.bad}:
            raise AssertionError("a good unit did not land, or a bad one did")
        return Cost(fmean(self.waits.values()), self.runner_minutes / len(self.units))

    def _queue(self, number: EntryId) -> None:
        member, own = QueuedPull(PullKey(1, number), str(number), _MAIN), self.units[number].scopes
        scopes = frozenset((_MAIN, name) for name in own if self.scoped and len(own) == 1)
        entry = QueueEntry(number, (member,), "main", "ann", _START, place=number, scopes=scopes)
        self.train = replace(self.train, entries=(*self.train.entries, entry))

    def _targets(self) -> dict[Branch, BranchTarget]:
        scopes = frozenset(MINUTES if self.scoped else ())
        return {_MAIN: BranchTarget(self.tip, slots=self.slots, scopes=scopes)}

    def _schedule(self) -> None:
        while step := next_step(self.train, self._targets()):
            if isinstance(step, Land):
                self._keep(landing.record_intent(self.train, step.candidate))
                self.tip = step.candidate.parts[0].commit
                self._keep(landing.record_move(self.train, step.candidate.id, _MAIN, self.tip))
            elif isinstance(step, Rebase):
                self._rebase(step.candidate)
            elif isinstance(step, TrainUpdate):
                self._keep(step)
            else:
                parts = [self._build(step)]
                self._keep(builds.record_build(self.train, step, parts, self._targets(), _START))
        for number in [it for it in self.running if not self.train.candidate(it)]:
            self._end_run(number)
        for candidate in builds.find_unpushed(self.train, self._targets()):
            suspect = builds.find_suspect(self.train, _MAIN)
            shown = candidate.entries or ([suspect.id] if suspect else self.units)
            jobs = [MINUTES[name] for name in self._scopes(frozenset(shown))]
            self.running[candidate.id] = self.now, jobs
            self._keep(builds.record_push(self.train, candidate.id, _START))

    def _scopes(self, units: frozenset[EntryId]) -> set[str]:
        return {name for it in units for name in self.units[it].scopes}

    def _end_run(self, number: int) -> None:
        began, jobs = self.running.pop(number)
        self.runner_minutes += sum(min(job, self.now - began) for job in jobs)

    def _build(self, step: Build | Probe) -> CandidatePart:
        if isinstance(step, Build):
            return self._merge(step.entries)
        self.content[f"{step.tip}?"] = self.content[step.tip]
        return CandidatePart(_MAIN, step.tip, f"{step.tip}?", step.tip)

    def _merge(self, entries: tuple[QueueEntry, ...]) -> CandidatePart:
        commit, merges = self.tip, []
        for entry in entries:
            content, commit = self.content[commit] | {entry.id}, str(hash((commit, entry.id)))
            self.content[commit] = content
            merges.append(PullMerge(entry.id, entry.members[0].pull, str(entry.id), commit, commit))
        return CandidatePart(
            _MAIN, self.tip, commit, commit, tuple(merges), squash=commit, ci_on_commit=False
        )

    def _rebase(self, candidate: Candidate) -> None:
        part = overtaking.with_run_of(
            candidate.parts[0], self._merge(self.train.entries_in(candidate))
        )
        if part is None or part.tested_as is None:
            raise AssertionError("other units make its commits")
        differing = self._scopes(self.content[part.commit] ^ self.content[part.tested_as])
        holds = differing.isdisjoint(self._scopes(frozenset(candidate.entries)))
        self._keep(overtaking.record_rebase(self.train, candidate.id, [part] if holds else []))

    def _keep(self, update: TrainUpdate) -> None:
        self.train = update.train
        for event in update.events:
            if event.kind is EventKind.LANDED:
                self.waits |= {
                    it.id: self.now - self.units[it.id].queued_at for it in event.entries
                }


def mean_cost(worlds: list[dict[EntryId, Unit]], slots: int, scoped: bool) -> Cost:
    costs = [Simulation(units, slots, scoped).run() for units in worlds]
    return Cost(fmean(it.wait for it in costs), fmean(it.runner_minutes for it in costs))


def compare_scopes(seeds: int) -> bool:
    """Prints the table. True if scopes halve the wait of one line with the same `slots`."""
    columns = "Wait, in minutes | Runner minutes | Wait / one line's with 4 and 16 slots"
    print(f"| Units an hour | Touch all | Policy | {columns} |")
    print("|---|---|---|---|---|---|")
    met = True
    for per_hour, wide in WORKLOADS:
        worlds = [make_units(per_hour, wide, seed) for seed in range(seeds)]
        few, many = (mean_cost(worlds, slots, scoped=False) for slots in (4, 16))
        scoped = mean_cost(worlds, 4, scoped=True)
        costs = {
            "one line, 4 slots": few,
            "one line, 16 slots": many,
            "scopes, 1 slot each": mean_cost(worlds, 1, scoped=True),
            "scopes, 4 slots each": scoped,
        }
        for name, cost in costs.items():
            figures = f"{cost.wait:.1f} | {cost.runner_minutes:.1f}"
            ratios = f"{cost.wait / few.wait:.2f}, {cost.wait / many.wait:.2f}"
            print(f"| {per_hour} | {wide:.0%} | {name} | {figures} | {ratios} |", flush=True)
        met &= bool(wide) or scoped.wait <= ALLOWED_RATIO * few.wait
    return met
