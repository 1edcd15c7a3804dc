"""Single files, for those who have no mirror."""

from base64 import b64decode

from bot.github.api import found
from bot.github.client import RepoApi
from bot.github.shapes import Shape


class File(Shape):
    size: int
    content: str = ""
    """GitHub leaves it out above 1 MiB."""

    @property
    def data(self) -> bytes:
        return b64decode(self.content)


async def get(repo: RepoApi, path: str) -> File | None:
    """From the default branch."""
    return await found(repo.api.get(repo.path("contents", path), File))
