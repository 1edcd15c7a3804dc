"""Chooses the train's next step: rebase, land, blame, probe, build or discard."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

from rules.keys import Branch, Sha
from rules.train.batching import lands_at_once, next_batch
from rules.train.blame import handle_failure, handle_probes, retry_or_stall
from rules.train.candidates import Candidate, CandidatePart, CiStatus
from rules.train.ci_diff import is_in_ci_diff, must_pass_as_is
from rules.train.entries import BranchTargets, EntryId, QueueEntry
from rules.train.events import EventKind, TrainEvent, TrainUpdate, emit
from rules.train.order import QueueOrder, find_obstacles, order_queue
from rules.train.overtaking import may_be_overtaken, parts_to_rebase
from rules.train.retries import may_be_flake, predict_retries
from rules.train.state import Train


@dataclass(frozen=True, slots=True)
class Build:
    """Merge these onto the tips, in order. Then `record_build` or `record_merge_failure`."""

    entries: tuple[QueueEntry, ...]
    held: tuple[tuple[EntryId, EntryId], ...] = ()
    """As in `QueueOrder`."""


@dataclass(frozen=True, slots=True)
class Probe:
    """Test this tip with nothing merged onto it. Then `record_build`."""

    branch: Branch
    tip: Sha


@dataclass(frozen=True, slots=True)
class Rebase:
    """Make these parts of the candidate again, on the new tips. Then `record_rebase`."""

    candidate: Candidate
    parts: tuple[CandidatePart, ...]


@dataclass(frozen=True, slots=True)
class Land:
    """Ask the gate. Then `apply_decision`."""

    candidate: Candidate


TrainStep = Build | Probe | Rebase | Land | TrainUpdate


def next_step(
    train: Train,
    targets: BranchTargets,
    fixed_size: int | None = None,
    undecided: Set[EntryId] = frozenset(),
) -> TrainStep | None:
    """What to do now; None to wait for CI or for people. A `TrainUpdate` needs only storing.

    The `undecided` keep their place and their candidates, and nothing is built on them.
    """
    queue = order_queue(train, targets)
    landing = queue.bits(train.landing_entries | undecided)
    live, stale = _partition(train, queue, landing, targets)
    free = [each for each in live if queue.held.keys().isdisjoint(each.entries)]
    return (
        handle_probes(train, targets)
        # Before a landing moves the tips again, or a busy scope would starve the others.
        or _rebase(stale, queue, targets)
        or _land(train, free, targets)
        or _handle_verdicts(train, free, targets)
        or predict_retries(train, queue, live)
        or _force(queue, live, landing)
        or _probe(train, targets)
        or _trial(train, targets, undecided)
        or _build(train, queue, live, landing, targets, fixed_size)
        # Last, because an entry that returns to the front often conflicts and leaves at once,
        # and the candidates behind it are then as good as they were.
        or _discard(train, stale)
    )


def missing_sign_offs(train: Train, candidate: Candidate, targets: BranchTargets) -> frozenset[str]:
    wanted = {name for part in candidate.moving_parts for name in targets[part.branch].sign_offs}
    trees = candidate.trees_digest if wanted else ""
    moves = {part.branch for part in candidate.moving_parts}
    signed = (
        it for it in train.sign_offs if it.trees_digest == trees and moves.isdisjoint(it.landed)
    )
    return frozenset(wanted - {each.name for each in signed})


def _partition(
    train: Train, queue: QueueOrder, landing: int, targets: BranchTargets
) -> tuple[list[Candidate], list[Candidate]]:
    """Split the candidates into those that would be built now, and those of no more use."""
    live, stale = [], []
    trials = {entry.id for entry in train.entries if entry.trial}
    for candidate in train.candidates:
        last = candidate.entries[-1] if candidate.entries else None
        if candidate.probe or last in trials:
            continue
        if last is None or last not in queue.position:
            stale.append(candidate)
        elif queue.prefixes[queue.position[last]] & landing:
            continue  # Its tips are moving.
        elif _is_current(candidate, queue, targets):
            live.append(candidate)
        else:
            stale.append(candidate)
    failed = [
        set(each.entries)
        for each in live
        if each.verdict.outcome is CiStatus.FAILED and not may_be_flake(train, each, live, targets)
    ]
    doomed = [
        each
        for each in live
        if not (each.verdict.outcome is CiStatus.PASSED and _is_ready(train, each, targets))
        and any(entries < set(each.entries) for entries in failed)
    ]
    return [each for each in live if each not in doomed], stale + doomed


def _is_current(candidate: Candidate, queue: QueueOrder, targets: BranchTargets) -> bool:
    entries = queue.prefix(candidate.entries[-1])
    if candidate.entries != tuple(entry.id for entry in entries):
        return False
    parts, cause = candidate.open_parts, candidate.verdict.cause
    failed_at = cause.branch if cause and candidate.verdict.outcome is CiStatus.FAILED else None
    if failed_at and all(part.branch != failed_at for part in parts):
        return False  # It failed where all of it has landed since: that shows nothing of the rest.
    if any(
        not it.ci_on_commit and must_pass_as_is(entries, it, targets)
        for it in candidate.moving_parts
    ):
        return False
    return is_up_to_date(candidate, targets) and has_methods_of(candidate, entries)


def has_methods_of(candidate: Candidate, entries: Sequence[QueueEntry]) -> bool:
    """Whether each member was merged by the method that it has now."""
    members = {member.pull: member for entry in entries for member in entry.members}
    return all(
        merge.method in (None, members[merge.pull].method_or(part.method))
        for part in candidate.parts
        for merge in part.merges
        if merge.pull in members
    )


def is_up_to_date(candidate: Candidate, targets: BranchTargets) -> bool:
    """Whether it stands on the present tips, and was built for what they ask now."""
    if candidate.reused and not all(
        targets[part.branch].reuses_ci for part in candidate.moving_parts
    ):
        return False
    rebased = (part for part in candidate.open_parts if part.tested_as)
    if not all(may_be_overtaken(candidate, part, targets) for part in rebased):
        return False
    failed = candidate.verdict.outcome is CiStatus.FAILED
    if not (failed or all(map(is_in_ci_diff, candidate.parts))):
        return False
    return all(
        (part.base, part.checks, part.method) == (target.tip, target.checks, target.method)
        for part, target in ((part, targets[part.branch]) for part in candidate.open_parts)
    )


def _rebase(stale: list[Candidate], queue: QueueOrder, targets: BranchTargets) -> Rebase | None:
    """One that would still be current, had the tips of branches with scopes not moved."""
    for candidate in stale:
        parts = parts_to_rebase(candidate, targets)
        if parts and candidate.entries and candidate.entries[-1] in queue.position:
            old = {it.branch: replace(targets[it.branch], tip=it.base) for it in parts}
            if _is_current(candidate, queue, {**targets, **old}):
                return Rebase(candidate, tuple(parts))
    return None


def _is_ready(train: Train, candidate: Candidate, targets: BranchTargets) -> bool:
    whole = lands_at_once(train.entries_in(candidate), targets) and not candidate.not_in_diff
    return whole and not missing_sign_offs(train, candidate, targets)


def _land(train: Train, live: list[Candidate], targets: BranchTargets) -> Land | None:
    passed = [each for each in live if each.verdict.outcome is CiStatus.PASSED]
    ready = [each for each in passed if _is_ready(train, each, targets)]
    return Land(max(ready, key=lambda each: len(each.entries))) if ready else None


def _handle_verdicts(
    train: Train, live: list[Candidate], targets: BranchTargets
) -> TrainUpdate | None:
    for candidate in live:
        outcome = candidate.verdict.outcome
        if outcome is CiStatus.FAILED and len(candidate.entries) == 1:
            return handle_failure(train, candidate, targets)
        if outcome in (CiStatus.CANCELLED, CiStatus.MISSING):
            return retry_or_stall(train, candidate, targets)
    return None


def _force(queue: QueueOrder, live: list[Candidate], landing: int) -> Build | None:
    """A forced unit needs no slot. It is built once nothing is ahead of it."""
    built = {entry for candidate in live for entry in candidate.entries}
    for entry, stack in zip(queue.order, queue.prefixes, strict=True):
        if entry.forced and stack.bit_count() == 1 and not (stack & landing or entry.id in built):
            return Build((entry,))
    return None


def _probe(train: Train, targets: BranchTargets) -> Probe | None:
    probed = {(it.parts[0].branch, it.parts[0].base) for it in train.candidates if it.probe}
    doubts = (entry.pending_failure for entry in train.entries if entry.pending_failure)
    wanted = [(each.branch, each.commit) for each in doubts]
    wanted += [(pause.branch, pause.tip) for pause in train.pauses]
    for branch, tip in wanted:
        if branch and tip and branch in targets and (branch, tip) not in probed:
            return Probe(branch, tip)
    return None


def _trial(
    train: Train, targets: BranchTargets, undecided: Set[EntryId]
) -> Build | TrainUpdate | None:
    """Trials have slots of their own, and run to their end on the tips that they began on."""
    trials = [entry for entry in train.entries if entry.trial and entry.id not in undecided]
    tried = {each.entries[0]: each for each in train.candidates if each.entries}
    running = [entry for entry in trials if entry.id in tried]
    for entry in running:
        candidate = tried[entry.id]
        if candidate.verdict.outcome is not CiStatus.PENDING:
            over = train.without_entries([entry]).without_candidates([candidate])
            event = TrainEvent(EventKind.TRIED, (entry,), candidate.verdict.cause, candidate)
            return emit(over, event)
    for entry in trials:
        if entry in running or find_obstacles(entry, train, targets) is not None:
            continue
        busy = [branch for each in running for branch in each.branches]
        if all(busy.count(branch) < targets[branch].slots for branch in entry.branches):
            return Build((entry,))
    return None


def _build(
    train: Train,
    queue: QueueOrder,
    live: list[Candidate],
    landing: int,
    targets: BranchTargets,
    fixed_size: int | None,
) -> Build | None:
    probes = (it for it in train.candidates if it.probe and it.verdict.outcome is CiStatus.PENDING)
    if probing := [probe.parts[0].branch for probe in probes]:
        targets = {
            branch: replace(target, slots=max(0, target.slots - probing.count(branch)))
            for branch, target in targets.items()
        }
    forced = queue.bits(it.id for it in queue.order if it.forced)  # Nothing is built on those.
    entries = next_batch(queue, live, landing | forced, targets, train.recent_results, fixed_size)
    return Build(entries, tuple(queue.held.items())) if entries else None


def _discard(train: Train, stale: list[Candidate]) -> TrainUpdate | None:
    if not stale:
        return None
    events = (
        TrainEvent(EventKind.DISCARDED, train.entries_in(each), candidate=each)
        for each in stale
        if each.entries and each.verdict.outcome is CiStatus.PENDING
    )
    return emit(train.without_candidates(stale), *events)
