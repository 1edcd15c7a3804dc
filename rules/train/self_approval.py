"""Closes the merge button where GitHub would count an author's approval of their own change.

The gate does not read these findings. It judges the same reviews itself, afresh.
"""

from dataclasses import dataclass, replace

from rules.asking import Facts
from rules.checks.judging import Judgement
from rules.findings import Finding, Severity
from rules.train.approvals import reviewed
from rules.train.authors import change_authors
from rules.train.inputs import GateInput
from rules.train.protection import ReviewRules
from rules.train.questions import NotKnown, ReviewsOn, known
from rules.train.reviews import is_about_approvers, review_waits


@dataclass(frozen=True, kw_only=True)
class SelfApproved(Finding):
    code = "self_approved"
    waivable = False
    severity: Severity = Severity.BLOCKED
    authors: tuple[str, ...]
    """Those whose approvals do not count. None of them: the author is unknown."""


@dataclass(frozen=True, kw_only=True)
class ApprovalsUnknown(Finding):
    code = "approvals_unknown"
    waivable = False
    severity: Severity = Severity.BLOCKED


def self_approval(given: GateInput, judgement: Judgement, facts: Facts) -> Finding | None:
    """For a pull request that the bot opened for others."""
    try:
        return _self_approved(given, judgement, facts)
    except NotKnown:
        return ApprovalsUnknown() if _may_need_approval(given, judgement, facts) else None


def _self_approved(given: GateInput, judgement: Judgement, facts: Facts) -> SelfApproved | None:
    pull = judgement.pull
    listed = known(facts, ReviewsOn(pull.key))
    approvers = {review.by.lower() for review in listed if review.state == "APPROVED"}
    authors = change_authors(given, pull, facts) if approvers else ()
    if not any(None in some or some & approvers for some in authors):
        return None
    rules = _rules(given, judgement, facts)
    found = reviewed(given, pull, judgement.target, rules, facts)
    if found.may_be_self_approved and any(map(is_about_approvers, review_waits(rules, found))):
        return SelfApproved(authors=found.approving_authors)
    return None


def _rules(given: GateInput, judgement: Judgement, facts: Facts) -> ReviewRules:
    policy = given.policy(judgement.target, facts)
    if policy.protection.readable or policy.settings.approvals is not None:
        return policy.reviews
    # Protection that the App may not read may ask for an approval.
    return replace(policy.reviews, approvals=max(policy.reviews.approvals, 1))


def _may_need_approval(given: GateInput, judgement: Judgement, facts: Facts) -> bool:
    try:
        return _rules(given, judgement, facts) != ReviewRules()
    except NotKnown:
        return True
