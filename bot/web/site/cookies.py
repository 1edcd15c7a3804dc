"""Signed cookies. They hold no token."""

import hmac
from dataclasses import dataclass
from typing import Any

import jwt
from aiohttp import web

from bot.work.services import Services


@dataclass(frozen=True, slots=True)
class SignedCookie:
    """One kind of cookie, signed with a key of its own, that expires after `seconds`."""

    services: Services
    purpose: str
    seconds: int

    def put(self, response: web.StreamResponse, value: dict[str, Any]) -> None:
        until = self.services.clock.now().timestamp() + self.seconds
        self._set(response, jwt.encode(value | {"until": until}, self._key, "HS256"), self.seconds)

    def clear(self, response: web.StreamResponse) -> None:
        self._set(response, "", 0)

    def get(self, request: web.Request) -> dict[str, Any] | None:
        """None if it is missing, forged or too old."""
        signed = request.cookies.get(self._name, "").encode(errors="replace")
        try:
            value = jwt.decode(signed, self._key, ["HS256"])
        except jwt.InvalidTokenError:
            return None
        return value if value["until"] > self.services.clock.now().timestamp() else None

    def _set(self, response: web.StreamResponse, value: str, seconds: int) -> None:
        response.set_cookie(
            self._name, value, max_age=seconds, httponly=True, samesite="Lax", secure=self._secure
        )

    @property
    def _secure(self) -> bool:
        return (self.services.settings.merge_train_public_url or "").lower().startswith("https:")

    @property
    def _name(self) -> str:
        """With the prefix, a browser lets no neighbouring subdomain set it."""
        return f"{'__Host-' if self._secure else ''}merge-train-{self.purpose}"

    @property
    def _key(self) -> bytes:
        """The signing key, the same on every replica. A new key or client secret signs all out."""
        settings = self.services.settings
        secret = settings.github_client_secret
        context = f"cookie {self.purpose} {secret.get_secret_value() if secret else ''}"
        private_key = settings.private_key.get_secret_value().encode()
        return hmac.digest(private_key, context.encode(errors="replace"), "sha256")
