"""A plan as written, before its references are resolved, and its form in YAML."""

import json
import re
from dataclasses import dataclass

from rules.vocabulary import Declaration, Likeness, Reference, RuleKind

FENCE = "merge-train"
"""The language of the fenced block that holds a plan."""


@dataclass(frozen=True, slots=True)
class PlanStep:
    """A change that the plan is to land."""

    change: Reference
    head: str | None = None
    """The commit that a pull request is pinned to: lower-case hex, perhaps abbreviated."""
    note: str = ""
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Exclusion:
    """A change that the plan keeps out of its channel."""

    change: Reference
    why: str
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Plan:
    """The content of an issue's `merge-train` block."""

    channel: str
    steps: tuple[PlanStep, ...] = ()
    """In the order preferred. Only rules block."""
    rules: tuple[Declaration, ...] = ()
    """Each has a subject."""
    exclusions: tuple[Exclusion, ...] = ()
    checklist: tuple[str, ...] = ()


_PLAIN = re.compile(r"(?!(?i:null)$)[A-Za-z0-9](?:[\w./@#()-]| (?=[\w(]))*", re.ASCII)
_UNPRINTABLE = re.compile("[\x7f-\x9f\ufffe\uffff]")


def plan_to_yaml(plan: Plan) -> str:
    """The content of a plan's block, which parses back to the same plan."""
    sections = {
        "prs": [_step(step) for step in plan.steps],
        "rules": [_rule(rule) for rule in plan.rules],
        "exclude": [
            f"{{pr: {_scalar(each.change)}, why: {_scalar(each.why)}}}" for each in plan.exclusions
        ],
        "checklist": [_scalar(item) for item in plan.checklist],
    }
    lines = [f"channel: {_scalar(plan.channel)}", *([] if plan.steps else ["prs: []"])]
    for key, entries in sections.items():
        if entries:
            lines += [f"{key}:", *(f"  - {entry}" for entry in entries)]
    return "\n".join(lines) + "\n"


def _scalar(value: object) -> str:
    text = str(value)
    if _PLAIN.fullmatch(text):
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)


def _step(step: PlanStep) -> str:
    pin = f"@{step.head}" if step.head else ""
    # Inside one pair of parentheses, a note may hold any reference.
    note = step.note.replace("(", "[").replace(")", "]")
    return _scalar(f"{step.change}{pin}" + (f" ({note})" if note else ""))


def _rule(rule: Declaration) -> str:
    value = str(rule.target or ("true" if rule.kind is RuleKind.HOLD else "none"))
    if rule.likeness is not Likeness.SAME:
        value += f" ({rule.likeness})"
    fields = [f"pr: {_scalar(rule.subject)}", f"{rule.kind}: {_scalar(value)}"]
    if rule.channels:
        fields.append(f"in: [{', '.join(map(_scalar, rule.channels))}]")
    if rule.why:
        fields.append(f"why: {_scalar(rule.why)}")
    return f"{{{', '.join(fields)}}}"
