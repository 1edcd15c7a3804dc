"""Turns findings into the conclusion of a check run."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import StrEnum

from rules.checks.blocks import WipTitle
from rules.checks.snapshot import Snapshot
from rules.checks.verdicts import PullVerdict
from rules.config.settings import EnforcementMode
from rules.findings import Finding, Severity


class Conclusion(StrEnum):
    """The conclusions that the bot posts, as GitHub spells them."""

    SUCCESS = "success"
    ACTION_REQUIRED = "action_required"
    FAILURE = "failure"
    NEUTRAL = "neutral"


def conclude(findings: Iterable[Finding], mode: EnforcementMode) -> Conclusion:
    worst = _worst(findings)
    if worst is Severity.NOTE:
        return Conclusion.SUCCESS
    if mode is EnforcementMode.REPORT:
        return Conclusion.NEUTRAL
    return Conclusion.FAILURE if worst is Severity.FAILURE else Conclusion.ACTION_REQUIRED


def worst_verdict(verdicts: Iterable[PullVerdict]) -> PullVerdict:
    return min(verdicts, key=lambda each: (_worst(each.findings), each.key))


def trim_shared_verdicts(sharing: Sequence[PullVerdict], snapshot: Snapshot) -> list[PullVerdict]:
    """Keeps the findings that count when pull requests have one head, and so one check.

    Anyone can open a pull request for someone else's head. The first by a writer, or else the
    first, counts whole. An outsider's copy adds only what a trusted rule says, and nothing if
    the outsider pushed a writer's head onto a pull request that was under a rule before.
    """
    original, *copies = sorted(sharing, key=lambda each: (each.untrusted_author, each.key))
    if not original.untrusted_author:
        copies = [each for each in copies if not snapshot.has_copied(each.pull, each.pull.head)]
    waived = {(each.code, each.source) for each in original.findings if each.waived}

    def counts(finding: Finding, copy: PullVerdict) -> bool:
        if not finding.blocks or not (finding.waivable or isinstance(finding, WipTitle)):
            return True
        ruled = finding.source is not None and (finding.code, finding.source) not in waived
        return finding.trusted and (ruled or not copy.untrusted_author)

    trimmed = (replace(c, findings=tuple(f for f in c.findings if counts(f, c))) for c in copies)
    return [original, *trimmed]


def _worst(findings: Iterable[Finding]) -> Severity:
    return min((it.severity for it in findings if it.blocks), default=Severity.NOTE)
