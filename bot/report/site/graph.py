"""Lays out needs and units as a rail map: one row for each pull request, in merge order.

A line runs down from a pull request to all that wait for it. Rows never shrink or overlap, so the
picture is as legible with hundreds as with five, and a title always has its own row.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush

from bot.report.site.documents import SiteLinkedRef, SiteRef

ROW = 32
"""In sixteenths of a rem, as are all lengths here. A page stretches all rows alike to fit."""
_MARGIN = 16
_LANE, _NARROWEST_LANE, _USUAL_WIDTH = 16, 8, 192
_COLOURS = 5

_Links = Mapping[str, Sequence[str]]


@dataclass(frozen=True, slots=True)
class GraphNode:
    """A change and its position in the graph."""

    change: SiteRef
    state: str | None
    """None for one that is not open in this project."""
    after: Sequence[str]
    x: int
    y: int


@dataclass(frozen=True, slots=True)
class GraphEdge:
    """An SVG path from a change to one that waits for it."""

    path: str
    colour: int | None
    """None for one that runs upwards, and so closes a cycle."""


@dataclass(frozen=True, slots=True)
class GraphLayout:
    """The graph of one group of pull requests that are linked, however indirectly."""

    width: int
    height: int
    units: Sequence[Sequence[GraphNode]]
    lines: Sequence[GraphEdge]


def lay_out(pulls: Sequence[SiteLinkedRef], elsewhere: Iterable[str] = ()) -> list[GraphLayout]:
    """Lay out each linked group. `elsewhere` names other channels' pull requests, to leave out."""
    here = {str(pull): pull for pull in pulls}
    foreign = set(elsewhere) - here.keys()
    changes: dict[str, SiteRef] = {
        str(ref): ref for pull in pulls for ref in (*pull.prerequisites, *pull.mates)
    } | here
    after = {name: _names(pull.prerequisites, foreign) for name, pull in here.items()}
    mates = {name: _names(pull.mates, foreign) for name, pull in here.items()}
    age = {name: (change.pr or 0, name) for name, change in changes.items()}
    oldest_first = sorted(changes.keys() - foreign, key=age.__getitem__)
    unit_of = {name: unit for unit in _components(oldest_first, mates) for name in unit}
    layouts = []
    for linked in _components(oldest_first, after, mates):
        if linked[1:]:
            units = _merge_order(sorted(linked, key=age.__getitem__), unit_of, after)
            layouts.append(_layout(units, after, changes))
    return sorted(layouts, key=lambda layout: -layout.height)


def _names(refs: Iterable[SiteRef], but: set[str]) -> list[str]:
    return [name for name in map(str, refs) if name not in but]


def _components(names: Sequence[str], *kinds: _Links) -> Iterator[list[str]]:
    near = defaultdict(list)
    for name, other in ((n, o) for links in kinds for n in links for o in links[n]):
        near[name].append(other)
        near[other].append(name)
    seen = set()
    for first in names:
        if first not in seen:
            seen.add(first)
            group = [first]
            for name in group:
                fresh = dict.fromkeys(other for other in near[name] if other not in seen)
                seen.update(fresh)
                group += fresh
            yield group


def _merge_order(names: Sequence[str], unit_of: _Links, after: _Links) -> list[list[str]]:
    leaders = list(dict.fromkeys(unit_of[name][0] for name in names))
    between = {
        leader: [unit_of[other][0] for name in unit_of[leader] for other in after.get(name, ())]
        for leader in leaders
    }
    order = _topological_order(leaders, between)
    return [_topological_order(unit_of[leader], after) for leader in order]


def _topological_order(names: Sequence[str], after: _Links) -> list[str]:
    """Put each after what it waits for, and as near to it as can be, so that lines are short."""
    among = set(names)
    waits = {name: [other for other in after.get(name, ()) if other in among] for name in names}
    followers = defaultdict(list)
    for name in names:
        for other in waits[name]:
            followers[other].append(name)
    order: list[str] = []
    begun: set[str] = set()
    wanted = list(reversed(names))
    while wanted:
        for name in _with_prerequisites(wanted.pop(), waits, begun):
            order.append(name)
            # Dead ends come off first, which lets the longer line carry straight on.
            wanted += sorted(followers[name], key=lambda each: len(followers[each]))[::-1]
    return order


def _with_prerequisites(last: str, waits: _Links, begun: set[str]) -> Iterator[str]:
    """Depth first, without recursion: a chain may be thousands long."""
    path = [] if last in begun else [(last, iter(waits[last]))]
    begun.add(last)
    while path:
        if (other := next((it for it in path[-1][1] if it not in begun), None)) is None:
            yield path.pop()[0]
        else:
            begun.add(other)
            path.append((other, iter(waits[other])))


def _lanes(row: Mapping[str, int], after: _Links) -> dict[str, int]:
    """Assign columns. One is taken down to the last pull request that waits, which inherits it."""
    last = {other: name for name in row for other in after.get(name, ()) if row[other] < row[name]}
    lane: dict[str, int] = {}
    free: list[int] = []
    count = 0
    for name in row:
        ending = sorted(lane[other] for other in after.get(name, ()) if last.get(other) == name)
        if ending:
            lane[name] = ending.pop(0)
        elif free:
            lane[name] = heappop(free)
        else:
            lane[name], count = count, count + 1
        for spare in ending if name in last else [*ending, lane[name]]:
            heappush(free, spare)
    return lane


def _layout(
    units: Sequence[Sequence[str]], after: _Links, changes: Mapping[str, SiteRef]
) -> GraphLayout:
    row = {name: at for at, name in enumerate(name for unit in units for name in unit)}
    lane = _lanes(row, after)
    widest = max(lane.values())
    step = max(_NARROWEST_LANE, min(_LANE, _USUAL_WIDTH // (widest + 1)))

    def node(name: str) -> GraphNode:
        change = changes[name]
        state = change.state if isinstance(change, SiteLinkedRef) else None
        x, y = _MARGIN + lane[name] * step, row[name] * ROW + ROW // 2
        return GraphNode(change, state, after.get(name, ()), x, y)

    nodes = {name: node(name) for name in row}
    lines = [
        _edge(nodes[other], nodes[name], lane[other])
        for name in row
        for other in after.get(name, ())
    ]
    grouped = [[nodes[name] for name in unit] for unit in units]
    return GraphLayout(2 * _MARGIN + max(widest, 2) * step, len(row) * ROW, grouped, lines)


def _edge(start: GraphNode, end: GraphNode, lane: int) -> GraphEdge:
    if end.y < start.y:
        return GraphEdge(f"M{start.x} {start.y}H4V{end.y}H{end.x}", None)
    if start.x == end.x:
        return GraphEdge(f"M{start.x} {start.y}V{end.y}", lane % _COLOURS)
    bend = min(12, abs(end.x - start.x))
    out = start.x + (bend if end.x > start.x else -bend)
    path = f"M{start.x} {start.y}V{end.y - bend}Q{start.x} {end.y} {out} {end.y}H{end.x}"
    return GraphEdge(path, lane % _COLOURS)
