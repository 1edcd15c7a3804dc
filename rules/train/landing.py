"""Records a candidate's landing: an intent first, then each branch in turn, never backwards."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

from rules.checks.snapshot import Snapshot
from rules.keys import Branch, PullKey, Sha
from rules.train.batching import add_results, provider_branches
from rules.train.blame import note_landing
from rules.train.builds import force_retest, record_verdict
from rules.train.candidates import Candidate, CandidatePart, CiStatus, CiVerdict
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import QueueEntry
from rules.train.events import EventKind, TrainEvent, TrainUpdate, emit
from rules.train.gate import Blocked, Proceed, Retest
from rules.train.overtaking import find_overtaken
from rules.train.queueing import apply_readiness, forget_landed_needs, release_holds
from rules.train.state import BranchHold, ClosingIssues, LandingIntent, StackedPull, Train
from rules.train.untested import pause_untested


def apply_decision(
    train: Train,
    candidate: Candidate,
    decision: Proceed | Retest | Blocked,
    children: tuple[StackedPull, ...] = (),
) -> TrainUpdate:
    """Record the intent to land it, or take that back and note what the gate objects to."""
    # The gate has read the tips, so a need that the copies do not show has not landed.
    needs = {pull for entry in train.entries_in(candidate) for pull in entry.landed_needs}
    update = forget_landed_needs(train, needs)
    if isinstance(decision, Proceed):
        update = update.then(apply_readiness, decision.readiness)
        return update.then(record_intent, candidate, children, decision.by_api)
    cause = decision.cause if isinstance(decision, Blocked) else None
    update = update.then(withdraw_intent, candidate.id, cause)
    update = update.then(apply_readiness, decision.readiness)
    if isinstance(decision, Retest):
        return update.then(force_retest, candidate)
    if decision.verdict:
        update = update.then(record_verdict, candidate.id, decision.verdict)
    signed = tuple(it for it in update.train.sign_offs if it not in decision.void)
    return replace(update, train=replace(update.train, sign_offs=signed))


def landing_order(entries: Sequence[QueueEntry]) -> tuple[Branch, ...]:
    """Each branch after those that it needs. Where they need each other, in the members' order."""
    waiting = provider_branches(entries)
    order: list[Branch] = []
    while waiting:
        free = (branch for branch, providers in waiting.items() if providers.issubset(order))
        order.append(next(free, next(iter(waiting))))
        del waiting[order[-1]]
    return tuple(order)


def record_intent(
    train: Train,
    candidate: Candidate,
    children: tuple[StackedPull, ...] = (),
    by_api: frozenset[Branch] = frozenset(),
) -> TrainUpdate:
    """Record the intent to land, anew for each attempt that follows one which moved nothing."""
    entries = train.entries_in(candidate)
    if needs := {pull for entry in entries for pull in entry.landed_needs}:
        return forget_landed_needs(train, needs)  # Content must show that a need has landed.
    old = find_intent(train, candidate.id)
    # One that has been retargeted already no longer looks like a child.
    known = {child.pull: child for child in (*children, *(old.children if old else ()))}
    landing = LandingIntent(candidate, landing_order(entries), (), tuple(known.values()), by_api)
    others = tuple(each for each in train.landings if each is not old)
    train = replace(train.without_candidates([candidate]), landings=(*others, landing))
    event = TrainEvent(EventKind.LANDING, entries, candidate=candidate)
    return TrainUpdate(train) if old else emit(train, event)


def record_closing_issues(
    train: Train, number: int, closes: tuple[ClosingIssues, ...]
) -> TrainUpdate:
    """Keep them with the intent, as a description can be edited once its change has landed."""
    noted = (
        replace(it, closes=closes) if it.candidate.id == number else it for it in train.landings
    )
    return TrainUpdate(replace(train, landings=tuple(noted)))


def withdraw_intent(train: Train, number: int, cause: Cause | None) -> TrainUpdate:
    """Take back an intent that has moved no ref. Its candidate is as it was before."""
    landing = find_intent(train, number)
    if landing is None:
        return TrainUpdate(train)
    candidate, others = landing.candidate, tuple(it for it in train.landings if it is not landing)
    event = TrainEvent(EventKind.INTERRUPTED, train.entries_in(candidate), cause, candidate)
    return emit(replace(train, landings=others, candidates=(*train.candidates, candidate)), event)


def find_children(candidate: Candidate, snapshot: Snapshot) -> tuple[StackedPull, ...]:
    """The open pull requests that must be retargeted as the candidate lands."""
    parents = {
        pull.head_branch: part.branch
        for part in candidate.parts
        for pull in (snapshot.pulls[merge.pull] for merge in part.merges)
        if pull.head_branch and not pull.from_fork
        if not snapshot.project.channels_of(pull.head_branch)
        if pull.head_branch.name != snapshot.project.repos[pull.key.repo].default_branch
    }
    members = {merge.pull: part.branch for part in candidate.parts for merge in part.merges}
    return tuple(
        StackedPull(pull.key, pull.base.name, branch)
        for pull in snapshot.open_pulls
        if (branch := members.get(pull.key) or parents.get(pull.base)) and branch != pull.base
        if not pull.stack_base  # GitHub moves a native stack itself.
    )


def next_part(landing: LandingIntent) -> CandidatePart:
    branch = landing.order[len(landing.moved)]
    return next(part for part in landing.candidate.parts if part.branch == branch)


def find_intent(train: Train, number: int) -> LandingIntent | None:
    return next((each for each in train.landings if each.candidate.id == number), None)


def record_move(train: Train, number: int, branch: Branch, commit: Sha) -> TrainUpdate:
    """Record that a branch now holds its part, as `commit`."""
    old = find_intent(train, number)
    if old is None or next_part(old).branch != branch:
        return TrainUpdate(train)
    landing = replace(old, moved=(*old.moved, (branch, commit)))
    if len(landing.moved) == len(landing.order):
        return _remove_landed(train, landing)
    landings = tuple(landing if each is old else each for each in train.landings)
    return TrainUpdate(replace(train, landings=landings))


def record_interruption(train: Train, number: int, cause: Cause) -> TrainUpdate:
    """Record that the next branch is not where it was, or that GitHub refused to move it."""
    landing = find_intent(train, number)
    if landing is None:
        return TrainUpdate(train)
    candidate = landing.candidate
    event = TrainEvent(EventKind.INTERRUPTED, train.entries_in(candidate), cause, candidate)
    if landing.has_moved:
        return emit(train, event).then(_hold_for_rest, landing)
    train = replace(train, landings=tuple(each for each in train.landings if each is not landing))
    if cause.code is ReasonCode.BASE_MOVED:
        return emit(train, event)
    # As after a failed check, bisection finds the unit that GitHub will not take.
    refused = replace(candidate, verdict=CiVerdict(CiStatus.FAILED, cause))
    train = train.without_verdict_on(candidate)
    return emit(replace(train, candidates=(*train.candidates, refused)), event)


def _hold_for_rest(train: Train, landing: LandingIntent) -> TrainUpdate:
    """Hold the branches. The rest goes first, with its pinned heads, and is tested again."""
    done, ids = dict(landing.moved), set(landing.candidate.entries)
    begun = _begun(train.entries_in(landing.candidate), done.keys())
    owed = frozenset(it.pull for entry in begun for it in entry.members if it.branch not in done)
    update = _remove_landed(train, landing)
    rest = (it for it in update.train.entries if it.pulls & owed and it.id in ids)
    train = update.train.with_entries(
        replace(it, partly_landed=True, failures=(), likely_to_fail=False) for it in rest
    )
    train = train.without_candidates(it for it in train.candidates if ids & set(it.entries))
    holds = (BranchHold(frozenset(landing.order), owed),) if owed else ()
    return TrainUpdate(replace(train, branch_holds=(*train.branch_holds, *holds)), update.events)


def _begun(entries: Sequence[QueueEntry], moved: Set[Branch]) -> list[QueueEntry]:
    """Those for which a branch has moved, with their groups and all that they need.

    The others only shared the batch, so whatever stops a queued unit still stops them.
    """
    groups = {entry.plan for entry in entries if entry.plan and entry.branches & moved}
    found: list[QueueEntry] = []
    for entry in reversed(entries):  # What one needs is ahead of it.
        needed = any(entry.pulls.intersection(later.follows) for later in found)
        if needed or entry.partly_landed or entry.plan in groups or entry.branches & moved:
            found.append(entry)
    return found


def _remove_landed(train: Train, landing: LandingIntent) -> TrainUpdate:
    """Take what has landed out of the queue, and out of the candidates behind it."""
    candidate, done = landing.candidate, dict(landing.moved)
    entries = train.entries_in(candidate)
    pulls = frozenset(it.pull for entry in entries for it in entry.members if it.branch in done)
    whole = frozenset(entry.id for entry in entries if entry.pulls <= pulls)
    parts = [part for part in candidate.parts if part.branch in done]
    landed_as = {part.commit: done[part.branch] for part in parts}
    remaining = (
        _without_landed(entry, pulls, whole, entry.id in candidate.entries)
        for entry in train.entries
        if entry.id not in whole
    )
    train = replace(
        add_results(train, "." * len(whole)),
        entries=tuple(remaining),
        candidates=tuple(_advance(each, whole, landed_as) for each in train.candidates),
        landings=tuple(each for each in train.landings if each.candidate.id != candidate.id),
    )
    for part in parts:
        train = note_landing(train, part, done[part.branch], entries)
    ordered = sorted(parts, key=lambda part: landing.order.index(part.branch))
    as_landed = replace(candidate, parts=tuple(_as_landed(it, done[it.branch]) for it in ordered))
    landed = tuple(entry for entry in entries if entry.pulls & pulls)
    event = TrainEvent(EventKind.LANDED, landed, find_overtaken(train, landed), as_landed)
    forced = {it.branch: done[it.branch] for it in ordered if it.untested and it.commit != it.base}
    return emit(train, event).then(release_holds, pulls).then(pause_untested, forced, pulls)


def _as_landed(part: CandidatePart, commit: Sha) -> CandidatePart:
    if commit == part.commit:
        return part
    merges = tuple(replace(each, commit=commit) for each in part.merges)
    return replace(part, commit=commit, merges=merges)


def _without_landed(
    entry: QueueEntry, pulls: frozenset[PullKey], whole: frozenset[int], own: bool
) -> QueueEntry:
    if not (own or entry.conflicts_with or entry.follows):
        return entry
    members = tuple(
        replace(member, follows=member.follows - pulls)
        for member in entry.members
        if not (own and member.pull in pulls)
    )
    has_place_to_lose = entry.place is not None and not (own or entry.partly_landed)
    met = entry.landed_needs | pulls.intersection(entry.follows if has_place_to_lose else ())
    return replace(
        entry, members=members, conflicts_with=entry.conflicts_with - whole, landed_needs=met
    )


def _advance(candidate: Candidate, landed: frozenset[int], made: Mapping[Sha, Sha]) -> Candidate:
    if landed.isdisjoint(candidate.entries):
        return candidate
    parts = []
    for part in candidate.parts:
        gone = [each for each in part.merges if each.entry in landed]
        kept = tuple(each for each in part.merges if each.entry not in landed)
        base = gone[-1].commit if gone else part.base
        # One in another scope has overtaken these. Their commits lack it, so they are no base.
        passed = part.merges[: part.merges.index(gone[-1])] if gone else ()
        kept = tuple(replace(it, commit=base) if it in passed else it for it in kept)
        # GitHub's API makes its own commit of the same tree, and one pull request merges on
        # that as well as on ours. A combined one would bring our commit in too: build it anew.
        if len({each.entry for each in kept}) == len(kept) and not any(
            it.differs_from_github for it in kept
        ):
            base = made.get(base, base)
        parts.append(replace(part, base=base, merges=kept))
    entries = tuple(each for each in candidate.entries if each not in landed)
    return replace(candidate, entries=entries, parts=tuple(parts))
