"""Which verdicts a process holds for a project, and which it must make or post again."""

from collections.abc import Iterable, Mapping
from enum import IntEnum

from bot.store.posted import PostedKey
from bot.work.checks.approvals import ApprovalWatcher
from bot.work.checks.policies import PolicyWatcher
from bot.work.checks.queue import QueueReader
from bot.work.checks.waits import WaitsWatcher
from bot.work.postponed import PostponedWrites
from rules.checks.merge_order import Cycle, find_cycles, units_of
from rules.checks.order import OrderFinding
from rules.checks.snapshot import Snapshot, SnapshotKey
from rules.checks.tips import TipVerdict, channel_branches
from rules.checks.verdicts import PullVerdict
from rules.keys import Branch, PullKey, RepoId, Sha
from rules.train.freezes import Frozen
from rules.train.head_waits import HeadWaits
from rules.train.queue_view import QueueView
from rules.train.status import PullStatus, derive_status, own_status


class RecheckPriority(IntEnum):
    """How soon a verdict must be made or posted again. The lowest goes first."""

    MAY_TURN_BLOCKED = 0
    FROZEN = 1
    """It turns to blocked too, but with so many others that replies cannot wait for them all."""
    TOUCHED = 2
    LOW = 3


class CheckCache:
    """A project's verdicts. If it is lost, all are made again; digests prevent needless writes."""

    def __init__(self) -> None:
        self.epoch: int | None = None
        self.unconfirmed: set[PostedKey] | None = None
        """Checks that were posted before this cache was made, which only the store vouches for."""
        self.sections: Mapping[PullKey, Mapping[str, str]] = {}
        self.quiet: set[PullKey] = set()
        """From before the installation. Each may get its status comment as it leaves this set."""
        self.stale: dict[PullKey, RecheckPriority] = {}
        self.unposted: dict[PullKey, RecheckPriority] = {}
        self.ended: set[PullKey] = set()
        """Closed, and perhaps with a status comment that does not say so yet."""
        self.tips: dict[Branch, TipVerdict] = {}
        """Those that are posted and still hold."""
        self.stale_comments: set[PullKey] = set()
        """Their checks are posted, and their status comments may be behind."""
        self.postponed_checks: PostponedWrites[tuple[RepoId, Sha]] = PostponedWrites()
        self.postponed_comments: PostponedWrites[PullKey] = PostponedWrites()
        self.queue, self.queue_reader = QueueView(), QueueReader()
        self.waits = WaitsWatcher()
        self.approvals = ApprovalWatcher()
        self.policies = PolicyWatcher()
        self._snapshot: Snapshot | None = None
        self._verdicts: dict[PullKey, PullVerdict] = {}
        self._shown: dict[PullKey, PullStatus] = {}
        """Each one's own status, as it was last posted."""
        self._cycles: dict[PullKey, Cycle] = {}
        self._units: dict[PullKey, tuple[PullKey, ...]] = {}
        self._graph_changed = False
        self._at_head: dict[tuple[RepoId, Sha], list[PullKey]] = {}

    def invalidate_all(self) -> None:
        for key in self._verdicts:
            self._make_stale(key, RecheckPriority.LOW)
        self.tips.clear()

    def invalidate_commit(
        self, repo: RepoId, commit: Sha, urgency: RecheckPriority = RecheckPriority.TOUCHED
    ) -> None:
        for key in self._at_head.get((repo, commit), ()):
            self._make_stale(key, urgency)
        self.tips = {branch: each for branch, each in self.tips.items() if each.tip != commit}

    def resume(self, now: float) -> None:
        """Take up the postponed writes that are due."""
        for repo, commit in self.postponed_checks.take_due(now):
            self.invalidate_commit(repo, commit, RecheckPriority.LOW)
        for key in self.postponed_comments.take_due(now):
            (self.stale_comments if key in self._verdicts else self.ended).add(key)

    def resumes_in(self, now: float) -> float | None:
        kinds = (self.postponed_checks, self.postponed_comments, self.approvals, self.policies)
        waits = (each.next_in(now) for each in (*kinds, self.waits))
        return min((wait for wait in waits if wait is not None), default=None)

    @property
    def urgency(self) -> RecheckPriority:
        """Of the most urgent verdict that is yet to be made or posted."""
        return min((*self.stale.values(), *self.unposted.values()), default=RecheckPriority.LOW)

    def advance(self, snapshot: Snapshot) -> None:
        old, self._snapshot = self._snapshot, snapshot
        if old is snapshot:
            return
        changed = snapshot.changes_since(old) if old else set()
        sharing_before, self._at_head = self._at_head, {}
        for pull in snapshot.open_pulls:
            self._at_head.setdefault((pull.key.repo, pull.head), []).append(pull.key)
        still_open = {pull.key for pull in snapshot.open_pulls}
        for key in (self._verdicts.keys() | self.stale.keys()) - still_open:
            self._remove(key)
        for key in still_open:
            last = self._verdicts.get(key)
            if last is None:
                self._make_stale(key, RecheckPriority.TOUCHED if old else RecheckPriority.LOW)
            elif not last.read.isdisjoint(changed):
                self._make_stale(key, _recheck_priority(last, changed))
        for keys in sharing_before.values():
            if keys[1:] and not changed.isdisjoint(keys):
                self.repost(keys)
        live = set(channel_branches(snapshot))
        self.tips = {
            branch: tip
            for branch, tip in self.tips.items()
            if branch in live and tip.read.isdisjoint(changed)
        }

    def set_queue(self, queue: QueueView) -> None:
        old, self.queue = self.queue, queue
        if old == queue:
            return
        for key, verdict in self._verdicts.items():
            before, now = old.for_check(verdict), queue.for_check(verdict)
            waits = self.waits.found.get(key)
            if before != now:
                urgency = _priority_of_change(was_green=not before.blockers)
                if all(isinstance(it, Frozen) for it in now.blockers):
                    urgency = max(urgency, RecheckPriority.FROZEN)
                self.repost([key], urgency)
            elif own_status(before, waits, old) != own_status(now, waits, queue):
                self.repost([key], RecheckPriority.LOW)
            # The gate may be the first to learn that an override's author has lost access.
            is_overridden = self._snapshot and key in self._snapshot.overrides
            if is_overridden and old.waits_in_queue(verdict) != queue.waits_in_queue(verdict):
                self._make_stale(key, _priority_of_change(was_green=not now.blockers))

    def repost(
        self, keys: Iterable[PullKey], urgency: RecheckPriority = RecheckPriority.TOUCHED
    ) -> None:
        for key in self._verdicts.keys() & keys:
            self.unposted[key] = min(urgency, self.unposted.get(key, urgency))

    def next_to_judge(self, most: int) -> list[PullKey]:
        """The most urgent kind, unless more urgent ones wait to be posted."""
        urgency = min(self.stale.values(), default=RecheckPriority.LOW)
        if any(waiting < urgency for key, waiting in self.unposted.items() if self._is_ready(key)):
            return []
        return sorted(key for key, each in self.stale.items() if each is urgency)[:most]

    def record(self, verdicts: Iterable[PullVerdict]) -> None:
        for new in verdicts:
            old = self._verdicts.get(new.key)
            urgency = self.stale.pop(new.key, RecheckPriority.LOW)
            self._verdicts[new.key] = new
            if old is not None and not old.blockers and new.blockers:
                urgency = RecheckPriority.MAY_TURN_BLOCKED
            elif old is not None:
                # Even an equal one may be worded anew, as when a title that it quotes has changed.
                urgency = RecheckPriority.LOW if new == old else RecheckPriority.TOUCHED
            self.repost([new.key], urgency)
            edges = (old.follows, old.unit) if old else (frozenset(), (new.key,))
            self._graph_changed |= edges != (new.follows, new.unit)
        if self._graph_changed:
            before, self._cycles = self._cycles, find_cycles(self._verdicts)
            keys = before.keys() | self._cycles.keys()
            self.repost(key for key in keys if before.get(key) != self._cycles.get(key))
            units, self._units = self._units, units_of(self._verdicts)
            regrouped = (key for key, unit in self._units.items() if unit != units.get(key))
            self.repost(regrouped, RecheckPriority.LOW)
            self._graph_changed = False

    def next_to_post(self) -> list[PullKey]:
        ready = filter(self._is_ready, self.unposted)
        return sorted(ready, key=lambda key: (self.unposted[key], key))

    def verdict(self, key: PullKey) -> PullVerdict | None:
        """None unless it is current."""
        return None if key in self.stale else self._last_verdict(key)

    def status(self, verdict: PullVerdict) -> PullStatus:
        return derive_status(verdict, self.waits.found.get(verdict.key), self.queue, self._known)

    def note_posted(self, verdict: PullVerdict) -> PullStatus | None:
        """Has its mates' checks follow a change of its state. Gives its status before."""
        key = verdict.key
        old, new = self._shown.get(key), own_status(verdict, self.waits.found.get(key), self.queue)
        self._shown[key] = new
        if old is None or old.state is not new.state:
            self.repost((it for it in self._units.get(key, ()) if it != key), RecheckPriority.LOW)
        return old

    def _known(self, key: PullKey) -> tuple[PullVerdict, HeadWaits | None] | None:
        """Even a stale verdict will do, as its mates are posted again once it has changed."""
        verdict = self._last_verdict(key)
        return (verdict, self.waits.found.get(key)) if verdict else None

    def _last_verdict(self, key: PullKey) -> PullVerdict | None:
        verdict, cycle = self._verdicts.get(key), self._cycles.get(key)
        if verdict is None:
            return None
        return self.queue.for_check(verdict.with_findings(cycle) if cycle else verdict)

    def same_head(self, key: PullKey) -> list[PullKey]:
        return self._at_head[key.repo, self._verdicts[key].pull.head]

    def _is_ready(self, key: PullKey) -> bool:
        if key in self.stale or not self.stale.keys().isdisjoint(self.same_head(key)):
            return False
        # A check that is in no hurry waits for its unit's first verdicts, and is written once.
        unjudged = (it for it in self._verdicts[key].unit if it not in self._verdicts)
        return self.unposted[key] < RecheckPriority.LOW or self.stale.keys().isdisjoint(unjudged)

    def _make_stale(self, key: PullKey, urgency: RecheckPriority) -> None:
        self.stale[key] = min(urgency, self.stale.get(key, urgency))

    def _remove(self, key: PullKey) -> None:
        self._graph_changed |= self._verdicts.pop(key, None) is not None
        self._shown.pop(key, None)
        self.stale.pop(key, None)
        self.unposted.pop(key, None)
        self.ended.add(key)


def _recheck_priority(last: PullVerdict, changed: set[SnapshotKey]) -> RecheckPriority:
    """A push to its base seldom changes a verdict in which no rule looks at that branch."""
    ruled = any(
        each.location.branch == last.pull.base if isinstance(each, OrderFinding) else each.source
        for each in last.findings
    )
    if not ruled and last.read & changed == {last.pull.base}:
        return RecheckPriority.LOW
    return _priority_of_change(was_green=not last.blockers)


def _priority_of_change(was_green: bool) -> RecheckPriority:
    return RecheckPriority.MAY_TURN_BLOCKED if was_green else RecheckPriority.TOUCHED
