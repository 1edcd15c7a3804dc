"""Tells a head's own commits from those that ride along when it is merged."""

from collections.abc import Mapping
from dataclasses import dataclass

from rules.content import Change
from rules.keys import Sha
from rules.presence.commit_range import find_commit_range
from rules.presence.graph import CommitGraph


@dataclass(frozen=True, slots=True)
class OwnCommits:
    """The commits that a pull request or a bare commit stands for."""

    commits: tuple[Sha, ...]
    """Oldest first."""
    start: Sha | None
    """Their change is what differs between this and the head. None: no one commit is that."""
    has_merges: bool


@dataclass(frozen=True, slots=True)
class Riders:
    """The commits that merging a head brings besides its own."""

    commits: tuple[Sha, ...]
    """Oldest first."""
    pulls: tuple[int, ...]
    """The pull requests that they hold."""
    subjects: tuple[str, ...]
    """One for each commit."""
    files: int | None
    """How many paths the whole merge changes: two for a rename. None if it was not made."""


def find_own_commits(
    graph: CommitGraph, head: Sha, base: Sha | None, onto: Sha, heads: Mapping[int, Sha]
) -> OwnCommits:
    """What a head adds to `base`, to `onto` and to the other pull requests that it is built on.

    A bare commit has no `base`, and stands for what it adds to its first parent.
    """
    reached = graph.ancestors(head)
    if base:
        change = Change(0, head, base, head if graph.is_ancestor(head, base) else None)
        own = sum(1 << graph.positions[sha] for sha in find_commit_range(change, graph).commits)
        for other in {onto, *heads.values()}:
            if (other == onto or graph.holds(own, other)) and not graph.is_ancestor(head, other):
                own &= ~graph.ancestors(other)
    else:
        parent = graph.first_parent(head)
        own = reached & ~graph.ancestors(parent) if parent else reached
    start = graph.newest(reached & ~own)
    exact = start and graph.ancestors(start) == reached & ~own
    commits = tuple(graph.listed(own))
    return OwnCommits(commits, start if exact else None, any(map(graph.is_merge, commits)))


def find_riders(graph: CommitGraph, head: Sha, own: tuple[Sha, ...], tip: Sha) -> tuple[Sha, ...]:
    """The commits other than `own` that `tip` gains by merging `head`."""
    known = set(own)
    gained = graph.listed(graph.ancestors(head) & ~graph.ancestors(tip))
    return tuple(sha for sha in gained if sha not in known)


def find_mixup(number: int | None, head: Sha, heads: Mapping[int, Sha]) -> tuple[int, ...]:
    """The other pull requests whose head is pinned for this one, which has another."""
    if number is None or heads.get(number) == head:
        return ()
    return tuple(other for other, sha in heads.items() if sha == head)
