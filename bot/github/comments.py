"""Reads and writes comments on issues, pull requests and commits, and reactions to them."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import AliasPath, AwareDatetime, Field

from bot.github.api import expect_found, none_if_missing
from bot.github.client import RepoApi
from bot.github.models import GHOST, GitHubModel, Login, Text
from bot.github.repositories import empty_if_pulls_disabled
from rules.keys import Sha

Reaction = Literal["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]
_CLOCK_SLACK = timedelta(seconds=1)
"""GitHub may stamp a new comment as updated in the second after it was created."""
_LAST_EDIT = (
    "query($id: ID!) { node(id: $id) { ... on Comment { lastEditedAt editor { login } } } }"
)


class LastEdit(GitHubModel):
    """When a comment was last edited, and by whom."""

    at: AwareDatetime | None = Field(validation_alias=AliasPath("node", "lastEditedAt"))
    """None if it was never edited."""
    by: Login = Field(GHOST, validation_alias=AliasPath("node", "editor"))


async def last_edit(repo: RepoApi, node_id: str) -> LastEdit:
    return await repo.api.graphql(_LAST_EDIT, LastEdit, id=node_id)


class CommitComment(GitHubModel):
    """A comment on a commit."""

    id: int
    user: Login
    body: Text


async def list_on_commit(repo: RepoApi, commit: Sha) -> list[CommitComment]:
    return await repo.api.get_all(repo.path("commits", commit, "comments"), CommitComment)


async def create_on_commit(repo: RepoApi, commit: Sha, body: str) -> CommitComment:
    path = repo.path("commits", commit, "comments")
    return await repo.api.send("POST", path, CommitComment, {"body": body})


class IssueComment(GitHubModel):
    """A comment on an issue or pull request."""

    id: int
    node_id: str
    user: Login
    body: Text = ""
    html_url: str
    issue_url: str
    created_at: AwareDatetime
    updated_at: AwareDatetime
    reaction_count: int = Field(0, validation_alias=AliasPath("reactions", "total_count"))

    @property
    def number(self) -> int:
        """Its issue or pull request."""
        return int(self.issue_url.rpartition("/")[2])

    @property
    def edited(self) -> bool:
        return self.updated_at - self.created_at > _CLOCK_SLACK


class _Reaction(GitHubModel):
    user: Login
    content: str


async def list_on(repo: RepoApi, number: int, since: datetime | None = None) -> list[IssueComment]:
    """Oldest first. With `since`, those that were written or edited in that second or later."""
    query = {"since": _just_before(since)} if since else None
    return await repo.api.get_all(repo.path("issues", number, "comments"), IssueComment, query)


async def reactions_by(repo: RepoApi, comment: int, login: str) -> set[str]:
    path = repo.path("issues/comments", comment, "reactions")
    given = await expect_found(repo.api.get_all(path, _Reaction))
    return {each.content for each in given if each.user == login}


async def list_since(repo: RepoApi, since: datetime, page_size: int = 30) -> list[IssueComment]:
    """The whole repository's comments, newest first.

    GitHub's own `since` would change the address each time, and so waste the ETag.
    """
    listing = repo.api.get_all(
        repo.path("issues/comments"),
        IssueComment,
        {"sort": "created", "direction": "desc"},
        until=lambda each: each.created_at < since,
        page_size=page_size,
    )
    return await empty_if_pulls_disabled(repo, listing)


async def list_updated(
    repo: RepoApi, since: datetime, limit: int | None = None
) -> list[IssueComment]:
    """The repository's first comments that were written or edited in that second or later."""
    query = {"sort": "updated", "direction": "asc", "since": _just_before(since)}
    listing = repo.api.get_all(repo.path("issues/comments"), IssueComment, query, limit=limit)
    return await empty_if_pulls_disabled(repo, listing)


def _just_before(moment: datetime) -> str:
    return f"{moment.astimezone(UTC) - _CLOCK_SLACK:%Y-%m-%dT%H:%M:%SZ}"


async def create(repo: RepoApi, number: int, body: str) -> IssueComment:
    path = repo.path("issues", number, "comments")
    return await repo.api.send("POST", path, IssueComment, {"body": body})


async def edit(repo: RepoApi, comment: int, body: str) -> IssueComment:
    """Raises `NotFound` if someone has deleted it."""
    path = repo.path("issues/comments", comment)
    return await repo.api.send("PATCH", path, IssueComment, {"body": body}, safe=True)


async def delete(repo: RepoApi, comment: int) -> None:
    path = repo.path("issues/comments", comment)
    await none_if_missing(repo.api.send("DELETE", path, object, safe=True))


async def react(repo: RepoApi, comment: int, reaction: Reaction) -> None:
    """Does nothing if the reaction is there already, or the comment is gone."""
    path = repo.path("issues/comments", comment, "reactions")
    await none_if_missing(repo.api.send("POST", path, object, {"content": reaction}, safe=True))
