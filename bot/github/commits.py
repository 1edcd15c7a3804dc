"""The accounts behind a commit."""

from pydantic import AliasPath, Field

from bot.github.api import expected
from bot.github.client import RepoApi
from bot.github.shapes import Shape
from rules.keys import Sha

_GITHUB_ITSELF = "noreply@github.com"


class _Commit(Shape):
    author: str | None = Field(None, validation_alias=AliasPath("author", "login"))
    committer: str | None = Field(None, validation_alias=AliasPath("committer", "login"))
    committer_email: str = Field("", validation_alias=AliasPath("commit", "committer", "email"))


async def authors(repo: RepoApi, commit: Sha) -> frozenset[str | None]:
    """Its author's and its committer's logins. None stands for an address of no account."""
    found = await expected(repo.api.get(repo.path("commits", commit), _Commit))
    on_the_web = found.committer_email == _GITHUB_ITSELF
    return frozenset([found.author] if on_the_web else [found.author, found.committer])
