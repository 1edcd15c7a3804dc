"""Reviews of a pull request."""

from pydantic import AwareDatetime

from bot.github.client import RepoApi
from bot.github.shapes import Login, Shape, Text
from rules.keys import Sha


class Review(Shape):
    id: int
    user: Login
    body: Text
    state: str
    """APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED or PENDING."""
    commit_id: Sha | None
    html_url: str
    submitted_at: AwareDatetime | None = None
    """None while it is pending."""


async def list_on(repo: RepoApi, number: int) -> list[Review]:
    """Oldest first."""
    return await repo.api.get_all(repo.path("pulls", number, "reviews"), Review)
