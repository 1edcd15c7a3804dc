"""Renders a rehearsal for a terminal."""

from collections.abc import Iterator, Sequence

from bot.report.markdown import counted, listed
from bot.report.presence import revision_label
from rules.presence.riders import Riders
from rules.rehearsal import Rehearsal, RehearsalOutcome, RehearsalStep, RehearsedHead

MERGING = "Merging pull requests"
HEADER = ("PR", "Head", "Outcome", "Notes")

_MOST_COMMITS = 5
_MOST_PULLS = 20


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
    elif step.riders and not step.picked:
        notes = f"{counted(len(step.commits), 'commit')}, and {len(step.riders.commits):,} more"
    elif step.after != step.before and len(step.commits) > 1:
        notes = counted(len(step.commits), "commit")
    return name(step.part), step.part.head[:8], step.outcome, notes


def remarks(step: RehearsalStep) -> Iterator[str]:
    """What a step takes that its number does not tell."""
    part, riders = step.part, step.riders
    if step.head_of:
        yield (
            f"{part.head[:8]} is {mixup(step.head_of, part.pr)}. Unless it was once #{part.pr}'s "
            f"head too, write {part.pr} or {step.head_of[0]} alone."
        )
    if riders is None:
        return
    own = "its own commit" if len(step.commits) == 1 else f"its own {len(step.commits):,} commits"
    if step.picked:
        yield f"--pick leaves out {describe_riders(riders)} that {name(part)} would bring."
        return
    files = f" In all, {changed_files(riders)}." if riders.files else ""
    newest = list(zip(riders.commits, riders.subjects, strict=True))[::-1][:_MOST_COMMITS]
    lines = [f"Besides {own}, {name(part)} brings {describe_riders(riders)}.{files}"]
    lines += (f"  {sha[:8]} {subject[:100]}" for sha, subject in newest)
    if more := len(riders.commits) - len(newest):
        lines.append(f"  and {more:,} older, which --json lists")
    yield "\n".join([*lines, f"To take only {own}, add --pick."])


def describe_riders(riders: Riders) -> str:
    pulls = [f"#{number}" for number in riders.pulls[:_MOST_PULLS]]
    if more := len(riders.pulls) - len(pulls):
        pulls.append(f"{more:,} more")
    held = f" (with {listed(pulls)})" if pulls else ""
    return f"{counted(len(riders.commits), 'other commit')}{held}"


def changed_files(riders: Riders) -> str:
    return counted(riders.files or 0, "path changes", "paths change")


def mixup(head_of: Sequence[int], number: int | None) -> str:
    return f"the head of {listed([f'#{each}' for each in head_of[:_MOST_PULLS]])}, not of #{number}"


def cannot_pick(part: RehearsedHead) -> str:
    return (
        f"{name(part)} merges several lines of history, so its own change cannot be told apart. "
        "Name the commits to pick by their ids, or leave out --pick."
    )


def cannot_lock_twice(part: RehearsedHead) -> str:
    return f"{name(part)} is applied twice, which a lock cannot record. Name it once."


def too_many_picks(part: RehearsedHead, most: int) -> str:
    return (
        f"{name(part)} has over {most:,} commits to pick, which a lock cannot record. Say with "
        "--base what it was opened against, or leave out --pick."
    )


def conflicted_files(step: RehearsalStep) -> str:
    files = step.files or ("a folder that was renamed",)
    return "\n  ".join([f"{name(step.part)} conflicts in:", *files])


def summary(onto: str, rehearsal: Rehearsal) -> str:
    left_out = len(rehearsal.conflicts)
    without = f", leaving out {counted(left_out, 'conflicting PR')}" if left_out else ""
    base = revision_label(onto, rehearsal.base)
    return f"On {base}{without}, the result is tree {rehearsal.tree}."
