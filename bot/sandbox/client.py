"""The two ways in which a person reaches the sandbox: its REST API, and git."""

import asyncio
import base64
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import aiohttp

from bot.sandbox.objects import git_environment
from bot.sandbox.state import Json, Site


class Refused(Exception):
    """The API answered with an error status, or git ended with an error code."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class Client:
    """Calls the REST API and runs git with one person's token."""

    def __init__(
        self,
        login: str,
        token: str,
        session: aiohttp.ClientSession,
        site: Site,
        folder: Path,
        now: Callable[[], datetime],
    ) -> None:
        self.login, self.token, self.site, self.folder = login, token, site, folder
        self._session, self._now = session, now

    async def request(self, method: str, path: str, body: Json | None = None, **query: Any) -> Any:
        async with self._session.request(
            method,
            self.site.api + path,
            json=body,
            params=query,
            headers={"Authorization": f"Bearer {self.token}"},
        ) as response:
            if not response.ok:
                raise Refused(response.status, f"{method} {path}: {await response.text()}")
            return await response.json(content_type=None)

    async def get(self, path: str, **query: Any) -> Any:
        return await self.request("GET", path, **query)

    async def get_all(self, path: str, key: str | None = None, **query: Any) -> list[Json]:
        found: list[Json] = []
        while len(found) % 100 == 0:
            page = await self.get(path, per_page=100, page=len(found) // 100 + 1, **query)
            if not (items := page[key] if key else page):
                break
            found += items
        return found

    async def git(self, folder: Path, *arguments: str) -> str:
        """Run git as this person, with their token for the sandbox."""
        basic = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        settings = {
            f"http.{self.site.web}/.extraHeader": f"Authorization: Basic {basic}",
            "user.name": self.login,
            "user.email": f"{self.login}@example.com",
            "maintenance.auto": "false",
            "core.fsync": "none",
        }
        environment = git_environment() | {"GIT_CONFIG_COUNT": str(len(settings))}
        for index, (key, value) in enumerate(settings.items()):
            environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
            environment[name] = self._now().isoformat()
        process = await asyncio.create_subprocess_exec(
            "git",
            *arguments,
            cwd=folder,
            env=environment,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        output, errors = (part.decode(errors="replace") for part in await process.communicate())
        if process.returncode:
            raise Refused(process.returncode, f"git {arguments[0]}: {errors}{output}")
        return output.strip()
