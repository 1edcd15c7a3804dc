"""Finds what one pull request lacks for the gate: reviews, and checks on its own head."""

import re
from dataclasses import replace

from rules.checks.snapshot import Snapshot
from rules.checks.verdicts import PullVerdict
from rules.content import (
    BlobBytes,
    Change,
    ChangedFiles,
    CommitsBetween,
    FilesUnder,
    FullSha,
    Unreadable,
)
from rules.facts import Facts, decide_each
from rules.keys import Branch, PullKey
from rules.pulls import Pull
from rules.train import code_owners
from rules.train.builds import CANDIDATE_PREFIX
from rules.train.causes import Cause, ReasonCode
from rules.train.ci import judge_checks
from rules.train.gate_input import GateInput
from rules.train.github_rules import spans_branches
from rules.train.protection import MergeRequirements, ProtectionRule, ReviewRules, cause_for_rules
from rules.train.questions import (
    AskedBy,
    CommitAuthors,
    HasOpenThreads,
    MayReview,
    MayWrite,
    MergeBlocked,
    OriginalOf,
    ResultsOn,
    ReviewsOn,
    TeamMembers,
    require,
)
from rules.train.reviews import Authors, ReviewFacts, find_review_waits, is_about_approvers
from rules.twins.branches import (
    OWN_PREFIXES,
    PORT_PREFIX,
    RESOLVE_PREFIX,
    REVERT_PREFIX,
    SYNC_PREFIX,
    comes_from,
    resolution_trailer,
)

_TEAM = re.compile(r"@([a-z0-9-]+)/([a-z0-9_-]+)")
_PORT = re.compile(rf"{PORT_PREFIX}[^/]+/(?:(?P<commit>[0-9a-f]{{12}})|(?P<number>[0-9]{{1,9}}))")
_RESOLVE = re.compile(rf"{RESOLVE_PREFIX}([0-9]{{1,9}})")
_UNKNOWN: Authors = frozenset([None])


def find_pull_waits(
    given: GateInput,
    pull: Pull,
    branch: Branch,
    required: MergeRequirements,
    facts: Facts,
    verdict: PullVerdict | None = None,
) -> list[Cause]:
    """The reviews and checks that it still lacks. `verdict` is for one that is not queued."""
    reviews = read_reviews(given, pull, branch, required.reviews, facts)
    waits = list(find_review_waits(required.reviews, reviews))
    if has_unreviewed_resolution(given, pull, facts):
        waits.append(Cause(ReasonCode.RESOLUTION_UNREVIEWED, pull=pull.key))
    if known := given.pull_facts.get(pull.key):
        verdict = known.verdict
    # GitHub says only that something blocks, so it says nothing while the bot's own check does.
    masked = required.requires_own_check and (verdict is None or bool(verdict.blockers))
    in_steps = any(map(spans_branches, given.train.entries_with(pull.key)))
    for_github = required.protection.unjudged if required.by_api else ()
    if required.by_api and not required.protection.reviews_bypassed and not (masked and in_steps):
        unknown = (it for it in waits if it.code is ReasonCode.REVIEW_RULE_UNKNOWN)
        left = [it for it in unknown if it.detail != "threads"]
        # GitHub would count an author's approval towards those.
        left = [it for it in left if not (reviews.may_be_self_approved and is_about_approvers(it))]
        waits = [each for each in waits if each not in left]
        for_github += (ProtectionRule("pull_request"),) if left else ()
    if required.pr_checks:
        results = require(facts, ResultsOn(branch.repo, pull.head))
        judged = judge_checks(branch, required.pr_checks, results, required.settings.may_skip)
        if judged.cause:
            waits.append(replace(judged.cause, code=ReasonCode.PR_CHECKS, pull=pull.key))
    if not (waits or masked) and for_github and require(facts, MergeBlocked(pull.key)):
        cause = cause_for_rules(ReasonCode.MERGE_BLOCKED, branch, for_github)
        return [replace(cause, pull=pull.key)]
    return waits


def has_unreviewed_resolution(given: GateInput, pull: Pull, facts: Facts) -> bool:
    """Whether `resolve` made a commit of it, and no writer has approved its present head.

    Here the original's author counts too, as it is the bot's work that they look at.
    """
    if not (pull.head_branch and comes_from(pull, *OWN_PREFIXES)):
        return False
    repo, base = pull.key.repo, given.snapshot.tip(pull.base) or pull.base_commit
    commits, mark = (
        facts[CommitsBetween(repo, base, pull.head)],
        resolution_trailer(pull.head_branch),
    )
    if not (
        isinstance(commits, Unreadable) or any(mark in it.message.split("\n") for it in commits)
    ):
        return False
    latest = ReviewFacts(
        pull.key, pull.head, pull.author, require(facts, ReviewsOn(pull.key))
    ).latest
    fresh = (it.by for it in latest.values() if it.state == "APPROVED" and it.commit == pull.head)
    return not any(require(facts, MayWrite(repo, login)) for login in fresh)


def find_workflow_waits(given: GateInput, pull: Pull, branch: Branch, facts: Facts) -> list[Cause]:
    """An outsider's workflow runs with the repository's secrets, so its head needs an approval."""
    rules = ReviewRules(approvals=1, dismiss_stale=True)
    return list(find_review_waits(rules, read_reviews(given, pull, branch, rules, facts)))


def read_reviews(
    given: GateInput, pull: Pull, branch: Branch, rules: ReviewRules, facts: Facts
) -> ReviewFacts:
    """Gather what it takes to judge these rules, and ask for nothing else."""
    repo, listed = branch.repo, require(facts, ReviewsOn(pull.key))
    deciding = [it for it in listed if it.state in ("APPROVED", "CHANGES_REQUESTED")]
    counted = {it.by for it in deciding if require(facts, MayReview(repo, it.by, it.node_id))}
    owners = _find_code_owners(given.snapshot, pull, branch, facts) if rules.code_owners else []
    teams = {}
    for name in sorted({owner.lower() for each in owners or () for owner in each}):
        team = _TEAM.fullmatch(name) if counted else None
        members = require(facts, TeamMembers(repo, team[1], team[2])) if team else None
        if members is not None:
            teams[name] = members
    threads_count = rules.resolved_threads and bool(listed)
    authors_count = counted and rules != ReviewRules()
    return ReviewFacts(
        pull.key,
        pull.head,
        pull.author,
        [review for review in listed if review.by in counted],
        pusher=given.pushers.get((pull.head_branch, pull.head)) if pull.head_branch else None,
        has_threads=threads_count and require(facts, HasOpenThreads(pull.key)),
        owners=owners,
        teams=teams,
        authors=find_change_authors(given, pull, facts) if authors_count else (),
    )


def _find_code_owners(
    snapshot: Snapshot, pull: Pull, branch: Branch, facts: Facts
) -> list[tuple[str, ...]] | None:
    """By the CODEOWNERS of the branch where it lands, never its own. None if unreadable."""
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


def is_opened_by_bot(pull: Pull) -> bool:
    """Whether it comes from one of the bot's branches, by their uneditable names."""
    if pull.head_branch is None or pull.from_fork:
        return False
    if comes_from(pull, SYNC_PREFIX, REVERT_PREFIX, RESOLVE_PREFIX):
        return True
    name = pull.head_branch.name
    is_ours = name.startswith((PORT_PREFIX, f"{CANDIDATE_PREFIX}/"))
    return (is_ours and pull.author.endswith("[bot]")) or bool(_PORT.fullmatch(name))


def find_change_authors(given: GateInput, pull: Pull, facts: Facts) -> tuple[Authors, ...]:
    """Who wrote each change in a pull request of the bot, as GitHub would let them approve it."""
    return tuple(dict.fromkeys(_authors(given, pull, facts))) if is_opened_by_bot(pull) else ()


def _authors(given: GateInput, pull: Pull, facts: Facts) -> list[Authors]:
    own: Authors = frozenset([pull.author.lower()])
    if not is_opened_by_bot(pull):
        return [own]
    assert pull.head_branch
    repo, name = pull.key.repo, pull.head_branch.name
    if comes_from(pull, SYNC_PREFIX, REVERT_PREFIX):
        # By hand, whoever asked for it would have been its author.
        return [own | {require(facts, AskedBy(pull.key, pull.head_branch))}]
    port, resolved = _PORT.fullmatch(name), _RESOLVE.fullmatch(name)
    if port and port["commit"]:
        commit = facts[FullSha(repo, port["commit"])]
        return [own | (require(facts, CommitAuthors(repo, commit)) if commit else _UNKNOWN)]

    def authors_of(key: PullKey) -> list[Authors]:
        # What it was made from is older, which also ends the search.
        original = require(facts, OriginalOf(key)) if key < pull.key else None
        return _authors(given, original, facts) if original else [_UNKNOWN]

    number = port["number"] if port else resolved and resolved[1]
    keys = [PullKey(repo, int(number))] if number else _combined_members(given, pull, name)
    return [own | it for found in decide_each(authors_of, keys) or [[_UNKNOWN]] for it in found]


def _combined_members(given: GateInput, pull: Pull, name: str) -> list[PullKey]:
    train = given.train
    return [
        merge.pull
        for candidate in (*train.candidates, *(it.candidate for it in train.landings))
        if candidate.name == name
        for part in candidate.parts
        if part.branch == pull.base
        for merge in part.nonempty
    ]
