"""Branches. They are moved with git, which can guard the old commit; the API cannot."""

from pydantic import AliasPath, Field

from bot.github.client import RepoApi
from bot.github.errors import Conflict, NotFound
from bot.github.shapes import Shape
from rules.keys import Sha


class _Ref(Shape):
    ref: str
    sha: Sha = Field(validation_alias=AliasPath("object", "sha"))


async def tip(repo: RepoApi, branch: str) -> Sha | None:
    try:
        return (await repo.api.get(repo.path("git/ref/heads", branch), _Ref)).sha
    except (NotFound, Conflict):  # 409: the repository is empty.
        return None


async def tips(repo: RepoApi) -> dict[str, Sha]:
    """Every branch, in one request: this list has no pages."""
    try:
        found = await repo.api.get(repo.path("git/matching-refs/heads"), tuple[_Ref, ...])
    except Conflict:
        return {}
    prefix = "refs/heads/"
    return {ref.ref.removeprefix(prefix): ref.sha for ref in found if ref.ref.startswith(prefix)}
