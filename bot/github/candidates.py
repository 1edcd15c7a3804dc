"""What the train asks of GitHub besides CI, protection and merging."""

from contextlib import suppress

from bot.github.api import expected
from bot.github.client import RepoApi
from bot.github.errors import Invalid, NotFound, RefusedForNow
from bot.github.shapes import Shape


class _Member(Shape):
    login: str


class _Team(Shape):
    slug: str


async def delete_branch(repo: RepoApi, name: str) -> None:
    with suppress(NotFound, Invalid):  # 422: it is gone already.
        await repo.api.send("DELETE", repo.path("git/refs/heads", name), object, safe=True)


async def has_review_threads(repo: RepoApi, number: int) -> bool:
    """REST does not say whether they are resolved."""
    path = repo.path("pulls", number, "comments")
    return bool(await expected(repo.api.get_all(path, Shape, limit=1)))


async def team_members(repo: RepoApi, organization: str, slug: str) -> frozenset[str] | None:
    """In lower case. None without the Members permission, or if the owner has no such team."""
    owner = repo.full_name.partition("/")[0]
    if organization.lower() != owner.lower():
        return None
    teams = f"/orgs/{organization}/teams"
    try:
        members = await repo.api.get_all(f"{teams}/{slug}/members", _Member)
    except (NotFound, RefusedForNow) as error:
        if repo.api.credentials.lacks("members"):
            return None
        if any(each.slug == slug for each in await expected(repo.api.get_all(teams, _Team))):
            raise RefusedForNow.of(error) from None
        return None
    return frozenset(member.login.lower() for member in members)
