"""Graphs of pull requests."""

from collections.abc import Mapping

from rules.keys import PullKey

Graph = Mapping[PullKey, set[PullKey]]
"""What each node waits for."""


def reachable(graph: Graph, start: PullKey) -> set[PullKey]:
    seen, todo = {start}, [start]
    while todo:
        new = graph[todo.pop()] - seen
        seen |= new
        todo += new
    return seen
