"""A verdict in the forms that GitHub and the store take."""

from collections.abc import Sequence
from dataclasses import replace

from bot.github.checks import MOST_BUTTONS, CheckAnnotation, CheckButton, CheckContent
from bot.report.checks import CheckText, headline
from bot.report.findings import describe_finding
from bot.report.findings.steps import Situation
from bot.report.names import Names
from bot.report.status import describe_status, situation_of
from bot.report.train.labels import button
from bot.store.verdicts import RenderedFinding, RenderedVerdict
from rules.checks.conclusions import conclude
from rules.checks.verdicts import PullVerdict
from rules.config.settings import EnforcementMode
from rules.findings import Finding
from rules.train.head_waits import HeadWaits
from rules.train.queue_label import button_id
from rules.train.status import PullStatus


def check_content(
    report: CheckText, findings: Sequence[Finding], names: Names, page: str | None
) -> CheckContent:
    conclusion = conclude(findings, names.snapshot.membership.config.mode)
    annotations = tuple(
        CheckAnnotation(mark.path, mark.line, mark.message, "failure" if blocks else "warning")
        for mark, blocks in report.annotations
    )
    return CheckContent(
        conclusion.value, report.title, report.summary, details_url=page, annotations=annotations
    )


def render_verdict(
    findings: Sequence[Finding],
    names: Names,
    channels: Sequence[str],
    where: Situation | None = None,
) -> RenderedVerdict:
    conclusion = conclude(findings, names.snapshot.membership.config.mode)
    named = {key.repo for finding in findings for key in (*finding.about, *finding.awaits)}
    outside = names.snapshot.outside_repos
    return RenderedVerdict(
        conclusion,
        headline(findings, names),
        tuple(_render_finding(it, names, where or Situation()) for it in findings),
        tuple(channels),
        private=names.snapshot.project.private_repos,
        outside=tuple(outside[repo] for repo in sorted(named & outside.keys())),
    )


def render_status(status: PullStatus, waits: HeadWaits | None, names: Names) -> RenderedVerdict:
    verdict, said = status.verdict, describe_status(status, names)
    return replace(
        render_verdict(verdict.findings, names, verdict.channels, situation_of(status)),
        headline=said.headline,
        unit=verdict.unit,
        follows=tuple(sorted(verdict.follows)),
        head=verdict.pull.head,
        state=status.state.value,
        reason=said.reason,
        next_step=said.next_step,
        needs_person=status.needs_person,
        waits=waits,
    )


def _render_finding(finding: Finding, names: Names, situation: Situation) -> RenderedFinding:
    wording = describe_finding(finding, names)
    return RenderedFinding(
        code=finding.code,
        severity=finding.severity,
        waived=finding.waived,
        channel=finding.channel,
        about=finding.about,
        title=wording.title,
        detail=wording.detail,
        step=situation.next_step(finding, names),
        source=names.source(finding.source) if finding.source else "",
    )


def queue_buttons(sharing: Sequence[PullVerdict], mode: EnforcementMode) -> tuple[CheckButton, ...]:
    """One for each pull request on the check that can be queued. Outsiders' copies come last."""
    if mode is EnforcementMode.REPORT:
        return ()
    ordered = sorted(sharing, key=lambda it: (it.untrusted_author, it.key))
    numbers = [it.key.number for it in ordered if it.channels][:MOST_BUTTONS]
    return tuple(CheckButton(*button(it, shared=len(sharing) > 1), button_id(it)) for it in numbers)
