"""A candidate's life: built, pushed, and given a verdict."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from rules.keys import Branch
from rules.train.causes import Cause, ReasonCode
from rules.train.ci_diff import is_shown
from rules.train.events import Event, EventKind, Update, noted
from rules.train.queueing import drop
from rules.train.state import BranchTargets, Candidate, CiVerdict, Entry, Outcome, Part, Run, Train
from rules.train.steps import Build, Probe, unsigned

PREFIX = "merge-train"
_NAME = re.compile(rf"{PREFIX}/(.+)/[0-9]+")
_VERDICTS_KEPT = 100
_BY_MERGING = (ReasonCode.CONFLICT, ReasonCode.CANNOT_REBASE, ReasonCode.NOTHING_TO_MERGE)


def channel_in(name: str) -> str | None:
    """The channel, if this branch is named like a candidate."""
    found = _NAME.fullmatch(name)
    return found[1] if found else None


def built(
    train: Train, step: Build | Probe, parts: Sequence[Part], tracks: BranchTargets, at: datetime
) -> Update:
    """Record a candidate. That comes before its push, so that no branch is ever orphaned."""
    number = train.candidate_count + 1
    if isinstance(step, Probe):
        channel = min(tracks[step.branch].channels, default=step.branch.name)
        candidate = Candidate(number, f"{PREFIX}/{channel}/{number}", (), tuple(parts), probe=True)
        known = None
    else:
        name = f"{PREFIX}/{step.entries[-1].channel}/{number}"
        candidate = Candidate(number, name, tuple(each.id for each in step.entries), tuple(parts))
        known = None if step.entries[-1].trial else _known_verdict(train, candidate, tracks)
    candidate = replace(
        candidate, verdict=known or CiVerdict(), built_at=at, reused=known is not None
    )
    if any(len(part.tested_commits) > 1 for part in parts):
        number += 1
        candidate = replace(candidate, squash_name=f"{candidate.name.rpartition('/')[0]}/{number}")
    train = replace(train, candidates=(*train.candidates, candidate), candidate_count=number)
    if known and any(part.commit != part.base for part in parts):
        entries = train.entries_in(candidate)
        return noted(train, Event(EventKind.REUSED, entries, known.cause, candidate))
    return Update(train)


def faulted(train: Train, step: Build | Probe, tracks: BranchTargets, at: datetime) -> Update:
    """A fault of ours kept it from being built. As after a failed check, bisection finds whose."""
    parts = [Part(step.branch, step.tip, step.tip, "")] if isinstance(step, Probe) else []
    train = built(train, step, parts, tracks, at).train
    candidate = train.candidates[-1]
    failed = replace(candidate, verdict=fault_in(train, candidate), reused=False)
    return Update(train.with_candidate(failed))


def fault_in(train: Train, candidate: Candidate) -> CiVerdict:
    last = (entry.members[0].pull for entry in train.entries_in(candidate)[-1:])
    return CiVerdict(Outcome.FAILED, Cause(ReasonCode.BOT_FAULT, pull=next(last, None)))


def suspect(train: Train, branch: Branch) -> Entry | None:
    """The entry whose failure the branch's bare tip is tested for."""
    if doubted := [it for it in train.entries if it.doubt and it.doubt.branch == branch]:
        return doubted[0]
    parked = {entry for pause in train.pauses if pause.branch == branch for entry in pause.parked}
    ready = (it for it in train.entries if it.id in parked and it.place is not None)
    return min(ready, key=lambda it: it.place or 0, default=None)


def restored(train: Train, number: int, part: Part) -> Update:
    """A part's commits were lost and are made again. Its runs hold if the tree is the same."""

    def mended(candidate: Candidate) -> Candidate:
        if candidate.id != number:
            return candidate
        parts = (part if _alike(each, part) else each for each in candidate.parts)
        return replace(candidate, parts=tuple(parts))

    landings = tuple(replace(each, candidate=mended(each.candidate)) for each in train.landings)
    lost = [it for it in train.candidates if it.id == number and part not in mended(it).parts]
    train = replace(train, candidates=tuple(map(mended, train.candidates)), landings=landings)
    return Update(train.without_candidates(lost))


def _alike(one: Part, other: Part) -> bool:
    def content(part: Part) -> object:
        return part.branch, part.base, part.tree, [(it.pull, it.head) for it in part.merges]

    return content(one) == content(other)


def _known_verdict(train: Train, candidate: Candidate, tracks: BranchTargets) -> CiVerdict | None:
    if all(part.commit == part.base for part in candidate.parts):
        return CiVerdict(Outcome.PASSED)  # Nothing would move.
    if not all(tracks[part.branch].reuses for part in candidate.parts):
        return None
    known = dict(train.verdicts).get(candidate.test)
    if known is None or known.outcome is not Outcome.PASSED:
        return known
    bases = {part.branch: part.base for part in candidate.parts}
    return known if known.run and dict(known.run.bases) == bases else None


def unbuildable(train: Train, step: Build, culprit: int, cause: Cause) -> Update:
    """An entry did not merge. It leaves only if nothing ahead of it could be the reason."""
    entry = train.entry(culprit)
    if entry is None or entry.id in train.landing_entries:
        return Update(train)
    earlier = step.entries[: [each.id for each in step.entries].index(culprit)]
    ahead = frozenset(
        each.id
        for each in earlier
        if each.branches & entry.branches or each.pulls.intersection(entry.follows)
    )
    if ahead and cause.code in _BY_MERGING:
        return Update(train.with_entries([replace(entry, clash=ahead)]))
    return drop(train, entry, cause)


def to_push(train: Train, tracks: BranchTargets) -> list[Candidate]:
    """Candidates that CI, or someone who must sign off, has to see."""
    return [
        each
        for each in train.candidates
        if each.pushed_at is None
        and all(part.branch in tracks for part in each.open_parts)
        and (
            each.verdict.outcome is Outcome.PENDING
            or (each.verdict.outcome is Outcome.PASSED and unsigned(train, each, tracks))
        )
    ]


def pushed(train: Train, number: int, at: datetime) -> Update:
    candidate = train.candidate(number)
    if candidate is None:
        return Update(train)
    # A push starts CI, and no earlier pass may outvote what that says.
    candidate = replace(candidate, pushed_at=at, verdict=CiVerdict(), reused=False)
    event = Event(EventKind.TESTING, train.entries_in(candidate), candidate=candidate)
    return noted(train.with_candidate(candidate), event)


def tested(train: Train, number: int, verdict: CiVerdict) -> Update:
    """Record what CI says now. A job that is run again can take a verdict back."""
    old = train.candidate(number)
    if old is None or old.verdict == verdict:
        return Update(train)
    if not old.open_parts:
        return Update(train)  # It has all landed under another, and nothing was left to read.
    candidate = replace(old, verdict=verdict)
    train = train.with_candidate(candidate)
    if verdict.outcome is old.verdict.outcome:
        return Update(train)
    if not candidate.probe:
        train = _remember(train, candidate)
    if verdict.outcome not in (Outcome.PASSED, Outcome.FAILED):
        return Update(train)
    kind = EventKind.PASSED if verdict.outcome is Outcome.PASSED else EventKind.FAILED
    return noted(train, Event(kind, train.entries_in(candidate), verdict.cause, candidate))


def withdrawn(train: Train, candidate: Candidate) -> Update:
    """The pass that it borrowed no longer holds. It is built again, for a run of its own."""
    entries = train.entries_in(candidate)
    salted = (replace(it, salt=it.salt + 1) for it in entries if it.id in candidate.tops)
    train = train.with_entries(salted).without_candidates([candidate])
    event = Event(EventKind.DISCARDED, entries, candidate=candidate)
    return noted(train.without_verdict_on(candidate), event)


def _remember(train: Train, candidate: Candidate) -> Train:
    train, verdict = train.without_verdict_on(candidate), candidate.verdict
    by_ci = verdict.cause is not None and verdict.cause.code is ReasonCode.CHECKS_FAILED
    final = verdict.outcome is Outcome.PASSED or (verdict.outcome is Outcome.FAILED and by_ci)
    # CI is read only where a branch would move, so it has said nothing of any other tree.
    if not final or candidate.changes != candidate.parts or candidate.squash_name:
        return train
    commits = tuple((part.branch, part.tested_commits[-1]) for part in candidate.parts)
    bases = tuple((it.branch, it.base) for it in candidate.parts if is_shown(it) and not it.unseen)
    run = Run(candidate.name, commits, bases)
    verdicts = (*train.verdicts, (candidate.test, replace(verdict, run=run)))
    return replace(train, verdicts=verdicts[-_VERDICTS_KEPT:])
