"""Keeps what has been read from git, within a budget. Keys are object ids: nothing goes stale."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any

from cachetools import LRUCache

from bot.git import output
from bot.git.diffs import changed_files, in_batches
from bot.git.repository import GitRepository, encode_lines
from bot.query.driver import Answerer
from rules.content import Change, Presence, PresenceOn, Unreadable
from rules.facts import Question
from rules.keys import RepoId, Sha
from rules.presence.commit_range import CommitRange, find_commit_range
from rules.presence.graph import CommitGraph, CommitSet
from rules.presence.history_index import TouchedFiles

MEGABYTES = 48
"""Roughly what a server may keep: half for histories, the rest for diffs and answers.

A search may hold as much again while it runs.
"""

_COMMITS_PER_PROCESS = 2000
_TIPS_PER_CHANGE = 4
_BYTES_PER_ITEM = 250
_BYTES_PER_LINE = 150
_LARGE_BYTES = 6000

_on_any_tip = attrgetter(*(it.name for it in fields(PresenceOn) if it.name != "tip"))


class RepoHistory:
    """The commits read so far, and the files that they touch. A new tip costs only its new ones."""

    def __init__(self) -> None:
        self.graph = CommitGraph()
        self.touches = TouchedFiles()

    @property
    def size(self) -> int:
        return len(self.graph.shas) + self.touches.size

    async def load(self, repository: GitRepository, commits: Iterable[Sha | None]) -> set[Sha]:
        """Fetch these commits and learn their ancestry. Returns those that cannot be had."""
        wanted = set(filter(None, commits))
        missing = await repository.fetch_commits(wanted)
        if new := sorted(sha for sha in wanted - missing if sha not in self.graph):
            # A mirror that was rebuilt may lack some of the commits that are known here.
            options = ("--parents", "--topo-order", "--reverse", "--ignore-missing", "--stdin")
            revisions = encode_lines([*new, *(f"^{sha}" for sha in sorted(self.graph.ends))])
            listed = await repository.run("rev-list", *options, stdin=revisions)
            self.graph.add(output.parse_parents(listed.data))
            self.graph.cut = repository.shallow_commits()
        return missing

    async def read_touches(self, repository: GitRepository, commits: CommitSet) -> None:
        """Learn which files these commits change. Reads no blob."""
        new = list(self.graph.listed(commits & ~self.touches.known))

        async def read(batch: Sequence[Sha]) -> None:
            pairs = [(self.graph.first_parent(commit), commit) for commit in batch]
            for commit, files in zip(batch, await changed_files(repository, pairs), strict=True):
                self.touches.add(self.graph, commit, files)

        await in_batches(read, new, _COMMITS_PER_PROCESS)

    async def commit_ranges(
        self, repository: GitRepository, changes: Sequence[Change]
    ) -> list[CommitRange | Unreadable]:
        named = (sha for each in changes for sha in (each.head, each.base, each.merge_commit))
        missing = await self.load(repository, named)
        return [
            Unreadable(min(gaps))
            if (gaps := missing & {change.head, change.base})
            else find_commit_range(change, self.graph)
            for change in changes
        ]


@dataclass(slots=True)
class CachedPresence:
    """An answer, which holds for later tips too until a commit touches a watched path."""

    tip: Sha
    """The latest that it is known to hold for."""
    presence: Presence
    watched: frozenset[str] | None


class GitCache:
    """Histories, diffs and presence answers. The least recently used are dropped first."""

    def __init__(self, megabytes: int = MEGABYTES) -> None:
        budget = self.budget = megabytes << 20
        # A history that is over the budget is still kept, alone.
        self._histories: LRUCache[RepoId, RepoHistory] = LRUCache(
            budget // 2, lambda history: min((history.size + 50) * _BYTES_PER_ITEM, budget // 2)
        )
        self._facts: LRUCache[Question[Any], Any] = LRUCache(budget * 3 // 16, _fact_bytes)
        # Apart, or each long diff, which is seldom read twice, would push out many short ones.
        self._large: LRUCache[Question[Any], Any] = LRUCache(budget // 8, _fact_bytes)
        self._presences: LRUCache[object, tuple[CachedPresence, ...]] = LRUCache(
            budget * 3 // 16, lambda answers: sum(map(_presence_bytes, answers))
        )

    @contextmanager
    def history(self, repo: RepoId) -> Iterator[RepoHistory]:
        history = self._histories.setdefault(repo, RepoHistory())
        try:
            yield history
        finally:
            self._histories[repo] = history  # Weighs it again.

    async def answer(self, read: Answerer, questions: Sequence[Any]) -> list[Any]:
        """Answer from the cache, and `read` the rest. `Unreadable` is never cached."""
        found, new = {}, []
        for question in questions:
            if question in (kept := self._facts) or question in (kept := self._large):
                found[question] = kept[question]
            else:
                new.append(question)
        for question, fact in zip(new, await read(new) if new else (), strict=True):
            found[question] = fact
            kept = self._large if _fact_bytes(fact) > _LARGE_BYTES else self._facts
            if not isinstance(fact, Unreadable):
                with suppress(ValueError):  # Too large to keep.
                    kept[question] = fact
        return [found[question] for question in questions]

    def presences(self, question: PresenceOn) -> tuple[CachedPresence, ...]:
        """The latest answers about this change, on any tip, the newest first."""
        return self._presences.get(_on_any_tip(question), ())

    def add_presence(self, question: PresenceOn, new: CachedPresence) -> None:
        others = [each for each in self.presences(question) if each.tip != new.tip]
        with suppress(ValueError):  # Too large to keep.
            self._presences[_on_any_tip(question)] = (new, *others)[:_TIPS_PER_CHANGE]


@dataclass(frozen=True, slots=True)
class RepoReader:
    """A repository, with what has been read from it so far."""

    repository: GitRepository
    history: RepoHistory
    cache: GitCache

    async def ranges(self, changes: Iterable[Change]) -> list[CommitRange | Unreadable]:
        return await self.history.commit_ranges(self.repository, list(changes))


def _fact_bytes(answer: object) -> int:
    if isinstance(answer, bytes):
        return 2 * _BYTES_PER_ITEM + len(answer)
    return _BYTES_PER_ITEM * (2 + (len(answer) if isinstance(answer, tuple | dict) else 0))


def _presence_bytes(answer: CachedPresence) -> int:
    lines = sum(len(hunk.added) + len(hunk.removed) + 2 for hunk in answer.presence.missing)
    return 4 * _BYTES_PER_ITEM + (lines + len(answer.watched or ())) * _BYTES_PER_LINE
