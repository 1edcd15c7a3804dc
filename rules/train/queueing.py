"""How units join and leave the queue, and what people may do to it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from rules.keys import PullKey
from rules.train.candidates import Candidate, CiStatus
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import EntryId, QueueEntry
from rules.train.events import EventKind, TrainEvent, TrainUpdate, noted
from rules.train.state import Freeze, SignOff, Train

_SIGN_OFFS_KEPT = 200


def add(train: Train, wanted: Iterable[QueueEntry]) -> TrainUpdate:
    """Queue units in this order, numbering them. Each replaces any entry that it overlaps."""
    update = TrainUpdate(train.without_failures())  # Whoever asks again wants a real run.
    for entry in wanted:
        added = _add(update.train, entry)
        update = TrainUpdate(added.train, update.events + added.events)
    return update


def _add(train: Train, entry: QueueEntry) -> TrainUpdate:
    old = [each for each in train.entries if each.trial == entry.trial and each.pulls & entry.pulls]
    if any(is_landing(train, each) for each in old):
        return TrainUpdate(train)
    if len(old) == 1 and _asks_the_same(old[0], entry):
        return retry(train.with_entries([_asked_again(old[0], entry)]), old[0].id)
    entry = replace(entry, id=train.entry_count + 1)
    train = train.without_entries(old)
    events = [
        TrainEvent(EventKind.DROPPED, (each,), Cause(ReasonCode.REPLACED), by=entry.by)
        for each in old
    ]
    return noted(
        replace(train, entries=(*train.entries, entry), entry_count=entry.id),
        *events,
        TrainEvent(EventKind.QUEUED, (entry,), by=entry.by),
    )


def _asks_the_same(old: QueueEntry, new: QueueEntry) -> bool:
    def request(entry: QueueEntry) -> object:
        pins = [(it.pull, it.head, it.branch, it.rules, it.as_merge) for it in entry.members]
        return (
            pins,
            [it.needs_approval for it in entry.members],
            entry.priority,
            entry.hotfix,
            entry.group,
        )

    # The old entry is about to leave if a member has been stacked on another parent.
    return request(old) == request(new) and all(
        then.allows_base(now.base) for then, now in zip(old.members, new.members, strict=True)
    )


def _asked_again(old: QueueEntry, new: QueueEntry) -> QueueEntry:
    """It keeps its place, and rests on the new command, as the old one may have lapsed unseen."""
    pairs = zip(old.members, new.members, strict=True)
    members = tuple(replace(then, times_closed=now.times_closed) for then, now in pairs)
    return replace(old, members=members, by=new.by)


def is_committed(train: Train, entry: QueueEntry) -> bool:
    """Whether a ref has moved for it, so that nothing can take it back."""
    moved = any(entry.id in it.candidate.entries and it.has_moved for it in train.landings)
    return moved or (entry.final and entry.stall is None)


def is_landing(train: Train, entry: QueueEntry) -> bool:
    """Whether a ref has moved for it, or may be moving."""
    return entry.id in train.landing_entries or is_committed(train, entry)


def retry(train: Train, wanted: EntryId) -> TrainUpdate:
    """Give a stalled entry another go, and test again a broken tip that keeps it waiting."""
    entry = train.entry(wanted)
    if entry is None:
        return TrainUpdate(train)
    paused = {pause.branch for pause in train.pauses if entry.id in pause.parked}
    probes = [
        each
        for each in train.candidates
        if each.probe
        and each.parts[0].branch in paused
        and each.verdict.outcome is not CiStatus.PENDING
    ]
    return TrainUpdate(train.with_entries([replace(entry, stall=None)]).without_candidates(probes))


def drop(
    train: Train,
    entry: QueueEntry,
    cause: Cause,
    by: str | None = None,
    candidate: Candidate | None = None,
) -> TrainUpdate:
    """Take a unit out. If a landing still owes it, its branches stay held."""
    stuck = [hold for hold in train.holds if hold.owed & entry.pulls and not entry.trial]
    kind = EventKind.STRANDED if stuck and by is None else EventKind.DROPPED
    # People must step in now, so what else the landing owes is theirs to change again.
    owed = {pull for hold in stuck for pull in hold.owed}
    freed = (replace(each, final=False) for each in train.entries if each.pulls & owed)
    train = train.with_entries(freed).without_entries([entry])
    return noted(train, TrainEvent(kind, (entry,), cause, candidate, by))


def cancel(train: Train, pull: PullKey, by: str) -> TrainUpdate:
    """Take out whatever holds this pull request, and give up a landing that is stuck on it."""
    entries = train.entries_with(pull)
    update = TrainUpdate(train)
    for entry in entries:
        if not is_landing(train, entry):
            dropped = drop(update.train, entry, Cause(ReasonCode.CANCELLED, pull=pull), by)
            update = TrainUpdate(dropped.train, update.events + dropped.events)
        elif not is_committed(train, entry):  # Only the lane can tell whether a ref has moved.
            marked = update.train.with_entries([replace(entry, cancelled_by=by)])
            update = TrainUpdate(marked, update.events)
    if any(is_landing(train, entry) for entry in entries):
        return update
    gone = {pull, *(each for entry in entries if not entry.trial for each in entry.pulls)}
    return update.then(lambda later: release_holds(later, gone, by))


def release_holds(train: Train, settled: Iterable[PullKey], by: str | None = None) -> TrainUpdate:
    """These are owed no longer. A hold ends with the last of its pull requests."""
    if not train.holds:
        return TrainUpdate(train)
    pulls = frozenset(settled)
    holds = tuple(replace(it, owed=it.owed - pulls) for it in train.holds if it.owed - pulls)
    events = (
        TrainEvent(
            EventKind.RELEASED, cause=Cause(ReasonCode.HELD, others=tuple(sorted(hold.owed))), by=by
        )
        for hold in train.holds
        if hold.owed <= pulls
    )
    return noted(replace(train, holds=holds), *events)


@dataclass(frozen=True, slots=True)
class Readiness:
    """What a fresh look at an entry's pull requests showed."""

    waits: tuple[Cause, ...] = ()
    follows: tuple[frozenset[PullKey], ...] = ()
    """For each member, what must land before it."""
    urgent: bool = False
    changes_config: bool = False
    broken: Cause | None = None
    """What was pinned no longer holds."""
    present: bool = False
    """All of it has reached its branches some other way."""


def apply_readiness(train: Train, readiness: Mapping[EntryId, Readiness]) -> TrainUpdate:
    """Bring entries up to date. Those in a landing, and the rest of one, are past judging."""
    update = TrainUpdate(train)
    landing = train.landing_entries
    for entry in train.entries:
        standing = readiness.get(entry.id)
        gone = standing and standing.broken and standing.broken.code is ReasonCode.NO_CHANNEL
        if standing and entry.id not in landing and (gone or not entry.final):
            later = _judged(update.train, entry, standing)
            update = TrainUpdate(later.train, update.events + later.events)
    return TrainUpdate(_placed(update.train, readiness), update.events)


def _judged(train: Train, entry: QueueEntry, standing: Readiness) -> TrainUpdate:
    if standing.present:
        done = noted(train.without_entries([entry]), TrainEvent(EventKind.PRESENT, (entry,)))
        return done.then(lambda later: release_holds(later, entry.pulls))
    if standing.broken:
        return drop(train, entry, standing.broken, entry.cancelled_by)
    follows = standing.follows or [member.follows for member in entry.members]
    unseen = frozenset(pull for each in follows for pull in each & entry.landed_needs)
    members = tuple(
        replace(member, follows=each - unseen)
        for member, each in zip(entry.members, follows, strict=True)
    )
    changed = replace(
        entry,
        members=members,
        waits=standing.waits,
        urgent=standing.urgent,
        changes_config=standing.changes_config,
        landed_needs=unseen,
    )
    return TrainUpdate(train if changed == entry else train.with_entries([changed]))


def forget_landed_needs(train: Train, needs: Collection[PullKey]) -> TrainUpdate:
    """From now on these count as landed only if the copies show them."""
    changed = (replace(it, landed_needs=it.landed_needs.difference(needs)) for it in train.entries)
    return TrainUpdate(train.with_entries(changed))


def _placed(train: Train, readiness: Mapping[EntryId, Readiness]) -> Train:
    """An entry has a place while it and all that it needs are ready."""
    known = [each for each in train.entries if each.id in readiness or each.place is not None]
    ready = {each.id: each for each in known if not each.waits}
    while True:
        pulls = {pull for each in ready.values() if not each.trial for pull in each.pulls}
        unmet = [each.id for each in ready.values() if not pulls.issuperset(each.follows)]
        if not unmet:
            break
        for each in unmet:
            del ready[each]
    count, changed = train.place_count, []
    for entry in train.entries:
        if entry.id in ready and entry.place is None:
            count += 1
            changed.append(replace(entry, place=count))
        elif entry.id not in ready and entry.waits:
            changed.append(replace(entry, place=None))
        elif entry.id not in ready and entry in known and not entry.final:
            missing = tuple(pull for pull in entry.follows if pull not in pulls)
            changed.append(
                replace(entry, place=None, waits=(Cause(ReasonCode.NEEDS, others=missing),))
            )
    return replace(train.with_entries(changed), place_count=count)


def freeze(train: Train, wanted: Freeze) -> TrainUpdate:
    if any(it.channel == wanted.channel and it.cause and not wanted.cause for it in train.freezes):
        return TrainUpdate(train)  # The bot's own stop is the stricter one.
    others = tuple(each for each in train.freezes if each.channel != wanted.channel)
    event = TrainEvent(
        EventKind.FROZEN, cause=wanted.reason, by=None if wanted.cause else wanted.by
    )
    return noted(replace(train, freezes=(*others, wanted)), event)


def unfreeze(train: Train, channel: str, by: str) -> TrainUpdate:
    kept = tuple(each for each in train.freezes if each.channel != channel)
    if len(kept) == len(train.freezes):
        return TrainUpdate(train)
    event = TrainEvent(
        EventKind.UNFROZEN, cause=Cause(ReasonCode.FROZEN, names=(channel, by)), by=by
    )
    return noted(replace(train, freezes=kept), event)


def sign_off(train: Train, candidate: Candidate, name: str, by: str) -> TrainUpdate:
    landed = frozenset(it.branch for it in candidate.parts if it not in candidate.open_parts)
    signed = (*train.sign_offs, SignOff(candidate.trees, name, by, landed))[-_SIGN_OFFS_KEPT:]
    cause = Cause(ReasonCode.SIGN_OFF, names=(name,))
    event = TrainEvent(EventKind.SIGNED_OFF, train.entries_in(candidate), cause, candidate, by)
    return noted(replace(train, sign_offs=signed), event)
