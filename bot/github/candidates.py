"""What the train asks of GitHub besides CI, protection and merging."""

from contextlib import suppress

from pydantic import AliasPath, Field

from bot.github.api import expected
from bot.github.client import RepoApi
from bot.github.errors import Invalid, NotFound, RefusedForNow
from bot.github.shapes import Shape

_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        nodes { isResolved }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}"""
_PAGE = ("repository", "pullRequest", "reviewThreads")


class _Thread(Shape):
    resolved: bool = Field(validation_alias="isResolved")


class _Threads(Shape):
    threads: tuple[_Thread, ...] = Field(validation_alias=AliasPath(*_PAGE, "nodes"))
    more: bool = Field(validation_alias=AliasPath(*_PAGE, "pageInfo", "hasNextPage"))
    cursor: str | None = Field(validation_alias=AliasPath(*_PAGE, "pageInfo", "endCursor"))


class _Member(Shape):
    login: str


class _Team(Shape):
    slug: str


async def delete_branch(repo: RepoApi, name: str) -> None:
    with suppress(NotFound, Invalid):  # 422: it is gone already.
        await repo.api.send("DELETE", repo.path("git/refs/heads", name), object, safe=True)


async def has_unresolved_threads(repo: RepoApi, number: int) -> bool:
    """Only GraphQL says whether they are resolved. REST says for free that there are none."""
    if not await expected(repo.api.get_all(repo.path("pulls", number, "comments"), Shape, limit=1)):
        return False
    (owner, name), after = repo.full_name.split("/"), None
    while True:
        page = await repo.api.query(
            _THREADS, _Threads, owner=owner, name=name, number=number, after=after
        )
        unresolved = not all(each.resolved for each in page.threads)
        if unresolved or not page.more:
            return unresolved
        after = page.cursor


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
