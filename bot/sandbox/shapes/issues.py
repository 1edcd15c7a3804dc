"""Issues, pull requests and the talk on them."""

from urllib.parse import quote

from bot.sandbox.shapes import accounts
from bot.sandbox.shapes.accounts import ids, stamp, user
from bot.sandbox.shapes.repos import repository
from bot.sandbox.state import (
    Account,
    Comment,
    Issue,
    IssueEvent,
    Json,
    Label,
    Pull,
    Reaction,
    Repo,
    Review,
)

REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")


def association(repo: Repo, account: Account) -> str:
    if account is repo.owner:
        return "OWNER"
    if account.login in repo.owner.members:
        return "MEMBER"
    return "COLLABORATOR" if account.login in repo.collaborators else "NONE"


def html_url(known: Issue) -> str:
    return f"{known.repo.html_url}/{'pull' if isinstance(known, Pull) else 'issues'}/{known.number}"


def short_label(repo: Repo, known: Label) -> Json:
    return {
        **ids("Label", known.id),
        "url": f"{repo.url}/labels/{quote(known.name, safe='')}",
        "name": known.name,
        "color": known.color,
        "default": False,
        "description": known.description or "",
    }


def label(repo: Repo, known: Label) -> Json:
    return short_label(repo, known) | {"archived_at": None, "archived_by": None}


def reaction(known: Reaction) -> Json:
    return {
        **ids("Reaction", known.id),
        "user": user(known.user),
        "content": known.content,
        "created_at": stamp(known.created_at),
    }


def _tally(url: str, reactions: list[Reaction]) -> Json:
    counts = {name: sum(given.content == name for given in reactions) for name in REACTIONS}
    return {"url": f"{url}/reactions", "total_count": len(reactions), **counts}


def _common(known: Issue) -> Json:
    return {
        "html_url": html_url(known),
        "comments_url": f"{known.repo.url}/issues/{known.number}/comments",
        "number": known.number,
        "state": known.state,
        "title": known.title,
        "body": known.body,
        "user": user(known.user),
        "author_association": association(known.repo, known.user),
        "locked": False,
        **dict.fromkeys(("active_lock_reason", "milestone")),
        "assignee": next(map(user, known.assignees), None),
        "assignees": list(map(user, known.assignees)),
        "created_at": stamp(known.created_at),
        "updated_at": stamp(known.updated_at),
        "closed_at": stamp(known.closed_at),
    }


def _pull_links(known: Pull) -> Json:
    return {
        "url": f"{known.repo.url}/pulls/{known.number}",
        "html_url": html_url(known),
        "diff_url": f"{html_url(known)}.diff",
        "patch_url": f"{html_url(known)}.patch",
        "merged_at": stamp(known.closed_at) if known.merged_by else None,
    }


def full_issue(known: Issue) -> Json:
    return issue(known) | {"closed_by": user(known.closed_by) if known.closed_by else None}


def issue(known: Issue) -> Json:
    url = f"{known.repo.url}/issues/{known.number}"
    shown = {
        **ids("Issue", known.id),
        **_common(known),
        "url": url,
        "repository_url": known.repo.url,
        "state_reason": known.state_reason,
        "labels_url": f"{url}/labels{{/name}}",
        "events_url": f"{url}/events",
        "labels": [short_label(known.repo, each) for each in known.labels],
        "comments": len(known.comments),
        "reactions": _tally(url, known.reactions),
    }
    if isinstance(known, Pull):
        shown |= {"draft": known.draft, "pull_request": _pull_links(known)}
    return shown


def comment(known: Comment) -> Json:
    repo = known.issue.repo
    url = f"{repo.url}/issues/comments/{known.id}"
    return {
        **ids("IssueComment", known.id),
        "url": url,
        "html_url": f"{html_url(known.issue)}#issuecomment-{known.id}",
        "issue_url": f"{repo.url}/issues/{known.issue.number}",
        "body": known.body,
        "user": user(known.user),
        "author_association": association(repo, known.user),
        "created_at": stamp(known.created_at),
        "updated_at": stamp(known.updated_at),
        "performed_via_github_app": accounts.app(known.app) if known.app else None,
        "reactions": _tally(url, known.reactions),
    }


def event(repo: Repo, known: IssueEvent) -> Json:
    about = {"label": {"name": known.label.name, "color": known.label.color}} if known.label else {}
    return about | {
        **ids("IssueEvent", known.id),
        "url": f"{repo.url}/issues/events/{known.id}",
        "actor": user(known.actor),
        "event": known.event,
        "commit_id": None,
        "commit_url": None,
        "created_at": stamp(known.at),
        "performed_via_github_app": None,
    }


def review(on: Pull, known: Review) -> Json:
    page = f"{html_url(on)}#pullrequestreview-{known.id}"
    url = f"{on.repo.url}/pulls/{on.number}"
    return {
        **ids("PullRequestReview", known.id),
        "user": user(known.user),
        "body": known.body,
        "state": known.state,
        "commit_id": known.commit,
        "submitted_at": stamp(known.submitted_at),
        "author_association": association(on.repo, known.user),
        "html_url": page,
        "pull_request_url": url,
        "_links": {"html": {"href": page}, "pull_request": {"href": url}},
    }


def _side(repo: Repo, branch: str, sha: str) -> Json:
    return {
        "label": f"{repo.owner.login}:{branch}",
        "ref": branch,
        "sha": sha,
        "user": user(repo.owner),
        "repo": None if repo.deleted else repository(repo),
    }


def _test_merge(known: Pull) -> tuple[bool | None, str | None]:
    """Whether it merges, if that has been worked out for the present tips, and as what."""
    tips = (known.repo.tip(known.base_ref) or "", known.head_sha)
    if known.closed_at or tips not in known.test_merges:
        return None, next(reversed(known.test_merges.values()), None)
    return known.test_merges[tips] is not None, known.test_merges[tips]


def stack_place(known: Pull) -> Json:
    if not (stack := known.stack):
        return {}
    place = {
        "id": stack.id,
        "number": stack.number,
        "base": {"ref": stack.base_ref, "sha": known.repo.tip(stack.base_ref) or known.base_sha},
        "size": len(stack.pulls),
        "position": stack.pulls.index(known) + 1,
    }
    return {"stack": place}


def listed_pull(known: Pull) -> Json:
    repo = known.repo
    url = f"{repo.url}/pulls/{known.number}"
    links = {
        "issue": f"{repo.url}/issues/{known.number}",
        "comments": f"{repo.url}/issues/{known.number}/comments",
        "commits": f"{url}/commits",
        "review_comments": f"{url}/comments",
        "review_comment": f"{repo.url}/pulls/comments{{/number}}",
        "statuses": f"{repo.url}/statuses/{known.head_sha}",
        "html": html_url(known),
    }
    return {
        **ids("PullRequest", known.id),
        **_common(known),
        **_pull_links(known),
        **{f"{name}_url": href for name, href in links.items()},
        "_links": {name: {"href": href} for name, href in (links | {"self": url}).items()},
        "labels": [label(repo, each) for each in known.labels],
        "draft": known.draft,
        "head": _side(known.head_repo, known.head_ref, known.head_sha),
        "base": _side(repo, known.base_ref, known.base_sha),
        "merge_commit_sha": known.merge_commit or _test_merge(known)[1],
        "requested_reviewers": [],
        "requested_teams": [],
        "auto_merge": None,
        **stack_place(known),
    }


def pull(known: Pull) -> Json:
    git = known.repo.git
    changes = git.changes(git.merge_base(known.base_sha, known.head_sha), known.head_sha)
    lines = [git.count_lines(change) for change in changes]
    mergeable = _test_merge(known)[0]
    return listed_pull(known) | {
        "merged": known.merged_by is not None,
        "merged_by": user(known.merged_by) if known.merged_by else None,
        "mergeable": mergeable,
        "mergeable_state": {None: "unknown", True: "clean", False: "dirty"}[mergeable],
        "maintainer_can_modify": False,
        "comments": len(known.comments),
        "review_comments": 0,
        "commits": len(git.between([known.base_sha], known.head_sha)),
        "additions": sum(added for added, _ in lines),
        "deletions": sum(removed for _, removed in lines),
        "changed_files": len(changes),
    }


def minimal_pull(known: Pull) -> Json:
    repo = {"id": known.repo.id, "url": known.repo.url, "name": known.repo.name}
    return {
        "id": known.id,
        "number": known.number,
        "url": f"{known.repo.url}/pulls/{known.number}",
        "head": {"ref": known.head_ref, "sha": known.head_sha, "repo": repo},
        "base": {"ref": known.base_ref, "sha": known.base_sha, "repo": repo},
    }
