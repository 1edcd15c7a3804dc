"""Reads and deletes branches. They are moved with git, as the API cannot guard the old commit."""

from contextlib import suppress

from pydantic import AliasPath, AwareDatetime, Field

from bot.github.api import expect_found, none_if_missing
from bot.github.client import RepoApi
from bot.github.errors import InvalidRequest, NotFound, StateConflict, TransientRefusal
from bot.github.models import GitHubModel, Login
from rules.keys import Sha

_GITHUB_ITSELF = "noreply@github.com"


class _Commit(GitHubModel):
    author: str | None = Field(None, validation_alias=AliasPath("author", "login"))
    committer: str | None = Field(None, validation_alias=AliasPath("committer", "login"))
    committer_email: str = Field("", validation_alias=AliasPath("commit", "committer", "email"))


async def commit_authors(repo: RepoApi, commit: Sha) -> frozenset[str | None]:
    """Its author's and its committer's logins. None stands for an address of no account."""
    found = await expect_found(repo.api.get(repo.path("commits", commit), _Commit))
    on_the_web = found.committer_email == _GITHUB_ITSELF
    return frozenset([found.author] if on_the_web else [found.author, found.committer])


class _Ref(GitHubModel):
    ref: str
    sha: Sha = Field(validation_alias=AliasPath("object", "sha"))


class PushActivity(GitHubModel):
    """One move of a ref, from the repository's activity log."""

    ref: str
    before: Sha
    after: Sha
    actor: Login
    timestamp: AwareDatetime


class ListedBranch(GitHubModel):
    """A branch, as lists show it."""

    name: str
    protected: bool


async def list_branches(repo: RepoApi) -> list[ListedBranch]:
    return await expect_found(repo.api.get_all(repo.path("branches"), ListedBranch))


async def branch_tip(repo: RepoApi, branch: str) -> Sha | None:
    try:
        one = await none_if_missing(repo.api.get(repo.path("git/ref/heads", branch), _Ref))
        if one is None:  # Unlike a 404, a list that lacks it is an answer.
            path = repo.path("git/matching-refs/heads", branch)
            alike = await expect_found(repo.api.get(path, tuple[_Ref, ...]))
            one = next((each for each in alike if each.ref == f"refs/heads/{branch}"), None)
    except StateConflict:  # The repository is empty.
        return None
    return one.sha if one else None


async def delete_branch(repo: RepoApi, name: str) -> None:
    with suppress(NotFound, InvalidRequest):  # 422: it is gone already.
        await repo.api.send("DELETE", repo.path("git/refs/heads", name), object, safe=True)


async def recent_pushes(repo: RepoApi) -> list[PushActivity]:
    """The last hundred, newest first. Older servers do not keep this list."""
    try:
        return await repo.api.get_all(repo.path("activity"), PushActivity, limit=100)
    except StateConflict:  # The repository is empty.
        return []
    except NotFound as error:
        if repo.api.is_older_than(3, 12):
            return []
        raise TransientRefusal.of(error) from None
