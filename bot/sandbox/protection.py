"""Classic branch protection and rulesets: what they ask of a push or a merge."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bot.sandbox.commit_rules import unmet_patterns, unmet_scanning
from bot.sandbox.owners import owners_of_changes
from bot.sandbox.state import HEADS, Caller, Json, Pull, Repo, Review

PASSING = {"success", "neutral", "skipped"}
ROLE_IDS = {2: "maintain", 4: "write", 5: "admin"}
BYPASS_STRENGTH = ("never", "pull_requests_only", "always", "exempt")


@dataclass(frozen=True, slots=True)
class Violation:
    """A rule that a push or a merge breaks."""

    reason: str
    """What git shows beside the refused ref."""
    lines: tuple[str, ...] = ()
    """What git shows after `remote:`."""
    summary: str = ""
    """What the API says."""


@dataclass(slots=True)
class Policy:
    """One source's rules for one caller, by ruleset rule type. Classic protection is put in the
    same terms."""

    classic: bool
    rules: dict[str, Json] = field(default_factory=dict)


def _glob(pattern: str) -> str:
    parts = {"**/": "(?:.*/)?", "**": "[^/]*", "*": "[^/]*", "?": "[^/]"}
    return re.sub(r"\*\*/|\*\*|.", lambda part: parts.get(part[0], re.escape(part[0])), pattern)


def active_rulesets(repo: Repo, branch: str) -> Iterator[Json]:
    def listed(patterns: list[str]) -> bool:
        return any(
            pattern == "~ALL"
            or (pattern == "~DEFAULT_BRANCH" and branch == repo.default_branch)
            or re.fullmatch(_glob(pattern), HEADS + branch)
            for pattern in patterns
        )

    for ruleset in repo.rulesets.values():
        names = ruleset["conditions"]["ref_name"]
        applies = listed(names["include"]) and not listed(names["exclude"])
        if applies and (ruleset["enforcement"], ruleset["target"]) == ("active", "branch"):
            yield ruleset


def is_protected(repo: Repo, branch: str) -> bool:
    return branch in repo.protections or any(active_rulesets(repo, branch))


def bypass_mode(repo: Repo, ruleset: Json, caller: Caller | None) -> str:
    modes = ["never"]
    for actor in ruleset["bypass_actors"]:
        if caller and _is_actor(repo, actor["actor_type"], actor.get("actor_id"), caller):
            mode = actor.get("bypass_mode", "always")
            modes.append("pull_requests_only" if mode == "pull_request" else mode)
    return max(modes, key=BYPASS_STRENGTH.index)


def _is_actor(repo: Repo, kind: str, actor_id: int | None, caller: Caller) -> bool:
    if caller.installation:
        return kind == "Integration" and actor_id == caller.installation.app.id
    if caller.account is None:
        return False
    if kind == "RepositoryRole":
        return actor_id in ROLE_IDS and repo.grants(caller.account, ROLE_IDS[actor_id])
    if kind == "OrganizationAdmin":
        return repo.owner.is_run_by(caller.account)
    return kind == "User" and actor_id == caller.account.id


def _is_listed(allowed: Json | None, caller: Caller | None) -> bool:
    if not allowed or not caller:
        return False
    if caller.installation:
        return caller.installation.app.slug in allowed["apps"]
    return caller.name in allowed["users"]


def _classic(repo: Repo, settings: Json, caller: Caller | None) -> Policy:
    rules: dict[str, Json] = {}
    if not settings["allow_force_pushes"]:
        rules["non_fast_forward"] = {}
    if not settings["allow_deletions"]:
        rules["deletion"] = {}
    is_admin = bool(caller and caller.is_person and repo.grants(caller.account, "admin"))
    if is_admin and not settings["enforce_admins"]:
        return Policy(True, rules)
    if settings["required_linear_history"]:
        rules["required_linear_history"] = {}
    if settings["lock_branch"]:
        rules["update"] = {}
    if settings["restrictions"] and not (is_admin or _is_listed(settings["restrictions"], caller)):
        rules["restriction"] = {}
    if checks := settings["required_status_checks"]:
        rules["required_status_checks"] = {
            "strict_required_status_checks_policy": checks["strict"],
            "required_status_checks": [
                {"context": check["context"], "integration_id": check["app_id"]}
                for check in checks["checks"]
            ],
        }
    reviews = settings["required_pull_request_reviews"]
    if reviews and not _is_listed(reviews["bypass_pull_request_allowances"], caller):
        rules["pull_request"] = {
            "required_approving_review_count": reviews["required_approving_review_count"],
            "dismiss_stale_reviews_on_push": reviews["dismiss_stale_reviews"],
            "require_code_owner_review": reviews["require_code_owner_reviews"],
            "require_last_push_approval": reviews["require_last_push_approval"],
        }
    return Policy(True, rules)


def policies(repo: Repo, branch: str, caller: Caller | None, *, merging: bool) -> Iterator[Policy]:
    """What binds the caller; with None, what binds someone who has no bypass."""
    for ruleset in active_rulesets(repo, branch):
        mode = bypass_mode(repo, ruleset, caller)
        if mode == "never" or (mode == "pull_requests_only" and not merging):
            rules = {rule["type"]: rule.get("parameters", {}) for rule in ruleset["rules"]}
            yield Policy(False, rules)
    if branch in repo.protections:
        yield _classic(repo, repo.protections[branch], caller)


def dismisses_stale_reviews(repo: Repo, branch: str) -> bool:
    return any(
        policy.rules.get("pull_request", {}).get("dismiss_stale_reviews_on_push")
        for policy in policies(repo, branch, None, merging=True)
    )


def queue_settings(repo: Repo, branch: str) -> Json | None:
    found = (each.rules.get("merge_queue") for each in policies(repo, branch, None, merging=True))
    return next(filter(None, found), None)


def unmet_checks(repo: Repo, sha: str, rule: Json) -> Iterator[str]:
    for required in rule.get("required_status_checks", []):
        name, app_id = required["context"], required.get("integration_id")
        results = [
            run.conclusion or "pending"
            for suite in repo.suites.get(sha, [])
            for run in suite.latest
            if run.name == name and app_id in (None, -1, suite.app.id)
        ]
        statuses = [status for status in repo.statuses.get(sha, []) if status.context == name]
        if statuses and app_id in (None, -1, statuses[-1].app_id):
            results.append(statuses[-1].state)
        if not results:
            yield f'Required status check "{name}" is expected.'
        elif unmet := set(results) - PASSING:
            state = "in progress" if unmet == {"pending"} else "failing"
            yield f'Required status check "{name}" is {state}.'


def _unmet_reviews(pull: Pull, branch: str, rule: Json) -> Iterator[str]:
    opinions = {
        review.user: review
        for review in pull.reviews
        if review.state != "COMMENTED" and by_writer(pull.repo, review)
    }
    approvals = [review for review in opinions.values() if review.state == "APPROVED"]
    wanted = rule.get("required_approving_review_count", 0)
    if any(review.state == "CHANGES_REQUESTED" for review in opinions.values()):
        yield "Changes were requested by a reviewer with write access."
    if len(approvals) < wanted:
        reviews = "review is" if wanted == 1 else "reviews are"
        yield f"At least {wanted} approving {reviews} required by reviewers with write access."
    if rule.get("require_last_push_approval") and not any(
        review.commit == pull.head_sha and review.user is not pull.last_pusher
        for review in approvals
    ):
        yield "New changes require approval from someone other than the last pusher."
    if rule.get("require_code_owner_review"):
        approvers = {review.user.login.lower() for review in approvals}
        for owners in owners_of_changes(pull, branch):
            if not approvers.intersection(owners):
                yield f"Waiting on code owner review from {' or '.join(owners)}."


def by_writer(repo: Repo, review: Review) -> bool:
    if review.installation:
        return review.installation.permissions.get("contents") == "write"
    return repo.grants(review.user, "write")


def _unmet_by_anything(policy: Policy, *, signed: bool = False) -> Iterator[str]:
    if "update" in policy.rules:
        yield "Cannot update this protected ref."
    if "restriction" in policy.rules:
        yield "You're not authorized to push to this branch."
    if "required_signatures" in policy.rules and not signed:
        yield "Commits must have verified signatures."


def _unmet_by_push(repo: Repo, branch: str, new: str | None, policy: Policy) -> Iterator[str]:
    old, rules = repo.tip(branch), policy.rules
    if new is None:
        if "deletion" in rules:
            yield "Cannot delete this branch"
        return
    checks = rules.get("required_status_checks", {})
    if old is None:
        if "creation" in rules:
            yield "Cannot create ref due to creations being restricted."
        if not checks.get("do_not_enforce_on_create"):
            yield from unmet_checks(repo, new, checks)
        return
    yield from _unmet_by_anything(policy)
    yield from _unmet_by_history(repo, old, new, policy)
    yield from unmet_patterns(repo, old, new, rules)
    yield from unmet_scanning(repo, new, rules)
    if "merge_queue" in rules:
        yield "Changes must be made through the merge queue"
    if "pull_request" in rules and not _is_approved_merge(repo, branch, new, rules["pull_request"]):
        yield "Changes must be made through a pull request."
    yield from unmet_checks(repo, new, checks)


def _unmet_by_history(repo: Repo, old: str, new: str, policy: Policy) -> Iterator[str]:
    if "non_fast_forward" in policy.rules and not repo.git.reaches(new, old):
        yield "Cannot force-push to this branch"
    if "required_linear_history" in policy.rules and any(
        len(commit.parents) > 1 for commit in repo.git.between([old], new)
    ):
        yield "This branch must not contain merge commits."


def _is_approved_merge(repo: Repo, branch: str, new: str, rule: Json) -> bool:
    """GitHub takes a push that only does what the merge button would do for one pull request."""
    old, commit = repo.branches[branch], repo.git.commit(new)
    return any(
        pull.base_ref == branch
        and (new == pull.head_sha or commit.parents == (old, pull.head_sha))
        and commit.tree == repo.git.merge(old, pull.head_sha)
        and not any(_unmet_reviews(pull, branch, rule))
        for pull in repo.open_pulls.values()
    )


def _unmet_by_merge(pull: Pull, branch: str, method: str, policy: Policy) -> Iterator[str]:
    repo, rules = pull.repo, policy.rules
    # Nobody signs here but GitHub, and only a squash brings no commit but its own.
    yield from _unmet_by_anything(policy, signed=method == "squash")
    if "merge_queue" in rules:
        yield "Changes must be made through the merge queue"
    if "required_linear_history" in rules and method == "merge":
        yield "This branch must not contain merge commits."
    if reviews := rules.get("pull_request"):
        if method not in reviews.get("allowed_merge_methods", [method]):
            yield f"The {method} method is not allowed for this branch."
        yield from _unmet_reviews(pull, branch, reviews)
    checks = rules.get("required_status_checks", {})
    yield from unmet_checks(repo, pull.head_sha, checks)
    yield from unmet_scanning(repo, pull.head_sha, rules)
    is_strict = checks.get("strict_required_status_checks_policy")
    if is_strict and not repo.git.reaches(pull.head_sha, repo.branches[branch]):
        yield "Head branch is out of date with the base branch."


def _violation(branch: str, policy: Policy, unmet: list[str]) -> Violation:
    ref, listed = HEADS + branch, [f"- {line}" for line in unmet]
    if policy.classic:
        first = f"error: GH006: Protected branch update failed for {ref}."
        return Violation("protected branch hook declined", (first, *listed), " ".join(unmet))
    return Violation(
        "push declined due to repository rule violations",
        (f"error: GH013: Repository rule violations found for {ref}.", *listed),
        "\n\n".join(["Repository rule violations found", *unmet]),
    )


def _restricted_paths(repo: Repo, new: str, caller: Caller) -> Iterator[str]:
    """A push ruleset binds every branch, and looks at each commit that none of them has yet."""
    patterns = [
        _glob(pattern)
        for ruleset in repo.rulesets.values()
        if (ruleset["enforcement"], ruleset["target"]) == ("active", "push")
        if bypass_mode(repo, ruleset, caller) == "never"
        for rule in ruleset["rules"]
        for pattern in rule.get("parameters", {}).get("restricted_file_paths", ())
    ]
    for commit in repo.git.between(repo.branches.values(), new) if patterns else ():
        before = repo.git.commit(commit.parents[0]).tree if commit.parents else None
        for path in repo.git.differences(before, commit.tree):
            if any(re.fullmatch(pattern, path) for pattern in patterns):
                yield f"File path is restricted: {path}"


def push_violation(repo: Repo, branch: str, new: str | None, caller: Caller) -> Violation | None:
    if new and (unmet := list(_restricted_paths(repo, new, caller))):
        return _violation(branch, Policy(False), unmet)
    for policy in policies(repo, branch, caller, merging=False):
        if unmet := list(_unmet_by_push(repo, branch, new, policy)):
            return _violation(branch, policy, unmet)
    return None


def metadata_violation(repo: Repo, branch: str, new: str, caller: Caller) -> Violation | None:
    """Of the commits that a merge would bring."""
    for policy in policies(repo, branch, caller, merging=True):
        if unmet := list(unmet_patterns(repo, repo.branches[branch], new, policy.rules)):
            return _violation(branch, policy, unmet)
    return None


def merge_violation(
    pull: Pull, branch: str, method: str, caller: Caller | None, *, queueing: bool = False
) -> Violation | None:
    for policy in policies(pull.repo, branch, caller, merging=True):
        if queueing:
            policy.rules.pop("merge_queue", None)
        if unmet := list(_unmet_by_merge(pull, branch, method, policy)):
            return _violation(branch, policy, unmet)
    return None
