"""Reviews of a pull request."""

from pydantic import AliasPath, AwareDatetime, Field

from bot.github import repositories
from bot.github.api import expected
from bot.github.client import RepoApi
from bot.github.shapes import Login, Shape, Text
from rules.keys import Sha

_CAN_PUSH = (
    "query($id: ID!) { node(id: $id) { ... on PullRequestReview { authorCanPushToRepository } } }"
)


class Review(Shape):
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


class _Author(Shape):
    can_push: bool = Field(validation_alias=AliasPath("node", "authorCanPushToRepository"))


async def list_on(repo: RepoApi, number: int) -> list[Review]:
    """Oldest first."""
    return await expected(repo.api.get_all(repo.path("pulls", number, "reviews"), Review))


async def counts(repo: RepoApi, author: str, node_id: str) -> bool:
    """Whether the merge button heeds this review: its author, person or App, may write now."""
    if not author.endswith("[bot]"):
        return (await repositories.permission(repo, author)).can_write
    # An App is no collaborator, and REST does not show what its installation may do.
    return (await repo.api.query(_CAN_PUSH, _Author, id=node_id)).can_push
