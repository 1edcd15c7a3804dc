"""Lets other units pass a candidate that has waited too long for a sign-off or an approval.

Not at once: a unit that passes it changes its tree, which voids the test that someone may be doing.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from rules.train.batching import lands_at_once
from rules.train.candidates import Candidate, CiStatus
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import BranchTargets, EntryId, QueueEntry
from rules.train.events import EventKind, TrainEvent, TrainUpdate, emit
from rules.train.order import QueueOrder, order_queue
from rules.train.scheduler import missing_sign_offs
from rules.train.scopes import needs_people
from rules.train.state import Train


def apply_signoff_timeout(train: Train, targets: BranchTargets, now: datetime) -> TrainUpdate:
    """Note since when each candidate has waited for people, and act on one that is overdue."""
    idle = {it.id: it.idle_since or now for it in train.candidates if _is_idle(train, it, targets)}
    timed = tuple(replace(it, idle_since=idle.get(it.id)) for it in train.candidates)
    train = replace(train, candidates=timed)
    for candidate in timed:
        if candidate.idle_since is None:
            continue
        timeout = max(targets[part.branch].timeout for part in candidate.open_parts)
        overdue = (now - candidate.idle_since).total_seconds() >= timeout
        if overdue and (update := _move_back(train, candidate, targets)):
            return update
    return TrainUpdate(train)


def find_due_sign_offs(
    train: Train, targets: BranchTargets
) -> list[tuple[Candidate, QueueEntry, list[str]]]:
    """Each candidate that lacks nothing else, with its last entry and the names that it lacks."""
    return [
        (it, train.entries_in(it)[-1], sorted(missing_sign_offs(train, it, targets)))
        for it in train.candidates
        if it.verdict.outcome is CiStatus.PASSED and _is_idle(train, it, targets)
    ]


def _is_idle(train: Train, candidate: Candidate, targets: BranchTargets) -> bool:
    """Whether it lacks only a sign-off, or the approval of a combined pull request."""
    entries = train.entries_in(candidate)
    if not entries or entries[-1].trial or train.landing_entries.intersection(candidate.entries):
        return False
    if any(part.branch not in targets for part in candidate.open_parts):
        return False
    if candidate.verdict.outcome is not CiStatus.PASSED:
        return candidate.verdict.awaits_approval
    return lands_at_once(entries, targets) and bool(missing_sign_offs(train, candidate, targets))


def _move_back(train: Train, candidate: Candidate, targets: BranchTargets) -> TrainUpdate | None:
    """What needs people, from this candidate on, goes to the back. None if that helps nobody."""
    before = order_queue(train, targets)
    own = before.bits(candidate.entries)
    behind = [it for it, stack in zip(before.order, before.prefixes, strict=True) if stack & own]
    gated = _need_people(behind, candidate, targets)
    back = [each for each in behind if each.id in gated and not each.partly_landed]
    start = train.place_count
    moved = (replace(each, place=start + at) for at, each in enumerate(back, start=1))
    changed = replace(train.with_entries(moved), place_count=start + len(back))
    after = order_queue(changed, targets)
    if not _held_up(before, gated) - _held_up(after, gated):
        return None
    tested = {each for it in train.candidates for each in it.entries}
    passed = tuple(it for it in back if it.id in tested and _ahead(before, it) != _ahead(after, it))
    return emit(changed, TrainEvent(EventKind.DISCARDED, passed, Cause(ReasonCode.GAVE_WAY)))


def _need_people(
    entries: Sequence[QueueEntry], candidate: Candidate, targets: BranchTargets
) -> set[EntryId]:
    """Those that need a sign-off or a combined pull request, and those that are tied to them."""

    def is_gated(entry: QueueEntry) -> bool:
        if candidate.verdict.awaits_approval and entry.id in candidate.entries:
            return True
        return needs_people(entry, targets)

    found: set[EntryId] = set()
    new = [each for each in entries if is_gated(each)]
    while new:
        found.update(each.id for each in new)
        plans = {each.plan for each in new if each.plan}
        pulls = {pull for each in new for pull in each.pulls}
        rest = (each for each in entries if each.id not in found)
        new = [it for it in rest if it.plan in plans or not pulls.isdisjoint(it.follows)]
    return found


def _held_up(queue: QueueOrder, gated: set[EntryId]) -> set[EntryId]:
    bits = queue.bits(gated)
    stacks = zip(queue.order, queue.prefixes, strict=True)
    return {entry.id for entry, stack in stacks if stack & bits} - gated


def _ahead(queue: QueueOrder, entry: QueueEntry) -> list[EntryId]:
    return [each.id for each in queue.prefix(entry.id)] if entry.id in queue.position else []
