"""Replies to the commands of a plan."""

from collections.abc import Iterable, Sequence

from bot.report.findings import describe_finding
from bot.report.markdown import GITHUB_TEXT_BYTES, code, code_block, counted, listed, text
from bot.report.names import Names
from bot.report.plans.steps import step_notes
from bot.report.problems import render_problems
from rules.plans.drafts import PlanDraft
from rules.plans.leftovers import Leftover, LeftoverCause
from rules.plans.plan import FENCE, plan_to_yaml
from rules.plans.progress import StepProgress
from rules.plans.record import PlanRecord, ResolvedPlan
from rules.problems import Problem
from rules.rulebook.faults import BadReference, BadReferenceCause
from rules.train.entries import QueueEntry

_MOST_LINES = 50
_MOST_CHANGES = 20
_ROOM_FOR_LEFTOVERS = GITHUB_TEXT_BYTES // 2
_LEFTOVERS = {
    LeftoverCause.NOT_UNDERSTOOD: "Not understood, in whole or in part:",
    LeftoverCause.ACROSS_REPOS: (
        "No rule was made, as a twin or an included change must be in the same repository:"
    ),
    LeftoverCause.NO_BRANCH: "Left out, as the repository has no branch in {}:",
    LeftoverCause.MERGED: "Left out, as the text says that they are merged:",
    LeftoverCause.QUOTED: "Not read, as they are quoted, code, struck out or hidden:",
}

ONLY_IN_AN_OPEN_ISSUE = "That command acts on a plan, which lives in an open issue. Write it there."
HAS_A_BLOCK = (
    "This issue has a `merge-train` block, and that is its plan. Edit the block, or take it "
    "out to get a draft from the text."
)
_NOTHING_TO_DRAFT = (
    "This issue lists no pull requests to merge, so there is no draft. Start a list item or a "
    "table row with each one, as in `1. #12`, then repeat the command."
)
DRAFT_TOO_LONG = (
    "The draft is longer than a comment may be. Split the issue, or write the block yourself."
)
NOTHING_ADOPTED = "No plan is adopted in this issue, so there is nothing to sign off."
BLOCK_CHANGED = (
    "The block has changed, and you may not have seen that when you wrote this. Nothing was "
    "changed. Look at it, then repeat the command."
)
COMMITS_CHANGED = (
    "The plan's commits are not those that you could see when you wrote that, so nothing was "
    "signed. Test those that its comment names, then repeat the command."
)


def drafted(draft: PlanDraft) -> str:
    plan = draft.plan
    parts = [
        "A draft from this issue's text. It has no effect yet.",
        code_block(code_block(plan_to_yaml(plan), FENCE), "markdown"),  # To copy with its fence.
    ]
    if draft.channel_is_guess:
        parts.append(
            f"The text names no channel, so this takes {code(plan.channel)}. For another, comment "
            "`/merge-train plan CHANNEL`."
        )
    parts += _leftovers(draft)
    parts.append(
        "If it is right, comment `/merge-train adopt`. If not, paste the block into the issue and "
        "correct it there."
    )
    return "\n\n".join(parts)


def nothing_to_draft(draft: PlanDraft) -> str:
    return "\n\n".join([_NOTHING_TO_DRAFT, *_leftovers(draft)])


def _leftovers(draft: PlanDraft) -> list[str]:
    """Each sentence under its cause. Those that do not fit in a comment are named by their line."""
    parts, room = [], _ROOM_FOR_LEFTOVERS
    for cause, heading in _LEFTOVERS.items():
        lines: list[str] = []
        rest: dict[str, None] = {}
        for leftover in (each for each in draft.leftovers if each.cause is cause):
            line = _leftover(leftover)
            room -= len(line.encode()) + 1
            if room >= 0:
                lines.append(line)
            else:
                rest[str(leftover.line)] = None
        if rest:
            lines.append(f"- With no room to quote them, lines: {', '.join(rest)}")
        if lines:
            parts += [heading.format(code(draft.plan.channel)), "\n".join(lines)]
    return parts


def _leftover(leftover: Leftover) -> str:
    changes = [code(str(change)) for change in leftover.changes[:_MOST_CHANGES]]
    if more := len(leftover.changes) - len(changes):
        changes.append(f"{more:,} more")
    named = f", {listed(changes)}" if changes else ""
    return f"- Line {leftover.line}{named}: “{text(leftover.sentence)}”"


def unreadable(problems: Sequence[Problem]) -> str:
    return _faulty(render_problems(problems))


def bad_references(faults: Iterable[BadReference], names: Names) -> str:
    return _faulty(fault_list(faults, names))


def _faulty(faults: str) -> str:
    return f"The plan cannot be read, so nothing was changed. Edit the issue:\n\n{faults}"


def fault_list(faults: Iterable[BadReference], names: Names) -> str:
    lines = []
    for fault in list(faults)[:_MOST_LINES]:
        wording, line = describe_finding(fault, names), fault.source.line if fault.source else None
        step = wording.step
        if fault.flaw is BadReferenceCause.OUTSIDE_PROJECT:
            step = "Add its repository under `repos:`, or name it only as something that is needed."
        lines.append(f"- {f'Line {line}: ' if line else ''}{wording.title}. {step}")
    return "\n".join(dict.fromkeys(lines))


def no_plan(has_draft: bool) -> str:
    if has_draft:
        return "The draft has not been adopted. Read it, then comment `/merge-train adopt`."
    return (
        "This issue holds no plan. Add a fenced `merge-train` block, or comment "
        "`/merge-train plan` for a draft from its text."
    )


def channel_gone(channel: str) -> str:
    return (
        f"The plan is for {code(channel)}, which is no longer a channel. Name another in its "
        "block, or close the issue."
    )


def adopted(resolved: ResolvedPlan) -> str:
    exclusions = sum(rule.excludes for rule in resolved.rules)
    counts = {"step": len(resolved.steps), "rule": len(resolved.rules) - exclusions}
    counts |= {"exclusion": exclusions} if exclusions else {}
    content = listed([counted(count, noun) for noun, count in counts.items()])
    step = " `/merge-train run` queues it." if resolved.steps else ""
    return f"Adopted for {code(resolved.channel)}: {content}.{step}"


def running(
    queued: str, left_out: Sequence[StepProgress], barred: Sequence[QueueEntry], names: Names
) -> str:
    lines = [f"- {names.titled(step.key)}: {step_notes(step, names)}" for step in left_out]
    lines += [f"- The unit of {names.refs(it.pull for it in each.members)}." for each in barred]
    if not lines:
        return queued or "Every step is on its branch already, so there is nothing to queue."
    return "\n\n".join([queued or "Nothing was queued.", "Left out:", "\n".join(lines)])


def not_landed_yet(name: str) -> str:
    return (
        f"Nothing waits for {code(name)} now, so nothing was signed. A checklist is signed off for "
        "the commits that are posted here once every step has landed."
    )


def no_such_item(name: str, checklist: Sequence[str]) -> str:
    if not checklist:
        return "This plan has no checklist, so there is nothing to sign off."
    items = "\n".join(f"{number}. {text(item)}" for number, item in enumerate(checklist, 1))
    return (
        f"{code(name)} does not match exactly one item of the checklist. Name one by its number:"
        f"\n\n{items}"
    )


def signed_already(item: str, signer: str) -> str:
    return f"{text(signer)} has signed off “{text(item)}” for these commits already."


def signed(item: str, record: PlanRecord, names: Names) -> str:
    assert record.result is not None
    commits = [names.commits(it.branch.repo, [it.commit]) for it in record.result.parts]
    left = len(record.unsigned)
    rest = f" {counted(left, 'item is', 'items are')} left." if left else ""
    return f"“{text(item)}” is signed off for {listed(commits)}.{rest}"
