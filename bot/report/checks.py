"""Renders a check run's title and summary, and the status comment."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import indent

from bot.report.findings import LineAnnotation, describe_finding
from bot.report.findings.steps import Situation
from bot.report.markdown import code, link, mention, plain, text, truncate
from bot.report.names import Names
from bot.report.status import (
    STATE_WORDS,
    StatusText,
    describe_reason,
    describe_status,
    situation_of,
)
from rules.config.settings import EnforcementMode
from rules.findings import Finding, Severity
from rules.keys import Branch, PullKey
from rules.pulls import Pull, PullState
from rules.train.status import PullStatus, Reason, State, is_failure

TIP_CHECK = "merge-train tip"
_LONGEST_TITLE = 200
_MAX_ANNOTATIONS = 200
_ICONS = {
    Severity.FAILURE: "❌",
    Severity.BLOCKED: "⏳",
    Severity.URGENT: "🚨",
    Severity.WARNING: "⚠️",
    Severity.NOTE: "▫️",
}
_ON_A_BRANCH = Situation()
_NOTHING_BLOCKS = "It lacks no review or check, and waits for no other change."
_IN_THE_QUEUE = "It has been queued. The bot's comment on the pull request says how far it is."
"""It stays true once it has landed, which saves a write."""
_BEING_READ = "No rule blocks it. Its reviews and checks have yet to be read."
_REPORT_ONLY = "*This project is in `mode: report`, so nothing is blocked.*"


@dataclass(frozen=True, slots=True)
class CheckText:
    """What a check run shows."""

    title: str
    """Plain text."""
    summary: str
    annotations: tuple[tuple[LineAnnotation, bool], ...] = ()
    """Each annotation, with whether its finding blocks."""


FALLBACK_CHECK_TEXT = CheckText(
    "GitHub refused this check's text",
    "The conclusion is right. For its reasons, comment `/merge-train status`.",
)


def check_name(branch: str) -> str:
    return f"merge-train / {branch}"


def render_pull_check(
    status: PullStatus, names: Names, sharing: Sequence[PullKey] = ()
) -> CheckText:
    """The check's text. `sharing` lists all pull requests that it stands for, if several."""
    verdict, said = status.verdict, describe_status(status, names)
    parts = [_IN_THE_QUEUE] if status.state is State.QUEUED else []
    parts += _pull_summary(status, names, status.reasons)
    if status.state is State.READY and not parts:
        parts.append(_NOTHING_BLOCKS)
    parts += _next_step(said, parts)
    if sharing:
        shown = names.ref(verdict.key)
        parts.insert(0, f"{names.refs(sharing)} share this check. It shows {shown}, the worst.")
    title = said.headline or STATE_WORDS[status.state].capitalize()
    return _check_text(
        title, parts or [_BEING_READ], verdict.findings, names, names.page(verdict.key)
    )


def render_tip_check(
    findings: Sequence[Finding], names: Names, pushers: Sequence[str]
) -> CheckText:
    parts = [
        _finding_list(findings, names)
        or "Every landed change has what it needs, and what it had to land with."
    ]
    if any(finding.blocks for finding in findings):
        parts += [f"Last pushed by {mention(pusher)}." for pusher in pushers]
    title = headline(findings, names) or "No rule is broken on this branch"
    return _check_text(title, parts, findings, names, names.page())


def render_broken_tip_comment(
    branch: Branch, findings: Sequence[Finding], names: Names, pusher: str, pushed: Branch
) -> str:
    blockers = [finding for finding in findings if finding.blocks]
    where = f"{code(branch.name)}, and it"
    if pushed != branch:
        where = f"{names.branch(pushed)}, and {names.branch(branch)}"
    opening = f"{mention(pusher)}, you pushed last to {where} now breaks a rule."
    return f"{opening}\n\n{_finding_list(blockers, names)}"


def status_comment(status: PullStatus, names: Names, sections: Sequence[str]) -> str:
    verdict, said = status.verdict, describe_status(status, names)
    opening = f"**merge-train:** this is {STATE_WORDS[status.state]}."
    reasons = status.reasons
    if status.state is State.QUEUED:  # The train's section explains what it waits for there.
        reasons = tuple(reason for reason in reasons if isinstance(reason, Finding))
    if said.headline and (status.lead is None or status.reasons[:1] != reasons[:1]):
        opening += f" {said.headline}."
    parts = [_REPORT_ONLY] if verdict.blockers and _is_report_mode(names) else []
    parts += [*sections, *_pull_summary(status, names, reasons)]
    page = names.page(verdict.key)
    footer = " · ".join([*([link("Details", page)] if page else []), "`/merge-train help`"])
    return "\n\n".join([opening, *parts, *_next_step(said, parts), footer])


def closing_comment(pull: Pull, sections: Sequence[str], names: Names) -> str:
    # GitHub may show that the bot has closed it before the copy says why.
    squashed = any(
        (it.pull, it.head) == (pull.key, pull.head) for it in names.snapshot.landed_heads
    )
    ended = "has landed" if pull.landed or squashed else "is closed"
    ended = "is merged" if pull.state is PullState.MERGED else ended
    return "\n\n".join([f"**merge-train:** this pull request {ended}.", *sections])


def headline(findings: Sequence[Finding], names: Names) -> str:
    """The most severe finding's title, in Markdown; empty if none is worth a title."""
    blockers = [finding for finding in findings if finding.blocks]
    if blockers:
        more = f" (and {len(blockers) - 1:,} more)" if blockers[1:] else ""
        return describe_finding(blockers[0], names).title + more
    urgent = [finding for finding in findings if finding.severity is Severity.URGENT]
    return describe_finding(urgent[0], names).title if urgent else ""


def render_finding(finding: Finding, names: Names, situation: Situation = _ON_A_BRANCH) -> str:
    """One finding as an item of a list."""
    wording = describe_finding(finding, names)
    if finding.waived:
        return f"- ~~{wording.title}~~"
    step = situation.next_step(finding, names)
    show_step = step and (finding.severity is not Severity.NOTE or not finding.awaits)
    origin = f"*From {names.source(finding.source)}.*" if finding.source else ""
    rest = filter(None, [wording.detail, f"**Next:** {step}" if show_step else "", origin])
    body = "".join(f"\n\n{indent(part, '  ')}" for part in rest)
    return f"- {_ICONS[finding.severity]} **{wording.title}**{body}"


def _finding_list(findings: Sequence[Finding], names: Names) -> str:
    return "\n\n".join(render_finding(it, names) for it in findings if not it.waived)


def _pull_summary(status: PullStatus, names: Names, reasons: Sequence[Reason]) -> list[str]:
    """These reasons, then its other findings, then what is waived."""
    findings, override = status.verdict.findings, status.verdict.override
    rest = [it for it in findings if not it.waived and it not in reasons]
    parts = [_render_reason(it, status, names) for it in (*reasons, *rest)]
    if override and (waived := [finding for finding in findings if finding.waived]):
        parts.append(f"Waived for this commit by {text(override.by)}: “{text(override.why)}”")
        parts.append("\n".join(render_finding(finding, names) for finding in waived))
    return parts


def _render_reason(reason: Reason, status: PullStatus, names: Names) -> str:
    if isinstance(reason, Finding):
        return render_finding(reason, names, situation_of(status))
    said = describe_reason(reason, status, names)
    icon = _ICONS[Severity.FAILURE if is_failure(reason) else Severity.BLOCKED]
    return f"- {icon} **{said.title}**\n\n{indent(f'**Next:** {said.step}', '  ')}"


def _next_step(said: StatusText, parts: Sequence[str]) -> list[str]:
    """Unless one of the parts gives it already."""
    opening = said.next_step.partition("\n")[0]
    return (
        [] if not opening or any(opening in it for it in parts) else [f"**Next:** {said.next_step}"]
    )


def _is_report_mode(names: Names) -> bool:
    return names.snapshot.membership.config.mode is EnforcementMode.REPORT


def _check_text(
    title: str, parts: list[str], findings: Sequence[Finding], names: Names, page: str | None
) -> CheckText:
    if _is_report_mode(names) and any(finding.blocks for finding in findings):
        parts = [_REPORT_ONLY, *parts]
    notes = [(a, it.blocks) for it in findings for a in describe_finding(it, names).annotations]
    bare = plain(title)
    short = bare if len(bare) <= _LONGEST_TITLE else bare[: _LONGEST_TITLE - 1] + "…"
    return CheckText(short, truncate("\n\n".join(parts), page), tuple(notes[:_MAX_ANNOTATIONS]))
