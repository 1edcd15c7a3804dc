"""Single files, for those who have no mirror."""

from base64 import b64decode

from bot.github.api import found
from bot.github.client import RepoApi
from bot.github.shapes import Shape
from rules.config.document import MAX_BYTES, oversized
from rules.config.settings import CONFIG_PATHS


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


async def config(repo: RepoApi) -> tuple[bytes | None, str]:
    """Its content, if there is one, and its path."""
    for path in CONFIG_PATHS:
        if file := await get(repo, path):
            return (file.data if file.size <= MAX_BYTES else oversized()), path
    return None, CONFIG_PATHS[0]
