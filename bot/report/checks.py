"""Renders a check run's title and summary, and the status comment."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import indent

from bot.report.findings import LineAnnotation, describe_finding
from bot.report.findings.steps import Situation
from bot.report.markdown import code, link, mention, plain, text, truncate
from bot.report.names import Names
from rules.checks.verdicts import PullVerdict
from rules.config.settings import EnforcementMode
from rules.findings import Finding, Severity
from rules.keys import Branch, PullKey
from rules.pulls import Pull, PullState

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
_NO_RULES = "It waits for nothing, and is part of no unit. `/merge-train help` lists the rules."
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
    verdict: PullVerdict, names: Names, sharing: Sequence[PullKey] = ()
) -> CheckText:
    """The check's text. `sharing` lists all pull requests that it stands for, if several."""
    parts = [_pull_summary(verdict, names) or _NO_RULES]
    if sharing:
        shown = names.ref(verdict.key)
        parts.insert(0, f"{names.refs(sharing)} share this check. It shows {shown}, the worst.")
    title = headline(verdict.findings, names) or "No rule blocks this pull request"
    return _check_text(title, parts, verdict.findings, names, names.page(verdict.key))


def render_tip_check(
    findings: Sequence[Finding], names: Names, pushers: Sequence[str]
) -> CheckText:
    parts = [
        _finding_list(findings, names) or "Every landed change has what it needs, and its unit."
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


def status_comment(
    verdict: PullVerdict, names: Names, sections: Sequence[str], is_queued: bool
) -> str:
    blocked = "would be blocked" if _is_report_mode(names) else "is blocked"
    state = f"this {blocked}" if verdict.blockers else "no rule blocks this"
    page = names.page(verdict.key)
    footer = " · ".join([*([link("Details", page)] if page else []), "`/merge-train help`"])
    parts = [*sections, _pull_summary(verdict, names, is_queued)]
    return "\n\n".join(filter(None, [f"**merge-train:** {state}.", *parts, footer]))


def closing_comment(pull: Pull, sections: Sequence[str]) -> str:
    ended = "merged" if pull.state is PullState.MERGED else "closed"
    return "\n\n".join([f"**merge-train:** this pull request is {ended}.", *sections])


def headline(findings: Sequence[Finding], names: Names) -> str:
    """The most severe finding's title, in Markdown; empty if none is worth a title."""
    blockers = [finding for finding in findings if finding.blocks]
    if blockers:
        more = f" (and {len(blockers) - 1:,} more)" if blockers[1:] else ""
        return describe_finding(blockers[0], names).title + more
    if urgent := [finding for finding in findings if finding.severity is Severity.URGENT]:
        return describe_finding(urgent[0], names).title
    return "Passes by override" if any(finding.waived for finding in findings) else ""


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


def _finding_list(
    findings: Sequence[Finding], names: Names, situation: Situation = _ON_A_BRANCH
) -> str:
    return "\n\n".join(render_finding(it, names, situation) for it in findings if not it.waived)


def _pull_summary(verdict: PullVerdict, names: Names, is_queued: bool = False) -> str:
    findings, override = verdict.findings, verdict.override
    parts = [_finding_list(findings, names, Situation(verdict.pull, findings, is_queued))]
    if override and (waived := [finding for finding in findings if finding.waived]):
        parts.append(f"Waived for this commit by {text(override.by)}: “{text(override.why)}”")
        parts.append("\n".join(render_finding(finding, names) for finding in waived))
    return "\n\n".join(filter(None, parts))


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
