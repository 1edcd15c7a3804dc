"""Reads branch protection. Classic rules and rulesets both apply, so both are read."""

from dataclasses import replace
from functools import reduce

from pydantic import AliasPath, Field

from bot.github.api import expect_found
from bot.github.client import RepoApi
from bot.github.errors import NotFound, TransientRefusal, UpgradeRequired
from bot.github.models import GitHubModel, NestedId
from rules.config.settings import MergeMethod
from rules.train.protection import (
    CommitPattern,
    Protection,
    ProtectionRule,
    RequiredCheck,
    ReviewRules,
)

_PATTERNS = ("commit_message_pattern", "commit_author_email_pattern", "committer_email_pattern")
_BAR_PUSHES = ("pull_request", "update", "merge_queue")
_MET_BEFORE_CI = (
    # These hold for every push to the repository, so also for a candidate's.
    *("file_path_restriction", "max_file_path_length", "file_extension_restriction"),
    "max_file_size",
    # A landing names no new ref.
    *("branch_name_pattern", "tag_name_pattern"),
)
_SAFE_TO_BYPASS = (
    # The train keeps these itself.
    "pull_request",
    "required_status_checks",
    "required_linear_history",
    "non_fast_forward",
    # These ask nothing of what lands.
    "creation",
    "deletion",
    "update",
    "merge_queue",
    "copilot_code_review",
)
_LINEAR = frozenset({MergeMethod.SQUASH, MergeMethod.REBASE})


class _Check(GitHubModel):
    context: str
    app_id: int | None = None
    integration_id: int | None = None

    @property
    def required(self) -> RequiredCheck:
        return RequiredCheck(self.context, max(self.app_id or self.integration_id or 0, 0))


class _Checks(GitHubModel):
    strict: bool = False
    contexts: tuple[str, ...] = ()
    checks: tuple[_Check, ...] = ()

    @property
    def required(self) -> frozenset[RequiredCheck]:
        unpinned = set(self.contexts) - {check.context for check in self.checks}
        return frozenset([*(it.required for it in self.checks), *map(RequiredCheck, unpinned)])


class _Switch(GitHubModel):
    enabled: bool = False


class _Actors(GitHubModel):
    apps: tuple[NestedId, ...] = ()


class _Reviews(GitHubModel):
    required_approving_review_count: int = 0
    dismiss_stale_reviews: bool = False
    require_code_owner_reviews: bool = False
    require_last_push_approval: bool = False
    bypass_pull_request_allowances: _Actors = _Actors()


class _Classic(GitHubModel):
    required_status_checks: _Checks | None = None
    required_pull_request_reviews: _Reviews | None = None
    restrictions: _Actors | None = None
    required_linear_history: _Switch = _Switch()
    required_conversation_resolution: _Switch = _Switch()
    required_signatures: _Switch = _Switch()
    lock_branch: _Switch = _Switch()


class _Branch(GitHubModel):
    protected: bool
    classic: bool = Field(True, validation_alias=AliasPath("protection", "enabled"))
    checks: _Checks = Field(
        _Checks(), validation_alias=AliasPath("protection", "required_status_checks")
    )


class _Parameters(GitHubModel):
    required_status_checks: tuple[_Check, ...] = ()
    required_approving_review_count: int = 0
    dismiss_stale_reviews_on_push: bool = False
    require_code_owner_review: bool = False
    require_last_push_approval: bool = False
    required_review_thread_resolution: bool = False
    required_reviewers: tuple[GitHubModel, ...] = ()
    allowed_merge_methods: tuple[str, ...] = tuple(MergeMethod)
    strict_required_status_checks_policy: bool = False
    operator: str = ""
    pattern: str = ""
    negate: bool = False


class _Rule(GitHubModel):
    type: str
    ruleset_id: int | None = None
    parameters: _Parameters = _Parameters()


class _Ruleset(GitHubModel):
    name: str
    current_user_can_bypass: str = "never"


async def read(repo: RepoApi, branch: str, app: int) -> Protection:
    """All that protects a branch, and which of it stops the App whose id is `app`."""
    parts = [await _classic(repo, branch, app)]
    rules = await _rules(repo, branch)
    ids = dict.fromkeys(rule.ruleset_id for rule in rules)
    rulesets = {each: await _ruleset(repo, each) for each in ids}
    parts += [_from_rule(rule, rulesets[rule.ruleset_id]) for rule in rules]
    return replace(reduce(_combine, parts), github_signs=not repo.api.is_enterprise_server)


async def is_kept(repo: RepoApi, branch: str) -> bool:
    """Whether it is protected as a branch that stays, whatever the App could bypass."""
    summary = await expect_found(repo.api.get(repo.path_to("branches", branch), _Branch))
    if summary.protected and summary.classic:
        return True
    return any(rule.type in ("deletion", *_BAR_PUSHES) for rule in await _rules(repo, branch))


async def limits_updates(repo: RepoApi, branch: str) -> bool:
    """Whether only those whom protection names may push or merge, be the App among them or not."""
    classic = await _classic(repo, branch, app=0)  # As an App that no list names.
    rules = [*(it.rule for it in classic.barriers), *(it.type for it in await _rules(repo, branch))]
    return "update" in rules


async def _rules(repo: RepoApi, branch: str) -> list[_Rule]:
    try:
        return await repo.api.get_all(repo.path_to("rules/branches", branch), _Rule)
    except UpgradeRequired:
        return []
    except NotFound as error:
        if repo.api.is_older_than(3, 11):  # The first version with rulesets.
            return []
        raise TransientRefusal.of(error) from None


async def _classic(repo: RepoApi, branch: str, app: int) -> Protection:
    summary = await expect_found(repo.api.get(repo.path_to("branches", branch), _Branch))
    if not (summary.protected and summary.classic):
        return Protection()
    try:
        classic = await repo.api.get(repo.path_to("branches", branch, "/protection"), _Classic)
    except UpgradeRequired:
        return Protection()
    except (NotFound, TransientRefusal) as error:
        if "not protected" in error.reason.lower():
            return Protection()
        if not repo.api.credentials.lacks_permission("administration"):
            raise TransientRefusal.of(error) from None
        checks = summary.checks.required
        return _enforcing(Protection(checks, reviews_bypassed=True, readable=False))
    return _enforcing(_from_classic(classic, app))


def _enforcing(protection: Protection, merges: bool = True) -> Protection:
    """With its checks binding the App's pushes, and perhaps its merges."""
    checks = protection.checks
    return replace(
        protection,
        checks_enforced=bool(checks),
        checks_for_push=checks,
        checks_for_merge=checks if merges else frozenset(),
    )


def _from_classic(classic: _Classic, app: int) -> Protection:
    wanted = classic.required_status_checks or _Checks()
    checks = wanted.required
    reviews = classic.required_pull_request_reviews or _Reviews()
    bypassed = app in reviews.bypass_pull_request_allowances.apps
    shut_out = classic.restrictions is not None and app not in classic.restrictions.apps
    barred = {
        "pull_request": classic.required_pull_request_reviews is not None and not bypassed,
        "update": shut_out or classic.lock_branch.enabled,
        "required_signatures": classic.required_signatures.enabled,
    }
    return Protection(
        checks,
        ReviewRules(
            reviews.required_approving_review_count,
            reviews.require_code_owner_reviews,
            reviews.dismiss_stale_reviews,
            reviews.require_last_push_approval,
            classic.required_conversation_resolution.enabled,
        ),
        _LINEAR if classic.required_linear_history.enabled else frozenset(MergeMethod),
        tuple(ProtectionRule(rule) for rule in barred if barred[rule]),
        reviews_bypassed=bypassed,
        up_to_date=wanted.strict and bool(checks),
        unjudged=(ProtectionRule("required_signatures"),)
        if classic.required_signatures.enabled
        else (),
    )


async def _ruleset(repo: RepoApi, ruleset: int | None) -> _Ruleset:
    if ruleset is None:
        return _Ruleset(name="unnamed", current_user_can_bypass="unknown")
    return await expect_found(repo.api.get(repo.path("rulesets", ruleset), _Ruleset))


def _from_rule(rule: _Rule, ruleset: _Ruleset) -> Protection:
    bypass = ruleset.current_user_can_bypass
    binds = bypass not in ("always", "exempt")
    for_pulls = bypass == "pull_requests_only"
    this, given = (ProtectionRule(rule.type, ruleset.name, not for_pulls),), rule.parameters
    unjudged = () if rule.type in _SAFE_TO_BYPASS else this
    binds_merges = binds and not for_pulls
    # Such as code scanning, signatures, deployments, and any rule that GitHub adds.
    only_github_judges = rule.type not in (*_SAFE_TO_BYPASS, *_PATTERNS, *_MET_BEFORE_CI)
    protection = Protection(
        barriers=this if binds and (only_github_judges or rule.type in _BAR_PUSHES) else (),
        unjudged=this if binds_merges and only_github_judges else (),
        skipped=unjudged if not binds or bypass == "unknown" else (),
        skipped_by_api=unjudged if for_pulls else (),
    )
    if rule.type == "required_status_checks":
        checks = frozenset(check.required for check in given.required_status_checks)
        strict = binds_merges and bool(checks) and given.strict_required_status_checks_policy
        protection = replace(protection, checks=checks, up_to_date=strict)
        return _enforcing(protection, binds_merges) if binds else protection
    if rule.type in _PATTERNS and binds:
        pattern = CommitPattern(this[0], given.operator, given.pattern, given.negate)
        return replace(protection, patterns=(pattern,))
    if rule.type == "required_linear_history":
        return replace(protection, methods=_LINEAR)
    if rule.type != "pull_request":
        return protection
    reviews = ReviewRules(
        given.required_approving_review_count,
        given.require_code_owner_review,
        given.dismiss_stale_reviews_on_push,
        given.require_last_push_approval,
        given.required_review_thread_resolution,
        bool(given.required_reviewers),
    )
    methods = frozenset(each for each in MergeMethod if each in given.allowed_merge_methods)
    return replace(protection, reviews=reviews, methods=methods, reviews_bypassed=bypass != "never")


def _combine(one: Protection, other: Protection) -> Protection:
    return Protection(
        one.checks | other.checks,
        one.reviews | other.reviews,
        one.methods & other.methods,
        one.barriers + other.barriers,
        one.checks_enforced or other.checks_enforced,
        one.reviews_bypassed or other.reviews_bypassed,
        one.readable and other.readable,
        one.skipped + other.skipped,
        one.skipped_by_api + other.skipped_by_api,
        one.patterns + other.patterns,
        one.up_to_date or other.up_to_date,
        one.unjudged + other.unjudged,
        checks_for_push=one.checks_for_push | other.checks_for_push,
        checks_for_merge=one.checks_for_merge | other.checks_for_merge,
    )
