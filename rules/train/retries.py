"""Runs a unit again before it is blamed, and decides what is tested behind it meanwhile."""

from collections.abc import Sequence
from dataclasses import replace

from rules.train.candidates import Candidate, CiStatus
from rules.train.causes import FAILED_IN_CI
from rules.train.ci_diff import must_pass_as_is
from rules.train.ci_history import are_flaky
from rules.train.entries import BranchTargets, QueueEntry
from rules.train.events import EventKind, TrainEvent, TrainUpdate, emit
from rules.train.order import QueueOrder
from rules.train.state import Train


def retries_for(train: Train, failed: Candidate, targets: BranchTargets) -> int:
    """How many more runs this failure earns in all: as configured, or one if it is in doubt."""
    cause, checks = failed.verdict.cause, failed.failed_checks
    target = cause and cause.branch and cause.code in FAILED_IN_CI and targets.get(cause.branch)
    if not target:
        return 0
    if target.retries is not None:
        return target.retries
    # One check that fails for good would fail the next run too.
    unexplained = {(branch, name) for branch, name in checks if name not in failed.passed_on_heads}
    return int(bool(checks) and are_flaky(train.runs, unexplained))


def has_retry_left(train: Train, failed: Candidate, targets: BranchTargets) -> bool:
    """Whether its last entry, the only one that it can be blamed on, would be run again."""
    entry = train.entry(failed.entries[-1])
    return entry is not None and len(entry.failures) < retries_for(train, failed, targets)


def record_passes_on_heads(train: Train, number: int, names: frozenset[str]) -> TrainUpdate:
    candidate = train.candidate(number)
    if candidate is None:
        return TrainUpdate(train)
    return TrainUpdate(train.with_candidate(replace(candidate, passed_on_heads=names)))


def run_again(train: Train, failed: Candidate, targets: BranchTargets) -> TrainUpdate:
    """Count the failure of a candidate of one entry, and have another built in its place.

    Candidates behind stand on its commit. They stay of use if that commit can still land, so CI is
    then shown a new squash of it. Otherwise the commit itself is made anew.
    """
    (entry,) = train.entries_in(failed)
    assert failed.verdict.cause
    holding = [it for it in train.candidates if entry.id in it.entries]
    gone = [it for it in holding if it.entries == failed.entries and _has_failed(it)]
    behind = [it for it in holding if it.entries != failed.entries and not _has_failed(it)]
    keeps_commit = bool(behind) and not any(
        must_pass_as_is([entry], part, targets) for part in failed.moving_parts
    )
    wasted = [] if keeps_commit else behind
    events = [TrainEvent(EventKind.DISCARDED, train.entries_in(it), candidate=it) for it in wasted]
    failures, salt = (*entry.failures, failed.verdict.cause), entry.salt + (not keeps_commit)
    entry = replace(entry, failures=failures, salt=salt)
    train = train.with_entries([entry]).without_candidates([*gone, *wasted])
    return emit(train, TrainEvent(EventKind.RETRIED, (entry,), candidate=failed), *events)


def may_be_flake(
    train: Train, failed: Candidate, live: Sequence[Candidate], targets: BranchTargets
) -> bool:
    """Whether it is down to one unit that has a run to come, so that those behind may yet pass."""
    alone = any(it.entries == failed.entries[:-1] and not _has_failed(it) for it in live)
    return alone and has_retry_left(train, failed, targets)


def predict_retries(
    train: Train, queue: QueueOrder, live: Sequence[Candidate]
) -> TrainUpdate | None:
    """Have those behind a unit that is run again tested without it, while it will likely fail."""
    for entry, stack in zip(queue.order, queue.prefixes, strict=True):
        if entry.failures and stack.bit_count() == 1:
            holding = [it for it in live if entry.id in it.entries]
            if (likely := _is_likely_to_fail(train, entry, holding)) != entry.likely_to_fail:
                return TrainUpdate(train.with_entries([replace(entry, likely_to_fail=likely)]))
    return None


def _is_likely_to_fail(train: Train, entry: QueueEntry, holding: Sequence[Candidate]) -> bool:
    behind = [it for it in holding if len(it.entries) > 1]
    if entry.id in train.landing_entries or any(it.verdict.checks_passed for it in holding):
        return False
    if entry.likely_to_fail or not all(map(_has_failed, behind)):
        return entry.likely_to_fail  # Another guess would waste the runs that are under way.
    last = entry.failures[-1]
    flaky = last.branch and are_flaky(train.runs, {(last.branch, it) for it in last.check_names})
    return bool(behind) or len(entry.failures) > 1 or not flaky


def _has_failed(candidate: Candidate) -> bool:
    return candidate.verdict.outcome is CiStatus.FAILED
