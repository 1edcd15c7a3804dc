"""Which commits are a change's own, and where it starts."""

from dataclasses import dataclass

from rules.content import Change
from rules.keys import Sha
from rules.presence.graph import Commits, Graph


@dataclass(frozen=True, slots=True)
class Extent:
    start: Sha | None
    """The change is what differs between this and its head. None: it shares no history."""
    commits: tuple[Sha, ...]
    """Oldest first, merges too."""
    merged_heads: tuple[Sha, ...] = ()
    """What its own merges brought in, other than its base."""
    guessed: bool = False
    """It was fast-forwarded, which leaves no trace of its start. This is its last commit alone."""


def extent_of(change: Change, graph: Graph) -> Extent:
    """The graph must hold the change's head and base."""
    reached = graph.ancestors(change.head)
    before = _base_before_landing(change, graph) if change.base else None
    guessed = False
    if before is None:
        if change.base and not change.merge_commit:
            return Extent(change.head, ())
        guessed = change.base is not None
        parent = graph.first_parent(change.head)
        before = graph.ancestors(parent) if parent else 0
    commits = tuple(graph.listed(reached & ~before))
    merged = (parent for commit in commits for parent in graph.parents(commit)[1:])
    return Extent(
        graph.newest(reached & before),
        commits,
        tuple({parent: None for parent in merged if not graph.holds(before, parent)}),
        guessed,
    )


def _base_before_landing(change: Change, graph: Graph) -> Commits | None:
    """What the base held without the change. None if the head is one of the base's own commits."""
    assert change.base
    before = _without(change.head, change.base, graph)
    merge = change.merge_commit
    if before is None or merge is None or merge not in graph:
        return before
    # A recorded base may lag what the change has taken in since. Where it merged does not.
    if graph.is_ancestor(change.head, merge):
        return before | (_without(change.head, merge, graph) or 0)
    parent = graph.first_parent(merge)
    return before | (graph.ancestors(parent) if parent else 0)


def _without(head: Sha, tip: Sha, graph: Graph) -> Commits | None:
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
