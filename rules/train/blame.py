"""Decides whose fault a failure is: the unit's, the branch's, or nobody's."""

from collections.abc import Sequence
from dataclasses import replace

from rules.keys import Branch, PullKey, Sha
from rules.train.batching import add_results
from rules.train.candidates import Candidate, CandidatePart, CiStatus
from rules.train.causes import FAILED_IN_CI, Cause, ReasonCode
from rules.train.entries import BranchTargets, QueueEntry, Stall
from rules.train.events import EventKind, TrainEvent, TrainUpdate, emit
from rules.train.order import stall_digest
from rules.train.queueing import drop
from rules.train.retries import has_retry_left, retries_for, run_again
from rules.train.scopes import overlap, scopes_on, union
from rules.train.state import LastFailure, QueuePause, ScopedLanding, Train

MAX_CANCELLATIONS = 3
_LANDINGS_KEPT = 20


def handle_failure(train: Train, candidate: Candidate, targets: BranchTargets) -> TrainUpdate:
    """Drop, park or retry the only entry of a failed candidate, or have the bare tip tested."""
    (entry,) = train.entries_in(candidate)
    cause = candidate.verdict.cause or Cause(ReasonCode.CHECKS_FAILED)
    train = train.without_candidates([candidate])
    if cause.code not in FAILED_IN_CI or cause.branch is None:
        return drop(train, entry, cause, candidate=candidate)
    pause = next((each for each in train.pauses if _same_check(each.cause, cause)), None)
    if pause and not (entry.hotfix or entry.partly_landed):
        scopes = union([pause.scopes, entry.scopes_on(cause.branch)])
        parked = replace(pause, parked=pause.parked | {entry.id}, scopes=scopes)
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
    scopes = entry.scopes_on(cause.branch) if cause.branch else frozenset()
    others = _failures_outside(train, cause.branch, scopes)
    train = replace(train, last_failures=(*others, LastFailure(cause, entry.pulls, scopes)))
    return drop(add_results(train, "x"), entry, cause, candidate=tested)


def _failures_outside(
    train: Train, branch: Branch | None, scopes: frozenset[str]
) -> tuple[LastFailure, ...]:
    kept = train.last_failures
    return tuple(it for it in kept if it.cause.branch != branch or not overlap(it.scopes, scopes))


def note_landing(
    train: Train, part: CandidatePart, commit: Sha, entries: Sequence[QueueEntry]
) -> Train:
    """A landing shows that the branch works, but only in its own scopes."""
    scopes = scopes_on(part.branch, entries)
    suspect = {branch for branch, _ in _suspect_tips(train)}
    new = [ScopedLanding(part.branch, part.base, commit, scopes)] if scopes else []
    landings = tuple(it for it in (*train.scoped_landings, *new) if it.branch in suspect)
    failures = _failures_outside(train, part.branch, scopes)
    return replace(train, last_failures=failures, scoped_landings=landings[-_LANDINGS_KEPT:])


def _suspect_tips(train: Train) -> dict[tuple[Branch, Sha], frozenset[str]]:
    """Each tip that is paused or in doubt, with the scopes that have failed on it."""
    found = {(pause.branch, pause.tip): pause.scopes for pause in train.pauses}
    for entry in train.entries:
        if (doubt := entry.pending_failure) and doubt.branch and doubt.commit:
            key, own = (doubt.branch, doubt.commit), entry.scopes_on(doubt.branch)
            found[key] = union([found.get(key, own), own])
    return found


def _follow_tips(train: Train, targets: BranchTargets) -> TrainUpdate | None:
    """Move a pause or a doubt, with its probe, past the landings in other scopes."""
    for (branch, old), scopes in _suspect_tips(train).items():
        if branch not in targets or not targets[branch].scopes:
            continue
        reached, tip = {old}, targets[branch].tip
        for it in train.scoped_landings:
            if it.branch == branch and it.base in reached and not overlap(it.scopes, scopes):
                reached.add(it.commit)
        if tip != old and tip in reached:
            return TrainUpdate(_with_suspect_tip(train, branch, old, tip))
    return None


def _with_suspect_tip(train: Train, branch: Branch, old: Sha, new: Sha) -> Train:
    train = train.with_entries(
        replace(it, pending_failure=replace(doubt, commit=new))
        for it in train.entries
        if (doubt := it.pending_failure) and (doubt.branch, doubt.commit) == (branch, old)
    )
    for it in train.candidates:
        if it.probe and (it.parts[0].branch, it.parts[0].base) == (branch, old):
            train = train.with_candidate(replace(it, parts=(replace(it.parts[0], base=new),)))
    for pause in train.pauses:
        if (pause.branch, pause.tip) == (branch, old):
            train = _with_pause(train, branch, replace(pause, tip=new))
    return train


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
    if train.scoped_landings and (followed := _follow_tips(train, targets)):
        return followed
    for pause in train.pauses:
        moved = pause.branch not in targets or targets[pause.branch].tip != pause.tip
        if moved and not pause.forced:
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
        if outcome is CiStatus.PASSED:
            return _resume(train, pause, probe if pause.forced else None)
        if pause.is_untested and cause and cause.code is ReasonCode.CHECKS_FAILED:
            return _pause(train, probe, cause, frozenset(), pause.forced)
        return None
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
    return _pause(train, probe, cause, scopes_on(branch, (each for each, _ in doubted)))


def _pause(
    train: Train,
    probe: Candidate,
    cause: Cause,
    scopes: frozenset[str],
    forced: frozenset[PullKey] = frozenset(),
) -> TrainUpdate:
    branch, tip = probe.parts[0].branch, probe.parts[0].base
    parked = tuple(
        each
        for each in train.entries
        if branch in each.branches and not (each.hotfix or each.partly_landed or each.trial)
        if overlap(each.scopes_on(branch), scopes)
    )
    earlier = {pull for it in train.last_failures if it.cause.branch == branch for pull in it.pulls}
    pause = QueuePause(branch, tip, cause, frozenset(each.id for each in parked), scopes, forced)
    why = replace(cause, commit=tip, others=tuple(sorted(earlier)))
    here = (pull for pull in forced if pull.repo == branch.repo)
    train = _with_pause(train, branch, pause)
    return emit(train, TrainEvent(EventKind.PAUSED, parked, why, probe, about=tuple(sorted(here))))


def follow_forced_tip(train: Train, pause: QueuePause, tip: Sha | None) -> TrainUpdate:
    """An untested tip stays so wherever it moves. With no `tip`, the branch has gone for good.

    An empty one keeps the pause, with no probe, for a branch that may come back to a channel.
    """
    if pause not in train.pauses or tip == pause.tip:
        return TrainUpdate(train)
    if not pause.is_untested:
        return _resume(train, pause)
    kept = None if tip is None else replace(pause, tip=tip)
    return TrainUpdate(_with_pause(train, pause.branch, kept))


def _resume(train: Train, pause: QueuePause, passed: Candidate | None = None) -> TrainUpdate:
    """`passed` is a probe that ran every job, which a release may then rely on."""
    train = _retest(_with_pause(train, pause.branch, None), pause.branch, set(pause.parked))
    parked = tuple(each for each in train.entries if each.id in pause.parked)
    return emit(train, TrainEvent(EventKind.RESUMED, parked, pause.cause, passed))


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
