"""Words the findings that come from the train: frozen channels, and self-approval."""

from collections.abc import Sequence

from bot.report.findings.wording import FindingText, describe_finding
from bot.report.markdown import code, listed, mention, text
from bot.report.names import Names
from rules.keys import Branch, PullKey
from rules.train.freezes import Frozen
from rules.train.self_approval import (
    ApprovalsUnknown,
    NotApproved,
    ResolutionUnreviewed,
    SelfApproved,
)
from rules.train.state import Freeze


def _freeze_reason(freeze: Freeze, names: Names) -> str:
    shown = freeze.why and (freeze.repo is None or names.may_show(freeze.repo))
    return f": {text(freeze.why)}" if shown else ""


@describe_finding.register
def _frozen(finding: Frozen, names: Names) -> FindingText:
    freeze = finding.freeze
    named = freeze.channel if freeze.channel in names.snapshot.project.channels else ""
    unfreeze = code(f"/merge-train unfreeze {named}".strip())
    if freeze.cause:
        return FindingText(
            f"{code(freeze.channel)} is stopped",
            "Something has landed there untested, so not even a hotfix can land.",
            f"Test the branch, then comment {unfreeze}. `/merge-train status` names the commit.",
        )
    return FindingText(
        f"{code(freeze.channel)} is frozen{_freeze_reason(freeze, names)}",
        f"{text(freeze.by)} froze it.",
        f"Wait for {unfreeze}, or queue an urgent fix with `/merge-train add hotfix`.",
    )


def render_freeze_breach(
    freeze: Freeze, branch: Branch, pusher: str, pull: PullKey | None, names: Names
) -> str:
    merging = f" by merging {names.ref(pull)}" if pull else ""
    return (
        f"{mention(pusher)} moved {names.branch(branch)} to this commit{merging}, after "
        f"{mention(freeze.by)} froze {code(freeze.channel)}{_freeze_reason(freeze, names)}.\n\n"
        "If it should have waited, revert it in a pull request. "
        "Branch protection that requires merge-train's check "
        "stops such a change."
    )


def explain_self_approval(authors: Sequence[str]) -> str:
    """Why an approval does not count. `authors` is empty if they are unknown."""
    if authors:
        who = listed([text(login) for login in authors])
        return f"{who} wrote the change, and nobody's approval counts for their own."
    return "The bot cannot tell who wrote the change, so any one approval may be its author's."


@describe_finding.register
def _self_approved(finding: SelfApproved, names: Names) -> FindingText:
    return FindingText(
        "Needs an approval from someone else",
        explain_self_approval(finding.authors),
        "Ask another person with write access for a review.",
    )


@describe_finding.register
def _not_approved(finding: NotApproved, names: Names) -> FindingText:
    return FindingText(
        "Needs an approval from someone who did not write it",
        "The branch's protection asks for a review. GitHub would count one by the author of the "
        "original change, so this check waits for it too.",
        "Ask a person with write access for a review.",
    )


@describe_finding.register
def _resolution_unreviewed(finding: ResolutionUnreviewed, names: Names) -> FindingText:
    return FindingText(
        "Its resolved conflict needs an approval",
        "The bot took the resolution from another channel. Its commit names the source under "
        "`Resolution-from:`.",
        "Have a person with write access review it, and approve this head.",
    )


@describe_finding.register
def _approvals_unknown(finding: ApprovalsUnknown, names: Names) -> FindingText:
    return FindingText(
        "Its approvals cannot be checked",
        "GitHub did not show its reviews, who wrote its change, or the branch's protection.",
        "It is tried again by itself.",
    )
