"""An author's approval of their own change, on a pull request that the bot opened."""

from collections.abc import Sequence

from bot.report.findings.wording import FindingText, describe_finding
from bot.report.markdown import listed, text
from bot.report.names import Names
from rules.train.self_approval import ApprovalsUnknown, NotApproved, SelfApproved


def explain_self_approval(authors: Sequence[str]) -> str:
    """With no authors, it is not known who they are."""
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
def _approvals_unknown(finding: ApprovalsUnknown, names: Names) -> FindingText:
    return FindingText(
        "Its approvals cannot be judged",
        "GitHub did not show its reviews, who wrote its change, or the branch's protection.",
        "It is tried again by itself.",
    )
