"""Turns the code from GitHub's manifest flow into the settings that `serve` reads."""

import secrets
import shlex
from collections.abc import Mapping

from bot.clock import Clock
from bot.effects import Effects
from bot.github import apps
from bot.github.api import Api, FixedToken
from bot.github.apps import RegisteredApp
from bot.github.transport import Transport
from bot.work.services import github_client
from bot.work.settings import load_settings


async def redeem_manifest_code(api_url: str, code: str) -> RegisteredApp:
    transport = Transport(api_url, Clock(), Effects())
    try:
        return await apps.redeem_code(Api(transport, FixedToken(None)), code)
    finally:
        await transport.close()


def credentials_of(app: RegisteredApp) -> dict[str, str]:
    """The App's environment variables. A webhook secret is made up if GitHub gave none."""
    secret = app.webhook_secret.get_secret_value() if app.webhook_secret else secrets.token_hex(32)
    return {
        "GITHUB_APP_ID": str(app.id),
        # On one line, which every host's form and env file can hold.
        "GITHUB_PRIVATE_KEY": "\\n".join(app.pem.get_secret_value().strip().splitlines()),
        "GITHUB_WEBHOOK_SECRET": secret,
        "GITHUB_CLIENT_ID": app.client_id,
        "GITHUB_CLIENT_SECRET": app.client_secret.get_secret_value(),
    }


def env_file_text(variables: Mapping[str, str]) -> str:
    """The variables as a file that both `--env-file` and a shell can read."""
    return "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items())


async def set_webhook_secret(variables: Mapping[str, str]) -> None:
    github = github_client(load_settings(variables), Clock(), Effects())
    try:
        await apps.set_webhook_secret(github.app, variables["GITHUB_WEBHOOK_SECRET"])
    finally:
        await github.close()
