"""The open pull requests as one graph: its cycles, and the order to merge in."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from heapq import heapify, heappop, heappush

from rules.checks.graphs import Graph, reachable
from rules.checks.verdicts import PullVerdict
from rules.findings import Finding, Severity
from rules.keys import PullKey


@dataclass(frozen=True, kw_only=True)
class Cycle(Finding):
    code = "cycle"
    severity: Severity = Severity.FAILURE
    path: tuple[tuple[PullKey, ...], ...]
    """Units, each waiting for the next, and the last for the first."""


def units_of(judgements: Mapping[PullKey, PullVerdict]) -> dict[PullKey, tuple[PullKey, ...]]:
    """Each pull request's whole unit, in landing order. Units that share a member are one."""
    mates: dict[PullKey, set[PullKey]] = {key: set() for key in judgements}
    for key, judgement in judgements.items():
        for mate in judgements.keys() & judgement.unit:
            mates[key].add(mate)
            mates[mate].add(key)
    units: dict[PullKey, tuple[PullKey, ...]] = {}
    for key in sorted(judgements):
        if key not in units:
            members = reachable(mates, key)
            named = dict.fromkeys(
                mate for each in sorted(members) for mate in judgements[each].unit
            )
            waits = {each: members & judgements[each].follows for each in members}
            units.update(dict.fromkeys(members, _sorted_by(waits, named)))
    return units


def merge_order(judgements: Mapping[PullKey, PullVerdict]) -> list[tuple[PullKey, ...]]:
    """Every unit after those that it waits for, and otherwise oldest first."""
    units = units_of(judgements)
    graph = _collapse(judgements, units)
    by_age = sorted(graph, key=lambda key: (key.number, key.repo))
    return [units[key] for key in _sorted_by(graph, by_age)]


def find_cycles(judgements: Mapping[PullKey, PullVerdict]) -> dict[PullKey, Cycle]:
    """A finding for each pull request whose unit waits, in the end, for itself."""
    judgements = _linked_both_ways(judgements)
    units = units_of(judgements)
    graph = _collapse(judgements, units)
    tangled = _without_ends(_reversed(_without_ends(graph)))
    found: dict[PullKey, Cycle] = {}
    for start in sorted(tangled):
        if start not in found and (path := _way_back(graph, start)):
            cycle = Cycle(path=tuple(units[key] for key in path), about=tuple(path))
            for member in (member for key in path for member in units[key]):
                found.setdefault(member, cycle)
    return found


def _linked_both_ways(judgements: Mapping[PullKey, PullVerdict]) -> dict[PullKey, PullVerdict]:
    """Those in a unit, or that both wait and are waited for. No other can be in a cycle."""
    ruled = {key: each for key, each in judgements.items() if each.findings}
    follows = {key: ahead for key, each in ruled.items() if (ahead := each.follows)}
    kept = {other for ahead in follows.values() for other in ahead if other in follows}
    kept.update(key for each in ruled.values() if (unit := each.unit)[1:] for key in unit)
    return {key: judgements[key] for key in kept if key in judgements}


def _collapse(
    judgements: Mapping[PullKey, PullVerdict], units: Mapping[PullKey, tuple[PullKey, ...]]
) -> Graph:
    """Each unit is its first member."""
    graph: dict[PullKey, set[PullKey]] = {units[key][0]: set() for key in judgements}
    for key, judgement in judgements.items():
        ahead = {units[other][0] for other in judgement.follows if other in units}
        graph[units[key][0]] |= ahead - {units[key][0]}
    return graph


def _reversed(graph: Graph) -> Graph:
    result: dict[PullKey, set[PullKey]] = {key: set() for key in graph}
    for key, others in graph.items():
        for other in others:
            result[other].add(key)
    return result


def _peel(graph: Graph, preference: Iterable[PullKey]) -> list[PullKey]:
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


def _sorted_by(graph: Graph, preference: Iterable[PullKey]) -> tuple[PullKey, ...]:
    nodes = [key for key in preference if key in graph]
    return tuple(dict.fromkeys([*_peel(graph, nodes), *nodes]))


def _without_ends(graph: Graph) -> Graph:
    free = set(_peel(graph, graph))
    return {key: others - free for key, others in graph.items() if key not in free}


def _way_back(graph: Graph, start: PullKey) -> list[PullKey]:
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
