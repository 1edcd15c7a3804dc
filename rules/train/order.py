"""Who may be tested now, in what order, and on top of whom.

An entry is behind the earlier ones with which it shares a branch, a rule or a group, and behind
all that those are behind. That is a partial order, so strangers never wait for each other.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from rules.keys import Branch, PullKey
from rules.language.commands import Priority
from rules.train.candidates import digest
from rules.train.causes import Cause, ReasonCode
from rules.train.entries import BranchTargets, EntryId, QueueEntry
from rules.train.state import Train

_RANKS = {Priority.HIGH: 3, Priority.NORMAL: 4, Priority.LOW: 5}


@dataclass(frozen=True, slots=True)
class QueueOrder:
    """A set of entries is an integer here, with one bit for each position in `order`."""

    order: list[QueueEntry]
    position: dict[EntryId, int]
    stacks: list[int]
    """For each position, that entry and all that it is behind."""
    aside: dict[EntryId, tuple[Cause, ...]]
    """Why each of the others is not in line."""

    def bits(self, entries: Iterable[EntryId]) -> int:
        return sum(1 << self.position[each] for each in entries if each in self.position)

    def entries(self, bits: int) -> tuple[QueueEntry, ...]:
        return tuple(self.order[at] for at in range(bits.bit_length()) if bits >> at & 1)

    def stack(self, entry: EntryId) -> tuple[QueueEntry, ...]:
        return self.entries(self.stacks[self.position[entry]])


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
    lineup = QueueOrder([], {}, [], aside)
    _Boarding(lineup, free).board_all()
    return lineup


def _rank(entry: QueueEntry) -> int:
    if entry.final:
        return 1
    return 2 if entry.hotfix or entry.urgent else _RANKS[entry.priority]


def find_obstacles(
    entry: QueueEntry, train: Train, targets: BranchTargets
) -> tuple[Cause, ...] | None:
    """None when nothing is in its way. Empty when it has not been judged yet."""
    if entry.place is None or not targets.keys() >= entry.branches:
        return entry.waits
    if entry.doubt:
        return (Cause(ReasonCode.TIP_IN_DOUBT, entry.doubt.branch, checks=entry.doubt.checks),)
    if entry.stall and entry.stall.under == stall_digest(entry, targets):
        return (entry.stall.cause,)
    if entry.trial or not (train.freezes or train.holds or train.pauses):
        return None
    return _closures(entry, train, targets) or None


def stall_digest(entry: QueueEntry, targets: BranchTargets) -> str:
    """What a stall lasts for."""
    return digest(
        (each, targets[each].tip, sorted(targets[each].checks)) for each in entry.branches
    )


def _closures(entry: QueueEntry, train: Train, targets: BranchTargets) -> tuple[Cause, ...]:
    channels = {name for branch in entry.branches for name in targets[branch].channels}
    owed = any(hold.owed & entry.pulls for hold in train.holds)
    mends = entry.hotfix or owed
    causes = [
        freeze.reason
        for freeze in train.freezes
        if freeze.channel in channels and (freeze.cause or not (mends or entry.urgent))
    ]
    causes += [
        Cause(ReasonCode.HELD, others=tuple(sorted(hold.owed)))
        for hold in train.holds
        if hold.branches & entry.branches and not mends
    ]
    causes += [
        Cause(ReasonCode.PAUSED, pause.branch, checks=pause.cause.checks)
        for pause in train.pauses
        if entry.id in pause.parked
    ]
    return tuple(causes)


class _Boarding:
    """Takes entries by rank. What one needs goes in ahead of it, whatever its own rank."""

    def __init__(self, lineup: QueueOrder, free: list[QueueEntry]) -> None:
        self._lineup = lineup
        self._free = free
        self._owners: dict[PullKey, QueueEntry] = {}
        self._seen: set[EntryId] = set()
        self._latest: dict[Branch | str, int] = {}

    def board_all(self) -> None:
        if any(entry.follows for entry in self._free):
            self._owners = {pull: entry for entry in self._free for pull in entry.pulls}
        for entry in self._free:
            self._board(entry)

    def _board(self, entry: QueueEntry) -> bool:
        lineup = self._lineup
        if entry.id in self._seen:
            return entry.id in lineup.position
        self._seen.add(entry.id)
        stack = 1 << len(lineup.order)
        if entry.follows:
            missing = tuple(pull for pull in entry.follows if not self._board_owner(pull))
            if missing:
                lineup.aside[entry.id] = (Cause(ReasonCode.NEEDS, others=missing),)
                return False
            stack = 1 << len(lineup.order)
            for pull in entry.follows:
                stack |= lineup.stacks[lineup.position[self._owners[pull].id]]
        shared: Iterable[Branch | str] = entry.branches
        if entry.group:
            shared = (*shared, entry.group)
        for key in shared:
            stack |= self._latest.get(key, 0)
        if entry.clash and self._clashes(entry, stack):
            return False
        for key in shared:
            self._latest[key] = stack
        lineup.position[entry.id] = len(lineup.order)
        lineup.order.append(entry)
        lineup.stacks.append(stack)
        return True

    def _board_owner(self, pull: PullKey) -> bool:
        return pull in self._owners and self._board(self._owners[pull])

    def _clashes(self, entry: QueueEntry, stack: int) -> bool:
        """It steps aside while all that it did not merge with is still ahead of it."""
        ahead = self._lineup.entries(self._lineup.bits(entry.clash) & stack)
        if len(ahead) < len(entry.clash):
            return False
        others = tuple(sorted(pull for each in ahead for pull in each.pulls))
        self._lineup.aside[entry.id] = (Cause(ReasonCode.CLASH, others=others),)
        return True
