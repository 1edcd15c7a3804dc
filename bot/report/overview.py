"""The reply to `/merge-train status`: what needs attention, and the order to merge in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.report.checks import headline, render_finding
from bot.report.markdown import link, text
from bot.report.names import Names
from rules.checks.merge_order import merge_order
from rules.checks.tips import TipVerdict
from rules.checks.units import InUnit
from rules.checks.verdicts import PullVerdict
from rules.findings import Severity
from rules.keys import PullKey
from rules.train.freezes import Frozen


def render_overview(
    verdicts: Mapping[PullKey, PullVerdict],
    tips: Sequence[TipVerdict],
    names: Names,
    here: PullKey | None,
) -> str:
    parts = []
    if entries := dict.fromkeys(each for tip in tips for each in _tip_items(tip, names)):
        parts += ["### Needs attention", *entries]
    order = merge_order(verdicts)
    for channel in names.snapshot.project.channels:
        units = [
            [verdicts[key] for key in unit]
            for unit in order
            if any(channel in verdicts[key].channels for key in unit)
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


def _merge_steps(units: Sequence[Sequence[PullVerdict]], names: Names, here: PullKey | None) -> str:
    """Pull requests that no rule touches can go in any order, so they share one line."""
    awaited = {key for unit in units for member in unit for key in member.follows}
    steps: list[str] = []
    free: defaultdict[str, list[PullKey]] = defaultdict(list)
    for unit in units:
        first = unit[0]
        rest = tuple(it for it in first.findings if not isinstance(it, Frozen))
        ruled = _state(replace(first, findings=rest), names)
        if unit[1:] or first.key in awaited or first.pull.draft or ruled:
            members = " together with ".join(_member(each, names, here) for each in unit)
            steps.append(f"{len(steps) + 1}. {members}")
        else:
            free["At any time" if rest == first.findings else "After the freeze"].append(first.key)
    lines = (f"{when}: {', '.join(map(names.ref, keys))}." for when, keys in free.items())
    return "\n\n".join(filter(None, ["\n".join(steps), *lines])) or "Nothing is open."


def _member(verdict: PullVerdict, names: Names, here: PullKey | None) -> str:
    name = names.titled(verdict.key)
    state = _state(verdict, names) or ("A draft" if verdict.pull.draft else "Ready")
    return f"{f'**{name}**' if verdict.key == here else name} ({state})"


def _state(verdict: PullVerdict, names: Names) -> str:
    findings = [finding for finding in verdict.findings if not isinstance(finding, InUnit)]
    if names.may_show(verdict.key.repo):
        return headline(findings, names)
    blocked = any(each.blocks or each.severity is Severity.URGENT for each in findings)
    return "See its check" if blocked else ""
