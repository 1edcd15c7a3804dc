"""Finds a change's own commits, and the commit that it starts from."""

from dataclasses import dataclass

from rules.content import Change
from rules.keys import Sha
from rules.presence.graph import CommitGraph, CommitSet


@dataclass(frozen=True, slots=True)
class CommitRange:
    """A change's own commits, and where they start."""

    start: Sha | None
    """The change is what differs between this and its head. None: it shares no history."""
    commits: tuple[Sha, ...]
    """Oldest first, merges too."""
    merged_heads: tuple[Sha, ...] = ()
    """What its own merges brought in, other than its base."""
    guessed: bool = False
    """It was fast-forwarded, which leaves no trace of its start. This is its last commit alone."""


def find_commit_range(change: Change, graph: CommitGraph) -> CommitRange:
    """The graph must hold the change's head and base."""
    reached = graph.ancestors(change.head)
    before = _base_before_landing(change, graph) if change.base else None
    guessed = False
    if before is None:
        if change.base and not change.merge_commit:
            return CommitRange(change.head, ())
        guessed = change.base is not None
        before = _before(change.head, graph)
    commits = tuple(graph.listed(reached & ~before))
    merged = (parent for commit in commits for parent in graph.parents(commit)[1:])
    heads = tuple({parent: None for parent in merged if not graph.holds(before, parent)})
    return CommitRange(graph.newest(reached & before), commits, heads, guessed)


def newest_base_commit(change: Change, graph: CommitGraph) -> Sha:
    """The newest commit that is known of the branch which it was opened against."""
    merge = change.merge_commit
    return merge if merge and merge in graph else change.base or change.head


def find_earlier_merges(
    change: Change, commit_range: CommitRange, graph: CommitGraph
) -> list[Change]:
    """What its base has merged of the line of commits that leads to it, newest first.

    That may be its own earlier heads, or another change that it was branched from.
    """
    tip, own, found = newest_base_commit(change, graph), set(commit_range.commits), []
    head: Sha | None = change.head
    while head in own:
        head = graph.first_parent(head)
    while head and graph.is_ancestor(head, tip) and not graph.on_mainline(head, tip):
        merge = graph.arrival(head, tip)
        before, *merged = graph.parents(merge)
        if head not in merged:
            break
        found.append(Change(change.repo, head, before, merge))
        while head and not graph.is_ancestor(head, before):
            head = graph.first_parent(head)
    return found


def _base_before_landing(change: Change, graph: CommitGraph) -> CommitSet | None:
    """What the base held without the change. None if the head is one of the base's own commits."""
    assert change.base
    before = _without(change.head, change.base, graph)
    merge = change.merge_commit
    if before is None or merge is None or merge not in graph:
        return before
    # A recorded base may lag what the change has taken in since. Where it merged does not.
    if graph.is_ancestor(change.head, merge):
        return before | (_without(change.head, merge, graph) or 0)
    return before | _before(merge, graph)


def _before(commit: Sha, graph: CommitGraph) -> CommitSet:
    parent = graph.first_parent(commit)
    return graph.ancestors(parent) if parent else 0


def _without(head: Sha, tip: Sha, graph: CommitGraph) -> CommitSet | None:
    """The tip's history as it was just before it took in the head, perhaps by way of others."""
    reached = graph.ancestors(tip)
    if not graph.holds(reached, head):
        return reached
    before = None
    while (arrival := graph.arrival(head, tip)) != head:
        first, *others = graph.parents(arrival)
        before = (before or 0) | graph.ancestors(first)
        tip = head if head in others else next(p for p in others if graph.is_ancestor(head, p))
    return before
