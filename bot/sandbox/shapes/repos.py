"""Repositories."""

from functools import lru_cache

from bot.sandbox.shapes.accounts import ids, stamp, user
from bot.sandbox.state import Account, Json, Repo

PLAIN_LINKS = (
    "contributors deployments downloads events forks hooks languages merges stargazers "
    "subscribers subscription tags teams"
)
LINKS = {name: name for name in PLAIN_LINKS.split()} | {
    "archive": "{archive_format}{/ref}",
    "assignees": "assignees{/user}",
    "blobs": "git/blobs{/sha}",
    "branches": "branches{/branch}",
    "collaborators": "collaborators{/collaborator}",
    "comments": "comments{/number}",
    "commits": "commits{/sha}",
    "compare": "compare/{base}...{head}",
    "contents": "contents/{+path}",
    "git_commits": "git/commits{/sha}",
    "git_refs": "git/refs{/sha}",
    "git_tags": "git/tags{/sha}",
    "issue_comment": "issues/comments{/number}",
    "issue_events": "issues/events{/number}",
    "issues": "issues{/number}",
    "keys": "keys{/key_id}",
    "labels": "labels{/name}",
    "milestones": "milestones{/number}",
    "notifications": "notifications{?since,all,participating}",
    "pulls": "pulls{/number}",
    "releases": "releases{/id}",
    "statuses": "statuses/{sha}",
    "trees": "git/trees{/sha}",
}
COUNTS = "size forks forks_count stargazers_count watchers watchers_count"
FEATURES = "has_projects has_wiki has_pages has_downloads has_discussions is_template disabled"
ROLE_FLAGS = {
    "admin": "admin",
    "maintain": "maintain",
    "push": "write",
    "triage": "triage",
    "pull": "read",
}


@lru_cache(maxsize=256)
def _unchanging(url: str, html_url: str) -> Json:
    host, _, path = html_url.partition("//")[2].partition("/")
    return {
        "url": url,
        "html_url": html_url,
        **{f"{name}_url": f"{url}/{tail}" for name, tail in LINKS.items()},
        "clone_url": f"{html_url}.git",
        "git_url": f"git://{host}/{path}.git",
        "ssh_url": f"git@{host}:{path}.git",
        "svn_url": html_url,
        **dict.fromkeys(("mirror_url", "homepage", "language", "license")),
        **dict.fromkeys(COUNTS.split(), 0),
        **dict.fromkeys(FEATURES.split(), False),
        "topics": [],
    }


def named(repo: Repo) -> Json:
    return {
        **ids("Repository", repo.id),
        "name": repo.name,
        "full_name": repo.full_name,
        "private": repo.private,
    }


def repository(repo: Repo) -> Json:
    """As in lists and webhooks, which leave the merge settings out."""
    return {
        **named(repo),
        "owner": user(repo.owner),
        "description": repo.description,
        "fork": repo.parent is not None,
        **_unchanging(repo.url, repo.html_url),
        **dict.fromkeys(("created_at", "updated_at"), stamp(repo.created_at)),
        **dict.fromkeys(("open_issues", "open_issues_count"), len(repo.open_pulls)),
        "pushed_at": stamp(repo.pushed_at),
        "archived": repo.options["archived"],
        "has_issues": repo.options["has_issues"],
        "visibility": "private" if repo.private else "public",
        "default_branch": repo.default_branch,
    }


def permissions(repo: Repo, account: Account | None) -> dict[str, bool]:
    return {flag: repo.grants(account, role) for flag, role in ROLE_FLAGS.items()}


def full(repo: Repo, *, settings: bool = True) -> Json:
    shown = repository(repo) | {"network_count": 0, "subscribers_count": 0}
    shown["has_pull_requests"] = repo.options["has_pull_requests"]
    if repo.parent:
        shown |= dict.fromkeys(("parent", "source"), repository(repo.parent))
    return shown | repo.options | repo.message_options if settings else shown
