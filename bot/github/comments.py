"""Comments on issues and pull requests, and reactions to them."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import AliasPath, AwareDatetime, Field

from bot.github.api import expected, found
from bot.github.client import RepoApi
from bot.github.repositories import none_if_switched_off
from bot.github.shapes import Login, Shape, Text

Reaction = Literal["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]
_SAVING = timedelta(seconds=1)
"""GitHub may stamp a new comment as updated in the second after it was created."""


class Comment(Shape):
    id: int
    node_id: str
    user: Login
    body: Text = ""
    html_url: str
    issue_url: str
    created_at: AwareDatetime
    updated_at: AwareDatetime
    reacted: int = Field(0, validation_alias=AliasPath("reactions", "total_count"))

    @property
    def number(self) -> int:
        """Its issue or pull request."""
        return int(self.issue_url.rpartition("/")[2])

    @property
    def edited(self) -> bool:
        return self.updated_at - self.created_at > _SAVING


class _Reaction(Shape):
    user: Login
    content: str


async def list_on(repo: RepoApi, number: int, since: datetime | None = None) -> list[Comment]:
    """Oldest first. With `since`, those that were written or edited in that second or later."""
    query = {"since": _just_before(since)} if since else None
    return await repo.api.get_all(repo.path("issues", number, "comments"), Comment, query)


async def reactions_by(repo: RepoApi, comment: int, login: str) -> set[str]:
    path = repo.path("issues/comments", comment, "reactions")
    given = await expected(repo.api.get_all(path, _Reaction))
    return {each.content for each in given if each.user == login}


async def list_since(repo: RepoApi, since: datetime, page_size: int = 30) -> list[Comment]:
    """The whole repository's, newest first.

    GitHub's own `since` would change the address each time, and so waste the ETag.
    """
    listing = repo.api.get_all(
        repo.path("issues/comments"),
        Comment,
        {"sort": "created", "direction": "desc"},
        until=lambda each: each.created_at < since,
        page_size=page_size,
    )
    return await none_if_switched_off(repo, listing)


async def list_updated(repo: RepoApi, since: datetime, limit: int) -> list[Comment]:
    """The whole repository's first that were written or edited in that second or later."""
    query = {"sort": "updated", "direction": "asc", "since": _just_before(since)}
    listing = repo.api.get_all(repo.path("issues/comments"), Comment, query, limit=limit)
    return await none_if_switched_off(repo, listing)


def _just_before(moment: datetime) -> str:
    return f"{moment.astimezone(UTC) - _SAVING:%Y-%m-%dT%H:%M:%SZ}"


async def create(repo: RepoApi, number: int, body: str) -> Comment:
    path = repo.path("issues", number, "comments")
    return await repo.api.send("POST", path, Comment, {"body": body})


async def edit(repo: RepoApi, comment: int, body: str) -> Comment:
    """Raises `NotFound` if someone has deleted it."""
    path = repo.path("issues/comments", comment)
    return await repo.api.send("PATCH", path, Comment, {"body": body}, safe=True)


async def delete(repo: RepoApi, comment: int) -> None:
    await found(repo.api.send("DELETE", repo.path("issues/comments", comment), object, safe=True))


async def react(repo: RepoApi, comment: int, reaction: Reaction) -> None:
    """Does nothing if the reaction is there already, or the comment is gone."""
    path = repo.path("issues/comments", comment, "reactions")
    await found(repo.api.send("POST", path, object, {"content": reaction}, safe=True))
