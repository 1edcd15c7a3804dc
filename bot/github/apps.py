"""Registers and reads Apps, their webhooks and installations. `app` asks as the App itself."""

from collections.abc import Mapping
from typing import Any, Literal
from urllib.parse import quote, urlencode

from pydantic import AliasChoices, AliasPath, AwareDatetime, Field, SecretStr

from bot.github.api import Api, none_if_missing
from bot.github.errors import Forbidden, NotFound, TransientRefusal
from bot.github.models import GitHubModel
from rules.project import Repo


class WebhookConfig(GitHubModel):
    """Where GitHub sends the App's webhooks."""

    url: str = ""
    secret: str = ""
    """Masked. It only tells whether there is one."""


class DeliveryAttempt(GitHubModel):
    """How one attempt to deliver a webhook ended."""

    status: str
    status_code: int


async def webhook_config(app: Api) -> WebhookConfig:
    return await app.get("/app/hook/config", WebhookConfig)


async def set_webhook_secret(app: Api, secret: str) -> None:
    await app.send("PATCH", "/app/hook/config", object, {"secret": secret}, safe=True)


async def last_delivery(app: Api) -> DeliveryAttempt | None:
    attempts = await app.get_all("/app/hook/deliveries", DeliveryAttempt, limit=1, page_size=1)
    return attempts[0] if attempts else None


PERMISSIONS = {
    "actions": "read",
    "administration": "read",
    "checks": "write",
    "contents": "write",
    "issues": "write",
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "write",
    "workflows": "write",
}
"""What the bot needs. docs/install.md gives the reason for each."""

EVENTS = (
    "check_run",
    "check_suite",
    "issue_comment",
    "issues",
    "merge_group",
    "pull_request",
    "pull_request_review",
    "push",
    "repository",
    "status",
)


def missing_permissions(granted: Mapping[str, str]) -> dict[str, str]:
    return {
        name: level
        for name, level in PERMISSIONS.items()
        if granted.get(name) not in (level, "write", "admin")
    }


class App(GitHubModel):
    """A GitHub App."""

    id: int
    html_url: str
    permissions: dict[str, str]
    events: frozenset[str]
    created_at: AwareDatetime

    @property
    def slug(self) -> str:
        """GitHub does not promise the field of this name."""
        return self.html_url.rpartition("/")[2]

    @property
    def login(self) -> str:
        """The author of its comments."""
        return f"{self.slug}[bot]"


class Installation(GitHubModel):
    """The App as one account has installed it."""

    id: int
    account: str = Field(
        "",
        validation_alias=AliasChoices(AliasPath("account", "login"), AliasPath("account", "slug")),
    )
    html_url: str
    repository_selection: Literal["all", "selected"]
    permissions: dict[str, str]
    created_at: AwareDatetime
    updated_at: AwareDatetime
    suspended_at: AwareDatetime | None = None


class RepositorySummary(GitHubModel):
    """A repository, as lists show it."""

    id: int
    full_name: str
    default_branch: str
    private: bool
    archived: bool = False

    @property
    def repo(self) -> Repo:
        return Repo(self.id, self.full_name, self.default_branch, self.private)


async def get(app: Api) -> App:
    return await app.get("/app", App)


async def installations(app: Api) -> list[Installation]:
    return await app.get_all("/app/installations", Installation)


async def installation(app: Api, installation_id: int) -> Installation | None:
    """None only if the App's list lacks it too."""
    one = await none_if_missing(app.get(f"/app/installations/{installation_id}", Installation))
    return one or next((it for it in await installations(app) if it.id == installation_id), None)


async def app_id_of(api: Api, login: str) -> int | None:
    """The App behind a login such as `name[bot]`. GitHub hides a private App from other Apps."""
    try:
        return (await api.get(f"/apps/{quote(login.removesuffix('[bot]'), safe='')}", App)).id
    except (Forbidden, NotFound, TransientRefusal):
        return None


async def repositories(installed: Api) -> list[RepositorySummary]:
    return await installed.get_all(
        "/installation/repositories", RepositorySummary, key="repositories"
    )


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
