"""Adds units to the queue and takes them out, and applies people's other commands to it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from rules.config.settings import MergeMethod
from rules.keys import Branch, PullKey
from rules.language.commands import Priority
from rules.train.candidates import Candidate, CiStatus
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import EntryId, QueueEntry
from rules.train.events import EventKind, TrainEvent, TrainUpdate, emit
from rules.train.queue_label import is_relabelled, later_pin
from rules.train.state import Freeze, SignOff, Train
from rules.train.untested import pause_in_case

_SIGN_OFFS_KEPT = 200


def add(train: Train, wanted: Iterable[QueueEntry]) -> TrainUpdate:
    """Queue units in this order, numbering them. Each replaces any entry that it overlaps."""
    update = TrainUpdate(train.without_failures())  # Whoever asks again wants a real run.
    for entry in wanted:
        update = update.then(_add, entry)
    return update


def _add(train: Train, entry: QueueEntry) -> TrainUpdate:
    old = [each for each in train.entries if each.trial == entry.trial and each.pulls & entry.pulls]
    if any(is_landing(train, each) for each in old):
        return TrainUpdate(train)
    if len(old) == 1 and _is_same_request(old[0], entry):
        return retry(train.with_entries([_requeue(old[0], entry)]), old[0].id)
    entry = replace(entry, id=train.entry_count + 1)
    train = replace(train, entries=(*train.entries, entry), entry_count=entry.id)
    replaced = Cause(ReasonCode.REPLACED)
    dropped = [TrainEvent(EventKind.DROPPED, (each,), replaced, by=entry.by) for each in old]
    queued = TrainEvent(EventKind.QUEUED, (entry,), by=entry.by)
    return emit(train.without_entries(old), *dropped, queued)


def with_options_kept(train: Train, new: QueueEntry) -> QueueEntry:
    """For a request that cannot state options: those with which its heads are already queued."""

    def heads(entry: QueueEntry) -> object:
        return {(it.pull, it.head, it.branch) for it in entry.members}

    old = next((it for it in train.entries if not it.trial and heads(it) == heads(new)), new)
    return replace(new, priority=old.priority, hotfix=old.hotfix)


def _is_same_request(old: QueueEntry, new: QueueEntry) -> bool:
    def request(entry: QueueEntry) -> object:
        pins = [(it.pull, it.head, it.branch, it.rules, it.as_merge) for it in entry.members]
        approvals = [it.needs_approval for it in entry.members]
        return pins, approvals, entry.priority, entry.hotfix, entry.forced, entry.plan

    # The old entry is about to leave if a member has another parent, or has lost its label.
    return request(old) == request(new) and all(
        then.allows_base(now.base) and not is_relabelled(then.label, now.label)
        for then, now in zip(old.members, new.members, strict=True)
    )


def _requeue(old: QueueEntry, new: QueueEntry) -> QueueEntry:
    """Keep its place but adopt the new command, as the old one may have lapsed unnoticed."""
    pairs = zip(old.members, new.members, strict=True)
    members = tuple(
        replace(
            then,
            times_closed=now.times_closed,
            label=later_pin(then.label, now.label),
            keywords=now.keywords,
        )
        for then, now in pairs
    )
    return replace(old, members=members, by=new.by, by_policy=new.by_policy)


def is_irreversible(train: Train, entry: QueueEntry) -> bool:
    """Whether a ref has moved for it, so that nothing can take it back."""
    moved = any(entry.id in it.candidate.entries and it.has_moved for it in train.landings)
    return moved or (entry.partly_landed and entry.stall is None)


def is_landing(train: Train, entry: QueueEntry) -> bool:
    """Whether a ref has moved for it, or may be moving."""
    return entry.id in train.landing_entries or is_irreversible(train, entry)


def retry(train: Train, wanted: EntryId) -> TrainUpdate:
    """Give a stalled entry another go, and test again a broken tip that keeps it waiting."""
    entry = train.entry(wanted)
    if entry is None:
        return TrainUpdate(train)
    paused = {pause.branch for pause in train.pauses if pause.parks(entry)}
    probes = (it for it in train.candidates if it.probe and it.parts[0].branch in paused)
    done = [it for it in probes if it.verdict.outcome is not CiStatus.PENDING]
    return TrainUpdate(train.with_entries([replace(entry, stall=None)]).without_candidates(done))


def drop(
    train: Train,
    entry: QueueEntry,
    cause: Cause,
    by: str | None = None,
    candidate: Candidate | None = None,
) -> TrainUpdate:
    """Take a unit out. If a landing still owes it, its branches stay held."""
    stuck = [hold for hold in train.branch_holds if hold.owed & entry.pulls and not entry.trial]
    kind = EventKind.STRANDED if stuck and by is None else EventKind.DROPPED
    # People must step in now, so what else the landing owes is theirs to change again.
    owed = {pull for hold in stuck for pull in hold.owed}
    freed = (replace(each, partly_landed=False) for each in train.entries if each.pulls & owed)
    train = train.with_entries(freed).without_entries([entry])
    return emit(train, TrainEvent(kind, (entry,), cause, candidate, by))


def cancel(train: Train, pull: PullKey, by: str) -> TrainUpdate:
    """Take out whatever holds this pull request, and give up a landing that is stuck on it."""
    entries = train.entries_with(pull)
    update = TrainUpdate(train)
    for entry in entries:
        if not is_landing(train, entry):
            update = update.then(drop, entry, Cause(ReasonCode.CANCELLED, pull=pull), by)
        elif not is_irreversible(train, entry):  # Only the lane can tell whether a ref has moved.
            marked = update.train.with_entries([replace(entry, cancelled_by=by)])
            update = TrainUpdate(marked, update.events)
    if any(is_landing(train, entry) for entry in entries):
        return update
    gone = {pull, *(each for entry in entries if not entry.trial for each in entry.pulls)}
    return update.then(release_holds, gone, by)


def release_holds(train: Train, settled: Iterable[PullKey], by: str | None = None) -> TrainUpdate:
    """Stop waiting for these pull requests. A hold ends with the last that it is owed."""
    pulls = frozenset(settled)
    holds = tuple(replace(it, owed=it.owed - pulls) for it in train.branch_holds if it.owed - pulls)
    ended = (hold for hold in train.branch_holds if hold.owed <= pulls)
    events = (TrainEvent(EventKind.RELEASED, cause=hold.reason, by=by) for hold in ended)
    return emit(replace(train, branch_holds=holds), *events)


@dataclass(frozen=True, slots=True)
class Readiness:
    """Whether an entry may be tested, as the gate has just found it."""

    waits: tuple[Cause, ...] = ()
    follows: tuple[frozenset[PullKey], ...] = ()
    """For each member, what must land before it."""
    completes_unit: bool = False
    changes_config: bool = False
    scopes: frozenset[tuple[Branch, str]] = frozenset()
    drop_cause: Cause | None = None
    """What was pinned no longer holds."""
    present: bool = False
    """All of it has reached its branches some other way."""
    methods: tuple[MergeMethod | None, ...] = ()
    """For each member, the method that it has in place of its branch's."""
    policy_priority: Priority = Priority.NORMAL
    waivers: tuple[Cause, ...] = ()

    @property
    def lost_channel(self) -> bool:
        return self.drop_cause is not None and self.drop_cause.code is ReasonCode.NO_CHANNEL


def apply_readiness(train: Train, readiness: Mapping[EntryId, Readiness]) -> TrainUpdate:
    """Bring entries up to date, except those in a landing and the rest of one."""
    update = TrainUpdate(train)
    landing = train.landing_entries
    for entry in train.entries:
        found = readiness.get(entry.id)
        if found and entry.id not in landing and (found.lost_channel or not entry.partly_landed):
            update = update.then(_update_entry, entry, found)
    return TrainUpdate(_assign_places(update.train, readiness), update.events)


def _update_entry(train: Train, entry: QueueEntry, found: Readiness) -> TrainUpdate:
    closed = found.drop_cause and found.drop_cause.code is ReasonCode.CLOSED
    if entry.forced and (found.present or closed):  # A restored store may lack its landing.
        train = pause_in_case(train, entry.branches, entry.pulls, bool(closed)).train
    if found.present:
        done = emit(train.without_entries([entry]), TrainEvent(EventKind.PRESENT, (entry,)))
        return done.then(release_holds, entry.pulls)
    if found.drop_cause:
        return drop(train, entry, found.drop_cause, entry.cancelled_by)
    follows = found.follows or [member.follows for member in entry.members]
    landed = frozenset(pull for each in follows for pull in each & entry.landed_needs)
    methods = found.methods or [member.method for member in entry.members]
    members = tuple(
        replace(member, follows=each - landed, method=method)
        for member, each, method in zip(entry.members, follows, methods, strict=True)
    )
    changed = replace(
        entry,
        members=members,
        waits=found.waits,
        completes_unit=found.completes_unit,
        changes_config=found.changes_config,
        scopes=found.scopes,
        landed_needs=landed,
        policy_priority=found.policy_priority,
        waivers=found.waivers,
    )
    return TrainUpdate(train if changed == entry else train.with_entries([changed]))


def forget_landed_needs(train: Train, needs: Collection[PullKey]) -> TrainUpdate:
    """From now on these count as landed only if the copies show them."""
    changed = (replace(it, landed_needs=it.landed_needs.difference(needs)) for it in train.entries)
    return TrainUpdate(train.with_entries(changed))


def _assign_places(train: Train, readiness: Mapping[EntryId, Readiness]) -> Train:
    """Give a place to each entry that is ready with all that it needs, and to no other."""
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
        elif entry.id not in ready and entry in known and not entry.partly_landed:
            missing = tuple(pull for pull in entry.follows if pull not in pulls)
            needs = Cause(ReasonCode.NEEDS, others=missing)
            changed.append(replace(entry, place=None, waits=(needs,)))
    return replace(train.with_entries(changed), place_count=count)


def freeze(train: Train, wanted: Freeze) -> TrainUpdate:
    if any(it.channel == wanted.channel and it.cause and not wanted.cause for it in train.freezes):
        return TrainUpdate(train)  # The bot's own stop is the stricter one.
    others = tuple(each for each in train.freezes if each.channel != wanted.channel)
    by = None if wanted.cause else wanted.by
    event = TrainEvent(EventKind.FROZEN, cause=wanted.reason, by=by)
    return emit(replace(train, freezes=(*others, wanted)), event)


def unfreeze(train: Train, channel: str, by: str) -> TrainUpdate:
    kept = tuple(each for each in train.freezes if each.channel != channel)
    if len(kept) == len(train.freezes):
        return TrainUpdate(train)
    cause = Cause(ReasonCode.FROZEN, names=(channel, by))
    return emit(replace(train, freezes=kept), TrainEvent(EventKind.UNFROZEN, cause=cause, by=by))


def sign_off(train: Train, candidate: Candidate, name: str, by: str) -> TrainUpdate:
    landed = frozenset(it.branch for it in candidate.parts if it not in candidate.open_parts)
    signed = (*train.sign_offs, SignOff(candidate.trees_digest, name, by, landed))[
        -_SIGN_OFFS_KEPT:
    ]
    cause = Cause(ReasonCode.SIGN_OFF, names=(name,))
    event = TrainEvent(EventKind.SIGNED_OFF, train.entries_in(candidate), cause, candidate, by)
    return emit(replace(train, sign_offs=signed), event)
