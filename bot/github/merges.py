"""Merging in the background, which is the only way to merge a native stack."""

from typing import Literal

from pydantic import AliasPath, Field

from bot.github.client import RepoApi
from bot.github.errors import Conflict, Invalid
from bot.github.shapes import Shape
from rules.keys import Sha


class Progress(Shape):
    status: Literal["pending", "merged", "enqueued", "failed"]
    message: str = Field("", validation_alias=AliasPath("details", "message"))
    uuid: str = Field("", validation_alias=AliasPath("details", "uuid"))


async def start(repo: RepoApi, number: int, *, head: Sha, method: str) -> Progress:
    """Safe to repeat: a second request learns how the first is doing. It bypasses no rule."""
    fields = {"sha": head, "merge_method": method, "merge_action": "direct_merge"}
    path = repo.path("pulls", number, "merge-async")
    try:
        return await repo.api.send("PUT", path, Progress, fields)
    except (Conflict, Invalid) as error:
        if isinstance(error.body, dict) and "details" in error.body:
            return Progress.model_validate(error.body)
        raise


async def progress(repo: RepoApi, number: int, uuid: str) -> Progress:
    return await repo.api.get(repo.path("pulls", number, "merge-async", uuid), Progress)
