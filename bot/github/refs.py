"""Branches. They are moved with git, which can guard the old commit; the API cannot."""

from pydantic import AliasPath, AwareDatetime, Field

from bot.github.api import expected, found
from bot.github.client import RepoApi
from bot.github.errors import Conflict, NotFound, RefusedForNow
from bot.github.shapes import Login, Shape
from rules.keys import Sha


class _Ref(Shape):
    ref: str
    sha: Sha = Field(validation_alias=AliasPath("object", "sha"))


class Push(Shape):
    ref: str
    after: Sha
    actor: Login
    timestamp: AwareDatetime


async def tip(repo: RepoApi, branch: str) -> Sha | None:
    try:
        one = await found(repo.api.get(repo.path("git/ref/heads", branch), _Ref))
        if one is None:  # Unlike a 404, a list that lacks it is an answer.
            path = repo.path("git/matching-refs/heads", branch)
            alike = await expected(repo.api.get(path, tuple[_Ref, ...]))
            one = next((each for each in alike if each.ref == f"refs/heads/{branch}"), None)
    except Conflict:  # The repository is empty.
        return None
    return one.sha if one else None


async def recent_pushes(repo: RepoApi) -> list[Push]:
    """The last hundred, newest first. Older servers do not keep this list."""
    try:
        return await repo.api.get_all(repo.path("activity"), Push, limit=100)
    except Conflict:  # The repository is empty.
        return []
    except NotFound as error:
        if repo.api.is_older_than(3, 12):
            return []
        raise RefusedForNow.of(error) from None
