"""Packs a commit into one file that `git clone` or `git fetch` can read."""

from dataclasses import dataclass

from bot.git.errors import MissingGitObject
from bot.git.repository import GitRepository, encode_lines
from rules.keys import Sha

BRANCH = "integration"
_PACK = ("pack-objects", "--revs", "--stdout", "--delta-base-offset", "-q")


@dataclass(frozen=True, slots=True)
class Bundle:
    """A git bundle of one commit."""

    content: bytes
    requires: Sha | None
    """The commit that its reader must have already. None: it can be cloned."""


async def create_bundle(repository: GitRepository, commit: Sha, base: Sha) -> Bundle:
    """Bundle all of its history, or only what came after `base` where old files cannot be had."""
    incomplete = repository.shallow_commits() or await repository.fetch_reachable([commit])
    requires = base if incomplete else None
    revisions = [commit, f"^{base}"] if requires else [commit]
    if requires and (lacking := await repository.fetch_reachable(revisions)):
        raise MissingGitObject(min(lacking))
    # `git bundle` takes its names from refs, and the repository is to have no new ones.
    header = [
        "# v2 git bundle",
        *([f"-{base} base"] if requires else []),
        f"{commit} HEAD",
        f"{commit} refs/heads/{BRANCH}",
        "",
    ]
    pack = await repository.run(*_PACK, stdin=encode_lines(revisions))
    return Bundle(encode_lines(header) + pack.data, requires)
