"""The entry to GitHub's API: as the App, as one of its installations, or as a user."""

from dataclasses import dataclass
from urllib.parse import quote

from bot.clock import Clock
from bot.effects import Effects
from bot.github import apps
from bot.github.api import Api, FixedToken
from bot.github.auth import AppCredentials, InstallationCredentials
from bot.github.transport import Transport


@dataclass(frozen=True, slots=True)
class RepoApi:
    """A repository as one identity sees it. The modules of this package take one."""

    api: Api
    full_name: str
    web_url: str

    @property
    def clone_url(self) -> str:
        return f"{self.web_url}.git"

    def path(self, *parts: str | int) -> str:
        """Its address in the API. Parts are escaped, but for the slashes of a ref or a file."""
        path = "/".join(map(str, ("/repos", self.full_name, *parts)))
        if {".", ".."} & set(path.split("/")):
            raise ValueError(f"{path!r} would lead out of the repository")
        return quote(path)

    def path_to(self, folder: str, name: str, rest: str = "") -> str:
        """For a name that must stay one segment: GitHub reads its slashes as the route's own."""
        return f"{self.path(folder)}/{quote(name, safe='')}{rest}"


class GitHub:
    """Hands out an `Api` for each identity, over one shared transport."""

    def __init__(
        self,
        *,
        app_id: str,
        private_key: str,
        api_url: str,
        web_url: str,
        clock: Clock,
        effects: Effects,
        write_spacing: float = 1.0,
    ) -> None:
        self.web_url = web_url.rstrip("/")
        self._write_spacing = write_spacing
        self.transport = Transport(api_url, clock, effects)
        self.app = Api(self.transport, AppCredentials(app_id, private_key, clock))
        self._installations: dict[int, Api] = {}
        self._identity: apps.App | None = None

    async def close(self) -> None:
        await self.transport.close()

    async def identity(self) -> apps.App:
        """The App's id and login, asked once."""
        if self._identity is None:
            self._identity = await apps.get(self.app)
        return self._identity

    def installation(self, installation: int) -> Api:
        if installation not in self._installations:
            credentials = InstallationCredentials(self.app, installation, self.transport.clock)
            api = Api(self.transport, credentials, self._write_spacing)
            self._installations[installation] = api
        return self._installations[installation]

    def forget(self, installation: int) -> None:
        """Drop an installation's token and cached replies."""
        self._installations.pop(installation, None)

    def repo(self, installation: int, full_name: str) -> RepoApi:
        return RepoApi(self.installation(installation), full_name, f"{self.web_url}/{full_name}")

    def user(self, token: str | None) -> Api:
        """The API as a user sees it. With None, as an anonymous visitor does."""
        return Api(self.transport, FixedToken(token))

    def quotas(self) -> dict[int, int]:
        """The requests that each installation has left this hour, where GitHub has said."""
        return {
            installation: api.rate_limiter.quota.remaining
            for installation, api in self._installations.items()
            if api.rate_limiter.quota is not None
        }
