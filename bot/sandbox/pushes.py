"""Moving a ref: whether it may move, and all that follows when it does."""

import re

from bot.sandbox import events, pulls
from bot.sandbox.access import app_permissions, holds
from bot.sandbox.hub import Hub, Trigger
from bot.sandbox.objects import ZERO, Commit
from bot.sandbox.protection import Violation, push_violation
from bot.sandbox.shapes import commits
from bot.sandbox.state import HEADS, Account, Activity, Caller, Repo

MOST_COMMITS_IN_EVENT = 2048
WORKFLOWS = ".github/workflows"
BAD_REF = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$")


def obstacle(hub: Hub, repo: Repo, ref: str, new: str | None, caller: Caller) -> Violation | None:
    """Why the caller, who may write to the repository, may not set this ref; None deletes it."""
    if ref.startswith("refs/pull/"):
        return Violation("deny updating a hidden ref")
    if not ref.startswith("refs/") or ref.count("/") < 2 or BAD_REF.search(ref):
        return Violation("funny refname")
    if new is None and ref == HEADS + repo.default_branch:
        return Violation(f"refusing to delete the current branch: {ref}")
    if new and ref not in repo.refs:
        for other in repo.refs:
            if other.startswith(f"{ref}/") or ref.startswith(f"{other}/"):
                reason = f"cannot lock ref '{ref}': '{other}' exists; cannot create '{ref}'"
                return Violation(reason, (f"error: {reason}",))
    if not ref.startswith(HEADS):
        return None if new is None or repo.git.kind(new) else Violation("missing necessary objects")
    if new and repo.git.kind(new) != "commit":
        return Violation("missing necessary objects")
    if new and (violation := workflow_violation(hub, repo, new, caller)):
        return violation
    return push_violation(repo, ref.removeprefix(HEADS), new, caller)


def workflow_violation(hub: Hub, repo: Repo, new: str, caller: Caller) -> Violation | None:
    """Without the permission, an App may push only workflow files that some branch has."""
    if not caller.app or holds(app_permissions(hub, caller, repo), "workflows", "write"):
        return None

    def workflows(sha: str) -> set[tuple[str, object]]:
        folder = repo.git.find(repo.git.commit(sha).tree, WORKFLOWS)
        is_folder = folder and repo.git.kind(folder.sha) == "tree"
        return set(repo.git.tree(folder.sha).items()) if folder and is_folder else set()

    unknown = workflows(new).difference(*map(workflows, repo.branches.values()))
    if not unknown:
        return None
    return Violation(
        "refusing to allow a GitHub App to create or update workflow "
        f"`{WORKFLOWS}/{min(name for name, _ in unknown)}` without `workflows` permission"
    )


def move(hub: Hub, repo: Repo, ref: str, new: str | None, actor: Account, kind: str = "") -> None:
    """Set a ref, or delete it with None."""
    old = repo.refs.get(ref)
    if old == new:
        return
    branch = ref.removeprefix(HEADS) if ref.startswith(HEADS) else None
    arrived: list[Commit] = []
    if branch and new:
        arrived = repo.git.between([old] if old else repo.branches.values(), new)
        if not repo.branches:
            repo.default_branch = branch
    forced = bool(branch and old and new and not repo.git.reaches(new, old))
    repo.write_ref(ref, new)
    repo.pushed_at = hub.now()
    if branch or ref.startswith("refs/tags/"):
        _announce(hub, repo, ref, old, arrived, forced, actor)
    if branch is None:
        return
    if not (old and new):
        kind = "branch_creation" if new else "branch_deletion"
    kind = kind or ("force_push" if forced else "push")
    repo.activity.append(
        Activity(hub.next_id(), ref, old or ZERO, new or ZERO, kind, actor, hub.now())
    )
    if new:
        hub.trigger(Trigger("push", repo, branch, new, actor, pushed=arrived, before=old))
    _update_pulls_from(hub, repo, branch, new, actor)
    _update_pulls_into(hub, repo, branch, new, arrived, actor)
    if branch == repo.default_branch and repo.issues:
        for commit in arrived:
            pulls.close_mentioned(hub, repo, commit.message, actor)


def _announce(
    hub: Hub,
    repo: Repo,
    ref: str,
    old: str | None,
    arrived: list[Commit],
    forced: bool,
    actor: Account,
) -> None:
    new, head = repo.refs.get(ref), repo.resolve(ref)
    before, after = old or ZERO, new or ZERO
    payload = {
        "ref": ref,
        "before": before,
        "after": after,
        "created": old is None,
        "deleted": new is None,
        "forced": forced,
        "base_ref": None,
        "compare": f"{repo.html_url}/compare/{before[:12]}...{after[:12]}",
        "commits": [commits.pushed(repo, commit) for commit in arrived[-MOST_COMMITS_IN_EVENT:]],
        "head_commit": commits.pushed(repo, repo.git.commit(head)) if head else None,
        "pusher": {"name": actor.login, "email": actor.email if actor.type == "User" else None},
    }
    events.emit(hub, "push", repo, actor, payload)
    if old is None or new is None:
        about = {
            "ref": ref.split("/", 2)[2],
            "ref_type": "branch" if ref.startswith(HEADS) else "tag",
            "pusher_type": "user",
        }
        more = {"master_branch": repo.default_branch, "description": repo.description}
        events.emit(hub, "create" if new else "delete", repo, actor, about | more if new else about)


def _update_pulls_from(hub: Hub, repo: Repo, branch: str, new: str | None, actor: Account) -> None:
    for target in [other for other in hub.repos.values() if other.git is repo.git]:
        for pull in list(target.open_pulls.values()):
            if pull.head_repo is repo and pull.head_ref == branch:
                if new:
                    pulls.follow_head(hub, pull, new, actor)
                else:
                    pulls.close(hub, pull, actor)


def _update_pulls_into(
    hub: Hub, repo: Repo, branch: str, new: str | None, arrived: list[Commit], actor: Account
) -> None:
    fresh = {commit.sha for commit in arrived}
    for pull in [pull for pull in repo.open_pulls.values() if pull.base_ref == branch]:
        if new is None:
            pulls.close(hub, pull, actor)
        elif pull.head_sha in fresh and not pull.merged_by and not hub.faults.miss_indirect_merges:
            pulls.mark_merged(hub, pull, _bringer(repo, new, pull.head_sha), actor)


def _bringer(repo: Repo, tip: str, head: str) -> str:
    """The earliest commit on the branch's own line that holds `head`."""
    while (parents := repo.git.commit(tip).parents) and repo.git.reaches(parents[0], head):
        tip = parents[0]
    return tip
