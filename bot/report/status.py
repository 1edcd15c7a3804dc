"""Words a pull request's status: the headline and the next step that every place shows."""

from dataclasses import dataclass

from bot.report.advice import advise_commit
from bot.report.findings import describe_finding
from bot.report.findings.steps import Situation
from bot.report.findings.wording import FindingText
from bot.report.markdown import code, counted, listed, text
from bot.report.names import Names
from bot.report.train.causes import explain
from bot.report.train.phrases import branch, checks
from rules.checks.units import InUnit
from rules.config.settings import EnforcementMode
from rules.findings import Finding, Severity
from rules.train.causes import Cause, ReasonCode
from rules.train.head_waits import is_red
from rules.train.status import PullStatus, Reason, State, UnreadyMates

STATE_WORDS = {
    State.READY: "ready to merge",
    State.READY_TOGETHER: "ready to land together",
    State.QUEUED: "queued",
    State.FAILING: "failing",
    State.WAITING: "waiting",
    State.HELD: "held",
    State.DRAFT: "a draft",
    State.UNCHECKED: "not checked yet",
}
_TITLES = {
    ReasonCode.CHANGES_REQUESTED: "A reviewer has requested changes",
    ReasonCode.CODE_OWNERS: "Needs a code owner's approval",
    ReasonCode.FRESH_APPROVAL: "Needs an approval of its latest commit",
    ReasonCode.RESOLUTION_UNREVIEWED: "Its resolved conflict needs an approval",
    ReasonCode.REVIEW_RULE_UNKNOWN: "The bot cannot judge a review rule",
    ReasonCode.APPROVALS_UNSET: "The bot may not read the branch's review rules",
    ReasonCode.BEHIND: "It is behind its branch",
    ReasonCode.MERGE_BLOCKED: "GitHub would not merge it yet",
    ReasonCode.COMBINED_PULL: "Waits for the pull request that lands its unit",
    ReasonCode.SIGN_OFF: "Needs a sign-off",
    ReasonCode.PLAN_EDITED: "Its plan has an edit that is not adopted",
    ReasonCode.OVERRIDE_VOID: "Its override no longer counts",
    ReasonCode.OWN_OVERRIDE: "Its override does not count",
    ReasonCode.UNKNOWN: "The bot cannot tell whether it is ready",
    ReasonCode.DRAFT: "It is a draft",
    ReasonCode.BLOCKED: "It is blocked",
    ReasonCode.FROZEN: "Its channel is frozen",
    ReasonCode.HELD: "Its branch is held for a landing that stopped halfway",
    ReasonCode.PAUSED: "The train is paused, as its branch fails CI",
    ReasonCode.UNTESTED: "Its branch has yet to be tested",
    ReasonCode.TIP_IN_DOUBT: "Its branch is being tested by itself",
    ReasonCode.CLASH: "It conflicts with what is ahead of it",
    ReasonCode.CHECKS_MISSING: "CI has not started",
    ReasonCode.CHECKS_CANCELLED: "CI was cancelled",
    ReasonCode.CANNOT_REBASE: "It cannot be rebased",
    ReasonCode.CARRIES_REMOVED: "It would bring back removed commits",
    ReasonCode.NOTHING_TO_MERGE: "Merging it would change nothing",
    ReasonCode.HIDDEN_FILES: "It changes files that its diff does not show",
    ReasonCode.PATTERN_UNMET: "A commit breaks a rule of the branch",
    ReasonCode.TAKES_AWAY: "It would take away what another change needs",
    ReasonCode.UNDOES_REVERT: "It would undo a revert",
    ReasonCode.PUSH_REFUSED: "GitHub refused the train's push",
    ReasonCode.WORKFLOWS_REFUSED: "GitHub refused the train's push",
    ReasonCode.MERGE_REFUSED: "GitHub refused to merge it",
}
_REVIEW = "Ask someone with write access for a review."


@dataclass(frozen=True, slots=True)
class StatusText:
    """A status in words. Both texts are Markdown."""

    headline: str
    """Empty if the state says it all."""
    next_step: str
    """Empty if there is nothing to do but wait."""
    reason: str | None = None
    """The code of what the headline is about."""


def describe_status(status: PullStatus, names: Names) -> StatusText:
    lead = status.lead
    if lead is None:
        waived = any(finding.waived for finding in status.verdict.findings)
        return StatusText("Passes by override" if waived else "", _usual_step(status, names))
    said = describe_reason(lead, status, names)
    more = f" (and {len(status.reasons) - 1:,} more)" if status.reasons[1:] else ""
    reason = InUnit.code if isinstance(lead, UnreadyMates) else str(lead.code)
    is_draft = status.state is State.DRAFT and not status.reasons
    return StatusText(
        said.title + more, _usual_step(status, names) if is_draft else said.step, reason
    )


def describe_reason(reason: Reason, status: PullStatus, names: Names) -> FindingText:
    """Its title and its next step."""
    if isinstance(reason, Finding):
        step = situation_of(status).next_step(reason, names)
        return FindingText(describe_finding(reason, names).title, step=step)
    if isinstance(reason, UnreadyMates):
        mates, verb = names.refs(reason.pulls), "are" if reason.pulls[1:] else "is"
        title = f"Lands only together with {mates}, which {verb} not ready"
        return FindingText(title, step=f"See what the check of {mates} asks for.")
    title = _title(reason, names)
    if reason.pull and reason.pull != status.verdict.key and reason.pull in status.verdict.unit:
        return FindingText(f"{names.ref(reason.pull)}: {title}", step=explain(reason, names))
    return FindingText(title, step=_step(reason, status, names))


def situation_of(status: PullStatus) -> Situation:
    verdict = status.verdict
    return Situation(verdict.pull, verdict.findings, status.state is State.QUEUED, status.in_line)


def _usual_step(status: PullStatus, names: Names) -> str:
    if status.state is State.DRAFT:
        return "Mark it ready for review."
    if status.state is not State.READY:
        return ""
    warnings = (it for it in status.verdict.findings if it.severity is Severity.WARNING)
    if steps := [step for it in warnings if (step := describe_reason(it, status, names).step)]:
        return steps[0]  # It blocks nothing, but is better seen to before the merge.
    enforced = names.snapshot.membership.config.mode is EnforcementMode.ENFORCE
    return "Comment `/merge-train` to queue it." if status.can_queue and enforced else "Merge it."


def _title(cause: Cause, names: Names) -> str:
    match cause.code:
        case ReasonCode.PR_CHECKS if is_red(cause):
            return f"{checks(cause, names, results=True)} on its latest commit"
        case ReasonCode.PR_CHECKS:  # To name them would cost a write as each one ends.
            return "Waits for required checks on its latest commit"
        case ReasonCode.APPROVALS if cause.count > 1:
            return f"Needs {counted(cause.count, 'more approval')}"
        case ReasonCode.APPROVALS:
            return "Needs an approval"
        case ReasonCode.REVIEW_RULE_UNKNOWN if cause.detail == "threads":
            return "It has unresolved conversations"
        case ReasonCode.CONFLICT:
            return f"Conflicts with {branch(cause, names)}"
        case ReasonCode.NEEDS | ReasonCode.SUBMODULE if cause.others:
            return f"Waits for {names.refs(cause.others)}"
        case ReasonCode.SIGN_OFF if cause.names[1:]:
            return f"Needs {counted(len(cause.names), 'sign-off')}"
    return _TITLES.get(cause.code, "The train cannot land it")


def _step(cause: Cause, status: PullStatus, names: Names) -> str:
    match cause.code:
        case ReasonCode.PR_CHECKS if is_red(cause):
            return advise_commit("Push a fix, or run it again.", status.verdict.pull, names)
        case ReasonCode.PR_CHECKS:
            return "Wait for CI. If it has not started, see the pull request's Checks tab."
        case ReasonCode.UNKNOWN if cause.detail == "quota":
            return "Wait: GitHub's rate limit is nearly spent, and the rest is kept for landings."
        case ReasonCode.APPROVALS if not cause.detail:
            return _REVIEW
        case ReasonCode.CODE_OWNERS if cause.pull and names.may_show(cause.pull.repo):
            return f"Ask {listed([code(name) for name in cause.names], 'or')} for a review."
        case ReasonCode.CHANGES_REQUESTED:
            who = listed([text(name) for name in cause.names])
            return f"Ask {who} to approve it, or dismiss that review."
    return explain(cause, names)
