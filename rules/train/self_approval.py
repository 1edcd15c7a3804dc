"""Closes the merge button where GitHub would count an author's approval of their own change.

The gate does not read these findings. It judges the same reviews itself, afresh.
"""

from dataclasses import dataclass, replace

from rules.checks.verdicts import PullVerdict
from rules.facts import Facts
from rules.findings import Finding, Severity
from rules.train.approvals import find_change_authors, has_unreviewed_resolution, read_reviews
from rules.train.causes import ReasonCode
from rules.train.gate_input import GateInput
from rules.train.protection import ReviewRules
from rules.train.questions import ReviewsOn, UnknownFact, require
from rules.train.reviews import find_review_waits, is_about_approvers
from rules.twins.branches import OWN_PREFIXES, comes_from


@dataclass(frozen=True, kw_only=True)
class SelfApproved(Finding):
    """It has enough approvals only if those of the change's own authors count."""

    code = "self_approved"
    waivable = False
    severity: Severity = Severity.BLOCKED
    authors: tuple[str, ...]
    """Those whose approvals do not count. None of them: the author is unknown."""


@dataclass(frozen=True, kw_only=True)
class NotApproved(Finding):
    """A twin lacks approvals. A green check would let auto-merge act on its author's at once."""

    code = "not_approved"
    waivable = False
    severity: Severity = Severity.BLOCKED


@dataclass(frozen=True, kw_only=True)
class ApprovalsUnknown(Finding):
    """Its reviews, or its authors, could not be read."""

    code = "approvals_unknown"
    waivable = False
    severity: Severity = Severity.BLOCKED


@dataclass(frozen=True, kw_only=True)
class ResolutionUnreviewed(Finding):
    """It holds a resolution that the bot took, and no writer has approved its head."""

    code = "resolution_unreviewed"
    waivable = False
    severity: Severity = Severity.BLOCKED


def check_self_approval(given: GateInput, verdict: PullVerdict, facts: Facts) -> Finding | None:
    """Judge a pull request that the bot opened for others."""
    try:
        if has_unreviewed_resolution(given, verdict.pull, facts):
            return ResolutionUnreviewed()
    except UnknownFact:
        return ApprovalsUnknown()
    try:
        return _self_approved(given, verdict, facts) or _not_approved(given, verdict, facts)
    except UnknownFact:
        return ApprovalsUnknown() if _may_need_approval(given, verdict, facts) else None


def _self_approved(given: GateInput, verdict: PullVerdict, facts: Facts) -> SelfApproved | None:
    pull = verdict.pull
    listed = require(facts, ReviewsOn(pull.key))
    approvers = {review.by.lower() for review in listed if review.state == "APPROVED"}
    authors = find_change_authors(given, pull, facts) if approvers else ()
    if not any(None in some or some & approvers for some in authors):
        return None
    rules = _rules(given, verdict, facts)
    found = read_reviews(given, pull, verdict.target, rules, facts)
    if found.may_be_self_approved and any(map(is_about_approvers, find_review_waits(rules, found))):
        return SelfApproved(authors=found.approving_authors)
    return None


def _not_approved(given: GateInput, verdict: PullVerdict, facts: Facts) -> NotApproved | None:
    """For a twin whose button GitHub keeps closed anyway, until it has its approvals."""
    pull = verdict.pull
    if not comes_from(pull, *OWN_PREFIXES):
        return None
    rules = given.requirements(verdict.target, facts).protection.reviews
    if not (rules.approvals or rules.code_owners):
        return None
    waits = find_review_waits(rules, read_reviews(given, pull, verdict.target, rules, facts))
    lacking = any(it.code in (ReasonCode.APPROVALS, ReasonCode.CODE_OWNERS) for it in waits)
    return NotApproved() if lacking else None


def _rules(given: GateInput, verdict: PullVerdict, facts: Facts) -> ReviewRules:
    required = given.requirements(verdict.target, facts)
    if required.protection.readable or required.settings.approvals is not None:
        return required.reviews
    # Protection that the App may not read may ask for an approval.
    return replace(required.reviews, approvals=max(required.reviews.approvals, 1))


def _may_need_approval(given: GateInput, verdict: PullVerdict, facts: Facts) -> bool:
    try:
        return _rules(given, verdict, facts) != ReviewRules()
    except UnknownFact:
        return True
