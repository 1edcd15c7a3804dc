"""Where a repository that someone names by path or URL is published."""

import re
from pathlib import Path

from bot.git.runner import Git, Setup, without_credentials

_NAME = r"([\w.-]+/[\w.-]+?)(?:\.git)?/?"
_OVER_HTTP = re.compile(rf"(https?://[^/\s]+)/{_NAME}")
_OVER_SSH = re.compile(rf"(?:ssh://|[\w.-]+@)([\w.-]+)(?::\d+/|[:/]){_NAME}")


def _in_clone(path: str) -> Setup:
    return Setup({"safe.directory": "*"}, folder=Path(path).expanduser())


async def web_address(git: Git, where: str) -> str | None:
    """Such as `https://host/owner/name`, from the URL itself or from a clone's `origin`."""
    address = where.strip()
    if "://" not in address and not _OVER_SSH.fullmatch(address):
        setup = _in_clone(address)
        address = (await git.run(None, ["config", "--get", "remote.origin.url"], setup=setup)).text
    address = without_credentials(address)
    if found := _OVER_HTTP.fullmatch(address):
        return f"{found[1]}/{found[2]}"
    if found := _OVER_SSH.fullmatch(address):
        return f"https://{found[1]}/{found[2]}"
    return None
