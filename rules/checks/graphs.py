"""Searches and sorts graphs of pull requests."""

from collections import deque
from collections.abc import Iterable, Mapping
from heapq import heapify, heappop, heappush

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


def cyclic_core(graph: Graph) -> set[PullKey]:
    """The nodes that are on a cycle, or between two."""
    return set(_without_acyclic(_reversed(_without_acyclic(graph))))


def topological_order(graph: Graph, preference: Iterable[PullKey]) -> tuple[PullKey, ...]:
    """Each node after those that it waits for, and otherwise by preference. Cycles come last."""
    nodes = [key for key in preference if key in graph]
    return tuple(dict.fromkeys([*_acyclic_order(graph, nodes), *nodes]))


def shortest_cycle(graph: Graph, start: PullKey) -> list[PullKey]:
    """The shortest cycle through `start`, or nothing."""
    came_from: dict[PullKey, PullKey] = {}
    queue = deque([start])
    while queue and start not in came_from:
        key = queue.popleft()
        for other in sorted(graph[key] - came_from.keys()):
            came_from[other] = key
            queue.append(other)
    if start not in came_from:
        return []
    path = [came_from[start]]
    while path[-1] != start:
        path.append(came_from[path[-1]])
    return path[::-1]


def _reversed(graph: Graph) -> Graph:
    result: dict[PullKey, set[PullKey]] = {key: set() for key in graph}
    for key, others in graph.items():
        for other in others:
            result[other].add(key)
    return result


def _acyclic_order(graph: Graph, preference: Iterable[PullKey]) -> list[PullKey]:
    """Each node after all that it waits for. Those in or behind a cycle are left out."""
    nodes = [key for key in preference if key in graph]
    rank = {key: place for place, key in enumerate(nodes)}
    behind, waiting = _reversed(graph), {key: len(graph[key]) for key in nodes}
    ready = [rank[key] for key in nodes if not waiting[key]]
    heapify(ready)
    order = []
    while ready:
        order.append(nodes[heappop(ready)])
        for key in behind[order[-1]]:
            waiting[key] -= 1
            if not waiting[key]:
                heappush(ready, rank[key])
    return order


def _without_acyclic(graph: Graph) -> Graph:
    free = set(_acyclic_order(graph, graph))
    return {key: others - free for key, others in graph.items() if key not in free}
