"""The gate's look at one pull request: its reviews, and the checks on its own head."""

import re
from dataclasses import replace

from rules.checks.snapshot import Snapshot
from rules.content import BlobBytes, Change, ChangedFiles, FilesUnder, Unreadable
from rules.facts import Facts
from rules.keys import Branch
from rules.pulls import Pull
from rules.train import code_owners
from rules.train.authors import find_change_authors
from rules.train.causes import Cause, ReasonCode
from rules.train.ci import judge_checks
from rules.train.gate_input import GateInput
from rules.train.github_rules import check_mergeable, spans_branches
from rules.train.protection import MergeRequirements, ProtectionRule, ReviewRules
from rules.train.questions import (
    HasOpenThreads,
    MayReview,
    ResultsOn,
    ReviewsOn,
    TeamMembers,
    require,
)
from rules.train.reviews import ReviewFacts, find_review_waits, is_about_approvers

_TEAM = re.compile(r"@([a-z0-9-]+)/([a-z0-9_-]+)")


def find_pull_waits(
    given: GateInput, pull: Pull, branch: Branch, requirements: MergeRequirements, facts: Facts
) -> list[Cause]:
    """What the pull request lacks of all that the policy asks of it."""
    found = read_reviews(given, pull, branch, requirements.reviews, facts)
    waits = list(find_review_waits(requirements.reviews, found))
    seen = given.seen.get(pull.key)
    # GitHub says only that something blocks, so it says nothing while the bot's own check does.
    masked = requirements.requires_own_check and (seen is None or bool(seen.judgement.blockers))
    in_steps = any(map(spans_branches, given.train.entries_with(pull.key)))
    for_github = requirements.protection.unjudged if requirements.by_api else ()
    if (
        requirements.by_api
        and not requirements.protection.reviews_bypassed
        and not (masked and in_steps)
    ):
        left = [
            it
            for it in waits
            if it.code is ReasonCode.REVIEW_RULE_UNKNOWN and it.detail != "threads"
        ]
        # GitHub would count an author's approval towards those.
        left = [it for it in left if not (found.may_be_self_approved and is_about_approvers(it))]
        waits = [each for each in waits if each not in left]
        for_github += (ProtectionRule("pull_request"),) if left else ()
    if requirements.pr_checks:
        results = require(facts, ResultsOn(branch.repo, pull.head))
        verdict = judge_checks(
            branch, requirements.pr_checks, results, requirements.settings.may_skip
        )
        if verdict.cause:
            waits.append(replace(verdict.cause, code=ReasonCode.PR_CHECKS, pull=pull.key))
    return waits if waits or masked else check_mergeable(pull, branch, for_github, facts)


def find_workflow_waits(given: GateInput, pull: Pull, branch: Branch, facts: Facts) -> list[Cause]:
    """An outsider's workflow runs with the repository's secrets, so its head needs an approval."""
    rules = ReviewRules(approvals=1, dismiss_stale=True)
    return list(find_review_waits(rules, read_reviews(given, pull, branch, rules, facts)))


def read_reviews(
    given: GateInput, pull: Pull, branch: Branch, rules: ReviewRules, facts: Facts
) -> ReviewFacts:
    listed = require(facts, ReviewsOn(pull.key))
    deciding = [it for it in listed if it.state in ("APPROVED", "CHANGES_REQUESTED")]
    counted = {
        it.by for it in deciding if require(facts, MayReview(branch.repo, it.by, it.node_id))
    }
    owners = _owners(given.snapshot, pull, branch, facts) if rules.code_owners else []
    teams = {}
    for name in sorted({owner.lower() for each in owners or () for owner in each}):
        team = _TEAM.fullmatch(name) if counted else None
        members = require(facts, TeamMembers(branch.repo, team[1], team[2])) if team else None
        if members is not None:
            teams[name] = members
    return ReviewFacts(
        pull.key,
        pull.head,
        pull.author,
        [review for review in listed if review.by in counted],
        pusher=given.pushers.get((pull.head_branch, pull.head)) if pull.head_branch else None,
        has_threads=rules.resolved_threads
        and bool(listed)
        and require(facts, HasOpenThreads(pull.key)),
        owners=owners,
        teams=teams,
        authors=find_change_authors(given, pull, facts)
        if counted and rules != ReviewRules()
        else (),
    )


def _owners(
    snapshot: Snapshot, pull: Pull, branch: Branch, facts: Facts
) -> list[tuple[str, ...]] | None:
    """By the file on the branch where it lands, never by its own."""
    base = snapshot.tip(pull.base) or pull.base_commit
    files = facts[ChangedFiles(Change(branch.repo, pull.head, base))]
    for path in code_owners.PATHS:
        found = facts[FilesUnder(branch.repo, snapshot.tips[branch], path)]
        if isinstance(found, Unreadable) or isinstance(files, Unreadable):
            return None
        if found and found[0].path == path:
            content = facts[BlobBytes(branch.repo, found[0].object_id, code_owners.MAX_BYTES)]
            paths = (file.path for file in files)
            return code_owners.owners_of(content, paths) if isinstance(content, bytes) else None
    return []
