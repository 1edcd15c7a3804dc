"""Creates tags and releases, and reads releases."""

from pydantic import Field

from bot.github.api import expect_found, none_if_missing
from bot.github.client import RepoApi
from bot.github.models import GitHubModel, Login, Text
from rules.keys import Sha

_LATEST = 1000


class GitHubRelease(GitHubModel):
    """A release, as GitHub reports it."""

    tag: Text = Field(validation_alias="tag_name")
    author: Login
    body: Text = ""
    draft: bool
    prerelease: bool
    html_url: str


async def create_tag(repo: RepoApi, tag: str, commit: Sha) -> None:
    """GitHub refuses it if the tag exists, so this can never move one."""
    fields = {"ref": f"refs/tags/{tag}", "sha": commit}
    await repo.api.send("POST", repo.path("git/refs"), object, fields)


async def create(
    repo: RepoApi, tag: str, commit: Sha, body: str, *, prerelease: bool
) -> GitHubRelease:
    """`legacy` leaves "Latest" to the highest version, so a fix of an old line does not take it."""
    fields = {"tag_name": tag, "target_commitish": commit, "name": tag, "body": body}
    flags = {"prerelease": prerelease, "make_latest": "false" if prerelease else "legacy"}
    return await repo.api.send("POST", repo.path("releases"), GitHubRelease, fields | flags)


async def get(repo: RepoApi, tag: str) -> GitHubRelease | None:
    """The published release of that tag."""
    return await none_if_missing(repo.api.get(repo.path_to("releases/tags", tag), GitHubRelease))


async def list_published(repo: RepoApi) -> list[GitHubRelease]:
    listed = await expect_found(
        repo.api.get_all(repo.path("releases"), GitHubRelease, limit=_LATEST)
    )
    return [each for each in listed if not each.draft]
