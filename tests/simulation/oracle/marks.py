"""A pull request's labels, title and pushers, and what the documented policies make of them."""

import re
from dataclasses import dataclass

from tests.simulation.oracle.requirements import Requirements

QUEUE_LABEL = "merge-train"
BLOCKING_LABELS = ("do-not-merge", "DO NOT MERGE", "do-not-merge/hold")
WIP_PREFIXES = ("WIP: ", "[WIP] ", "Work in progress: ")
POLICIES = {
    "by-author": "when: {authors: author}, queue: true",
    "by-label": "when: {labels: automerge}, queue: true",
    "anyone": "queue: true",
    "blocked": 'when: {labels: "blocked:*"}, hold: it is labelled blocked',
    "careful": "when: {labels: careful}, approvals: 2",
    "trivial": "when: {labels: trivial}, approvals: 0",
    "squash": "when: {labels: squash me}, method: squash",
}
"""All that a story's config can have, by name."""


@dataclass(frozen=True)
class Label:
    name: str
    by: str
    pushers: frozenset[str]
    """Who has pushed since it was set."""


@dataclass(frozen=True)
class Marks:
    """Of one pull request, at one moment."""

    title: str
    labels: frozenset[Label]
    opener: str
    pushers: frozenset[str]
    head_approvers: frozenset[str]

    def has(self, *names):
        return any(label.name in names for label in self.labels)


@dataclass(frozen=True)
class Policies:
    """A config, with the people who may write."""

    config: str
    writers: frozenset[str]

    def _has(self, name):
        return f"{{name: {name}," in self.config

    def trusts(self, login):
        if login.endswith("[bot]"):
            return any(f'"{login}"' in apps for apps in re.findall(r"(?m)^apps: .*", self.config))
        return login in self.writers

    def _vouches(self, marks, name):
        found = (label for label in marks.labels if label.name == name)
        return any(all(map(self.trusts, (it.by, *it.pushers))) for it in found)

    def queueing(self, marks, approved=None):
        """The names of those that queue it. `approved` stands in for the truth about its head."""
        if approved is None:
            approved = bool(marks.head_approvers & self.writers)
        proofs = {
            "by-author": {marks.opener, *marks.pushers} == {"author"},
            "by-label": self._vouches(marks, "automerge"),
            "anyone": self.trusts(marks.opener) or approved,
        }
        return [name for name, holds in proofs.items() if holds and self._has(name)]

    def blocks(self, marks):
        held = self._has("blocked") and marks.has("blocked:legal")
        return held or marks.has(*BLOCKING_LABELS) or marks.title.startswith(WIP_PREFIXES)

    def approvals(self, marks):
        """Those that the config asks of it."""
        usual = Requirements.of_config(self.config).approvals
        if self._has("careful") and marks.has("careful"):
            return 2
        return 0 if self._has("trivial") and self._vouches(marks, "trivial") else usual

    def squashes(self, marks):
        return self._has("squash") and self._vouches(marks, "squash me")
