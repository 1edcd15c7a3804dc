"""What has lately happened to pull requests."""

from datetime import datetime

from bot.github.client import RepoApi
from bot.github.pulls import PullRequest
from bot.github.repositories import none_if_switched_off


async def list_updated(repo: RepoApi, since: datetime | None) -> list[PullRequest]:
    """In any state; the most recently updated first."""
    listing = repo.api.get_all(
        repo.path("pulls"),
        PullRequest,
        {"state": "all", "sort": "updated", "direction": "desc"},
        until=lambda each: since is not None and each.updated_at < since,
        page_size=30,
    )
    return await none_if_switched_off(repo, listing)
