"""The reply to `/merge-train status`: what needs attention, and the order to merge in."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from bot.report.checks import render_finding
from bot.report.markdown import link, text
from bot.report.names import Names
from bot.report.status import STATE_WORDS, describe_status
from rules.checks.merge_order import merge_order
from rules.checks.tips import TipVerdict
from rules.checks.units import InUnit
from rules.findings import Finding
from rules.keys import PullKey
from rules.train.freezes import Frozen
from rules.train.status import PullStatus, State


def render_overview(
    statuses: Mapping[PullKey, PullStatus],
    tips: Sequence[TipVerdict],
    names: Names,
    here: PullKey | None,
) -> str:
    parts = []
    if entries := dict.fromkeys(each for tip in tips for each in _tip_items(tip, names)):
        parts += ["### Needs attention", *entries]
    order = merge_order({key: status.verdict for key, status in statuses.items()})
    for channel in names.snapshot.project.channels:
        units = [
            [statuses[key] for key in unit]
            for unit in order
            if any(channel in statuses[key].verdict.channels for key in unit)
        ]
        parts += [f"### Order to merge in: {text(channel)}", _merge_steps(units, names, here)]
    if page := names.page():
        parts.append(link("The project's page", page) + " stays current.")
    return "\n\n".join(parts)


def _tip_items(tip: TipVerdict, names: Names) -> list[str]:
    if names.may_show(tip.branch.repo):
        return [render_finding(finding, names) for finding in tip.findings]
    where = names.branch(tip.branch)
    return [f"- A rule is broken on {where}. See the check on its tip."] if tip.blockers else []


def _merge_steps(units: Sequence[Sequence[PullStatus]], names: Names, here: PullKey | None) -> str:
    """Pull requests that no rule touches can go in any order, so those alike share one line."""
    awaited = {key for unit in units for member in unit for key in member.verdict.follows}
    steps: list[str] = []
    free: defaultdict[str, list[PullKey]] = defaultdict(list)
    for unit in units:
        first, key = unit[0], unit[0].verdict.key
        findings = (it for it in (first.lead, *first.reasons) if isinstance(it, Finding))
        ruled = any(not isinstance(it, Frozen) for it in findings)
        if unit[1:] or key in awaited or first.verdict.pull.draft or ruled:
            members = " together with ".join(_member(each, names, here) for each in unit)
            steps.append(f"{len(steps) + 1}. {members}")
        else:
            free[_when(first, names)].append(key)
    lines = (f"{when}: {', '.join(map(names.ref, keys))}." for when, keys in free.items())
    return "\n\n".join(filter(None, ["\n".join(steps), *lines])) or "Nothing is open."


def _when(status: PullStatus, names: Names) -> str:
    if isinstance(status.lead, Frozen):
        return "After the freeze"
    is_free = status.state is State.READY and not status.verdict.override
    return "At any time" if is_free else _state(status, names)


def _member(status: PullStatus, names: Names, here: PullKey | None) -> str:
    name = names.titled(status.verdict.key)
    # It goes in brackets, so it has none of its own at its end.
    state = re.sub(r" \((and [\d,]+ more)\)$", r", \1", _state(status, names))
    return f"{f'**{name}**' if status.verdict.key == here else name} ({state})"


def _state(status: PullStatus, names: Names) -> str:
    """Its headline, unless that only names the unit which it is listed with."""
    if not isinstance(status.lead, InUnit):
        if status.lead and not names.may_show(status.verdict.key.repo):
            return "See its check"
        if headline := describe_status(status, names).headline:
            return headline
    is_ready = status.state in (State.READY, State.READY_TOGETHER)
    return "Ready" if is_ready else STATE_WORDS[status.state].capitalize()
