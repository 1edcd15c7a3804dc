"""Finds the pull request that a commit of a branch came from."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rules.audit.mainline import MainlineStep, own_edits
from rules.audit.questions import CommitLog, CommitSummary, FileEdit, FileEdits
from rules.facts import Facts, decide_each
from rules.keys import RepoId, Sha

EditSignature = frozenset[tuple[str, object, object]]
"""Each path, with what it lost and what it gained."""


@dataclass(frozen=True, slots=True)
class PullOrigin:
    """The pull request that a commit came from."""

    number: int
    other_version: bool = False
    """The pull request does not hold this very content now."""
    by_subject: bool = False
    """Nothing but a number in its subject ties it to the pull request."""


def edit_signature(edits: Iterable[FileEdit]) -> EditSignature:
    """A key that is equal for the same edits in another context."""
    # The lines are hashes, so their sum stands for all of them, in any order.
    return frozenset(
        (it.path, sum(it.removed), sum(it.added))
        if it.removed or it.added
        else (it.path, it.before, it.after)
        for it in edits
    )


class OriginFinder:
    """Knows the commits of pull requests by id, and copies of them by author and subject."""

    def __init__(
        self, facts: Facts, repo: RepoId, heads: Mapping[int, Sha], lines: tuple[Sha, ...]
    ) -> None:
        self._facts, self._repo, self._heads = facts, repo, heads
        self._by_head = {head: number for number, head in sorted(heads.items(), reverse=True)}
        commits = facts[CommitLog(repo, tuple(sorted(self._by_head)), lines)] if heads else ()
        self._owners = self._nearest_heads(commits)
        self._by_subject: defaultdict[str, list[CommitSummary]] = defaultdict(list)
        self._heights: dict[Sha, int] = {}
        for commit in commits:
            below = (self._heights.get(parent, 0) for parent in commit.parents)
            self._heights[commit.sha] = 1 + max(below, default=0)
            if len(commit.parents) == 1:
                self._by_subject[commit.subject].append(commit)

    def _nearest_heads(self, commits: Sequence[CommitSummary]) -> dict[Sha, tuple[int, int]]:
        """For each commit, how far below a head it is, and whose. In a stack, the lowest wins."""
        owners = {head: (0, number) for head, number in self._by_head.items()}
        for commit in reversed(commits):
            depth, number = owners[commit.sha]
            for parent in commit.parents[:1]:
                owners[parent] = min(owners.get(parent, (depth + 1, number)), (depth + 1, number))
            for parent in commit.parents[1:]:
                owners.setdefault(parent, (len(commits), number))
        return owners

    def of(self, step: MainlineStep) -> PullOrigin | None:
        commit, number = step.commit, step.commit.pr
        merged = commit.parents[1] if len(commit.parents) > 1 else None
        if number is not None and merged is None:
            return PullOrigin(number, by_subject=True)
        if number is not None:
            return PullOrigin(number, self._heads.get(number, merged) != merged)
        if commit.sha in self._by_head:
            return PullOrigin(self._by_head[commit.sha])
        if merged is None:
            return self._copy_of(commit, step.edits)
        if merged in self._by_head:
            return PullOrigin(self._by_head[merged])
        if step.is_sync or not step.merged:
            return None
        if merged in self._owners:
            return PullOrigin(self._owners[merged][1], other_version=True)
        head = next((side for side in step.merged if side.sha == merged), None)
        return self._copy_of(head, self._facts[own_edits(self._repo, head)]) if head else None

    def _copy_of(self, commit: CommitSummary, edits: tuple[FileEdit, ...]) -> PullOrigin | None:
        namesakes = sorted(self._by_subject.get(commit.subject, ()), key=self._size)
        wanted = edit_signature(edits)
        for namesake, versions in decide_each(lambda it: (it, self._versions(it)), namesakes):
            if edits and wanted in map(edit_signature, versions):
                return PullOrigin(self._owner(namesake))
        paths = {edit.path for edit in edits}
        for namesake in namesakes:
            theirs = self._facts[own_edits(self._repo, namesake)]
            if namesake.author == commit.author and paths & {edit.path for edit in theirs}:
                return PullOrigin(self._owner(namesake), other_version=True)
        return None

    def _owner(self, commit: CommitSummary) -> int:
        return self._owners[commit.sha][1]

    def _size(self, commit: CommitSummary) -> tuple[int, int]:
        """Of pull requests that hold the same commit, the smallest is the one that is about it."""
        number = self._owner(commit)
        return self._heights[self._heads[number]], number

    def _versions(self, commit: CommitSummary) -> list[tuple[FileEdit, ...]]:
        """The commit alone, and squashed with the rest of its pull request."""
        squashed = FileEdits(self._repo, commit.parents[0], self._heads[self._owner(commit)])
        return self._facts.all([own_edits(self._repo, commit), squashed])
