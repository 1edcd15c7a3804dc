"""Follows the reviews and checks of open pull requests, at little cost to GitHub's quota."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from bot.github import ci
from bot.github.errors import GitHubError, RateLimited
from bot.query.driver import repo_of
from bot.store.ci_reports import CiReports
from bot.store.database import Database
from bot.work.context.loader import ProjectContext
from bot.work.context.reviews import review_counts
from bot.work.failures import report_unless_git_down
from bot.work.train.facts import LAG_SECONDS, POLL_SECONDS, FactCache, FactReader, gate_input
from rules.checks.verdicts import PullVerdict
from rules.keys import PullKey, RepoId
from rules.train import questions as q
from rules.train.causes import ReasonCode
from rules.train.ci import PENDING
from rules.train.head_waits import HeadWaits, approvals_by_policy, find_head_waits, unknown_waits
from rules.train.policies import is_combined
from rules.train.state import Train
from rules.train.status import rests_on_ci

SWEEPS_PER_ROUND = 12
"""In so many sweeps, each pull request is read in full once, whether or not it was updated."""
_QUOTA_KEPT = 0.2
"""This share of the hour's requests is left to landings, checks and replies."""
_ON_REVIEWS = frozenset([q.ReviewsOn, q.HasOpenThreads, q.MayReview])
_ON_CI = frozenset([q.ResultsOn])
_OF_ONE_PULL = frozenset([q.ReviewsOn, q.HasOpenThreads, q.ResultsOn])
_NOTHING = frozenset[type]()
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
        self._swept: dict[PullKey, _Kinds] = {}
        """Like `_due`, for a sweep. These wait while the installation is busy."""
        self._doubted: set[PullKey] = set()
        """Their CI and conversations may have changed unheard, so `ready` cannot rest on them."""
        self._busy_until = 0.0
        self._retry_at: float | None = None
        self._epochs: dict[RepoId, int] = {}
        self._reviews: dict[PullKey, int] = {}
        self._reports: CiReports = {}

    def adopt(self, stored: Mapping[PullKey, HeadWaits]) -> None:
        """Starts from what was last shown, by another replica or before a restart."""
        for key, waits in stored.items():
            if self.found.get(key) != waits:
                self._forget(key, _OF_ONE_PULL)
                self.found[key], self._swept[key] = waits, _OF_ONE_PULL

    def advance(self, context: ProjectContext, reports: CiReports, now: float) -> None:
        """Notes what a sweep, a review or CI may have changed."""
        still_open = {pull.key for pull in context.snapshot.open_pulls}
        for key in (self.found.keys() | self._due.keys()) - still_open:
            self._remove(key)
        self._note_sweeps(context)
        if self._retry_at is not None and self._retry_at <= now:
            self._retry_at = None
            self._answers = {k: it for k, it in self._answers.items() if type(it) is not q.Unknown}
            self._swept |= {key: _OF_ONE_PULL for key, it in self.found.items() if it.is_unknown}
        before, self._reviews = self._reviews, review_counts(context.copy)
        for key in self.found.keys() & self._reviews.keys():
            if before.get(key) != self._reviews[key]:
                self._hint(key, _ON_REVIEWS, now)
        if reports != self._reports:
            self._note_reports(reports, now)
        for key in [key for key, (when, _) in self._lagging.items() if when <= now]:
            self._make_due(key, self._lagging.pop(key)[1])

    def is_unread(self, verdict: PullVerdict) -> bool:
        """Whether it is new, or a sweep passed it over for a reason that has ended since."""
        key, known = verdict.key, self.found.get(verdict.key)
        if not (known and known.is_for(verdict)):
            return _needs_reading(verdict)
        passed_over = key in self._doubted and key not in self._swept
        return passed_over and _needs_reading(verdict) and rests_on_ci(verdict, known)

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

    def next_to_read(self, context: ProjectContext, now: float) -> list[PullKey]:
        apis = (context.resolver.api(repo).api for repo in {key.repo for key in self._swept})
        busy = max((api.rate_limiter.busy_for() for api in apis), default=0.0)
        self._busy_until = now + busy
        return list(self._due if busy else self._due | self._swept)

    def next_in(self, now: float) -> float | None:
        times = [when for when, _ in self._lagging.values()]
        times += filter(None, [self._retry_at, self._busy_until if self._swept else None])
        return max(min(times) - now, 0.0) if times else None

    async def read(self, context: ProjectContext, database: Database, verdict: PullVerdict) -> bool:
        """True if what it waits for has changed."""
        key, before = verdict.key, self.found.get(verdict.key)
        if not _needs_reading(verdict):
            self._remove(key)
            return False
        self._forget(key, self._swept.get(key, _NOTHING) | self._due.get(key, _NOTHING))
        results = q.ResultsOn(key.repo, verdict.pull.head)
        if not (before and before.is_for(verdict)):
            self._forget(key, _ON_CI)
            self._answers.pop(results, None)
        if not {results, q.HasOpenThreads(key)} & self._answers.keys():
            self._doubted.discard(key)
        is_old = results in self._answers
        waits = await self._decide(context, database, verdict)
        if is_old and before and before.checks != waits.checks:
            self._doubted.add(key)  # What a check reports is ignored until it is required.
        if key in self._doubted and rests_on_ci(verdict, waits):
            self._answers.pop(q.HasOpenThreads(key), None)
            if is_old and not await self._is_confirmed(context, results, waits):
                del self._answers[results]
            waits = await self._decide(context, database, verdict)
            self._doubted.remove(key)
        self.found[key] = waits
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
        if context.resolver.api(repo).api.rate_limiter.quota_low_for(_QUOTA_KEPT):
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

    async def _is_confirmed(
        self, context: ProjectContext, asked: q.ResultsOn, waits: HeadWaits
    ) -> bool:
        api, known = context.resolver.api(asked.repo), self._answers[asked]
        if isinstance(known, q.Unknown):
            return False
        try:
            return await ci.are_unchanged(api, asked.commit, known, waits.checks)
        except RateLimited:
            raise
        except GitHubError:
            return False

    def _note_sweeps(self, context: ProjectContext) -> None:
        """All are judged again by today's protection and access, but few are read in full."""
        repos = context.copy.repos
        before, self._epochs = self._epochs, {repo: it.epoch for repo, it in repos.items()}
        if before == self._epochs:
            return
        swept = {repo for repo, epoch in self._epochs.items() if before.get(repo) != epoch}
        self._reviews = {key: it for key, it in self._reviews.items() if key.repo not in swept}
        self._answers = {
            asked: it
            for asked, it in self._answers.items()
            if type(asked) in _OF_ONE_PULL or repo_of(asked) not in swept
        }
        for key in sorted(it for it in self.found if it.repo in swept):
            epoch, cursors = repos[key.repo].epoch, repos[key.repo].cursors
            missed_one = before.get(key.repo) != epoch - 1
            is_updated = cursors is None or key.number in cursors.updated_pulls
            in_full = missed_one or is_updated or (key.number + epoch) % SWEEPS_PER_ROUND == 0
            self._swept[key] = _OF_ONE_PULL if in_full else self._swept.get(key, _NOTHING)
            self._doubted.add(key)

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

    def _make_due(self, key: PullKey, kinds: _Kinds = _NOTHING) -> None:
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
        self._doubted.discard(key)


def _needs_reading(verdict: PullVerdict) -> bool:
    return not (verdict.pull.draft or is_combined(verdict.pull))


def _inputs(context: ProjectContext, verdict: PullVerdict) -> object:
    settings = context.snapshot.membership.train(verdict.key.repo)
    return settings, verdict.channels, approvals_by_policy(verdict), bool(verdict.blockers)
