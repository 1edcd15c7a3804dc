"""Renders the status comment that the bot keeps up to date in a plan's issue."""

from urllib.parse import quote

from bot.report.markdown import code, counted, link, text
from bot.report.names import Names
from bot.report.plans import notices, replies
from bot.report.plans.graph import render_graph
from bot.report.plans.steps import render_rehearsals, steps_table
from bot.report.problems import render_problems
from rules.config.settings import EnforcementMode
from rules.keys import PullKey, sort_key
from rules.plans.progress import PlanStatus, StepState, UnadoptedChange
from rules.plans.record import PlanPhase, ResolvedPlan

_STOPPED = (StepState.BLOCKED, StepState.FAILED, StepState.MOVED, StepState.MISSING)
_LEGEND = "An arrow points to what must land later, and a thick line joins a unit."
_WHO = "Someone with write access to all of its repositories"


def page_url(issue: PullKey, names: Names) -> str | None:
    page = names.page()
    return page and f"{page}/plans/{quote(names.repo(issue.repo))}/{issue.number}"


def render_comment(status: PlanStatus, issue: PullKey, names: Names) -> str:
    """The whole comment. The graph comes last, as a comment that is too long loses its end."""
    steps, url = status.steps, page_url(issue, names)
    drawn = render_graph(steps, names) if steps else ""
    parts = [
        render_summary(status, names),
        steps_table(steps, names) if steps else "",
        render_details(status, names),
        _section("Order", drawn and f"{_LEGEND}\n\n{drawn}"),
        link("Details", url) if url and steps else "",
    ]
    return "\n\n".join(filter(None, parts))


def render_summary(status: PlanStatus, names: Names) -> str:
    resolved, unadopted = status.record.resolved, status.unadopted
    if status.phase is PlanPhase.CLOSED:
        if resolved is None:
            return "**This plan has ended.** Its rules no longer apply."
        return (
            "**This plan has landed, and was closed with its checklist not signed off.** To go on, "
            "reopen the issue and comment `/merge-train adopt`."
        )
    if resolved is None or status.phase in (PlanPhase.UNREADABLE, PlanPhase.PROPOSED):
        assert unadopted is not None
        return _not_a_plan_yet(unadopted, names)
    parts = [_render_phase(status, resolved, names)]
    if status.landed_exclusions and not status.record.complete:
        changes = names.refs(sorted(status.landed_exclusions, key=sort_key))
        parts.append(f"⚠️ **Excluded, but landed anyway: {changes}.** Revert, or edit the plan.")
    if unadopted:
        parts.append(_unadopted_edit(unadopted, names))
    return "\n\n".join(parts)


def _render_errors(unadopted: UnadoptedChange, names: Names) -> str:
    return render_problems(unadopted.problems) or replies.fault_list(unadopted.faults, names)


def _not_a_plan_yet(unadopted: UnadoptedChange, names: Names) -> str:
    if faults := _render_errors(unadopted, names):
        return f"**This plan cannot be read, so it has no effect.** Edit the issue:\n\n{faults}"
    return (
        f"**This plan is a proposal, and has no effect yet.** {_WHO} can comment "
        "`/merge-train adopt`."
    )


def _unadopted_edit(unadopted: UnadoptedChange, names: Names) -> str:
    if faults := _render_errors(unadopted, names):
        return f"⚠️ **The block cannot be read now, so the plan stays as it was.**\n\n{faults}"
    if unadopted.ending:
        return (
            "⚠️ **The plan still applies, though it was closed or taken out of the issue.** "
            f"{_WHO} can end it by closing the issue, after reopening it if need be."
        )
    return (
        f"⚠️ **The block has been edited, and the plan stays as it was.** {_WHO} can accept the "
        "edit with `/merge-train adopt`."
    )


def _render_phase(status: PlanStatus, resolved: ResolvedPlan, names: Names) -> str:
    plan = f"The plan for {code(resolved.channel)}"
    if status.phase is PlanPhase.COMPLETE:
        return f"**{plan} is complete.**"
    if resolved.channel not in names.snapshot.project.channels:
        return replies.channel_gone(resolved.channel)
    if status.phase is PlanPhase.LANDED:
        return f"**{plan} has landed.** {notices.how_to_sign(status.record)}"
    states = [step.state for step in status.steps]
    stopped = sum(state in _STOPPED for state in states)
    tally = f"{states.count(StepState.LANDED):,} of {counted(len(states), 'step')} landed"
    tally += f", and {counted(stopped, 'needs', 'need')} attention" if stopped else ""
    tally = tally if states else "it has no steps"
    if names.snapshot.membership.config.mode is EnforcementMode.REPORT:
        step = "This project is in `mode: report`, so nothing is blocked, landed or closed."
    elif not states:
        step = ""
    elif status.running:
        step = "`/merge-train cancel` stops it, and `/merge-train run` queues it afresh."
    else:
        step = "`/merge-train run` queues what has not landed."
    doing = "running" if status.running else "adopted"
    by = text(resolved.by)
    return f"**{plan} is {doing}: {tally}.** Its rules apply, as adopted by {by}. {step}".rstrip()


def render_details(status: PlanStatus, names: Names) -> str:
    record = status.record
    if record.resolved is None or status.phase in (PlanPhase.UNREADABLE, PlanPhase.PROPOSED):
        return ""
    excluded = (
        f"- {names.titled(rule.subject)}: {names.why(rule)}"
        for rule in record.binding
        if rule.excludes
    )
    sections = (
        _section("Result", notices.commits_table(record.result, names) if record.result else ""),
        _section("Rehearsal", render_rehearsals(status.rehearsals, names)),
        _section("Excluded", "\n".join(excluded)),
        _section("Superseded", _superseded(status, names)),
        _section("Left behind", _left_behind(status, names)),
        _section("Checklist", notices.checklist(record)),
    )
    return "\n\n".join(filter(None, sections))


def _left_behind(status: PlanStatus, names: Names) -> str:
    lines = "\n".join(f"- {names.titled(key)}" for key in status.left_behind)
    advice = (
        "These are open on a branch that their channel moves away from. Change their base to the "
        "new one."
    )
    return lines and f"{advice}\n\n{lines}"


def _superseded(status: PlanStatus, names: Names) -> str:
    retired = status.record.retired
    still_open = {each.pull for each in status.replaced}
    lines = [
        f"- {names.titled(each.pull)}, by {names.refs(each.successors)}: "
        + ("still open." if each.due or each.pull in retired else "to be closed once that lands.")
        for each in status.replaced
    ]
    if gone := sorted(retired - still_open):
        lines.append(f"- Closed: {names.refs(gone)}.")
    return "\n".join(lines)


def _section(heading: str, body: str) -> str:
    return f"#### {heading}\n\n{body}" if body else ""
