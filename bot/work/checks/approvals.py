"""Keeps authors from passing their own checks, by a review of the bot's copy or an override."""

from collections.abc import Mapping
from functools import partial

from bot.store import trains
from bot.store.database import Database
from bot.work.context.loader import ProjectContext
from bot.work.train.facts import LAG_SECONDS, POLL_SECONDS, FactCache, FactReader, gate_input
from rules.checks.verdicts import PullVerdict
from rules.keys import PullKey
from rules.pulls import Pull
from rules.train.approvals import is_opened_by_bot
from rules.train.causes import ReasonCode
from rules.train.questions import MayReview, ReviewsOn
from rules.train.self_approval import ApprovalsUnknown, check_self_approval
from rules.train.state import Train
from rules.train.waivers import OverrideLapsed, without_void_override


class ApprovalWatcher:
    """Caches the reviews of those pull requests, and knows when to read them again."""

    def __init__(self) -> None:
        self._cache = FactCache()
        self._counts: dict[PullKey, int] = {}
        self._due: dict[PullKey, float] = {}

    def outdated(self, context: ProjectContext, now: float) -> list[Pull]:
        """Those whose reviews must be read again. What was known of them is dropped."""
        if self._cache.epoch != context.copy.epoch:
            self._cache, self._counts = FactCache(epoch=context.copy.epoch), {}
        before = self._counts
        self._counts = {
            PullKey(repo, number): count
            for repo, copy in context.copy.repos.items()
            for number, count in (copy.cursors.review_counts if copy.cursors else ())
        }
        news = {key for key, count in self._counts.items() if before.get(key) != count}
        due = {key for key, when in self._due.items() if when <= now}
        self._due = {key: when for key, when in self._due.items() if key not in due}
        pulls = filter(None, map(context.snapshot.pull, sorted(news | due)))
        found = [it for it in pulls if it.is_open and (is_opened_by_bot(it) or it.key in due)]
        self._due |= {pull.key: now + LAG_SECONDS for pull in found if pull.key in news}
        if found:
            access = [it for it in self._cache.answers if isinstance(it, MayReview)]
            self._cache.forget([*access, *(ReviewsOn(pull.key) for pull in found)])
        return found

    def next_in(self, now: float) -> float | None:
        return max(min(self._due.values()) - now, 0.0) if self._due else None

    async def with_findings(
        self, context: ProjectContext, database: Database, judged: Mapping[PullKey, PullVerdict]
    ) -> list[PullVerdict]:
        """The verdicts, each with the finding on its reviews, if there is one."""
        result, clock = dict(judged), database.clock
        if ours := [verdict for verdict in judged.values() if is_opened_by_bot(verdict.pull)]:
            async with database.reading() as connection:
                train = await trains.get(connection, context.home)
            given = gate_input(context, train, {}, clock.now())
            reader = FactReader(database, self._cache)
            for verdict in ours:
                check = partial(check_self_approval, given, verdict)
                finding, _ = await reader.decide(context, check)
                if finding:
                    result[verdict.key] = verdict.with_findings(finding)
                if isinstance(finding, ApprovalsUnknown):
                    self._due.setdefault(verdict.key, clock.monotonic() + POLL_SECONDS)
        for verdict in [it for it in result.values() if it.key in context.snapshot.overrides]:
            # Nothing is cached, as an admin's new override must count at once.
            given = gate_input(context, Train(), {}, clock.now())
            judge = partial(without_void_override, given, verdict)
            result[verdict.key], _ = await FactReader(database, FactCache()).decide(context, judge)
            lapses = (it for it in result[verdict.key].findings if isinstance(it, OverrideLapsed))
            if any(it.why is ReasonCode.UNKNOWN for it in lapses):
                self._due.setdefault(verdict.key, clock.monotonic() + POLL_SECONDS)
        return list(result.values())
