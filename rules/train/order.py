"""Orders the queue: which entries may be tested now, and on top of which others.

An entry is behind the earlier ones with which it shares a line, a rule or a group, and behind
all that those are behind. That is a partial order, so unrelated units never wait for each other.
A line is a branch, or where that has scopes, one of them.
"""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field

from rules.keys import PullKey
from rules.language.commands import Priority
from rules.train.candidates import digest
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import BranchTargets, EntryId, QueueEntry
from rules.train.scopes import Line, assign_lines
from rules.train.state import Train

_RANKS = {Priority.HIGH: 4, Priority.NORMAL: 5, Priority.LOW: 6}


@dataclass(frozen=True, slots=True)
class QueueOrder:
    """The ready entries, in order. A set of them is a bit mask over the positions in `order`."""

    order: list[QueueEntry]
    position: dict[EntryId, int]
    prefixes: list[int]
    """For each position, that entry and all that it is behind."""
    aside: dict[EntryId, tuple[Cause, ...]]
    """Why each of the others is not in line."""
    lines: Mapping[EntryId, Set[Line]]
    held: dict[EntryId, EntryId] = field(default_factory=dict)
    """Those that are tested without an entry that is likely to fail, and must wait for it."""

    def bits(self, entries: Iterable[EntryId]) -> int:
        return sum(1 << self.position[each] for each in entries if each in self.position)

    def entries(self, bits: int) -> tuple[QueueEntry, ...]:
        return tuple(self.order[at] for at in range(bits.bit_length()) if bits >> at & 1)

    def prefix(self, entry: EntryId) -> tuple[QueueEntry, ...]:
        return self.entries(self.prefixes[self.position[entry]])


def order_queue(train: Train, targets: BranchTargets) -> QueueOrder:
    landing = train.landing_entries
    aside: dict[EntryId, tuple[Cause, ...]] = {}
    free = []
    for entry in train.entries:
        if entry.trial:
            continue
        causes = None if entry.id in landing else find_obstacles(entry, train, targets)
        if causes is None:
            free.append(entry)
        else:
            aside[entry.id] = causes
    free.sort(key=lambda entry: (0 if entry.id in landing else _rank(entry), entry.place))
    queue = QueueOrder([], {}, [], aside, assign_lines(free, landing, targets))
    _OrderBuilder(queue, free).add_all()
    return queue


def _rank(entry: QueueEntry) -> int:
    if entry.forced and not entry.follows:
        return 1  # It must have nothing ahead of it.
    if entry.partly_landed:
        return 2
    priority = entry.policy_priority if entry.priority is Priority.NORMAL else entry.priority
    return 3 if entry.hotfix or entry.completes_unit else _RANKS[priority]


def find_obstacles(
    entry: QueueEntry, train: Train, targets: BranchTargets
) -> tuple[Cause, ...] | None:
    """What keeps it out of line: None if nothing does, and empty if it is not judged yet."""
    if entry.place is None or not targets.keys() >= entry.branches:
        return entry.waits
    if entry.pending_failure:
        return (
            Cause(
                ReasonCode.TIP_IN_DOUBT,
                entry.pending_failure.branch,
                checks=entry.pending_failure.checks,
            ),
        )
    if entry.stall and entry.stall.digest == stall_digest(entry, targets):
        return (entry.stall.cause,)
    if entry.trial or not (train.freezes or train.branch_holds or train.pauses):
        return None
    return tuple(_find_restrictions(entry, train, targets)) or None


def stall_digest(entry: QueueEntry, targets: BranchTargets) -> str:
    """A digest of its tips and required checks. A stall ends when that changes."""
    return digest((it, targets[it].tip, sorted(targets[it].checks)) for it in entry.branches)


def _find_restrictions(entry: QueueEntry, train: Train, targets: BranchTargets) -> list[Cause]:
    channels = {name for branch in entry.branches for name in targets[branch].channels}
    exempt = entry.hotfix or any(hold.owed & entry.pulls for hold in train.branch_holds)
    freezes = (it for it in train.freezes if it.channel in channels)
    causes = [it.reason for it in freezes if it.cause or not (exempt or entry.completes_unit)]
    causes += [
        it.reason for it in train.branch_holds if it.branches & entry.branches and not exempt
    ]
    return causes + [it.reason for it in train.pauses if it.parks(entry)]


class _OrderBuilder:
    """Adds entries by rank. What one needs goes in ahead of it, whatever its own rank."""

    def __init__(self, queue: QueueOrder, free: list[QueueEntry]) -> None:
        self._queue = queue
        self._free = free
        self._owners: dict[PullKey, QueueEntry] = {}
        self._seen: set[EntryId] = set()
        self._latest: dict[Line | str, int] = {}
        self._left_out: dict[Line | str, EntryId] = {}

    def add_all(self) -> None:
        if any(entry.follows for entry in self._free):
            self._owners = {pull: entry for entry in self._free for pull in entry.pulls}
        for entry in self._free:
            self._add(entry)

    def _add(self, entry: QueueEntry) -> bool:
        queue = self._queue
        if entry.id in self._seen:
            return entry.id in queue.position
        self._seen.add(entry.id)
        if missing := tuple(pull for pull in entry.follows if not self._add_owner(pull)):
            queue.aside[entry.id] = (Cause(ReasonCode.NEEDS, others=missing),)
            return False
        stack = 1 << len(queue.order)
        for pull in entry.follows:
            stack |= queue.prefixes[queue.position[self._owners[pull].id]]
        shared: list[Line | str] = [*queue.lines[entry.id], *filter(None, [entry.plan])]
        for key in shared:
            stack |= self._latest.get(key, 0)
        awaited = [self._left_out[key] for key in shared if key in self._left_out][:1]
        if entry.conflicts_with and self._set_aside(entry, stack | queue.bits(awaited)):
            return False
        if awaited:
            queue.held[entry.id] = awaited[0]
        if entry.likely_to_fail and stack.bit_count() == 1 and not awaited:
            self._left_out |= dict.fromkeys(shared, entry.id)
        else:
            self._latest |= dict.fromkeys(shared, stack)
        queue.position[entry.id] = len(queue.order)
        queue.order.append(entry)
        queue.prefixes.append(stack)
        return True

    def _add_owner(self, pull: PullKey) -> bool:
        return pull in self._owners and self._add(self._owners[pull])

    def _set_aside(self, entry: QueueEntry, stack: int) -> bool:
        """Set it aside if all that it conflicted with is still ahead of it."""
        ahead = self._queue.entries(self._queue.bits(entry.conflicts_with) & stack)
        if len(ahead) < len(entry.conflicts_with):
            return False
        others = tuple(sorted(pull for each in ahead for pull in each.pulls))
        self._queue.aside[entry.id] = (Cause(ReasonCode.CLASH, others=others),)
        return True
