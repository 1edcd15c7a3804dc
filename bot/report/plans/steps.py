"""Renders each step's state, and the rehearsal of the steps that are still to land."""

from collections.abc import Mapping, Sequence

from bot.report.advice import advise_from_elsewhere
from bot.report.findings import describe_finding
from bot.report.findings.wording import sentences
from bot.report.locations import advise_landing, describe_location
from bot.report.markdown import code, counted, link, listed, table, text
from bot.report.names import Names
from bot.report.train.causes import explain
from rules.keys import Branch, CommitKey, PullKey
from rules.plans.progress import StepProgress, StepState
from rules.rehearsal import Rehearsal, RehearsalStep
from rules.train.causes import ReasonCode

_MOST_FILES = 10
_MOST_BLOCKERS = 3
_LABELS = {
    StepState.LANDED: "✅ Landed",
    StepState.TESTING: "🔬 Being tested",
    StepState.QUEUED: "🚂 Queued",
    StepState.READY: "▫️ Not queued",
    StepState.WAITING: "⏳ Waiting",
    StepState.BLOCKED: "⛔ Blocked",
    StepState.FAILED: "❌ Left the train",
    StepState.MOVED: "❌ Moved",
    StepState.MISSING: "❌ Missing",
}


def describe_state(state: StepState) -> str:
    """As in the table, to stand within a line."""
    return _LABELS[state].partition(" ")[2].lower()


def steps_table(steps: Sequence[StepProgress], names: Names) -> str:
    rows = (
        (str(number), _change(step, names), _LABELS[step.state], step_notes(step, names))
        for number, step in enumerate(steps, 1)
    )
    return table(("Step", "Change", "State", "Notes"), rows)


def _change(step: StepProgress, names: Names) -> str:
    listing = step.step
    pin = f"at {code(listing.head[:8])}" if listing.head else ""
    return sentences(names.titled(step.key), pin, f"({text(listing.note)})" if listing.note else "")


def step_notes(step: StepProgress, names: Names) -> str:
    """One line on why a step is in its state. Empty if the state says it all."""
    if step.state is StepState.MOVED:
        return _moved(step, names)
    if step.state is StepState.MISSING:
        return _missing(step, names)
    location, pull = step.location, names.ref(next(iter(step.pulls), step.key))
    causes = [*filter(None, [step.cause]), *(step.position.waits if step.position else ())]
    titles = [describe_finding(finding, names).title for finding in step.blockers[:_MOST_BLOCKERS]]
    said = [
        f"Through {names.refs(location.through)}." if location.through else "",
        _other_head(step, names),
        _candidate(step, names),
        *(title if title.endswith(".") else f"{title}." for title in titles),
        *(
            advise_from_elsewhere(explain(it, names), pull, in_plan=True)
            for it in causes
            if it.code is not ReasonCode.CHECKS_PENDING
        ),
    ]
    return " ".join(sentences(*said).split())


def _candidate(step: StepProgress, names: Names) -> str:
    candidate = step.position.candidate if step.position else None
    if candidate is None or candidate.pushed_at is None:
        return ""
    return f"In {link(code(candidate.name), names.url(step.key.repo, 'tree', candidate.name))}."


def _other_head(step: StepProgress, names: Names) -> str:
    pull, pin = names.snapshot.pull(step.key), step.step.head
    if pull is None or pin is None or pull.head.startswith(pin):
        return ""
    return f"What landed is {code(pull.head[:8])}, not the pinned head."


def _moved(step: StepProgress, names: Names) -> str:
    pull, pin = names.snapshot.pull(step.key), step.step.head or ""
    assert pull is not None
    gone = ", which is not a commit of that repository," if step.pin_is_gone else ","
    return (
        f"The plan pins {code(pin[:12])}{gone} but the head is {code(pull.head[:12])}. "
        "Look at that, then change the pin."
    )


def _missing(step: StepProgress, names: Names) -> str:
    key, location = step.key, step.location
    if not step.in_channel:
        return f"The channel has no branch in {text(names.repo(key.repo))}. Take the step out."
    where = describe_location(location, names, "Its change")
    if isinstance(key, CommitKey):
        twin = code(f"Twin: {names.plain_ref(key)}")
        return f"{where} Only pull requests are queued: open one with {twin} in its description."
    return f"{where} {advise_landing(location, names)}"


def render_rehearsals(done: Mapping[Branch, Rehearsal | None], names: Names) -> str:
    return "\n".join(_rehearsal(branch, each, names) for branch, each in done.items())


def _rehearsal(branch: Branch, rehearsal: Rehearsal | None, names: Names) -> str:
    onto = names.branch(branch)
    if rehearsal is None:
        return (
            f"- Nothing can be rehearsed on {onto}: a head is gone, or shares no history with it."
        )
    conflicts, total = rehearsal.conflicts, len(rehearsal.steps)
    tree = f"tree {code(rehearsal.tree[:12])}"
    if not conflicts:
        merge = counted(total, "pull request merges", "pull requests merge")
        return f"- On {onto}, {merge} cleanly, giving {tree}."
    count = counted(len(conflicts), "pull request conflicts", "pull requests conflict")
    rest = f" The rest gives {tree}." if total > len(conflicts) else ""
    lines = (f"  - {_conflict(branch, step, names)}" for step in conflicts)
    return "\n".join([f"- On {onto}, **{count}**.{rest}", *lines])


def _conflict(branch: Branch, step: RehearsalStep, names: Names) -> str:
    repo = branch.repo
    others = names.refs(PullKey(repo, part.pr or 0) for part in step.conflicts_with)
    said = f"{names.ref(PullKey(repo, step.part.pr or 0))} with {others or 'the branch itself'}"
    if step.files and names.may_show(repo):
        more = len(step.files) - _MOST_FILES
        files = [*map(code, step.files[:_MOST_FILES]), *([f"{more:,} more"] if more > 0 else [])]
        said += f", in {listed(files)}"
    if not step.resolved_by:
        return f"{said}."
    command = code(f"/merge-train resolve {names.plain_ref(PullKey(repo, step.part.pr or 0))}")
    found = names.commits(repo, [step.resolved_by])
    return f"{said}. {found} has a resolution. To reuse that, comment {command}."
