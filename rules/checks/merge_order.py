"""Treats all verdicts as one graph, to find its cycles and the order to merge in."""

from collections.abc import Mapping
from dataclasses import dataclass

from rules.checks.graphs import Graph, cyclic_core, reachable, shortest_cycle, topological_order
from rules.checks.verdicts import PullVerdict
from rules.findings import Finding, Severity
from rules.keys import PullKey


@dataclass(frozen=True, kw_only=True)
class Cycle(Finding):
    """The rules make the pull request wait for itself."""

    code = "cycle"
    severity: Severity = Severity.FAILURE
    path: tuple[tuple[PullKey, ...], ...]
    """Units, each waiting for the next, and the last for the first."""


def units_of(verdicts: Mapping[PullKey, PullVerdict]) -> dict[PullKey, tuple[PullKey, ...]]:
    """Each pull request's whole unit, in landing order. Units that share a member are one."""
    mates: dict[PullKey, set[PullKey]] = {key: set() for key in verdicts}
    for key, verdict in verdicts.items():
        for mate in verdicts.keys() & verdict.unit:
            mates[key].add(mate)
            mates[mate].add(key)
    units: dict[PullKey, tuple[PullKey, ...]] = {}
    for key in sorted(verdicts):
        if key not in units:
            members = reachable(mates, key)
            named = dict.fromkeys(mate for it in sorted(members) for mate in verdicts[it].unit)
            waits = {each: members & verdicts[each].follows for each in members}
            units.update(dict.fromkeys(members, topological_order(waits, named)))
    return units


def merge_order(verdicts: Mapping[PullKey, PullVerdict]) -> list[tuple[PullKey, ...]]:
    """Every unit after those that it waits for, and otherwise oldest first."""
    units = units_of(verdicts)
    graph = _unit_graph(verdicts, units)
    by_age = sorted(graph, key=lambda key: (key.number, key.repo))
    return [units[key] for key in topological_order(graph, by_age)]


def find_cycles(verdicts: Mapping[PullKey, PullVerdict]) -> dict[PullKey, Cycle]:
    """A finding for each pull request whose unit waits, in the end, for itself."""
    verdicts = _cycle_candidates(verdicts)
    units = units_of(verdicts)
    graph = _unit_graph(verdicts, units)
    found: dict[PullKey, Cycle] = {}
    for start in sorted(cyclic_core(graph)):
        if start not in found and (path := shortest_cycle(graph, start)):
            cycle = Cycle(path=tuple(units[key] for key in path), about=tuple(path))
            for member in (member for key in path for member in units[key]):
                found.setdefault(member, cycle)
    return found


def _cycle_candidates(verdicts: Mapping[PullKey, PullVerdict]) -> dict[PullKey, PullVerdict]:
    """The verdicts that can be in a cycle: those in a unit, or that wait and are waited for."""
    ruled = {key: each for key, each in verdicts.items() if each.findings}
    follows = {key: ahead for key, each in ruled.items() if (ahead := each.follows)}
    kept = {other for ahead in follows.values() for other in ahead if other in follows}
    kept.update(key for each in ruled.values() if (unit := each.unit)[1:] for key in unit)
    return {key: verdicts[key] for key in kept if key in verdicts}


def _unit_graph(
    verdicts: Mapping[PullKey, PullVerdict], units: Mapping[PullKey, tuple[PullKey, ...]]
) -> Graph:
    """What each unit waits for, with a unit named by its first member."""
    graph: dict[PullKey, set[PullKey]] = {units[key][0]: set() for key in verdicts}
    for key, verdict in verdicts.items():
        ahead = {units[other][0] for other in verdict.follows if other in units}
        graph[units[key][0]] |= ahead - {units[key][0]}
    return graph
