"""Proves by GitHub's own records who is behind a pull request's labels and commits.

A commit's author and dates can be forged, so only the record of pushes counts.
"""

from dataclasses import dataclass, field
from datetime import datetime
from itertools import dropwhile

from rules.config.settings import Config
from rules.facts import Facts
from rules.policies.matching import Proof
from rules.pulls import BranchPush, Pull, WasTip, was_tip
from rules.train import questions as q
from rules.train.questions import require


@dataclass(frozen=True)
class LiveProof(Proof):
    """Asks GitHub. Raises `UnknownFact` where that cannot be read."""

    config: Config
    pull: Pull
    facts: Facts
    doubted: set[str | None] = field(default_factory=set)
    """The labels that it could not prove, and None if it could not prove the author."""
    lagging: set[q.AnyLiveQuestion] = field(default_factory=set)
    """The records that lack a label or the head, which the pull request itself shows."""

    def of_label(self, label: str) -> bool:
        return self._noted(label, self._is_writers_label(label))

    def of_author(self) -> bool:
        pushes, author = self._pushes_since(None), self.pull.author.lower()
        return self._noted(
            None, bool(pushes) and all(it.by.lower() == author for it in pushes or ())
        )

    def is_writers_work(self) -> bool:
        """Whether no outsider proposed it or pushed to it."""
        if not self._is_writer(self.pull.author):
            return False
        return not self.pull.from_fork or self._are_writers(self._pushes_since(None))

    def keeps_base_since(self, at: datetime | None) -> bool:
        """Whether no outsider has aimed it at another branch in that second, or later."""
        retargets = require(self.facts, q.RetargetsOf(self.pull.key))
        return all(self._is_writer(it.by) for it in retargets if at is None or it.at >= at)

    def _noted(self, claim: str | None, proven: bool) -> bool:
        if not proven:
            self.doubted.add(claim)
        return proven

    def _is_writers_label(self, label: str) -> bool:
        question = q.LabelEventsOf(self.pull.key)
        events = require(self.facts, question)
        last = next((it for it in reversed(events) if it.label == label.lower()), None)
        if last is None or not last.added:
            self.lagging.add(question)
            return False
        if not self._is_writer(last.actor):
            return False
        on_this_head = was_tip(self.pull.head, last.at, self._pushes()) is WasTip.YES
        covered = on_this_head or self._are_writers(self._pushes_since(last.at))
        return covered and self.keeps_base_since(last.at)

    def _is_writer(self, login: str) -> bool:
        """A person with write access, or an App that the config names, other than this bot."""
        repo = self.pull.key.repo
        if not login.endswith("[bot]"):
            return require(self.facts, q.MayWrite(repo, login))
        return self.config.names_app(login) and login != require(self.facts, q.OwnLogin(repo))

    def _are_writers(self, pushes: list[BranchPush] | None) -> bool:
        return pushes is not None and all(self._is_writer(it.by) for it in pushes)

    def _pushes(self) -> tuple[BranchPush, ...]:
        question = q.PushesTo(self.pull.key, self.pull.head)
        pushes = require(self.facts, question)
        if all(it.after != self.pull.head for it in pushes):
            self.lagging.add(question)
        return pushes

    def _pushes_since(self, start: datetime | None) -> list[BranchPush] | None:
        """Those that led to the head from that second on, or from the branch's creation.

        None if the record has a gap there.
        """
        found: list[BranchPush] = []
        tip = self.pull.head
        for push in dropwhile(lambda it: it.after != self.pull.head, self._pushes()):
            if push.after != tip:
                return None
            if start and push.at < start:
                return found
            found.append(push)
            if push.before is None:
                return found
            tip = push.before
        return None
