"""Small ways to ask the sandbox something."""

import jwt
import pytest

from bot.sandbox import Refused


def refused(pattern):
    """Matches `STATUS: what was asked: what was answered`."""
    return pytest.raises(Refused, match=f"(?s){pattern}")


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def as_jwt(sandbox, key=None, issued=-60, expires=540, **claims):
    now = int(sandbox.hub.now().timestamp())
    claims = {"iss": str(sandbox.app.id), "iat": now + issued, "exp": now + expires} | claims
    return bearer(jwt.encode(claims, key or sandbox.private_key, "RS256"))


async def ask(http, method, path, headers=None, **options):
    """The status and the JSON."""
    async with http.request(method, path, headers=headers, **options) as response:
        return response.status, await response.json(content_type=None)


async def mint(sandbox, http, **body):
    path = f"/app/installations/{sandbox.installation.id}/access_tokens"
    status, made = await ask(http, "POST", path, as_jwt(sandbox), json=body)
    assert status == 201
    return bearer(made["token"])


def names(deliveries):
    return [delivery.name for delivery in deliveries]
