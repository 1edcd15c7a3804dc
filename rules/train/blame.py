"""Decides whose fault a failure is: the unit's, the branch's, or nobody's."""

from dataclasses import replace

from rules.keys import Branch
from rules.train.batching import add_results
from rules.train.candidates import Candidate, CiStatus
from rules.train.causes import FAILED_IN_CI, Cause, ReasonCode
from rules.train.entries import BranchTargets, QueueEntry, Stall
from rules.train.events import EventKind, TrainEvent, TrainUpdate, emit
from rules.train.order import stall_digest
from rules.train.queueing import drop
from rules.train.retries import has_retry_left, retries_for, run_again
from rules.train.state import LastFailure, QueuePause, Train

MAX_CANCELLATIONS = 3


def handle_failure(train: Train, candidate: Candidate, targets: BranchTargets) -> TrainUpdate:
    """Drop, park or retry the only entry of a failed candidate, or have the bare tip tested."""
    (entry,) = train.entries_in(candidate)
    cause = candidate.verdict.cause or Cause(ReasonCode.CHECKS_FAILED)
    train = train.without_candidates([candidate])
    if cause.code not in FAILED_IN_CI or cause.branch is None:
        return drop(train, entry, cause, candidate=candidate)
    pause = next((each for each in train.pauses if _same_check(each.cause, cause)), None)
    if pause and not (entry.hotfix or entry.partly_landed):
        parked = replace(pause, parked=pause.parked | {entry.id})
        return TrainUpdate(_with_pause(train, cause.branch, parked))
    if has_retry_left(train, candidate, targets):
        return run_again(train, candidate, targets)
    unrelated = (it.cause for it in train.last_failures if not it.pulls & entry.pulls)
    if (
        any(_same_check(earlier, cause) for earlier in unrelated)
        and not pause
        and not entry.partly_landed
    ):
        doubt = replace(cause, commit=targets[cause.branch].tip)
        return TrainUpdate(train.with_entries([replace(entry, pending_failure=doubt)]))
    return _blame(train, entry, cause, candidate)


def _same_check(one: Cause, other: Cause) -> bool:
    return one.branch == other.branch and bool(one.check_names & other.check_names)


def _blame(train: Train, entry: QueueEntry, cause: Cause, tested: Candidate | None) -> TrainUpdate:
    others = [each for each in train.last_failures if each.cause.branch != cause.branch]
    train = replace(train, last_failures=(*others, LastFailure(cause, entry.pulls)))
    return drop(add_results(train, "x"), entry, cause, candidate=tested)


def retry_or_stall(train: Train, candidate: Candidate, targets: BranchTargets) -> TrainUpdate:
    """Run CI again, or wait for a person, if it was cancelled or never began. Blame nobody."""
    entries = train.entries_in(candidate)
    cause = candidate.verdict.cause or Cause(ReasonCode.CHECKS_CANCELLED)
    train = train.without_candidates([candidate])
    again = [
        replace(each, salt=each.salt + 1, cancellations=each.cancellations + 1)
        for each in entries
        if each.id in candidate.last_entries
    ]
    exhausted = any(each.cancellations >= MAX_CANCELLATIONS for each in again)
    if candidate.verdict.outcome is CiStatus.CANCELLED and not exhausted:
        event = TrainEvent(EventKind.DISCARDED, entries, cause, candidate)
        return emit(train.with_entries(again), event)
    # Those ahead that have a candidate of their own may still get a verdict.
    ahead = (it for it in train.candidates if candidate.entries[-1] not in it.entries)
    tested = {each for other in ahead for each in other.entries}
    stalled = tuple(
        replace(
            each,
            stall=Stall(cause, stall_digest(each, targets)),
            place=train.place_count + offset,
            salt=each.salt + 1,
            cancellations=0,
        )
        for offset, each in enumerate(entries, start=1)
        if each.id not in tested
    )
    train = replace(train.with_entries(stalled), place_count=train.place_count + len(entries))
    return emit(train, TrainEvent(EventKind.STALLED, stalled, cause, candidate))


def handle_probes(train: Train, targets: BranchTargets) -> TrainUpdate | None:
    """Act on the CI results of bare tips."""
    for pause in train.pauses:
        if pause.branch not in targets or targets[pause.branch].tip != pause.tip:
            return _resume(train, pause)
    for probe in train.candidates:
        if probe.probe and (update := _judge_probe(train, probe, targets)):
            return update
    return None


def _judge_probe(train: Train, probe: Candidate, targets: BranchTargets) -> TrainUpdate | None:
    branch, tip = probe.parts[0].branch, probe.parts[0].base
    pause = next((it for it in train.pauses if (it.branch, it.tip) == (branch, tip)), None)
    doubted = [
        (each, each.pending_failure)
        for each in train.entries
        if each.pending_failure
        and (each.pending_failure.branch, each.pending_failure.commit) == (branch, tip)
    ]
    outcome, cause = probe.verdict.outcome, probe.verdict.cause
    if not pause and not doubted:
        return TrainUpdate(train.without_candidates([probe]))
    if outcome is CiStatus.PENDING:
        return None
    if pause and not doubted:
        return _resume(train, pause) if outcome is CiStatus.PASSED else None
    entry, doubt = doubted[0]
    if outcome is not CiStatus.FAILED or cause is None or not _same_check(cause, doubt):
        return _blame(train, entry, replace(doubt, commit=None, count=0), None)
    if not (pause or doubt.count) and retries_for(train, probe, targets):
        # A flake must not pause the queue either, so the tip gets one more run.
        again = (replace(it, pending_failure=replace(why, count=1)) for it, why in doubted)
        return TrainUpdate(train.with_entries(again).without_candidates([probe]))
    train = train.with_entries(replace(each, pending_failure=None) for each, _ in doubted)
    if pause or branch not in targets or targets[branch].tip != tip:
        return TrainUpdate(_retest(train, branch, {each.id for each, _ in doubted}))
    return _pause(train, probe, cause)


def _pause(train: Train, probe: Candidate, cause: Cause) -> TrainUpdate:
    branch, tip = probe.parts[0].branch, probe.parts[0].base
    parked = tuple(
        each
        for each in train.entries
        if branch in each.branches and not (each.hotfix or each.partly_landed or each.trial)
    )
    earlier = {pull for it in train.last_failures if it.cause.branch == branch for pull in it.pulls}
    pause = QueuePause(branch, tip, cause, frozenset(each.id for each in parked))
    why = replace(cause, commit=tip, others=tuple(sorted(earlier)))
    train = _with_pause(train, branch, pause)
    return emit(train, TrainEvent(EventKind.PAUSED, parked, why, probe))


def _resume(train: Train, pause: QueuePause) -> TrainUpdate:
    train = _retest(_with_pause(train, pause.branch, None), pause.branch, set(pause.parked))
    parked = tuple(each for each in train.entries if each.id in pause.parked)
    return emit(train, TrainEvent(EventKind.RESUMED, parked, pause.cause))


def _retest(train: Train, branch: Branch, entries: set[int]) -> Train:
    """Forget the failures that a broken branch caused."""
    fresh = (
        replace(each, salt=each.salt + 1, failures=(), likely_to_fail=False)
        for each in train.entries
        if each.id in entries
    )
    others = tuple(each for each in train.last_failures if each.cause.branch != branch)
    return replace(train.with_entries(fresh).without_failures(), last_failures=others)


def _with_pause(train: Train, branch: Branch, pause: QueuePause | None) -> Train:
    others = tuple(each for each in train.pauses if each.branch != branch)
    return replace(train, pauses=(*others, pause) if pause else others)
