"""The audit's plan: the open pull requests that would land, in the source's order."""

from collections.abc import Iterable, Mapping, Sequence

from rules.audit.record import LeftOut
from rules.checks.merge_order import units_of
from rules.checks.units import InUnit
from rules.checks.verdicts import PullVerdict
from rules.keys import PullKey
from rules.project import Channel


def order_pulls(wanted: Iterable[PullKey], judged: Mapping[PullKey, PullVerdict]) -> list[PullKey]:
    """As wanted, but each with its unit, and after all that the unit waits for."""
    units = units_of(judged)
    placed: dict[PullKey, None] = {}
    entered: set[PullKey] = set()
    todo = [(key, False) for key in reversed(list(wanted))]
    while todo:
        key, ready = todo.pop()
        if ready:
            placed.update(dict.fromkeys(units[key]))
        elif key in units and key not in entered:
            entered.update(units[key])
            ahead = {other for member in units[key] for other in judged[member].follows}
            todo += [(key, True), *((other, False) for other in sorted(ahead, reverse=True))]
    return list(placed)


def find_stuck(judged: Mapping[PullKey, PullVerdict], channel: Channel) -> dict[PullKey, LeftOut]:
    """Those that landing the others would not free."""
    return {
        key: LeftOut(key)
        for key, judgement in judged.items()
        if judgement.pull.draft
        or judgement.target != channel.branch_in(key.repo)
        or not all(isinstance(each, InUnit) or each.awaits for each in judgement.blockers)
    }


def with_dependents(
    left_out: Mapping[PullKey, LeftOut],
    order: Sequence[PullKey],
    judged: Mapping[PullKey, PullVerdict],
) -> dict[PullKey, LeftOut]:
    """These, and all in the order that cannot land without one of them."""
    found, units = dict(left_out), units_of(judged)
    while True:
        before = len(found)
        for key in (key for key in order if key not in found):
            others = {*judged[key].follows, *units[key]}
            if lacking := sorted(
                other for other in others if other in found or other not in judged
            ):
                found[key] = LeftOut(key, waits_for=tuple(lacking))
        if len(found) == before:
            return found
