"""Where a repository fetches from and pushes to, and how it signs in."""

from base64 import b64encode
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from bot.git.runner import Setup

TokenSource = Callable[[], Awaitable[str | None]]

PARTIAL = {"remote.origin.promisor": "true", "remote.origin.partialCloneFilter": "blob:none"}
"""Given only to the commands that need it. The others know of no remote, so no git version can
make them fetch a missing blob on its own."""


@dataclass(frozen=True, slots=True)
class Remote:
    url: str = field(repr=False)
    token: TokenSource | None = None
    """Asked before each use, as tokens expire."""
    as_user: bool = False
    """Sign in as the user's own git would."""

    async def setup(self, config: Mapping[str, str]) -> Setup:
        """Makes it known to one run as `origin`."""
        settings = {
            "remote.origin.url": self.url,
            "protocol.version": "2",
            "protocol.ext.allow": "never",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
            **config,
        }
        token = await self.token() if self.token else None
        if not token:
            return Setup(settings, as_user=self.as_user)
        basic = b64encode(f"x-access-token:{token}".encode()).decode()
        settings["http.extraHeader"] = f"Authorization: Basic {basic}"
        return Setup(settings, secrets=(token, basic), as_user=self.as_user)
