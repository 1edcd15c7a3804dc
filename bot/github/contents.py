"""Reads single files through the API, for callers that have no mirror."""

from base64 import b64decode

from bot.github.api import expect_found
from bot.github.client import RepoApi
from bot.github.errors import NotFound, TransientRefusal
from bot.github.models import GitHubModel
from rules.config.document import MAX_CONFIG_BYTES, oversized_config
from rules.config.settings import CONFIG_PATHS
from rules.keys import Sha


class FileContent(GitHubModel):
    """A file's size, and its content in base64."""

    size: int
    content: str = ""
    """GitHub leaves it out above 1 MiB."""

    @property
    def data(self) -> bytes:
        return b64decode(self.content)


class _Entry(GitHubModel):
    name: str


async def get(repo: RepoApi, path: str, commit: Sha | None = None) -> FileContent | None:
    """From the default branch, unless a commit is given."""
    query = {"ref": commit} if commit else {}
    try:
        return await repo.api.get(repo.path("contents", path), FileContent, query)
    except NotFound as error:
        if await _is_listed(repo, path, query):
            raise TransientRefusal.of(error) from None
        return None


async def _is_listed(repo: RepoApi, path: str, query: dict[str, str]) -> bool:
    """Whether its folder lists the file. Unlike a 404, a list that lacks it is an answer."""
    folder, _, name = path.rpartition("/")
    if folder and not await _is_listed(repo, folder, query):
        return False
    try:
        address = repo.path("contents", folder)
        entries = await expect_found(repo.api.get(address, tuple[_Entry, ...], query))
    except NotFound:  # The repository is empty.
        return False
    return any(entry.name == name for entry in entries)


async def read_config_file(repo: RepoApi, commit: Sha | None = None) -> tuple[bytes | None, str]:
    """The config's content, if there is one, and its path."""
    for path in CONFIG_PATHS:
        if file := await get(repo, path, commit):
            return (file.data if file.size <= MAX_CONFIG_BYTES else oversized_config()), path
    return None, CONFIG_PATHS[0]
