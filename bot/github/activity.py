"""Reads when things happened, by GitHub's clock, as a commit's own dates can be forged."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import AliasPath, AwareDatetime, Field

from bot.github import repositories
from bot.github.api import expect_found
from bot.github.client import RepoApi
from bot.github.errors import GitHubError, RateLimited
from bot.github.models import GHOST, GitHubModel, Login
from bot.github.refs import PushActivity
from rules.keys import Branch, Sha
from rules.pulls import BranchPush, LabelEvent, Retarget

LATEST_PUSHES = 100


class _Opened(GitHubModel):
    created_at: AwareDatetime


class IssueEvent(GitHubModel):
    """An event of an issue or pull request, such as `closed`."""

    id: int
    event: str
    label: str = Field("", validation_alias=AliasPath("label", "name"))
    actor: Login = GHOST
    created_at: AwareDatetime


async def pushes_to(repo: RepoApi, branch: Branch) -> list[BranchPush] | None:
    """The latest pushes, newest first. None if GitHub does not tell, as of a private fork."""
    query = {"ref": f"refs/heads/{branch.name}"}
    try:
        listed = await repo.api.get_all(
            repo.path("activity"), PushActivity, query, limit=LATEST_PUSHES
        )
        # A fork's owner can give its name to another repository.
        if (await repositories.get(repo)).id != branch.repo:
            return None
    except GitHubError as error:
        if isinstance(error, RateLimited) or error.status not in (403, 404, 409, 451):
            raise
        return None
    return [
        BranchPush(_commit(it.before), _commit(it.after), it.timestamp, it.actor) for it in listed
    ]


def _commit(sha: Sha) -> Sha | None:
    return sha if sha.strip("0") else None


async def opened_at(repo: RepoApi, number: int) -> datetime:
    return (await expect_found(repo.api.get(repo.path("pulls", number), _Opened))).created_at


@dataclass(frozen=True, slots=True)
class Timeline:
    """What a pull request's events say of its closings and its labels."""

    closed_at: tuple[datetime, ...]
    labels: tuple[LabelEvent, ...]
    """Oldest first, which GitHub does not promise."""


async def timeline(repo: RepoApi, number: int) -> Timeline:
    events = sorted(await _events(repo, number), key=lambda it: (it.created_at, it.id))
    labels = (
        LabelEvent(it.id, it.label.lower(), it.event == "labeled", it.actor, it.created_at)
        for it in events
        if it.event in ("labeled", "unlabeled")
    )
    return Timeline(tuple(it.created_at for it in events if it.event == "closed"), tuple(labels))


async def events_since(repo: RepoApi, number: int, since: datetime) -> list[IssueEvent]:
    """The events of that second, or later."""
    return [each for each in await _events(repo, number) if each.created_at >= since]


async def retargets(repo: RepoApi, number: int) -> list[Retarget]:
    """Without those that GitHub made itself, as a parent's branch was deleted."""
    events = await _events(repo, number)
    return [Retarget(it.actor, it.created_at) for it in events if it.event == "base_ref_changed"]


async def _events(repo: RepoApi, number: int) -> list[IssueEvent]:
    return await expect_found(repo.api.get_all(repo.path("issues", number, "events"), IssueEvent))
