"""Renders a rehearsal for a terminal."""

from bot.report.markdown import counted, listed
from bot.report.presence import revision_label
from rules.rehearsal import Rehearsal, RehearsalOutcome, RehearsalStep, RehearsedHead

MERGING = "Merging pull requests"
HEADER = ("PR", "Head", "Outcome", "Notes")


def name(part: RehearsedHead) -> str:
    return f"#{part.pr}" if part.pr else part.head[:8]


def row(step: RehearsalStep, resolved_in: str | None) -> tuple[str, str, str, str]:
    notes = ""
    if step.outcome is RehearsalOutcome.CONFLICT:
        notes = f"with {listed([name(part) for part in step.conflicts_with]) or 'the base'}"
        if step.resolved_by:
            notes += f"; resolved on {resolved_in} by {step.resolved_by[:8]}"
        elif resolved_in:
            notes += f"; no resolution found on {resolved_in}"
    return name(step.part), step.part.head[:8], step.outcome, notes


def conflicted_files(step: RehearsalStep) -> str:
    files = step.files or ("a folder that was renamed",)
    return "\n  ".join([f"{name(step.part)} conflicts in:", *files])


def summary(onto: str, rehearsal: Rehearsal) -> str:
    left_out = len(rehearsal.conflicts)
    without = f", leaving out {counted(left_out, 'conflicting PR')}" if left_out else ""
    base = revision_label(onto, rehearsal.base)
    return f"On {base}{without}, the result is tree {rehearsal.tree}."
