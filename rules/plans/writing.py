"""A plan as the content of its block, which reads back as the same plan."""

import json
import re

from rules.plans.plan import Plan, Step
from rules.vocabulary import Declaration, Kind, Likeness

_PLAIN = re.compile(r"(?!(?i:null)$)[A-Za-z0-9](?:[\w./@#()-]| (?=[\w(]))*", re.ASCII)
_UNPRINTABLE = re.compile("[\x7f-\x9f\ufffe\uffff]")


def plan_yaml(plan: Plan) -> str:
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


def _step(step: Step) -> str:
    pin = f"@{step.head}" if step.head else ""
    # Inside one pair of parentheses, a note may hold any reference.
    note = step.note.replace("(", "[").replace(")", "]")
    return _scalar(f"{step.change}{pin}" + (f" ({note})" if note else ""))


def _rule(rule: Declaration) -> str:
    value = str(rule.target or ("true" if rule.kind is Kind.HOLD else "none"))
    if rule.likeness is not Likeness.SAME:
        value += f" ({rule.likeness})"
    fields = [f"pr: {_scalar(rule.subject)}", f"{rule.kind}: {_scalar(value)}"]
    if rule.channels:
        fields.append(f"in: [{', '.join(map(_scalar, rule.channels))}]")
    if rule.why:
        fields.append(f"why: {_scalar(rule.why)}")
    return f"{{{', '.join(fields)}}}"
