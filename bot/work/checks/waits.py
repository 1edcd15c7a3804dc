"""Follows the reviews and checks of open pull requests, at little cost to GitHub's quota."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from bot.github.errors import RateLimited
from bot.store.ci_reports import CiReports
from bot.store.database import Database
from bot.work.context.loader import ProjectContext
from bot.work.context.reviews import review_counts
from bot.work.failures import report_unless_git_down
from bot.work.train.facts import LAG_SECONDS, POLL_SECONDS, FactCache, FactReader, gate_input
from rules.checks.verdicts import PullVerdict
from rules.keys import PullKey
from rules.train import questions as q
from rules.train.causes import ReasonCode
from rules.train.ci import PENDING
from rules.train.head_waits import HeadWaits, approvals_by_policy, find_head_waits, unknown_waits
from rules.train.policies import is_combined
from rules.train.state import Train

SWEPT_AT_ONCE, SWEEP_PAUSE = 50, 30.0
"""So many are read again in so many seconds, which keeps a sweep below GitHub's 900 a minute."""
_QUOTA_KEPT = 0.2
"""This share of the hour's requests is left to landings, checks and replies."""
_ON_REVIEWS = frozenset([q.ReviewsOn, q.HasOpenThreads, q.MayReview])
_ON_CI = frozenset([q.ResultsOn])
_OF_ONE_PULL = frozenset([q.ReviewsOn, q.HasOpenThreads, q.ResultsOn])
_Kinds = frozenset[type]


class WaitsWatcher:
    """Keeps each pull request's `HeadWaits`, and knows when to read which of its facts again."""

    def __init__(self) -> None:
        self.found: dict[PullKey, HeadWaits] = {}
        self._answers: dict[q.AnyLiveQuestion, Any] = {}
        self._inputs: dict[PullKey, object] = {}
        """What each was made from, apart from those answers."""
        self._due: dict[PullKey, _Kinds] = {}
        """With the kinds of fact that may have changed."""
        self._lagging: dict[PullKey, tuple[float, _Kinds]] = {}
        self._swept: dict[PullKey, None] = {}
        """Those that the sweep has yet to read again, in turn."""
        self._pause_ends, self._swept_count = 0.0, 0
        self._retry_at: float | None = None
        self._epoch: int | None = None
        self._reviews: dict[PullKey, int] = {}
        self._reports: CiReports = {}

    def adopt(self, stored: Mapping[PullKey, HeadWaits]) -> None:
        """Starts from what was last shown, by another replica or before a restart."""
        for key, waits in stored.items():
            if self.found.get(key) != waits:
                self._forget(key, _OF_ONE_PULL)
                self.found[key], self._swept[key] = waits, None

    def advance(self, context: ProjectContext, reports: CiReports, now: float) -> None:
        """Notes what a sweep, a review or CI may have changed."""
        still_open = {pull.key for pull in context.snapshot.open_pulls}
        for key in (self.found.keys() | self._due.keys()) - still_open:
            self._remove(key)
        if self._epoch != context.copy.epoch:
            self._epoch, self._reviews = context.copy.epoch, {}
            self._answers = {k: it for k, it in self._answers.items() if type(k) in _OF_ONE_PULL}
            self._swept |= dict.fromkeys(sorted(self.found))
        if self._retry_at is not None and self._retry_at <= now:
            self._retry_at = None
            self._answers = {k: it for k, it in self._answers.items() if type(it) is not q.Unknown}
            self._swept |= {key: None for key, it in self.found.items() if it.is_unknown}
        before, self._reviews = self._reviews, review_counts(context.copy)
        for key in self.found.keys() & self._reviews.keys():
            if before.get(key) != self._reviews[key]:
                self._hint(key, _ON_REVIEWS, now)
        if reports != self._reports:
            self._note_reports(reports, now)
        for key in [key for key, (when, _) in self._lagging.items() if when <= now]:
            self._make_due(key, self._lagging.pop(key)[1])

    def is_unread(self, verdict: PullVerdict) -> bool:
        known = self.found.get(verdict.key)
        return _needs_reading(verdict) and not (known and known.is_for(verdict))

    def note_posted(self, context: ProjectContext, verdict: PullVerdict, wrote: bool) -> None:
        """Has it looked at again if its head, its branch's tip or the config is not as it was."""
        key, inputs = verdict.key, _inputs(context, verdict)
        if not _needs_reading(verdict):
            self._remove(key)
        elif self.is_unread(verdict) or self._inputs.setdefault(key, inputs) != inputs:
            self._make_due(key)
        else:
            waits = self.found[key]
            # GitHub's own verdict on a merge counts the check that has just been written.
            refused = wrote and any(it.code is ReasonCode.MERGE_BLOCKED for it in waits.causes)
            if refused or waits.tip not in (None, context.snapshot.tip(verdict.target)):
                self._make_due(key)

    def next_to_read(self, now: float) -> list[PullKey]:
        if now >= self._pause_ends:
            self._pause_ends, self._swept_count = now + SWEEP_PAUSE, 0
        swept = list(self._swept)[: max(SWEPT_AT_ONCE - self._swept_count, 0)]
        return list(dict.fromkeys([*self._due, *swept]))

    def next_in(self, now: float) -> float | None:
        times = [when for when, _ in self._lagging.values()]
        times += filter(None, [self._retry_at, self._pause_ends if self._swept else None])
        return max(min(times) - now, 0.0) if times else None

    async def read(self, context: ProjectContext, database: Database, verdict: PullVerdict) -> bool:
        """True if what it waits for has changed."""
        key, before = verdict.key, self.found.get(verdict.key)
        if not _needs_reading(verdict):
            self._remove(key)
            return False
        self._swept_count += key in self._swept
        self._forget(key, _OF_ONE_PULL if key in self._swept else self._due.get(key, frozenset()))
        if self.is_unread(verdict):
            self._forget(key, _ON_CI)
            self._answers.pop(q.ResultsOn(key.repo, verdict.pull.head), None)
        waits = self.found[key] = await self._decide(context, database, verdict)
        self._inputs[key] = _inputs(context, verdict)
        self._answers.pop(q.MergeBlocked(key), None)  # No webhook tells when that changes.
        self._due.pop(key, None)
        self._swept.pop(key, None)
        if waits.is_unknown and self._retry_at is None:
            self._retry_at = database.clock.monotonic() + POLL_SECONDS
        return waits != before

    async def _decide(
        self, context: ProjectContext, database: Database, verdict: PullVerdict
    ) -> HeadWaits:
        repo, now = verdict.key.repo, database.clock.now()
        quota = context.resolver.api(repo).api.rate_limiter.quota
        if quota and quota.remaining < quota.limit * _QUOTA_KEPT and now < quota.reset_datetime:
            return unknown_waits(verdict, q.Unknown(repo, "quota"))
        reader = FactReader(database, FactCache())
        reader.fresh = self._answers
        decide = partial(find_head_waits, gate_input(context, Train(), {}, now), verdict)
        try:
            return (await reader.decide(context, decide))[0]
        except RateLimited:
            raise
        except Exception as error:
            report_unless_git_down(error, "status")
            return unknown_waits(verdict, q.Unknown(repo, "git"))

    def _note_reports(self, reports: CiReports, now: float) -> None:
        before, self._reports = self._reports, reports
        for key, waits in self.found.items():
            old, new = (it.get((key.repo, waits.head), {}) for it in (before, reports))
            finished = [name for name, (result, _) in new.items() if result != PENDING]
            news = ((name, said[0]) for name, said in new.items() if old.get(name) != said)
            if any(waits.may_change_with(name, result, finished) for name, result in news):
                self._hint(key, _ON_CI, now)

    def _hint(self, key: PullKey, kinds: _Kinds, now: float) -> None:
        """The API may not yet show what a webhook reported, so it is read once more."""
        self._make_due(key, kinds)
        _, planned = self._lagging.get(key, (now, kinds))
        self._lagging[key] = now + LAG_SECONDS, planned | kinds

    def _make_due(self, key: PullKey, kinds: _Kinds = frozenset()) -> None:
        self._due[key] = self._due.get(key, kinds) | kinds

    def _forget(self, key: PullKey, kinds: _Kinds) -> None:
        asked: list[q.AnyLiveQuestion] = [q.ReviewsOn(key), q.HasOpenThreads(key)]
        if known := self.found.get(key):
            asked.append(q.ResultsOn(key.repo, known.head))
        if q.MayReview in kinds:
            asked += [
                it for it, may in self._answers.items() if type(it) is q.MayReview and not may
            ]
        for question in asked:
            if type(question) in kinds:
                self._answers.pop(question, None)

    def _remove(self, key: PullKey) -> None:
        self._forget(key, _OF_ONE_PULL)
        for kept in (self.found, self._inputs, self._due, self._lagging, self._swept):
            kept.pop(key, None)


def _needs_reading(verdict: PullVerdict) -> bool:
    return not (verdict.pull.draft or is_combined(verdict.pull))


def _inputs(context: ProjectContext, verdict: PullVerdict) -> object:
    settings = context.snapshot.membership.train(verdict.key.repo)
    return settings, verdict.channels, approvals_by_policy(verdict), bool(verdict.blockers)
