"""A line's history as steps: its first-parent commits, each with the edits that are its own.

A merge that brings in commits of the other line is measured against the merge that git would have
made alone. What is left is what someone decided: new content, or how a conflict was resolved.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rules.audit.questions import Commit, Edit, Edits, History, OnMainline, UnaidedMerge
from rules.content import IsAncestor
from rules.facts import Facts, decide_each
from rules.keys import RepoId, Sha


@dataclass(frozen=True, slots=True)
class Step:
    commit: Commit
    merged: tuple[Commit, ...]
    """The commits that came in with a merge, but for those that the other line has."""
    edits: tuple[Edit, ...]
    is_sync: bool
    brought: tuple[Sha, ...] = ()
    """The other line's commits that it rests on, and that this one did not have."""

    @property
    def sha(self) -> Sha:
        return self.commit.sha


def steps_of(
    facts: Facts, repo: RepoId, tip: Sha, other: Sha, is_fragment: Callable[[str], bool]
) -> list[Step]:
    """The steps of `tip` that `other` lacks, oldest first."""
    commits = {commit.sha: commit for commit in facts[History(repo, (tip,), (other,))]}
    seen: set[Sha] = set()
    outlines = [_outline(commit, commits, seen) for commit in _first_parents(tip, commits)]
    return decide_each(lambda outline: _step(facts, repo, other, *outline, is_fragment), outlines)


def _first_parents(tip: Sha, commits: Mapping[Sha, Commit]) -> list[Commit]:
    chain = []
    commit = commits.get(tip)
    while commit:
        chain.append(commit)
        commit = commits.get(commit.parents[0]) if commit.parents else None
    return chain[::-1]


def _outline(
    commit: Commit, commits: Mapping[Sha, Commit], seen: set[Sha]
) -> tuple[Commit, tuple[Commit, ...], list[Sha]]:
    """The commit, what it merged, and the other line's commits that this rests on."""
    seen.update((commit.sha, *commit.parents[:1]))
    merged, shared = [], []
    unseen = list(commit.parents[1:])
    while unseen:
        sha = unseen.pop()
        if sha in seen:
            continue
        seen.add(sha)
        if sha in commits:
            merged.append(commits[sha])
            unseen += commits[sha].parents
        else:
            shared.append(sha)
    return commit, tuple(merged), shared


def own_edits(repo: RepoId, commit: Commit) -> Edits:
    return Edits(repo, commit.parents[0] if commit.parents else None, commit.sha)


def _step(
    facts: Facts,
    repo: RepoId,
    other: Sha,
    commit: Commit,
    merged: tuple[Commit, ...],
    shared: list[Sha],
    is_fragment: Callable[[str], bool],
) -> Step:
    had = facts.all(IsAncestor(repo, sha, commit.parents[0]) for sha in shared)
    brought = tuple(sha for sha, old in zip(shared, had, strict=True) if not old)
    if not brought:
        return Step(commit, merged, facts[own_edits(repo, commit)], is_sync=False)
    work = facts.all(own_edits(repo, each) for each in merged if len(each.parents) < 2)
    is_sync = all(is_fragment(edit.path) for edits in work for edit in edits)
    # Otherwise it is a pull request whose very commits were merged into both lines.
    from_mainline = facts.all(OnMainline(repo, sha, other) for sha in brought)
    is_sync = is_sync and any(from_mainline)
    unaided = facts[UnaidedMerge(repo, commit.parents[0], brought)]
    if unaided is None:
        return Step(commit, merged, facts[own_edits(repo, commit)], is_sync, brought)
    edits = facts[Edits(repo, unaided.commit, commit.sha)]
    # For a binary or a deleted file, git's own result is one side, so keeping it leaves no edit.
    kept = sorted(set(unaided.conflicts) - {edit.path for edit in edits})
    edits += tuple(Edit(path, "?", "?") for path in kept)
    return Step(commit, merged, edits, is_sync, brought)
