"""Words the page of a plan that nobody has adopted."""

from collections.abc import Sequence

from bot.report.findings.wording import sentences
from bot.report.markdown import code, code_block, text
from rules.plans.plan import Plan, plan_to_yaml
from rules.plans.proposals import ProposedStep


def step_notes(step: ProposedStep) -> str:
    head, note = step.written.head, step.written.note
    return sentences(f"At {code(head[:8])}." if head else "", f"“{text(note)}”" if note else "")


def render_details(plan: Plan, steps: Sequence[ProposedStep]) -> str:
    """The whole block, as its rules and exclusions would bind too."""
    parts = ["#### What would be adopted", code_block(plan_to_yaml(plan), "yaml")]
    if len(steps) < len(plan.steps):
        parts.append("A step that is repeated, or is outside the project, is shown only here.")
    return "\n\n".join(parts)
