"""From findings to the conclusion of a check run."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import StrEnum

from rules.checks.judging import Judgement
from rules.config.settings import Mode
from rules.findings import Finding, Severity


class Conclusion(StrEnum):
    SUCCESS = "success"
    ACTION_REQUIRED = "action_required"
    FAILURE = "failure"
    NEUTRAL = "neutral"


def conclude(findings: Iterable[Finding], mode: Mode) -> Conclusion:
    worst = min((finding.severity for finding in findings if finding.blocks), default=None)
    if worst is None:
        return Conclusion.SUCCESS
    if mode is Mode.REPORT:
        return Conclusion.NEUTRAL
    return Conclusion.FAILURE if worst is Severity.FAILURE else Conclusion.ACTION_REQUIRED


def worst_of(sharing: Sequence[Judgement]) -> Judgement:
    """The judgement that a check shows when pull requests share it.

    Anyone can open a pull request for someone else's head, so what an author without write
    access says about their own counts only if all the others are blocked too.
    """
    if not all(judgement.blockers for judgement in sharing):
        sharing = [
            replace(each, findings=tuple(f for f in each.findings if f.trusted or not f.blocks))
            for each in sharing
        ]
    return min(sharing, key=lambda each: (_weight(each), each.key))


def _weight(judgement: Judgement) -> Severity:
    return min((finding.severity for finding in judgement.blockers), default=Severity.NOTE)
