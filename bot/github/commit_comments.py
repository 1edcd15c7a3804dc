"""Comments on a commit, which reach someone who pushed with no pull request."""

from bot.github.client import RepoApi
from bot.github.shapes import Login, Shape, Text
from rules.keys import Sha


class CommitComment(Shape):
    id: int
    user: Login
    body: Text


async def list_on(repo: RepoApi, commit: Sha) -> list[CommitComment]:
    return await repo.api.get_all(repo.path("commits", commit, "comments"), CommitComment)


async def create(repo: RepoApi, commit: Sha, body: str) -> CommitComment:
    path = repo.path("commits", commit, "comments")
    return await repo.api.send("POST", path, CommitComment, {"body": body})
