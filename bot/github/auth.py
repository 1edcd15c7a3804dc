"""Makes and renews the App's own token, and those of its installations."""

import asyncio
from datetime import timedelta

import jwt
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import AwareDatetime, SecretStr

from bot.clock import Clock
from bot.github.api import NEW_TOKEN_PAUSES, Api, Credentials
from bot.github.errors import Forbidden, NotFound, NotInstalled
from bot.github.models import GitHubModel

CLOCK_DRIFT = 60
JWT_LIFE = 9 * 60
"""GitHub refuses one that ends over ten minutes ahead by its own clock."""
TOKEN_MARGIN = timedelta(minutes=10)
"""A token that is handed to git must outlast the fetch."""
NEW_TOKEN_SECONDS = 30


class AppCredentials(Credentials):
    """Signs the App's JWTs. gidgethub can too, but only by the system's clock."""

    def __init__(self, app_id: str, private_key: str, clock: Clock) -> None:
        self._app_id = app_id
        # GitHub judges the key's numbers. Checking them here would stall the event loop.
        key = load_pem_private_key(private_key.encode(), None, unsafe_skip_rsa_key_validation=True)
        assert isinstance(key, RSAPrivateKey)
        self._private_key = key
        self._clock = clock
        self._token: str | None = None
        self._signed_at = 0

    async def token(self) -> str:
        now = int(self._clock.now().timestamp())
        if self._token is None or not 0 <= now - self._signed_at < JWT_LIFE - 2 * CLOCK_DRIFT:
            claims = {"iat": now - CLOCK_DRIFT, "exp": now + JWT_LIFE, "iss": self._app_id}
            self._token = jwt.encode(claims, self._private_key, algorithm="RS256")
            self._signed_at = now
        return self._token

    def discard(self, token: str | None) -> bool:
        self._token = None
        return True


class _InstallationToken(GitHubModel):
    token: SecretStr
    expires_at: AwareDatetime
    permissions: dict[str, str] | None = None


class InstallationCredentials(Credentials):
    """Fetches an installation's token, and renews it before it expires."""

    is_installation = True

    def __init__(self, app: Api, installation: int, clock: Clock) -> None:
        self._app = app
        self._path = f"/app/installations/{installation}/access_tokens"
        self._clock = clock
        self._grant: _InstallationToken | None = None
        self._granted_at = 0.0
        self._renewing = asyncio.Lock()

    async def token(self) -> str:
        async with self._renewing:
            if self._grant is None or self._grant.expires_at - self._clock.now() < TOKEN_MARGIN:
                try:
                    self._grant = await self._app.send(
                        "POST", self._path, _InstallationToken, {}, safe=True
                    )
                except (Forbidden, NotFound) as error:
                    raise NotInstalled.of(error) from None
                self._granted_at = self._clock.monotonic()
            return self._grant.token.get_secret_value()

    def discard(self, token: str | None) -> bool:
        """None drops whichever token is held, as it does not gain permissions granted later."""
        if self._grant and token in (None, self._grant.token.get_secret_value()):
            self._grant = None
        return True

    async def wait_before_retry(self, refusals: int) -> bool:
        young = self._clock.monotonic() - self._granted_at < NEW_TOKEN_SECONDS
        if refusals > (len(NEW_TOKEN_PAUSES) if young else 1):
            if not young:
                self._grant = None  # The next one tells which permissions are left.
            return False
        await self._clock.sleep(NEW_TOKEN_PAUSES[refusals - 1])
        return True

    def lacks_permission(self, permission: str) -> bool:
        granted = self._grant.permissions if self._grant else None
        return granted is not None and permission not in granted
