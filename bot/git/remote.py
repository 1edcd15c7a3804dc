"""Where a repository fetches from and pushes to, and how it signs in."""

import re
from base64 import b64encode
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from itertools import count

from bot.git.runner import GitResult, RunOptions

TokenSource = Callable[[], Awaitable[str | None]]
DiscardToken = Callable[[str], bool]
"""Drops a token that the remote refused. Returns True if another can be had."""
PauseBeforeRetry = Callable[[int], Awaitable[bool]]
"""Waits after so many 403s in a row. True if it is worth trying again."""

PARTIAL_CLONE_CONFIG = {
    "remote.origin.promisor": "true",
    "remote.origin.partialCloneFilter": "blob:none",
}
"""Given only to the commands that need it. The others know of no remote, so no git version can
make them fetch a missing blob on its own."""

# After a 401, git tries to ask someone for a name, and nobody is there.
_NOT_SIGNED_IN = re.compile(
    r"^(?:fatal|error): (?:could not read Username|Authentication failed|RPC failed; HTTP 401)",
    re.MULTILINE,
)
_FORBIDDEN = re.compile(r"^fatal: unable to access .*returned error: 403", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Remote:
    """A remote's URL, and the way to sign in there."""

    url: str = field(repr=False)
    token: TokenSource | None = None
    """Asked before each use, as tokens expire."""
    discard: DiscardToken | None = None
    as_user: bool = False
    """Sign in as the user's own git would."""
    wait_before_retry: PauseBeforeRetry | None = None

    async def run_remote(
        self, run: Callable[[RunOptions], Awaitable[GitResult]], config: Mapping[str, str]
    ) -> GitResult:
        """Run git signed in. A refusal that may pass is tried again, as nothing was done."""
        for refusals in count(1):
            result = await self._signed_in(run, config)
            forbidden = result.status and _FORBIDDEN.search(result.stderr)
            wait = self.wait_before_retry
            if not (forbidden and wait and await wait(refusals)):
                break
        return result

    async def _signed_in(
        self, run: Callable[[RunOptions], Awaitable[GitResult]], config: Mapping[str, str]
    ) -> GitResult:
        token = await self._token()
        result = await run(self._options(config, token))
        refused = result.status and _NOT_SIGNED_IN.search(result.stderr)
        if refused and token and self.discard and self.discard(token):
            return await run(self._options(config, await self._token()))
        return result

    async def _token(self) -> str | None:
        return await self.token() if self.token else None

    def _options(self, config: Mapping[str, str], token: str | None) -> RunOptions:
        """Options that make this remote known to one run as `origin`."""
        settings = {
            "remote.origin.url": self.url,
            "protocol.version": "2",
            "protocol.ext.allow": "never",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
            **config,
        }
        if not token:
            return RunOptions(settings, as_user=self.as_user)
        basic = b64encode(f"x-access-token:{token}".encode()).decode()
        settings["http.extraHeader"] = f"Authorization: Basic {basic}"
        return RunOptions(settings, secrets=(token, basic), as_user=self.as_user)
