"""Follows what policies need to know from GitHub, for the checks of a project that has any."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from bot.store.database import Database
from bot.work.context.loader import ProjectContext
from bot.work.train.facts import LAG_SECONDS, POLL_SECONDS, FactCache, FactReader
from rules.checks.verdicts import PullVerdict
from rules.keys import PullKey
from rules.pulls import Pull
from rules.train.policies import PolicyApplies, PolicyUnknown, with_policy_findings
from rules.train.questions import AnyLiveQuestion


class PolicyWatcher:
    """Caches who set each label and made each push, and knows when to read that again."""

    def __init__(self) -> None:
        self._cache = FactCache()
        self._read: dict[PullKey, tuple[Pull, set[AnyLiveQuestion]]] = {}
        """The copy that was last judged, and what that took."""
        self._due: dict[PullKey, float] = {}

    def outdated(self, context: ProjectContext, now: float) -> list[Pull]:
        """Those to judge again, as the API may have lagged or failed."""
        if self._cache.epoch != context.copy.epoch:
            self._cache = FactCache(epoch=context.copy.epoch)
            self._read = {key: it for key, it in self._read.items() if _is_open(context, key)}
        due = sorted(key for key, when in self._due.items() if when <= now)
        for key in due:
            del self._due[key]
            self._forget(key)
        return [context.snapshot.pulls[key] for key in due if _is_open(context, key)]

    def next_in(self, now: float) -> float | None:
        return max(min(self._due.values()) - now, 0.0) if self._due else None

    async def with_findings(
        self, context: ProjectContext, database: Database, judged: Iterable[PullVerdict]
    ) -> list[PullVerdict]:
        if not context.snapshot.membership.config.policies:
            return list(judged)
        verdicts = list(judged)
        changed = {it.key for it in verdicts if self._has_changed(it.pull)}
        for key in changed:  # All first, as one may read the proofs of another that it carries.
            self._forget(key)
        return [await self._judge(context, database, it, it.key in changed) for it in verdicts]

    def _has_changed(self, pull: Pull) -> bool:
        return pull.key not in self._read or self._read[pull.key][0] != pull

    async def _judge(
        self, context: ProjectContext, database: Database, verdict: PullVerdict, changed: bool
    ) -> PullVerdict:
        key, now = verdict.key, database.clock.monotonic()
        decide = partial(with_policy_findings, context.snapshot, verdict)
        verdict, read = await FactReader(database, self._cache).decide(context, decide)
        self._read[key] = verdict.pull, read
        if PolicyUnknown() in verdict.findings:
            self._due.setdefault(key, now + POLL_SECONDS)
        elif changed and read:
            self._due[key] = now + LAG_SECONDS
        cursors = context.copy.repos[key.repo].cursors
        if cursors and key.number in cursors.dormant_pulls:
            marked = (
                replace(it, is_dormant=True) if isinstance(it, PolicyApplies) else it
                for it in verdict.findings
            )
            return replace(verdict, findings=tuple(marked))
        return verdict

    def _forget(self, key: PullKey) -> None:
        if key in self._read:
            self._cache.forget(self._read[key][1])


def _is_open(context: ProjectContext, key: PullKey) -> bool:
    pull = context.snapshot.pulls.get(key)
    return pull is not None and pull.is_open
