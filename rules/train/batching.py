"""Cuts the queue into batches, each of which becomes a candidate.

Every candidate holds all that is ahead of it, so one that passes lands everything in it, and
bisecting a failure is only a matter of cutting shorter. Cuts fall between entries, never in one.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate, takewhile

from rules.keys import Branch
from rules.train.candidates import Candidate, CiStatus
from rules.train.entries import BranchTargets, QueueEntry
from rules.train.order import QueueOrder
from rules.train.scopes import Line, lines_of
from rules.train.state import Train

RESULTS_KEPT = 100
LARGEST_BATCH = 50
_PRIOR_FAILURES, _PRIOR_UNITS = 0.25, 20
_FAILURES_PER_ROUND = 1.15


def add_results(train: Train, marks: str) -> Train:
    return replace(train, recent_results=(train.recent_results + marks)[-RESULTS_KEPT:])


def failure_rate(recent_results: str) -> float:
    return (recent_results.count("x") + _PRIOR_FAILURES) / (len(recent_results) + _PRIOR_UNITS)


def batch_size(recent_results: str, slots: int) -> int:
    """The size at which all slots together expect one bad unit, as tests behind it are wasted."""
    rate = failure_rate(recent_results)
    return max(1, min(LARGEST_BATCH, int(_FAILURES_PER_ROUND / rate / max(slots, 2))))


def size_for(entry: QueueEntry, targets: BranchTargets, recent_results: str) -> int:
    """The size of a full batch that begins with the entry."""
    slots = min(targets[branch].slots for branch in entry.branches)
    return min(batch_size(recent_results, slots), _size_cap(entry, targets))


def _size_cap(entry: QueueEntry, targets: BranchTargets) -> int:
    found = (targets[branch] for branch in entry.branches)
    return min((it.batch_size or LARGEST_BATCH) if it.batches else 1 for it in found)


def next_batch(
    queue: QueueOrder,
    live: Sequence[Candidate],
    landing: int,
    targets: BranchTargets,
    recent_results: str,
    fixed_size: int | None = None,
) -> tuple[QueueEntry, ...] | None:
    """The entries of the next candidate worth a slot, with all that is ahead of them."""
    cutter = _Cutter(queue, live, landing, targets)
    for at in range(len(queue.order)):
        if cutter.covered >> at & 1 or not cutter.free_slots(at):
            continue
        end = cutter.cut(at, fixed_size or size_for(queue.order[at], targets, recent_results))
        if end is not None:
            return queue.entries(queue.prefixes[end])
    return None


class _Cutter:
    """Finds where a batch may end. Sets of entries are bit masks, as in `QueueOrder`."""

    def __init__(
        self, queue: QueueOrder, live: Sequence[Candidate], landing: int, targets: BranchTargets
    ) -> None:
        self._queue = queue
        self._landing = landing
        self._targets = targets
        running = [each for each in live if each.verdict.outcome is not CiStatus.FAILED]
        failed = [each for each in live if each.verdict.outcome is CiStatus.FAILED]
        self._failed = sorted((queue.bits(each.entries) for each in failed), key=int.bit_count)
        self._busy: Counter[Line] = Counter()
        self.covered = 0
        for candidate in running:
            stack, unseen = queue.prefix(candidate.entries[-1]), candidate.not_in_diff
            first = max((at + 1 for at, it in enumerate(stack) if it.id in unseen), default=0)
            own = landable_entries(stack[first:], targets) if stack[first:] else ()
            # One that is run again gets a candidate of its own, whatever else holds it.
            self.covered |= queue.bits(it.id for it in own if not it.failures or it is stack[-1])
            # One that has passed waits for people or for those ahead, and needs no runner.
            if not candidate.verdict.checks_passed:
                self._busy.update({line for it in stack for line in queue.lines[it.id]})
        self._free = {
            line: target.slots - self._busy[line]
            for branch, target in targets.items()
            for line in lines_of(branch, target.scopes)
        }
        self._full = {line for line, free in self._free.items() if free <= 0}
        self._need_sign_off = {it for it, target in targets.items() if target.sign_offs}
        self._one_repo_each = len({branch.repo for branch in targets}) == len(targets)

    def free_slots(self, at: int) -> int:
        lines = self._queue.lines[self._queue.order[at].id]
        return min(self._free[line] for line in lines) if self._full.isdisjoint(lines) else 0

    def cut(self, start: int, size: int) -> int | None:
        """The last position of a batch that begins at `start`."""
        if not self._can_test(start):
            return None
        entry, free = self._queue.order[start], self.free_slots(start)
        if entry.failures:
            return start
        suspects = next((bits for bits in self._failed if bits >> start & 1), 0)
        if entry.plan and not suspects:
            return self._end_of_group(start)
        if not all(self._targets[branch].batches for branch in entry.branches):
            return start
        if suspects:
            # The last piece needs no slot: it is known to fail.
            size = max(1, (suspects & ~self.covered).bit_count() // (free + 1))
            return self._capped(self._chain(start, size, suspects))[-1]
        chain = self._chain(start, size * free, 0)
        if all(self._queue.order[at].batch_wait(self._targets) for at in chain[:size]):
            # A team that waits wants fewer runs, so its units are not spread over the slots.
            batch = self._capped(chain[:size])
            return None if len(batch) < size and self._may_grow(batch) else batch[-1]
        batch = self._capped(chain[: -(-len(chain) // free)])
        return self._across_scopes(start, len(batch), size, free) or batch[-1]

    def _across_scopes(self, start: int, least: int, size: int, free: int) -> int | None:
        """The end of a larger batch than a chain gives, where the run has several scopes anyway.

        Otherwise each unit that touches all scopes would end a batch, however long the queue is.
        """
        queue = self._queue
        if not any(self._targets[it].scopes for it in queue.order[start].branches):
            return None
        lines = self._lines(start)
        behind = [at for at, stack in enumerate(queue.prefixes) if stack >> start & 1]
        untested = {at: queue.prefixes[at] & ~self.covered for at in behind}
        for at, bits in sorted(untested.items(), key=lambda each: -each[1].bit_count()):
            if not (bits >> at & 1 and least < bits.bit_count() <= -(-len(behind) // free)):
                continue
            new = queue.entries(bits)
            fits = len(new) <= min(size, *(_size_cap(it, self._targets) for it in new))
            if not fits or any(it.plan or it.failures for it in new) or self._lines(at) != lines:
                continue
            landable = landable_entries(queue.prefix(queue.order[at].id), self._targets)
            if self._can_test(at) and all(entry in landable for entry in new):
                return at
        return None

    def _capped(self, batch: list[int]) -> list[int]:
        """As much of it as the `batch_size` of each of its branches allows."""
        caps = accumulate((_size_cap(self._queue.order[at], self._targets) for at in batch), min)
        return batch[: sum(cap >= length for length, cap in enumerate(caps, start=1))]

    def _may_grow(self, batch: list[int]) -> bool:
        """Whether to wait: none of it has yet, and a unit that came next could join it."""
        entries = [self._queue.order[at] for at in batch]
        if entries[-1].changes_config or any(each.has_waited for each in entries):
            return False
        return not any(stack >> batch[-1] & 1 for stack in self._queue.prefixes[batch[-1] + 1 :])

    def _chain(self, start: int, longest: int, suspects: int) -> list[int]:
        """Entries each directly behind the last. A fork or a join would mix unrelated units."""
        queue, chain = self._queue, [start]
        sign_offs = self._sign_off_branches(start)
        for at in range(start + 1, len(queue.order)):
            if len(chain) >= longest or queue.order[chain[-1]].changes_config:
                break
            if queue.prefixes[at] != queue.prefixes[chain[-1]] | 1 << at:
                continue
            entry = queue.order[at]
            joins = (suspects >> at & 1 if suspects else not entry.plan) and not entry.failures
            batches = all(self._targets[branch].batches for branch in entry.branches)
            if not (joins and batches) or self.covered >> at & 1 or not self._can_test(at):
                break
            if self._sign_off_branches(at) != sign_offs:
                break  # Those before it would wait for a sign-off that they do not need.
            if entry.follows and _need_each_other([queue.order[it] for it in (*chain, at)]):
                break
            chain.append(at)
        return chain

    def _sign_off_branches(self, at: int) -> set[Branch]:
        return self._need_sign_off & self._branches(at) if self._need_sign_off else set()

    def _end_of_group(self, start: int) -> int | None:
        """As much of it as can land at once: all, unless channels cut in or needs go both ways."""
        order = self._queue.order
        mates = [at for at in range(start, len(order)) if order[at].plan == order[start].plan]
        for at in reversed(mates[: _most_in_order([order[it] for it in mates])]):
            if self._is_doomed(at) or not self._fits(at):
                continue
            if order[start] in landable_entries(self._queue.prefix(order[at].id), self._targets):
                return at if self._can_test(at) else None
        return None

    def _can_test(self, at: int) -> bool:
        if self._queue.prefixes[at] & self._landing or self._is_doomed(at):
            return False
        return self._fits(at) and not (self._full and self._full & self._lines(at))

    def _is_doomed(self, at: int) -> bool:
        return any(self._queue.prefixes[at] & bits == bits for bits in self._failed)

    def _fits(self, at: int) -> bool:
        """A candidate has one name, so it can hold only one branch of a repository."""
        if self._one_repo_each:
            return True
        branches = self._branches(at)
        return len({branch.repo for branch in branches}) == len(branches)

    def _lines(self, at: int) -> set[Line]:
        stack = self._queue.entries(self._queue.prefixes[at])
        return {line for entry in stack for line in self._queue.lines[entry.id]}

    def _branches(self, at: int) -> set[Branch]:
        stack = self._queue.entries(self._queue.prefixes[at])
        return {branch for entry in stack for branch in entry.branches}


def landable_entries(entries: Sequence[QueueEntry], targets: BranchTargets) -> Sequence[QueueEntry]:
    """Those of a candidate's entries that its passing can land: all, unless they go one by one."""
    if config := [at for at, entry in enumerate(entries[:-1]) if entry.changes_config]:
        return landable_entries(entries[config[-1] + 1 :], targets)
    branches = {branch for entry in entries for branch in entry.branches}
    if all(targets[branch].batches for branch in branches) and not _need_each_other(entries):
        return entries
    # A group lands as one only after the last entry outside it, which has to land in between.
    *ahead, own = entries
    mates = list(takewhile(lambda each: own.plan and each.plan == own.plan, reversed(ahead)))
    backwards = [own, *mates]
    return backwards[: _most_in_order(backwards)][::-1]


def lands_at_once(entries: Sequence[QueueEntry], targets: BranchTargets) -> bool:
    return len(landable_entries(entries, targets)) == len(entries)


def _most_in_order(entries: Sequence[QueueEntry]) -> int:
    """How many, from the first, some order of their branches can land. A unit is never split."""
    if not _need_each_other(entries):
        return len(entries)
    sizes = range(1, len(entries))
    return max(1, bisect_left(sizes, True, key=lambda size: _need_each_other(entries[:size])))


def _need_each_other(entries: Sequence[QueueEntry]) -> bool:
    """Whether each order of their branches would land some change before what it needs."""
    if not any(member.follows for entry in entries for member in entry.members):
        return False
    try:
        TopologicalSorter(provider_branches(entries)).prepare()
    except CycleError:
        return True
    return False


def provider_branches(entries: Sequence[QueueEntry]) -> dict[Branch, set[Branch]]:
    """For each of their branches, in the members' order, those that must move before it."""
    members = [member for entry in entries for member in entry.members]
    lands_on = {member.pull: member.branch for member in members}
    found: dict[Branch, set[Branch]] = {member.branch: set() for member in members}
    for member in members:
        providers = {lands_on[pull] for pull in member.follows if pull in lands_on}
        found[member.branch] |= providers - {member.branch}
    return found
