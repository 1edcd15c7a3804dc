"""Refs, branches and the commits on them."""

from dataclasses import replace
from functools import partial
from urllib.parse import quote

from bot.sandbox import pulls, pushes
from bot.sandbox.access import NOT_FOR_INTEGRATION, app_permissions
from bot.sandbox.objects import Signature
from bot.sandbox.protection import is_protected
from bot.sandbox.refusals import Refusal, not_found
from bot.sandbox.routing import LONGEST_BODY, Call, Reply, route
from bot.sandbox.shapes import accounts, commits
from bot.sandbox.shapes.issues import association
from bot.sandbox.state import HEADS, Activity, Json, Repo

MOST_COMPARED_FILES = 300
MOST_COMPARED_COMMITS = 250


def set_ref(call: Call, ref: str, sha: str | None, refused_with: int = 422) -> None:
    if sha and not call.repo.git.kind(sha):
        raise Refusal(422, "Object does not exist")
    if violation := pushes.obstacle(call.hub, call.repo, ref, sha, call.caller):
        status = 403 if "`workflows` permission" in violation.reason else refused_with
        raise Refusal(status, violation.summary or violation.reason)
    pushes.move(call.hub, call.repo, ref, sha, call.actor)


def _check_not_empty(repo: Repo) -> None:
    if not repo.refs:
        raise Refusal(409, "Git Repository is empty.")


def _existing(call: Call) -> str:
    if (ref := f"refs/{call.args['ref']}") not in call.repo.refs:
        raise Refusal(422, "Reference does not exist")
    return ref


@route("GET ~/git/ref/{ref}", "contents:read")
def get_ref(call: Call) -> Json:
    _check_not_empty(call.repo)
    if (ref := f"refs/{call.args['ref']}") not in call.repo.refs:
        raise not_found()
    return commits.ref(call.repo, ref)


@route("GET ~/git/matching-refs/{ref}", "contents:read")
def list_matching_refs(call: Call) -> list[Json]:
    _check_not_empty(call.repo)
    prefix = f"refs/{call.args['ref']}"
    return [commits.ref(call.repo, ref) for ref in sorted(call.repo.refs) if ref.startswith(prefix)]


@route("POST ~/git/refs", "contents:write")
def create_ref(call: Call) -> Reply:
    if (ref := call.body.text("ref")) in call.repo.refs:
        raise Refusal(422, "Reference already exists")
    set_ref(call, ref, call.body.text("sha"))
    return Reply(201, commits.ref(call.repo, ref))


@route("PATCH ~/git/refs/{ref}", "contents:write")
def update_ref(call: Call) -> Json:
    repo, ref, sha = call.repo, _existing(call), call.commit(call.body.text("sha"))
    if not call.body.get("force", bool, False) and not repo.git.reaches(sha, call.commit(ref)):
        raise Refusal(422, "Update is not a fast forward")
    set_ref(call, ref, sha)
    return commits.ref(repo, ref)


@route("DELETE ~/git/refs/{ref}", "contents:write")
def delete_ref(call: Call) -> None:
    set_ref(call, _existing(call), None)


def _branch(repo: Repo, name: str) -> Json:
    """Anyone who can read a branch sees which checks its classic protection requires."""
    settings = repo.protections.get(name)
    checks = settings["required_status_checks"] if settings else None
    level = "everyone" if settings and settings["enforce_admins"] else "non_admins"
    required = {
        "enforcement_level": level if checks else "off",
        "contexts": [check["context"] for check in checks["checks"]] if checks else [],
        "checks": checks["checks"] if checks else [],
    }
    sha = repo.refs[HEADS + name]
    return {
        "name": name,
        "commit": {"sha": sha, "url": f"{repo.url}/commits/{sha}"},
        "protected": is_protected(repo, name),
        "protection": {"enabled": settings is not None, "required_status_checks": required},
        "protection_url": f"{repo.url}/branches/{quote(name)}/protection",
    }


@route("GET ~/branches", "contents:read")
def list_branches(call: Call) -> Reply:
    names = list(call.repo.branches)
    if wanted := call.query.get("protected"):
        names = [name for name in names if is_protected(call.repo, name) == (wanted == "true")]
    return call.page(names, partial(_branch, call.repo))


@route("GET ~/branches/{branch}", "contents:read")
def get_branch(call: Call) -> Json:
    repo, name = call.repo, call.args["branch"]
    if (sha := repo.tip(name)) is None:
        raise not_found("Branch not found")
    return _branch(repo, name) | {
        "commit": commits.commit(repo, repo.git.commit(sha)),
        "_links": {
            "self": f"{repo.url}/branches/{quote(name)}",
            "html": f"{repo.html_url}/tree/{quote(name)}",
        },
    }


@route("POST ~/branches/{branch}/rename", "contents:write")
def rename_branch(call: Call) -> Reply:
    """Pull requests into it follow, and so does its classic protection. Those from it close."""
    hub, repo, old, new = call.hub, call.repo, call.args["branch"], call.body.text("new_name")
    if (sha := repo.tip(old)) is None:
        raise not_found("Branch not found")
    if repo.tip(new) or pushes.BAD_REF.search(HEADS + new):
        raise Refusal(422, "The new name is taken, or is no valid name for a branch.")
    pushes.move(hub, repo, HEADS + new, sha, call.actor)
    if old in repo.protections:
        repo.protections[new] = repo.protections.pop(old)
    if old == repo.default_branch:
        repo.default_branch = new
    for pull in [pull for pull in repo.open_pulls.values() if pull.base_ref == old]:
        pulls.retarget(hub, pull, new, call.actor, automatic=True)
    pushes.move(hub, repo, HEADS + old, None, call.actor)
    return Reply(201, get_branch(replace(call, args={"branch": new})))


@route("GET ~/commits", "contents:read")
def list_commits(call: Call) -> Reply:
    _check_not_empty(call.repo)
    found = call.repo.git.between([], call.commit(call.query.get("sha", "HEAD"), 404))
    return call.page(found[::-1], partial(commits.commit, call.repo))


@route("GET ~/commits/{ref}", "contents:read")
def get_commit(call: Call) -> Json:
    repo = call.repo
    _check_not_empty(repo)
    commit = repo.git.commit(call.commit(call.args["ref"]))
    changes = repo.git.own_changes(commit)[:MOST_COMPARED_FILES]
    files = [commits.file_change(repo, commit.sha, change) for change in changes]
    people = {"author": _linked(call, commit.author), "committer": _linked(call, commit.committer)}
    return commits.commit(repo, commit) | people | {"files": files}


def _linked(call: Call, signature: Signature) -> Json | None:
    """The account that has this e-mail address."""
    for account in call.hub.accounts.values():
        if signature.email in (account.email, f"{account.login}@example.com"):
            return accounts.user(account)
    return None


@route("GET ~/commits/{commit_sha}/comments", "metadata:read")
def list_commit_comments(call: Call) -> Reply:
    sha = call.commit(call.args["commit_sha"], 404)
    return call.page(call.repo.commit_comments.get(sha, []), dict)


@route("POST ~/commits/{commit_sha}/comments", "contents:read")
def create_commit_comment(call: Call) -> Reply:
    repo, sha, key = call.repo, call.commit(call.args["commit_sha"]), call.hub.next_id()
    if call.caller.app and "contents" not in app_permissions(call.hub, call.caller, repo):
        raise Refusal(403, NOT_FOR_INTEGRATION)
    comment = {
        **accounts.ids("CommitComment", key),
        "url": f"{repo.url}/comments/{key}",
        "html_url": f"{repo.html_url}/commit/{sha}#commitcomment-{key}",
        "commit_id": sha,
        "body": call.body.text("body", longest=LONGEST_BODY),
        "user": accounts.user(call.actor),
        "author_association": association(repo, call.actor),
        **dict.fromkeys(("path", "position", "line")),
        **dict.fromkeys(("created_at", "updated_at"), accounts.stamp(call.hub.now())),
    }
    repo.commit_comments.setdefault(sha, []).append(comment)
    return Reply(201, comment)


@route("GET ~/compare/{basehead}", "contents:read")
def compare(call: Call) -> Json:
    repo, git = call.repo, call.repo.git
    base, head = (call.commit(name, 404) for name in call.args["basehead"].partition("...")[::2])
    if (shared := git.merge_base(base, head)) is None:
        raise not_found("No common ancestor")
    ahead, behind = git.between([base], head), git.between([head], base)
    changes = git.changes(shared, head)[:MOST_COMPARED_FILES]
    page = f"{repo.html_url}/compare/{base}...{head}"
    return {
        "url": f"{repo.url}/compare/{base}...{head}",
        "html_url": page,
        "permalink_url": page,
        "diff_url": f"{page}.diff",
        "patch_url": f"{page}.patch",
        "base_commit": commits.commit(repo, git.commit(base)),
        "merge_base_commit": commits.commit(repo, git.commit(shared)),
        "status": ("identical", "ahead", "behind", "diverged")[bool(ahead) + 2 * bool(behind)],
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "commits": [commits.commit(repo, commit) for commit in ahead[-MOST_COMPARED_COMMITS:]],
        "files": [commits.file_change(repo, head, change) for change in changes],
    }


@route("POST ~/merges", "contents:write")
def merge_branch(call: Call) -> Reply | None:
    hub, git, base, name = call.hub, call.repo.git, call.body.text("base"), call.body.text("head")
    if (tip := call.repo.tip(base)) is None:
        raise not_found("Base does not exist")
    head = call.commit(name, 404)
    if git.reaches(tip, head):
        return None
    if (tree := git.merge(tip, head)) is None:
        raise Refusal(409, "Merge conflict")
    message = call.body.text("commit_message", f"Merge {name} into {base}")
    made = git.write_commit(
        tree, [tip, head], hub.signature(call.actor), hub.signature(None), message
    )
    set_ref(call, HEADS + base, made, 409)
    return Reply(201, commits.commit(call.repo, git.commit(made)))


def _activity(activity: Activity) -> Json:
    return {
        **accounts.ids("Push", activity.id),
        "ref": activity.ref,
        "before": activity.before,
        "after": activity.after,
        "timestamp": accounts.stamp(activity.at),
        "activity_type": activity.kind,
        "actor": accounts.user(activity.actor),
    }


@route("GET ~/activity", "contents:read")
def list_activity(call: Call) -> Reply:
    query = call.query
    found = [
        each
        for each in call.repo.activity
        if query.get("ref") in (None, each.ref, each.ref.removeprefix(HEADS))
        and query.get("activity_type") in (None, each.kind)
        and query.get("actor") in (None, each.actor.login)
    ]
    ordered = found if query.get("direction") == "asc" else found[::-1]
    return call.page_after(ordered, _activity, "after")
