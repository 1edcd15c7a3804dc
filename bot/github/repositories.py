"""Reads repositories' settings, and who may write to them."""

import re
from collections.abc import Awaitable
from dataclasses import fields
from enum import StrEnum
from urllib.parse import quote

from bot.github.api import Value, expect_found, none_if_missing
from bot.github.apps import RepositorySummary
from bot.github.client import RepoApi
from bot.github.errors import Forbidden, NotFound, TransientRefusal
from bot.github.models import GitHubModel, NestedId
from rules.train.merge_settings import MergeSettings

_FULL_NAME = re.compile(r"[\w-]+/(?!\.\.?$)[\w.-]+", re.ASCII)


class RepositorySettings(RepositorySummary):
    """A repository, with the settings that lists leave out."""

    has_pull_requests: bool = True
    # GitHub shows these only to an identity that may write.
    allow_merge_commit: bool = True
    allow_squash_merge: bool = True
    allow_rebase_merge: bool = True
    squash_merge_commit_title: str | None = None
    squash_merge_commit_message: str | None = None
    merge_commit_title: str | None = None
    merge_commit_message: str | None = None
    delete_branch_on_merge: bool | None = None

    @property
    def merge_settings(self) -> MergeSettings:
        names = {each.name for each in fields(MergeSettings)}
        return MergeSettings(**self.model_dump(include=names, exclude_none=True))

    @property
    def merge_methods(self) -> tuple[str, ...]:
        allowed = {
            "merge": self.allow_merge_commit,
            "squash": self.allow_squash_merge,
            "rebase": self.allow_rebase_merge,
        }
        return tuple(method for method in allowed if allowed[method])


class Permission(StrEnum):
    """Someone's access to a repository. GitHub folds maintain into write, and triage into read."""

    ADMIN = "admin"
    WRITE = "write"
    READ = "read"
    NONE = "none"

    @property
    def can_write(self) -> bool:
        return self in (Permission.ADMIN, Permission.WRITE)


class Collaborator(GitHubModel):
    """A user's id, and their access to a repository."""

    permission: Permission
    user: NestedId = None


async def get(repo: RepoApi) -> RepositorySettings:
    """Follows a rename, so the name may differ. If the old name was reused, the id does."""
    return await repo.api.get(repo.path(), RepositorySettings)


async def get_if_readable(repo: RepoApi) -> RepositorySettings | None:
    """For a name that someone typed. An installation reads its own and all public repositories."""
    if not _FULL_NAME.fullmatch(repo.full_name):
        return None
    try:
        seen = await none_if_missing(get(repo))
        if seen is None and await repo.api.credentials.wait_before_retry(1):
            return await none_if_missing(get(repo))
    except Forbidden:
        return None
    except TransientRefusal as error:
        if "not accessible by integration" not in error.reason:
            raise
        return None
    return seen


async def empty_if_pulls_disabled(repo: RepoApi, listing: Awaitable[list[Value]]) -> list[Value]:
    """Lists give 404 where pull requests are switched off, as if the repository were gone."""
    try:
        return await listing
    except NotFound as error:
        if (await expect_found(get(repo))).has_pull_requests:
            raise TransientRefusal.of(error) from None
        return []


async def confirm_missing(repo: RepoApi, error: NotFound, witness: str) -> None:
    """Believe a 404 only if the path `witness` is missing too, while the repository is there."""
    if error.status == 410:
        return
    if await none_if_missing(repo.api.get(witness, object)) is not None:
        raise TransientRefusal.of(error)
    await expect_found(get(repo))


async def permission(repo: RepoApi, login: str) -> Permission:
    path = repo.path("collaborators", login, "permission")
    try:
        return (await repo.api.get(path, Collaborator)).permission
    except NotFound as error:
        if "is not a user" not in error.reason:
            await confirm_missing(repo, error, f"/users/{quote(login, safe='')}")
        return Permission.NONE
