"""Caches the answers from git and GitHub between decisions."""

from threading import RLock
from typing import Any

from cachetools import LRUCache

from bot.query.driver import Answers
from rules.content import Presence, UnknownReason, Unreadable
from rules.facts import Question
from rules.rulebook.questions import AccessOf, FindIssue, FindPull, FindRepo, FindTip
from rules.twins.rejections import StandingReviews

FROM_GITHUB = (AccessOf, FindIssue, FindPull, FindRepo, FindTip, StandingReviews)
_MOST_WEIGHT = 30_000


def _weight(answer: Any) -> int:
    """About how many small values it takes the memory of."""
    if isinstance(answer, bytes):
        return 1 + len(answer) // 500
    return 1 + len(answer) // 2 if isinstance(answer, tuple) else 1


def may_change(answer: Any) -> bool:
    """Git's answers last, but for those that only say what has not been fetched yet."""
    missing = isinstance(answer, Presence) and answer.doubt is UnknownReason.MISSING_OBJECT
    return missing or answer is None or isinstance(answer, Unreadable)


class GitAnswers(LRUCache[Question[Any], Any]):
    """Git's answers, shared by all projects of a process and by the threads that read files."""

    def __init__(self) -> None:
        super().__init__(_MOST_WEIGHT, _weight)
        self._lock = RLock()

    def __getitem__(self, question: Question[Any]) -> Any:
        with self._lock:
            return super().__getitem__(question)

    def __setitem__(self, question: Question[Any], answer: Any) -> None:
        with self._lock:
            super().__setitem__(question, answer)


class DecisionAnswers(Answers):
    """One decision's answers. It holds on to all that it reads, so the caches may drop them."""

    def __init__(self, git: GitAnswers, github: Answers) -> None:
        super().__init__()
        self._git, self._github = git, github

    def __missing__(self, question: Question[Any]) -> Any:
        kept = self._github if isinstance(question, FROM_GITHUB) else self._git
        answer = self[question] = kept[question]
        return answer

    def keep(self) -> None:
        for question, answer in self.copy().items():  # A cancelled one may still be reading.
            if isinstance(question, FROM_GITHUB):
                self._github[question] = answer
            elif not may_change(answer) and _weight(answer) <= _MOST_WEIGHT // 10:
                self._git[question] = answer
