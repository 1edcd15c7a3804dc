"""Orders the audit's plan: the open pull requests that would land, in the source's order."""

from collections.abc import Iterable, Mapping, Sequence

from rules.audit.record import LeftOut
from rules.checks.merge_order import units_of
from rules.checks.units import InUnit
from rules.checks.verdicts import PullVerdict
from rules.keys import PullKey
from rules.project import Channel


def order_pulls(
    wanted: Iterable[PullKey], verdicts: Mapping[PullKey, PullVerdict]
) -> list[PullKey]:
    """The wanted order, but with each unit together, and after all that it waits for."""
    units = units_of(verdicts)
    placed: dict[PullKey, None] = {}
    entered: set[PullKey] = set()
    todo = [(key, False) for key in reversed(list(wanted))]
    while todo:
        key, ready = todo.pop()
        if ready:
            placed.update(dict.fromkeys(units[key]))
        elif key in units and key not in entered:
            entered.update(units[key])
            ahead = {other for member in units[key] for other in verdicts[member].follows}
            todo += [(key, True), *((other, False) for other in sorted(ahead, reverse=True))]
    return list(placed)


def find_stuck(verdicts: Mapping[PullKey, PullVerdict], channel: Channel) -> dict[PullKey, LeftOut]:
    """The pull requests that landing the others would not unblock."""
    return {
        key: LeftOut(key)
        for key, verdict in verdicts.items()
        if verdict.pull.draft
        or verdict.target != channel.branch_in(key.repo)
        or not all(isinstance(each, InUnit) or each.awaits for each in verdict.blockers)
    }


def with_dependents(
    left_out: Mapping[PullKey, LeftOut],
    order: Sequence[PullKey],
    verdicts: Mapping[PullKey, PullVerdict],
) -> dict[PullKey, LeftOut]:
    """Those that are left out, and all in the order that cannot land without one of them."""
    found, units = dict(left_out), units_of(verdicts)
    while True:
        before = len(found)
        for key in (key for key in order if key not in found):
            others = {*verdicts[key].follows, *units[key]}
            if lacking := sorted(it for it in others if it in found or it not in verdicts):
                found[key] = LeftOut(key, waits_for=tuple(lacking))
        if len(found) == before:
            return found
