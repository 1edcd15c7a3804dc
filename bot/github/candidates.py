"""What the train asks of GitHub besides CI, protection and merging."""

from contextlib import suppress

from bot.github.client import RepoApi
from bot.github.errors import Forbidden, Invalid, NotFound
from bot.github.shapes import Shape


class _Member(Shape):
    login: str


async def delete_branch(repo: RepoApi, name: str) -> None:
    with suppress(NotFound, Invalid):  # 422: it is gone already.
        await repo.api.send("DELETE", repo.path("git/refs/heads", name), object, safe=True)


async def has_review_threads(repo: RepoApi, number: int) -> bool:
    """REST does not say whether they are resolved."""
    path = repo.path("pulls", number, "comments")
    return bool(await repo.api.get_all(path, Shape, limit=1))


async def team_members(repo: RepoApi, organization: str, slug: str) -> frozenset[str] | None:
    """In lower case. None unless the App has the organization's Members permission."""
    try:
        members = await repo.api.get_all(f"/orgs/{organization}/teams/{slug}/members", _Member)
    except (Forbidden, NotFound):
        return None
    return frozenset(member.login.lower() for member in members)
