"""Reads a branch's history as steps: its first-parent commits, each with its own edits.

A merge that brings in commits of the other line is measured against the merge that git would have
made alone. What is left is what someone decided: new content, or how a conflict was resolved.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rules.audit.questions import CommitLog, CommitSummary, FileEdit, FileEdits, OnMainline, Remerge
from rules.content import IsAncestor
from rules.facts import Facts, decide_each
from rules.keys import ChangeKey, CommitKey, PullKey, RepoId, Sha


@dataclass(frozen=True, slots=True)
class MainlineStep:
    """A first-parent commit of a branch, and the edits that are its own."""

    commit: CommitSummary
    merged: tuple[CommitSummary, ...]
    """The commits that came in with a merge, but for those that the other line has."""
    edits: tuple[FileEdit, ...]
    is_sync: bool
    brought: tuple[Sha, ...] = ()
    """The other line's commits that it rests on, and that this one did not have."""

    @property
    def sha(self) -> Sha:
        return self.commit.sha

    @property
    def merged_into(self) -> Sha | None:
        return self.commit.parents[0] if len(self.commit.parents) > 1 else None


Mainline = Sequence[MainlineStep]


def read_mainline(
    facts: Facts, repo: RepoId, tip: Sha, other: Sha, is_fragment: Callable[[str], bool]
) -> Mainline:
    """The steps of `tip` that `other` lacks, oldest first."""
    commits = {commit.sha: commit for commit in facts[CommitLog(repo, (tip,), (other,))]}
    seen: set[Sha] = set()

    def step(commit: CommitSummary) -> MainlineStep:
        if len(commit.parents) < 2:
            seen.update((commit.sha, *commit.parents))
            return MainlineStep(commit, (), facts[own_edits(repo, commit)], is_sync=False)
        merged, shared = _merged_by(commit, commits, seen)
        had = facts.all(IsAncestor(repo, sha, commit.parents[0]) for sha in shared)
        brought = tuple(sha for sha, old in zip(shared, had, strict=True) if not old)
        if not brought:
            return MainlineStep(commit, merged, facts[own_edits(repo, commit)], is_sync=False)
        work = facts.all(own_edits(repo, each) for each in merged if len(each.parents) < 2)
        # With none on the mainline, it is a pull request that was merged into both lines.
        on_mainline = facts.all(OnMainline(repo, sha, other) for sha in brought)
        is_sync = any(on_mainline) and all(is_fragment(it.path) for edits in work for it in edits)
        edits = _merge_edits(facts, repo, commit, brought)
        return MainlineStep(commit, merged, edits, is_sync, brought)

    return decide_each(step, _first_parents(tip, commits))


def _first_parents(tip: Sha, commits: Mapping[Sha, CommitSummary]) -> list[CommitSummary]:
    chain = []
    commit = commits.get(tip)
    while commit:
        chain.append(commit)
        commit = commits.get(commit.parents[0]) if commit.parents else None
    return chain[::-1]


def _merged_by(
    commit: CommitSummary, commits: Mapping[Sha, CommitSummary], seen: set[Sha]
) -> tuple[tuple[CommitSummary, ...], list[Sha]]:
    """What the commit merged, and the other line's commits that this rests on. Adds to `seen`."""
    seen.update((commit.sha, *commit.parents[:1]))
    merged, shared = [], []
    unseen = list(commit.parents[1:])
    while unseen:
        if (sha := unseen.pop()) in seen:
            continue
        seen.add(sha)
        if sha in commits:
            merged.append(commits[sha])
            unseen += commits[sha].parents
        else:
            shared.append(sha)
    return tuple(merged), shared


def own_edits(repo: RepoId, commit: CommitSummary) -> FileEdits:
    return FileEdits(repo, commit.parents[0] if commit.parents else None, commit.sha)


def _merge_edits(
    facts: Facts, repo: RepoId, commit: CommitSummary, brought: tuple[Sha, ...]
) -> tuple[FileEdit, ...]:
    if (remerge := facts[Remerge(repo, commit.parents[0], brought)]) is None:
        return facts[own_edits(repo, commit)]
    edits = facts[FileEdits(repo, remerge.commit, commit.sha)]
    # For a binary or a deleted file, git's own result is one side, so keeping it leaves no edit.
    kept = sorted(set(remerge.conflicts) - {edit.path for edit in edits})
    return edits + tuple(FileEdit(path, "?", "?") for path in kept)


@dataclass(frozen=True, slots=True)
class UndoneRevert:
    """A commit that a branch had reverted, and that a sync brought back."""

    sync: Sha
    pr: int | None
    on_source: bool
    commit: Sha
    reverts: tuple[Sha, ...]
    """Empty: git cannot tell, as it lacks the object `commit`."""

    def sync_in(self, repo: RepoId) -> ChangeKey:
        return PullKey(repo, self.pr) if self.pr else CommitKey(repo, self.sync)
