"""Repositories, and who may write to them."""

import re
from collections.abc import Awaitable
from enum import StrEnum
from urllib.parse import quote

from bot.github.api import Value, expected, found
from bot.github.apps import HeldRepository
from bot.github.client import RepoApi
from bot.github.errors import Forbidden, NotFound, RefusedForNow
from bot.github.shapes import Shape

_FULL_NAME = re.compile(r"[\w-]+/(?!\.\.?$)[\w.-]+", re.ASCII)


class Repository(HeldRepository):
    has_pull_requests: bool = True
    # GitHub shows these only to an identity that may write.
    allow_merge_commit: bool = True
    allow_squash_merge: bool = True
    allow_rebase_merge: bool = True

    @property
    def merge_methods(self) -> tuple[str, ...]:
        allowed = {
            "merge": self.allow_merge_commit,
            "squash": self.allow_squash_merge,
            "rebase": self.allow_rebase_merge,
        }
        return tuple(method for method in allowed if allowed[method])


class Permission(StrEnum):
    """GitHub folds maintain into write, and triage into read."""

    ADMIN = "admin"
    WRITE = "write"
    READ = "read"
    NONE = "none"

    @property
    def can_write(self) -> bool:
        return self in (Permission.ADMIN, Permission.WRITE)


class _Access(Shape):
    permission: Permission


async def get(repo: RepoApi) -> Repository:
    """Follows a rename, so the name may differ. If the old name was reused, the id does."""
    return await repo.api.get(repo.path(), Repository)


async def readable(repo: RepoApi) -> Repository | None:
    """For a name that someone typed. An installation reads its own and all public repositories."""
    if not _FULL_NAME.fullmatch(repo.full_name):
        return None
    try:
        seen = await found(get(repo))
        if seen is None and await repo.api.credentials.pause(1):
            return await found(get(repo))
    except Forbidden:
        return None
    except RefusedForNow as error:
        if "not accessible by integration" not in error.reason:
            raise
        return None
    return seen


async def none_if_switched_off(repo: RepoApi, listing: Awaitable[list[Value]]) -> list[Value]:
    """Lists give 404 where pull requests are switched off, as if the repository were gone."""
    try:
        return await listing
    except NotFound as error:
        if (await expected(get(repo))).has_pull_requests:
            raise RefusedForNow.of(error) from None
        return []


async def confirm_missing(repo: RepoApi, error: NotFound, witness: str) -> None:
    """Believe a 404 only if the path `witness` is missing too, while the repository is there."""
    if error.status == 410:
        return
    if await found(repo.api.get(witness, object)) is not None:
        raise RefusedForNow.of(error)
    await expected(get(repo))


async def permission(repo: RepoApi, login: str) -> Permission:
    path = repo.path("collaborators", login, "permission")
    try:
        return (await repo.api.get(path, _Access)).permission
    except NotFound as error:
        if "is not a user" not in error.reason:
            await confirm_missing(repo, error, f"/users/{quote(login, safe='')}")
        return Permission.NONE
