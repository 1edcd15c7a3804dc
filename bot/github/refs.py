"""Branches. They are moved with git, which can guard the old commit; the API cannot."""

from pydantic import AliasPath, AwareDatetime, Field

from bot.github.client import RepoApi
from bot.github.errors import Conflict, Forbidden, NotFound
from bot.github.shapes import Login, Shape
from rules.keys import Sha


class _Ref(Shape):
    sha: Sha = Field(validation_alias=AliasPath("object", "sha"))


class Push(Shape):
    ref: str
    after: Sha
    actor: Login
    timestamp: AwareDatetime


async def tip(repo: RepoApi, branch: str) -> Sha | None:
    try:
        return (await repo.api.get(repo.path("git/ref/heads", branch), _Ref)).sha
    except (NotFound, Conflict):  # 409: the repository is empty.
        return None


async def recent_pushes(repo: RepoApi) -> list[Push]:
    """The last hundred, newest first. Older servers do not keep this list."""
    try:
        return await repo.api.get_all(repo.path("activity"), Push, limit=100)
    except (Conflict, Forbidden, NotFound):
        return []
