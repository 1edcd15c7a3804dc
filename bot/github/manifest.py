"""Registers the App from a manifest, which saves copying its key by hand."""

from typing import Any
from urllib.parse import quote, urlencode

from pydantic import SecretStr

from bot.github.api import Api
from bot.github.apps import EVENTS, PERMISSIONS
from bot.github.models import GitHubModel


class RegisteredApp(GitHubModel):
    """A new App with its secrets, which GitHub shows only once."""

    id: int
    html_url: str
    pem: SecretStr
    client_id: str
    client_secret: SecretStr
    webhook_secret: SecretStr | None


def build_manifest(name: str, public_url: str, redirect_url: str, public: bool) -> dict[str, Any]:
    return {
        "name": name,
        "url": public_url,
        "description": "Orders, checks and lands pull requests across repositories and branches.",
        "hook_attributes": {"url": f"{public_url}/webhook"},
        "redirect_url": redirect_url,
        "callback_urls": [f"{public_url}/login/callback"],
        "public": public,
        "default_permissions": PERMISSIONS,
        "default_events": EVENTS,
    }


def form_url(web_url: str, organization: str | None, state: str) -> str:
    """Where a browser posts the manifest."""
    owner = f"/organizations/{quote(organization, safe='')}" if organization else ""
    return f"{web_url}{owner}/settings/apps/new?{urlencode({'state': state})}"


async def redeem_code(anonymous: Api, code: str) -> RegisteredApp:
    """A code works once, within an hour."""
    path = f"/app-manifests/{quote(code, safe='')}/conversions"
    return await anonymous.send("POST", path, RegisteredApp)
