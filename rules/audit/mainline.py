"""A line's history as steps: its first-parent commits, each with the edits that are its own.

A merge that brings in commits of the other line is measured against the merge that git would have
made alone. What is left is what someone decided: new content, or how a conflict was resolved.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rules.audit.questions import CommitLog, CommitSummary, FileEdit, FileEdits, OnMainline, Remerge
from rules.content import IsAncestor, PresenceOn, PresenceState, Unreadable
from rules.facts import Facts, decide_each
from rules.keys import ChangeKey, CommitKey, PullKey, RepoId, Sha
from rules.twins.questions import RevertsUndone


@dataclass(frozen=True, slots=True)
class MainlineStep:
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


def read_mainline(
    facts: Facts, repo: RepoId, tip: Sha, other: Sha, is_fragment: Callable[[str], bool]
) -> list[MainlineStep]:
    """The steps of `tip` that `other` lacks, oldest first."""
    commits = {commit.sha: commit for commit in facts[CommitLog(repo, (tip,), (other,))]}
    seen: set[Sha] = set()
    outlines = [_outline(commit, commits, seen) for commit in _first_parents(tip, commits)]
    return decide_each(lambda outline: _step(facts, repo, other, *outline, is_fragment), outlines)


def _first_parents(tip: Sha, commits: Mapping[Sha, CommitSummary]) -> list[CommitSummary]:
    chain = []
    commit = commits.get(tip)
    while commit:
        chain.append(commit)
        commit = commits.get(commit.parents[0]) if commit.parents else None
    return chain[::-1]


def _outline(
    commit: CommitSummary, commits: Mapping[Sha, CommitSummary], seen: set[Sha]
) -> tuple[CommitSummary, tuple[CommitSummary, ...], list[Sha]]:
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


def own_edits(repo: RepoId, commit: CommitSummary) -> FileEdits:
    return FileEdits(repo, commit.parents[0] if commit.parents else None, commit.sha)


def _step(
    facts: Facts,
    repo: RepoId,
    other: Sha,
    commit: CommitSummary,
    merged: tuple[CommitSummary, ...],
    shared: list[Sha],
    is_fragment: Callable[[str], bool],
) -> MainlineStep:
    had = facts.all(IsAncestor(repo, sha, commit.parents[0]) for sha in shared)
    brought = tuple(sha for sha, old in zip(shared, had, strict=True) if not old)
    if not brought:
        return MainlineStep(commit, merged, facts[own_edits(repo, commit)], is_sync=False)
    work = facts.all(own_edits(repo, each) for each in merged if len(each.parents) < 2)
    is_sync = all(is_fragment(edit.path) for edits in work for edit in edits)
    # Otherwise it is a pull request whose very commits were merged into both lines.
    from_mainline = facts.all(OnMainline(repo, sha, other) for sha in brought)
    is_sync = is_sync and any(from_mainline)
    unaided = facts[Remerge(repo, commit.parents[0], brought)]
    if unaided is None:
        return MainlineStep(commit, merged, facts[own_edits(repo, commit)], is_sync, brought)
    edits = facts[FileEdits(repo, unaided.commit, commit.sha)]
    # For a binary or a deleted file, git's own result is one side, so keeping it leaves no edit.
    kept = sorted(set(unaided.conflicts) - {edit.path for edit in edits})
    edits += tuple(FileEdit(path, "?", "?") for path in kept)
    return MainlineStep(commit, merged, edits, is_sync, brought)


@dataclass(frozen=True, slots=True)
class UndoneRevert:
    sync: Sha
    pr: int | None
    on_source: bool
    commit: Sha
    reverts: tuple[Sha, ...]
    """None of them: git cannot tell, as it lacks the object `commit`."""

    def sync_in(self, repo: RepoId) -> ChangeKey:
        return PullKey(repo, self.pr) if self.pr else CommitKey(repo, self.sync)


def find_undone_reverts(
    facts: Facts, repo: RepoId, step: MainlineStep, tip: Sha, fragments: tuple[str, ...]
) -> Sequence[tuple[Sha, tuple[Sha, ...]]]:
    """Each commit that the step brought back and that `tip` still has, with its reverts."""
    found = facts[RevertsUndone(repo, step.commit.parents[0], step.sha, step.brought, fragments)]
    if isinstance(found, Unreadable):
        return [(found.object_id, ())]
    now = facts.all(PresenceOn(each.change, tip, False, fragments) for each in found)
    return [
        (each.change.head, each.by)
        for each, presence in zip(found, now, strict=True)
        if presence.state is not PresenceState.REVERTED
    ]
