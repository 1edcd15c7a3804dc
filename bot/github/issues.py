"""Reads issues and writes labels. To this part of the API, a pull request is an issue too."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime

from bot.github.client import RepoApi
from bot.github.errors import InvalidRequest, NotFound
from bot.github.models import GHOST, GitHubModel, Labels, Login, Text
from bot.github.repositories import confirm_missing, empty_if_pulls_disabled
from rules.issues import IssueFacts, IssueState
from rules.keys import PullKey

_CLOSED_AS = {
    None: IssueState.COMPLETED,
    "completed": IssueState.COMPLETED,
    "duplicate": IssueState.DUPLICATE,
}
"""Issues that were closed before GitHub kept reasons have none."""


class GitHubIssue(GitHubModel):
    """An issue or pull request, as the issues API reports it."""

    number: int
    title: Text
    body: Text = ""
    user: Login
    state: Literal["open", "closed"]
    state_reason: str | None = None
    closed_by: Login = GHOST
    labels: Labels
    repository_url: str
    updated_at: AwareDatetime
    pull_request: GitHubModel | None = None

    @property
    def is_pull(self) -> bool:
        return self.pull_request is not None


async def get(repo: RepoApi, number: int) -> GitHubIssue | None:
    """None if there never was one, or it was deleted or moved to another repository."""
    try:
        issue = await repo.api.get(repo.path("issues", number), GitHubIssue)
    except NotFound as error:
        await confirm_missing(repo, error, repo.path("issues", number, "comments"))
        return None
    if issue.number != number:
        return None
    return issue if issue.repository_url.lower().endswith(f"/{repo.full_name.lower()}") else None


async def read_state(repo: RepoApi, key: PullKey) -> IssueFacts:
    found = await get(repo, key.number)
    if found is None:
        return IssueFacts(key, IssueState.GONE)
    if found.state == "open":
        return IssueFacts(key, IssueState.OPEN, found.title, found.user)
    state = _CLOSED_AS.get(found.state_reason, IssueState.NOT_PLANNED)
    closer = "" if found.closed_by == GHOST else found.closed_by
    return IssueFacts(key, state, found.title, found.user, closer)


async def list_updated(
    repo: RepoApi,
    *,
    state: Literal["open", "all"] = "all",
    since: datetime | None = None,
    limit: int | None = None,
) -> list[GitHubIssue]:
    """Pull requests too; the most recently updated first."""
    listing = repo.api.get_all(
        repo.path("issues"),
        GitHubIssue,
        {"state": state, "sort": "updated", "direction": "desc"},
        until=lambda each: since is not None and each.updated_at < since,
        limit=limit,
    )
    return await empty_if_pulls_disabled(repo, listing)


async def close(repo: RepoApi, number: int) -> None:
    fields = {"state": "closed", "state_reason": "completed"}
    await repo.api.send("PATCH", repo.path("issues", number), object, fields, safe=True)


async def assign(repo: RepoApi, number: int, login: str) -> None:
    """GitHub passes over a person who cannot be assigned there."""
    path = repo.path("issues", number, "assignees")
    await repo.api.send("POST", path, object, {"assignees": [login]}, safe=True)


async def add_labels(repo: RepoApi, number: int, labels: Sequence[str]) -> None:
    path = repo.path("issues", number, "labels")
    await repo.api.send("POST", path, object, {"labels": list(labels)}, safe=True)


async def remove_label(repo: RepoApi, number: int, name: str) -> None:
    """Raises `NotFound` if it is not on."""
    await repo.api.send("DELETE", repo.path("issues", number, "labels", name), object)


class _Label(GitHubModel):
    name: str


async def has_label(repo: RepoApi, name: str) -> bool:
    """Whether the repository has a label of that name, in any case."""
    listed = await repo.api.get_all(repo.path("labels"), _Label)
    return any(each.name.lower() == name.lower() for each in listed)


async def create_label(repo: RepoApi, name: str, color: str, description: str) -> None:
    """Leaves one of that name as it is."""
    fields = {"name": name, "color": color, "description": description}
    try:
        await repo.api.send("POST", repo.path("labels"), object, fields, safe=True)
    except InvalidRequest as error:
        if "already_exists" not in str(error.body):
            raise
