"""Reads a pull request's reviews and review threads, and the members of teams."""

from pydantic import AliasPath, AwareDatetime, Field

from bot.github import repositories
from bot.github.api import expect_found
from bot.github.client import RepoApi
from bot.github.errors import NotFound, TransientRefusal
from bot.github.models import GitHubModel, Login, Text
from rules.keys import Sha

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
_CAN_PUSH = (
    "query($id: ID!) { node(id: $id) { ... on PullRequestReview { authorCanPushToRepository } } }"
)


class _Thread(GitHubModel):
    resolved: bool = Field(validation_alias="isResolved")


class _Threads(GitHubModel):
    threads: tuple[_Thread, ...] = Field(validation_alias=AliasPath(*_PAGE, "nodes"))
    more: bool = Field(validation_alias=AliasPath(*_PAGE, "pageInfo", "hasNextPage"))
    cursor: str | None = Field(validation_alias=AliasPath(*_PAGE, "pageInfo", "endCursor"))


class _Member(GitHubModel):
    login: str


class _Team(GitHubModel):
    slug: str


async def has_unresolved_threads(repo: RepoApi, number: int) -> bool:
    """Only GraphQL says whether they are resolved. REST says for free that there are none."""
    path = repo.path("pulls", number, "comments")
    if not await expect_found(repo.api.get_all(path, GitHubModel, limit=1)):
        return False
    (owner, name), after = repo.full_name.split("/"), None
    while True:
        page = await repo.api.graphql(
            _THREADS, _Threads, owner=owner, name=name, number=number, after=after
        )
        unresolved = not all(each.resolved for each in page.threads)
        if unresolved or not page.more:
            return unresolved
        after = page.cursor


async def team_members(repo: RepoApi, organization: str, slug: str) -> frozenset[str] | None:
    """Lower-case logins. None without the Members permission, or if the owner has no such team."""
    owner = repo.full_name.partition("/")[0]
    if organization.lower() != owner.lower():
        return None
    teams = f"/orgs/{organization}/teams"
    try:
        members = await repo.api.get_all(f"{teams}/{slug}/members", _Member)
    except (NotFound, TransientRefusal) as error:
        if repo.api.credentials.lacks_permission("members"):
            return None
        if any(each.slug == slug for each in await expect_found(repo.api.get_all(teams, _Team))):
            raise TransientRefusal.of(error) from None
        return None
    return frozenset(member.login.lower() for member in members)


class PullReview(GitHubModel):
    """A review of a pull request."""

    id: int
    node_id: str
    user: Login
    body: Text
    state: str
    """APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED or PENDING."""
    commit_id: Sha | None
    html_url: str
    submitted_at: AwareDatetime | None = None
    """None while it is pending."""


class _Author(GitHubModel):
    can_push: bool = Field(validation_alias=AliasPath("node", "authorCanPushToRepository"))


async def list_on(repo: RepoApi, number: int) -> list[PullReview]:
    """Oldest first."""
    return await expect_found(repo.api.get_all(repo.path("pulls", number, "reviews"), PullReview))


async def author_can_push(repo: RepoApi, author: str, node_id: str) -> bool:
    """Whether the merge button heeds this review: its author, person or App, may write now."""
    if not author.endswith("[bot]"):
        return (await repositories.permission(repo, author)).can_write
    # An App is no collaborator, and REST does not show what its installation may do.
    return (await repo.api.graphql(_CAN_PUSH, _Author, id=node_id)).can_push
