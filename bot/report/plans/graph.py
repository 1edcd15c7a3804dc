"""Renders a plan as a Mermaid flowchart."""

import re
from collections.abc import Sequence

from bot.report.markdown import code_block, one_line
from bot.report.names import Names
from bot.report.plans.steps import describe_state
from rules.plans.progress import StepProgress, StepState

MOST_NODES, MOST_EDGES = 100, 400
"""Mermaid refuses to draw more than 500 edges or 50,000 characters."""
_MOST_CHARACTERS = 30_000
_LONGEST_TITLE = 36
_READ_ONCE_DECODED = re.compile(r"[$\\:]")
"""These open a formula, a line break or an icon, unless an invisible character follows."""
_STROKES = {
    StepState.LANDED: "#1a7f37",
    StepState.TESTING: "#bf8700",
    StepState.BLOCKED: "#cf222e",
    StepState.FAILED: "#cf222e",
    StepState.MOVED: "#cf222e",
    StepState.MISSING: "#cf222e",
}


def escape_label(value: str) -> str:
    """Encode text as entities, as Mermaid reads quotes, HTML and Markdown in a label."""
    line = _READ_ONCE_DECODED.sub("\\g<0>\u2060", one_line(value))
    encoded = "".join(it if it.isalnum() or it in " .,-/" else f"#{ord(it)};" for it in line)
    # It takes any line with `direction TB` in it for that statement.
    return encoded.replace("direction ", "direction#32;")


def render_graph(steps: Sequence[StepProgress], names: Names) -> str:
    """The flowchart, or nothing when it would be too large to draw."""
    ids = {step.key: f"s{number}" for number, step in enumerate(steps, 1)}
    edges = [f"{ids[other]} --> {ids[step.key]}" for step in steps for other in step.follows]
    pairs = {tuple(sorted((ids[step.key], ids[other]))) for step in steps for other in step.mates}
    edges += [f"{one} === {other}" for one, other in sorted(pairs)]
    nodes = [f'{ids[step.key]}["{_label(step, names)}"]' for step in steps]
    styles = [
        f"style {ids[step.key]} stroke:{_STROKES[step.state]},stroke-width:2px"
        for step in steps
        if step.state in _STROKES
    ]
    source = "\n  ".join(["flowchart LR", *nodes, *edges, *styles])
    if len(nodes) > MOST_NODES or len(edges) > MOST_EDGES or len(source) > _MOST_CHARACTERS:
        return ""
    return code_block(source, "mermaid")


def _label(step: StepProgress, names: Names) -> str:
    pull = names.snapshot.pull(step.key)
    title = pull.title if pull and names.may_show(step.key.repo) else ""
    short = title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"
    heading = f"{names.plain_ref(step.key)}, {describe_state(step.state)}"
    return "<br>".join(map(escape_label, filter(None, [heading, short])))
