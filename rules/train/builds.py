"""Records each stage of a candidate's build: merged, pushed, and judged by CI."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from rules.keys import Branch
from rules.train.candidates import Candidate, CandidatePart, CiRun, CiStatus, CiVerdict
from rules.train.causes import Cause, ReasonCode
from rules.train.ci_diff import is_in_ci_diff
from rules.train.ci_history import add_run
from rules.train.entries import BranchTargets, QueueEntry
from rules.train.events import EventKind, TrainEvent, TrainUpdate, emit
from rules.train.queueing import drop
from rules.train.scheduler import Build, Probe, missing_sign_offs
from rules.train.scopes import share_a_scope
from rules.train.state import Train

CANDIDATE_PREFIX = "merge-train"
_NAME = re.compile(rf"{CANDIDATE_PREFIX}/(.+)/[0-9]+")
_VERDICTS_KEPT = 100
_MERGE_FAILURES = (ReasonCode.CONFLICT, ReasonCode.CANNOT_REBASE, ReasonCode.NOTHING_TO_MERGE)


def candidate_channel(name: str) -> str | None:
    """The channel, if this branch is named like a candidate."""
    found = _NAME.fullmatch(name)
    return found[1] if found else None


def record_build(
    train: Train,
    step: Build | Probe,
    parts: Sequence[CandidatePart],
    targets: BranchTargets,
    at: datetime,
) -> TrainUpdate:
    """Record a candidate. That comes before its push, so that no branch is ever orphaned."""
    number = train.candidate_count + 1
    if isinstance(step, Probe):
        channel = min(targets[step.branch].channels, default=step.branch.name)
        entries: tuple[QueueEntry, ...] = ()
    else:
        channel, entries = step.entries[-1].channel, step.entries
    name, ids = f"{CANDIDATE_PREFIX}/{channel}/{number}", tuple(each.id for each in entries)
    if any(entry.forced for entry in entries):
        parts = [replace(part, untested=True) for part in parts]
    candidate = Candidate(number, name, ids, tuple(parts), built_at=at, probe=not entries)
    known = _known_verdict(train, candidate, targets) if entries and not entries[-1].trial else None
    if known:
        candidate = replace(candidate, verdict=known, reused=True)
    if any(len(part.tested_commits) > 1 for part in parts):
        number += 1
        candidate = replace(candidate, squash_name=f"{CANDIDATE_PREFIX}/{channel}/{number}")
    train = replace(train, candidates=(*train.candidates, candidate), candidate_count=number)
    if known and any(part.commit != part.base for part in parts):
        entries = train.entries_in(candidate)
        return emit(train, TrainEvent(EventKind.REUSED, entries, known.cause, candidate))
    return TrainUpdate(train)


def record_bot_fault(
    train: Train, step: Build | Probe, targets: BranchTargets, at: datetime
) -> TrainUpdate:
    """Fail a candidate that a fault of ours kept from being built. Bisection finds the unit."""
    parts = [CandidatePart(step.branch, step.tip, step.tip, "")] if isinstance(step, Probe) else []
    train = record_build(train, step, parts, targets, at).train
    candidate = train.candidates[-1]
    failed = replace(candidate, verdict=bot_fault_verdict(train, candidate), reused=False)
    return TrainUpdate(train.with_candidate(failed))


def bot_fault_verdict(train: Train, candidate: Candidate) -> CiVerdict:
    last = (entry.members[0].pull for entry in train.entries_in(candidate)[-1:])
    return CiVerdict(CiStatus.FAILED, Cause(ReasonCode.BOT_FAULT, pull=next(last, None)))


def find_suspect(train: Train, branch: Branch) -> QueueEntry | None:
    """The entry whose failure the branch's bare tip is tested for."""
    if any(pause.forced for pause in train.pauses if pause.branch == branch):
        return None  # Every job must run.
    if doubted := [
        it for it in train.entries if it.pending_failure and it.pending_failure.branch == branch
    ]:
        return doubted[0]
    parked = {entry for pause in train.pauses if pause.branch == branch for entry in pause.parked}
    ready = (it for it in train.entries if it.id in parked and it.place is not None)
    return min(ready, key=lambda it: it.place or 0, default=None)


def record_rebuild(train: Train, number: int, part: CandidatePart) -> TrainUpdate:
    """Replace a part whose commits were lost. Its CI runs hold if the tree is the same."""

    def rebuilt(candidate: Candidate) -> Candidate:
        if candidate.id != number:
            return candidate
        parts = (part if has_same_content(each, part) else each for each in candidate.parts)
        return replace(candidate, parts=tuple(parts))

    landings = tuple(replace(each, candidate=rebuilt(each.candidate)) for each in train.landings)
    lost = [it for it in train.candidates if it.id == number and part not in rebuilt(it).parts]
    train = replace(train, candidates=tuple(map(rebuilt, train.candidates)), landings=landings)
    return TrainUpdate(train.without_candidates(lost))


def has_same_content(one: CandidatePart, other: CandidatePart) -> bool:
    def content(part: CandidatePart) -> object:
        return part.branch, part.base, part.tree, [(it.pull, it.head) for it in part.merges]

    return content(one) == content(other)


def _known_verdict(train: Train, candidate: Candidate, targets: BranchTargets) -> CiVerdict | None:
    if all(part.commit == part.base for part in candidate.parts):
        return CiVerdict(CiStatus.PASSED)  # Nothing would move.
    if candidate.untested or not all(targets[it.branch].reuses_ci for it in candidate.parts):
        return None
    known = dict(train.verdicts).get(candidate.verdict_key)
    if known and known.outcome is CiStatus.FAILED and train.entries_in(candidate)[-1].failures:
        return None  # It is owed a real run.
    if known is None or known.outcome is not CiStatus.PASSED:
        return known
    bases = {part.branch: part.base for part in candidate.parts}
    return known if known.run and dict(known.run.bases) == bases else None


def record_merge_failure(train: Train, step: Build, culprit: int, cause: Cause) -> TrainUpdate:
    """Set aside an entry that did not merge, or drop it if nothing ahead can be the reason."""
    entry = train.entry(culprit)
    if entry is None or entry.id in train.landing_entries:
        return TrainUpdate(train)
    earlier = step.entries[: [each.id for each in step.entries].index(culprit)]
    ahead = frozenset(
        each.id
        for each in earlier
        if each.branches & entry.branches or each.pulls.intersection(entry.follows)
    )
    ahead |= {awaited for held, awaited in step.held if held == culprit}
    if ahead and cause.code in _MERGE_FAILURES:
        # One in another scope is ahead only in this candidate. It must be so in the queue too.
        beside = (it for it in earlier if it.branches & entry.branches)
        wide = entry.touches_all or not all(share_a_scope(it, entry) for it in beside)
        clashing = replace(entry, conflicts_with=ahead, touches_all=wide)
        return TrainUpdate(train.with_entries([clashing]))
    return drop(train, entry, cause)


def find_unpushed(train: Train, targets: BranchTargets) -> list[Candidate]:
    """Candidates that CI, or someone who must sign off, has to see."""
    return [
        each
        for each in train.candidates
        if each.pushed_at is None
        and all(part.branch in targets for part in each.open_parts)
        and (
            each.verdict.outcome is CiStatus.PENDING
            or (each.verdict.outcome is CiStatus.PASSED and missing_sign_offs(train, each, targets))
        )
    ]


def record_push(train: Train, number: int, at: datetime) -> TrainUpdate:
    candidate = train.candidate(number)
    if candidate is None:
        return TrainUpdate(train)
    # A push starts CI, and no earlier pass may outvote what that says.
    candidate = replace(candidate, pushed_at=at, verdict=CiVerdict(), reused=False)
    if candidate.untested:
        return TrainUpdate(train.with_candidate(candidate))
    event = TrainEvent(EventKind.TESTING, train.entries_in(candidate), candidate=candidate)
    return emit(train.with_candidate(candidate), event)


def record_verdict(
    train: Train, number: int, verdict: CiVerdict, at: datetime | None = None
) -> TrainUpdate:
    """Record what CI says now. A job that is run again can take a verdict back."""
    old = train.candidate(number)
    # With no open part, it has all landed under another, and nothing was left to read.
    if old is None or old.verdict == verdict or not old.open_parts:
        return TrainUpdate(train)
    candidate = replace(old, verdict=verdict)
    if candidate.untested:  # It is no result of CI, so it is neither kept nor told.
        return TrainUpdate(train.with_candidate(candidate))
    runs = add_run(train.runs, candidate, train.entries_in(candidate), at)
    train = replace(train.with_candidate(candidate), runs=runs)
    if verdict.outcome is old.verdict.outcome:
        return TrainUpdate(train)
    if not candidate.probe:
        train = _store_verdict(train, candidate)
    if verdict.outcome not in (CiStatus.PASSED, CiStatus.FAILED):
        return TrainUpdate(train)
    kind = EventKind.PASSED if verdict.outcome is CiStatus.PASSED else EventKind.FAILED
    return emit(train, TrainEvent(kind, train.entries_in(candidate), verdict.cause, candidate))


def force_retest(train: Train, candidate: Candidate) -> TrainUpdate:
    """Discard a candidate whose pass no longer holds, so that it is built and run anew."""
    entries = train.entries_in(candidate)
    salted = (replace(it, salt=it.salt + 1) for it in entries if it.id in candidate.last_entries)
    train = train.with_entries(salted).without_candidates([candidate])
    event = TrainEvent(EventKind.DISCARDED, entries, candidate=candidate)
    return emit(train.without_verdict_on(candidate), event)


def _store_verdict(train: Train, candidate: Candidate) -> Train:
    train, verdict = train.without_verdict_on(candidate), candidate.verdict
    by_ci = verdict.cause is not None and verdict.cause.code is ReasonCode.CHECKS_FAILED
    final = verdict.outcome is CiStatus.PASSED or (verdict.outcome is CiStatus.FAILED and by_ci)
    # CI is read only where a branch would move, so it has said nothing of any other tree.
    if not final or candidate.moving_parts != candidate.parts or candidate.squash_name:
        return train
    if any(part.tested_as for part in candidate.parts):
        return train  # CI ran on another tree.
    commits = tuple((part.branch, part.tested_commits[-1]) for part in candidate.parts)
    covered = (it for it in candidate.parts if is_in_ci_diff(it) and not it.not_in_diff)
    run = CiRun(candidate.name, commits, tuple((it.branch, it.base) for it in covered))
    verdicts = (*train.verdicts, (candidate.verdict_key, replace(verdict, run=run)))
    return replace(train, verdicts=verdicts[-_VERDICTS_KEPT:])
