"""A candidate's life: built, pushed, and given a verdict."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from rules.train.causes import Cause, Why
from rules.train.events import Event, Happened, Update, noted
from rules.train.queueing import drop
from rules.train.state import Candidate, Outcome, Part, Run, Tracks, Train, Verdict
from rules.train.steps import Build, Probe, unsigned

PREFIX = "merge-train"
_NAME = re.compile(rf"{PREFIX}/(.+)/[0-9]+")
_VERDICTS_KEPT = 100
_BY_MERGING = (Why.CONFLICT, Why.CANNOT_REBASE, Why.NOTHING_TO_MERGE)


def channel_in(name: str) -> str | None:
    """The channel, if this branch is named like a candidate."""
    found = _NAME.fullmatch(name)
    return found[1] if found else None


def built(
    train: Train, step: Build | Probe, parts: Sequence[Part], tracks: Tracks, at: datetime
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
        candidate, verdict=known or Verdict(), built_at=at, reused=known is not None
    )
    train = replace(train, candidates=(*train.candidates, candidate), candidate_count=number)
    if known and any(part.commit != part.base for part in parts):
        entries = train.entries_in(candidate)
        return noted(train, Event(Happened.REUSED, entries, known.cause, candidate))
    return Update(train)


def _known_verdict(train: Train, candidate: Candidate, tracks: Tracks) -> Verdict | None:
    if all(part.commit == part.base for part in candidate.parts):
        return Verdict(Outcome.PASSED)  # Nothing would move.
    if not all(tracks[part.branch].reuses for part in candidate.parts):
        return None
    return dict(train.verdicts).get(candidate.test)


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


def to_push(train: Train, tracks: Tracks) -> list[Candidate]:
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
    candidate = replace(candidate, pushed_at=at, verdict=Verdict(), reused=False)
    event = Event(Happened.TESTING, train.entries_in(candidate), candidate=candidate)
    return noted(train.with_candidate(candidate), event)


def tested(train: Train, number: int, verdict: Verdict) -> Update:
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
    kind = Happened.PASSED if verdict.outcome is Outcome.PASSED else Happened.FAILED
    return noted(train, Event(kind, train.entries_in(candidate), verdict.cause, candidate))


def withdrawn(train: Train, candidate: Candidate) -> Update:
    """The pass that it borrowed no longer holds. It is built again, for a run of its own."""
    entries = train.entries_in(candidate)
    salted = (replace(it, salt=it.salt + 1) for it in entries if it.id in candidate.tops)
    train = train.with_entries(salted).without_candidates([candidate])
    event = Event(Happened.DISCARDED, entries, candidate=candidate)
    return noted(train.without_verdict_on(candidate), event)


def _remember(train: Train, candidate: Candidate) -> Train:
    train, verdict = train.without_verdict_on(candidate), candidate.verdict
    by_ci = verdict.cause is not None and verdict.cause.code is Why.CHECKS_FAILED
    final = verdict.outcome is Outcome.PASSED or (verdict.outcome is Outcome.FAILED and by_ci)
    # CI is read only where a branch would move, so it has said nothing of any other tree.
    if not final or candidate.changes != candidate.parts:
        return train
    run = Run(candidate.name, tuple((part.branch, part.commit) for part in candidate.parts))
    verdicts = (*train.verdicts, (candidate.test, replace(verdict, run=run)))
    return replace(train, verdicts=verdicts[-_VERDICTS_KEPT:])
