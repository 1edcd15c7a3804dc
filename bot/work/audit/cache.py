"""Keeps what each project's last audits learnt, so that the next costs only what has changed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from cachetools import LRUCache

from bot.query.driver import Answers
from bot.work.audit.entries import KeptEntries
from rules.audit.comparison import BranchComparison, BranchPair
from rules.audit.questions import FileEdits
from rules.keys import Branch, RepoId
from rules.membership import Membership
from rules.rehearsal import Rehearsal

MEGABYTES = 24
"""Roughly what a server may keep for all of its projects: enough for 4,000 commits."""

_BYTES_PER_CHANNEL = 20_000
_BYTES_PER_ROW = 2500
_BYTES_PER_ANSWER = 500
_BYTES_PER_LINE = 8


@dataclass(slots=True)
class RepoCache:
    """What a channel's last audit learnt of one repository."""

    comparison: tuple[BranchPair, BranchComparison] | None = None
    """None if git lacked an object, which the next fetch may bring."""
    answers: Answers = field(default_factory=dict)
    """What the last comparison read. Questions name commits by id, so no answer goes stale."""
    latest: Answers = field(default_factory=dict)
    """The last commits of the source."""
    entries: KeptEntries = field(default_factory=KeptEntries)
    size: int = 0
    """Roughly, in bytes."""

    def weigh(self, rows: int) -> None:
        files = [it for q, edits in self.answers.items() if type(q) is FileEdits for it in edits]
        lines = sum(len(it.added) + len(it.removed) for it in files)
        answers = len(self.answers) + len(files)
        self.size = rows * _BYTES_PER_ROW + answers * _BYTES_PER_ANSWER + lines * _BYTES_PER_LINE


@dataclass(slots=True)
class AuditCache:
    """What one channel's last audit learnt, under one config."""

    membership: Membership
    repos: dict[RepoId, RepoCache] = field(default_factory=dict)
    rehearsals: dict[Branch, Rehearsal] = field(default_factory=dict)
    """The latest on each branch."""

    def of(self, repo: RepoId) -> RepoCache:
        return self.repos.setdefault(repo, RepoCache())

    def under(self, membership: Membership) -> "AuditCache":
        """What still holds with this config, which decides the repositories and what is ignored."""
        if membership == self.membership:
            return self
        repos = {repo: it for repo, it in self.repos.items() if repo in membership.project.repos}
        return AuditCache(membership, repos)


class AuditCaches:
    """Those of all projects. The least recently used go first. One over the budget stays alone."""

    def __init__(self, megabytes: int = MEGABYTES) -> None:
        budget = megabytes << 20
        self._kept: LRUCache[RepoId, Mapping[str, AuditCache]] = LRUCache(
            budget, lambda caches: min(_size(caches), budget)
        )

    @contextmanager
    def of(self, membership: Membership, channels: list[str]) -> Iterator[Mapping[str, AuditCache]]:
        """One for each channel of the project."""
        home = membership.project.home
        old = self._kept.pop(home, {})
        caches = {it: old.get(it, AuditCache(membership)).under(membership) for it in channels}
        try:
            yield caches
        finally:
            if caches:
                self._kept[home] = caches


def _size(caches: Mapping[str, AuditCache]) -> int:
    repos = (repo for cache in caches.values() for repo in cache.repos.values())
    return len(caches) * _BYTES_PER_CHANNEL + sum(repo.size for repo in repos)
