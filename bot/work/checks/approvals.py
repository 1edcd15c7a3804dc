"""Follows the reviews of the pull requests that the bot opened, for their checks."""

from collections.abc import Sequence
from functools import partial

from bot.store import trains
from bot.store.database import Database
from bot.work.context import ProjectContext
from bot.work.train.facts import POLL_SECONDS, FactCache, FactReader, gate_input
from rules.checks.verdicts import PullVerdict
from rules.keys import PullKey
from rules.pulls import Pull
from rules.train.approvals import is_opened_by_bot
from rules.train.questions import MayReview, ReviewsOn
from rules.train.self_approval import ApprovalsUnknown, check_self_approval

_LAG_SECONDS = 15.0
"""The API may not yet show the review that a webhook told of, so it is read once more."""


class ApprovalWatcher:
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
            for number, count in (copy.cursors.reviewed if copy.cursors else ())
        }
        news = {key for key, count in self._counts.items() if before.get(key) != count}
        due = {key for key, when in self._due.items() if when <= now}
        self._due = {key: when for key, when in self._due.items() if key not in due}
        pulls = filter(None, map(context.snapshot.pull, sorted(news | due)))
        found = [pull for pull in pulls if pull.is_open and is_opened_by_bot(pull)]
        self._due |= {pull.key: now + _LAG_SECONDS for pull in found if pull.key in news}
        if found:
            access = [it for it in self._cache.answers if isinstance(it, MayReview)]
            self._cache.forget([*access, *(ReviewsOn(pull.key) for pull in found)])
        return found

    def next_in(self, now: float) -> float | None:
        return max(min(self._due.values()) - now, 0.0) if self._due else None

    async def added_to(
        self, context: ProjectContext, database: Database, judged: Sequence[PullVerdict]
    ) -> list[PullVerdict]:
        """The judgements, each with what its reviews have to add."""
        result = {judgement.key: judgement for judgement in judged}
        if ours := [judgement for judgement in judged if is_opened_by_bot(judgement.pull)]:
            async with database.reading() as connection:
                given = gate_input(
                    context, await trains.get(connection, context.home), {}, database.clock.now()
                )
            reader = FactReader(database, self._cache)
            for judgement in ours:
                finding, _ = await reader.decide(
                    context, partial(check_self_approval, given, judgement)
                )
                if finding:
                    result[judgement.key] = judgement.with_findings(finding)
                if isinstance(finding, ApprovalsUnknown):
                    retry_at = database.clock.monotonic() + POLL_SECONDS
                    self._due.setdefault(judgement.key, retry_at)
        return list(result.values())
