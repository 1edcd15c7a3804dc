"""Words a failure in the train, and an override that has stopped counting."""

from bot.report.findings.wording import FindingText, describe_finding, sentences
from bot.report.markdown import text
from bot.report.names import Names
from bot.report.train.phrases import branch, checks, may_show
from rules.train.causes import ReasonCode
from rules.train.departures import FailedInTrain
from rules.train.waivers import OverrideLapsed

_AGAIN = "`/merge-train override <why>`"
_LAPSES = {
    ReasonCode.HEAD_MOVED: ("It was for an earlier commit.", f"If it still applies: {_AGAIN}."),
    ReasonCode.RETARGETED: ("It was for another base branch.", f"If it still applies: {_AGAIN}."),
    ReasonCode.OVERRIDE_VOID: (
        "They no longer have write access.",
        f"Someone with write access must comment {_AGAIN} again.",
    ),
    ReasonCode.OWN_OVERRIDE: (
        "It lifts someone else's hold on their own change, which needs admin rights.",
        f"Another maintainer must comment {_AGAIN}.",
    ),
    ReasonCode.UNKNOWN: ("GitHub did not show their access.", "It is tried again by itself."),
}


@describe_finding.register
def _failed_in_train(finding: FailedInTrain, names: Names) -> FindingText:
    cause, unit = finding.departure.cause, [key for key, _ in finding.departure.heads]
    failed = checks(cause, names, results=True) if cause.checks else "A required check failed"
    if cause.code is ReasonCode.TIMED_OUT:
        named = cause.checks and may_show(cause, names)
        failed = f"{checks(cause, names) if named else 'CI'} did not finish"
    tested = f"{names.refs(unit)} were" if unit[1:] else "It was"
    skipped = any(check.result == "skipped" for check in cause.checks)
    return FindingText(
        f"{failed} in the train",
        sentences(
            f"{tested} tested on top of {branch(cause, names)}, with no other queued change.",
            "A skipped check does not count as a pass, unless `train: {may_skip: [...]}` lists it."
            * skipped,
            f"To merge it by hand anyway, comment {_AGAIN}." * (not unit[1:]),
        ),
        "Push a fix and comment `/merge-train`, or `/merge-train retry` if it was a flake.",
        needs_commit=True,
    )


@describe_finding.register
def _override_lapsed(finding: OverrideLapsed, names: Names) -> FindingText:
    return FindingText(f"The override by {text(finding.by)} does not count", *_LAPSES[finding.why])
