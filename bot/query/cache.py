"""What git has answered before, within a fixed budget. Keys are object ids: nothing goes stale."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from cachetools import LRUCache

from bot.query.history import RepoHistory
from rules.content import Presence, PresenceOn
from rules.facts import Question
from rules.keys import RepoId, Sha
from rules.presence.edits import Diff

MEGABYTES = 48
"""Roughly what a server may keep: half for histories, the rest for diffs and answers.

A search may hold as much again while it runs.
"""

_TIPS_PER_CHANGE = 4
_BYTES_PER_ITEM = 250
_BYTES_PER_LINE = 150


@dataclass(frozen=True, slots=True)
class CachedPresence:
    """An answer, which holds for later tips too until a commit touches a watched path."""

    tip: Sha
    presence: Presence
    watched: frozenset[str] | None


class GitCache:
    def __init__(self, megabytes: int = MEGABYTES) -> None:
        budget = self.budget = megabytes << 20
        # A history that is over the budget is still kept, alone.
        self._histories: LRUCache[RepoId, RepoHistory] = LRUCache(
            budget // 2, lambda history: min((history.size + 50) * _BYTES_PER_ITEM, budget // 2)
        )
        self._facts: LRUCache[Question[Any], Any] = LRUCache(budget * 3 // 8, fact_bytes)
        self._settled: LRUCache[PresenceOn, tuple[CachedPresence, ...]] = LRUCache(
            budget // 8, lambda answers: sum(map(_settled_bytes, answers))
        )

    @contextmanager
    def history(self, repo: RepoId) -> Iterator[RepoHistory]:
        history = self._histories.setdefault(repo, RepoHistory())
        try:
            yield history
        finally:
            self._histories[repo] = history  # Weighs it again.

    def fact(self, question: Question[Any], default: object) -> Any:
        return self._facts.get(question, default)

    def keep_fact(self, question: Question[Any], answer: Any) -> None:
        with suppress(ValueError):  # Too large to keep.
            self._facts[question] = answer

    def settled(self, question: PresenceOn) -> tuple[CachedPresence, ...]:
        """The latest answers about this change, on any tip, the newest first."""
        return self._settled.get(replace(question, tip=""), ())

    def keep_settled(
        self, question: PresenceOn, answer: CachedPresence, outdated: Sha | None
    ) -> None:
        others = [each for each in self.settled(question) if each.tip not in (answer.tip, outdated)]
        with suppress(ValueError):  # Too large to keep.
            self._settled[replace(question, tip="")] = (answer, *others)[:_TIPS_PER_CHANGE]


def fact_bytes(answer: object) -> int:
    if isinstance(answer, Diff):
        return 4 * _BYTES_PER_ITEM + answer.size * _BYTES_PER_LINE
    return _BYTES_PER_ITEM * (2 + (len(answer) if isinstance(answer, tuple | dict) else 0))


def _settled_bytes(answer: CachedPresence) -> int:
    lines = sum(len(hunk.added) + len(hunk.removed) + 2 for hunk in answer.presence.missing)
    return 4 * _BYTES_PER_ITEM + (lines + len(answer.watched or ())) * _BYTES_PER_LINE
