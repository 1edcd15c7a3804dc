"""Comments on issues and pull requests, and reactions to them."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import AwareDatetime

from bot.github.api import found
from bot.github.client import RepoApi
from bot.github.repositories import none_if_switched_off
from bot.github.shapes import Login, Shape, Text

Reaction = Literal["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]
_SAVING = timedelta(seconds=1)
"""GitHub may stamp a new comment as updated in the second after it was created."""


class Comment(Shape):
    id: int
    user: Login
    body: Text = ""
    html_url: str
    issue_url: str
    created_at: AwareDatetime
    updated_at: AwareDatetime

    @property
    def number(self) -> int:
        """Its issue or pull request."""
        return int(self.issue_url.rpartition("/")[2])

    @property
    def edited(self) -> bool:
        return self.updated_at - self.created_at > _SAVING


async def list_on(repo: RepoApi, number: int) -> list[Comment]:
    """Oldest first."""
    return await repo.api.get_all(repo.path("issues", number, "comments"), Comment)


async def list_since(repo: RepoApi, since: datetime) -> list[Comment]:
    """The whole repository's, newest first.

    GitHub's own `since` would change the address each time, and so waste the ETag.
    """
    listing = repo.api.get_all(
        repo.path("issues/comments"),
        Comment,
        {"sort": "created", "direction": "desc"},
        until=lambda each: each.created_at < since,
        page_size=30,
    )
    return await none_if_switched_off(repo, listing)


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
