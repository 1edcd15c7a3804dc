"""The latest runs of CI, and what they show: which checks are flaky, and how long a run takes."""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from statistics import median_high

from rules.keys import Branch
from rules.train.candidates import Candidate
from rules.train.entries import QueueEntry

RUNS_KEPT = 200
_RUNS_TIMED = 20
_CHECKS_KEPT = 20


@dataclass(frozen=True, slots=True)
class FinishedRun:
    """One result of a candidate's required checks."""

    candidate: int
    trees: str
    """The candidate's `verdict_key`."""
    branches: frozenset[Branch]
    failed: frozenset[tuple[Branch, str]] = frozenset()
    """Empty if it passed."""
    seconds: int | None = None
    """Only of a pass, as a failure may end early."""
    scopes: frozenset[str] = frozenset()
    """Those of its last entry, as each may have other jobs."""


@dataclass(frozen=True, slots=True)
class FlakyCheck:
    """A check that failed on trees which have also passed, in `flakes` of its branch's `runs`."""

    branch: Branch
    name: str
    flakes: int
    runs: int


def add_run(
    runs: tuple[FinishedRun, ...],
    candidate: Candidate,
    entries: Sequence[QueueEntry],
    now: datetime | None,
) -> tuple[FinishedRun, ...]:
    """Add the candidate's result, if CI has given one that is not there yet."""
    passed, failed = candidate.verdict.checks_passed, candidate.failed_checks
    # A bare tip that fails is broken, which is something else than flaky.
    if candidate.probe or candidate.reused or not (passed or failed):
        return runs
    earlier = [run for run in runs if run.candidate == candidate.id]
    if any(bool(run.failed) == bool(failed) for run in earlier):
        return runs
    began = candidate.pushed_at if passed and not earlier else None
    run = FinishedRun(
        candidate.id,
        candidate.verdict_key,
        frozenset(part.branch for part in candidate.moving_parts),
        frozenset(sorted(failed)[:_CHECKS_KEPT]),
        max(0, round((now - began).total_seconds())) if now and began else None,
        _scopes(entries[-1]) if entries else frozenset(),
    )
    return (*runs, run)[-RUNS_KEPT:]


def find_flaky_checks(runs: Sequence[FinishedRun]) -> list[FlakyCheck]:
    """The flakiest first. A failure whose trees were never run again counts as no flake."""
    passed = {run.trees for run in runs if not run.failed}
    flakes = Counter(check for run in runs if run.trees in passed for check in run.failed)
    totals = Counter(branch for run in runs for branch in run.branches) if flakes else Counter()
    found = (
        FlakyCheck(branch, name, count, max(count, totals[branch]))
        for (branch, name), count in sorted(flakes.items())
    )
    return sorted(found, key=lambda it: -it.flakes / it.runs)


def are_flaky(runs: Sequence[FinishedRun], checks: Set[tuple[Branch, str]]) -> bool:
    """Whether each of the checks has lately given both results on one tree."""
    return checks <= {(it.branch, it.name) for it in find_flaky_checks(runs)}


def usual_seconds(runs: Sequence[FinishedRun], entry: QueueEntry) -> int | None:
    """The median time of the latest passes on its slowest branch, in its scopes if any were."""
    medians, scopes = [], _scopes(entry)
    for branch in entry.branches:
        timed = [
            (it.seconds, it.scopes)
            for it in runs
            if it.seconds is not None and branch in it.branches
        ]
        if not timed:
            return None
        times = [time for time, where in timed if where == scopes] or [time for time, _ in timed]
        medians.append(median_high(times[-_RUNS_TIMED:]))
    return max(medians)


def _scopes(entry: QueueEntry) -> frozenset[str]:
    return frozenset(name for branch in entry.branches for name in entry.scopes_on(branch))
