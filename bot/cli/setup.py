"""`merge-train setup` creates the GitHub App."""

import asyncio
import os
import re
import signal
import socket
import threading
import webbrowser
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli import new_env_file
from bot.cli.inputs import is_web_address
from bot.cli.output import BadInput
from bot.report import setup as words

if TYPE_CHECKING:
    from bot.web.setup import NewApp

LONGEST_NAME = 34


def setup(
    url: Annotated[
        str,
        typer.Option(
            "--url",
            metavar="URL",
            help="The bot's public address, for GitHub's webhooks and the site.",
        ),
    ],
    org: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The organization that is to own the App. Unset: you."),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            metavar="NAME",
            help="The App's name, unique on GitHub. Unset: ORG-merge-train, or merge-train.",
        ),
    ] = None,
    public: Annotated[
        bool,
        typer.Option(
            "--public",
            help="Let outside collaborators sign in to the site, and any account install the App.",
        ),
    ] = False,
    output: Annotated[
        Path, typer.Option(metavar="FILE", help="The new file for the App's key and settings.")
    ] = Path("merge-train.env"),
    github_url: Annotated[
        str, typer.Option(metavar="URL", envvar="GITHUB_URL", help="The address of your GitHub.")
    ] = "https://github.com",
    github_api_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="GITHUB_API_URL",
            help="The address of its API, if --github-url does not imply it.",
        ),
    ] = None,
    port: Annotated[
        int,
        typer.Option(
            metavar="N",
            min=0,
            max=65535,
            help="The port of the local page that leads to GitHub. Unset: a free one.",
        ),
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Print that page's address, and open no browser.")
    ] = False,
) -> None:
    """Create the GitHub App in your browser, and save its settings."""
    from bot.web.setup import NewApp
    from bot.work.settings import api_url_of

    org = _organization(org) if org else None
    name = (name or "").strip() or (f"{org[:22]}-merge-train" if org else "merge-train")
    if len(name) > LONGEST_NAME:
        raise BadInput(f"--name is too long. GitHub allows {LONGEST_NAME} characters.")
    public_url = _address("--url", url).removesuffix("/webhook")
    app = NewApp(name, public_url, _address("--github-url", github_url), org, public)
    api_url = _address("--github-api-url", github_api_url or api_url_of(app.github_url))
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise BadInput(f"--port {port} cannot be used: {cause}. Give another.") from None
    registration = _Registration(app, api_url, output.expanduser())
    with listener:
        new_env_file.require_writable(registration.output)
        stopped_by = asyncio.run(_create(registration, listener, not no_browser))
    if registration.saved is None:
        typer.echo(f"\n{words.KEY_LOST if registration.variables else words.STOPPED}", err=True)
        raise typer.Exit(128 + stopped_by)
    steps = words.next_steps(registration.saved, registration.install_url, public_url)
    typer.echo(f"\n{steps}" if public else f"\n{steps}\n\n{words.private_app(org)}")


def _organization(written: str) -> str:
    login = written.strip().rstrip("/").rpartition("/")[2].removeprefix("@")
    if not re.fullmatch(r"[\w-]+", login, re.ASCII):
        raise BadInput("--org is not an organization's name. Give it as it is in its address.")
    return login


def _address(option: str, written: str) -> str:
    written = written.strip()
    address = (written if "://" in written else f"https://{written}").rstrip("/")
    if not is_web_address(address) or re.search(r"[\s@?#'\\]", address):
        raise BadInput(f"{option} is not a plain web address. Write it like https://example.com")
    return address


@dataclass(slots=True)
class _Registration:
    """Trades GitHub's code for the App's settings, and holds them until they are in a file."""

    app: "NewApp"
    api_url: str
    output: Path
    variables: dict[str, str] = field(default_factory=dict, repr=False)
    install_url: str = ""
    has_webhook_secret: bool = False
    saved: Path | None = None

    async def register(self, code: str) -> str:
        """After an error it may be called again, though a code works only once."""
        from bot.github.errors import GitHubError
        from bot.work import app_registration
        from bot.work.settings import BadSettings

        if not self.variables:
            registered = await app_registration.redeem_manifest_code(self.api_url, code)
            self.install_url = f"{registered.html_url}/installations/new"
            self.has_webhook_secret = registered.webhook_secret is not None
            self.variables = app_registration.credentials_of(registered) | {
                "GITHUB_URL": self.app.github_url,
                "GITHUB_API_URL": self.api_url,
                "MERGE_TRAIN_PUBLIC_URL": self.app.public_url,
            }
        self.saved = new_env_file.save(self.output, app_registration.env_file_text(self.variables))
        if self.saved != self.output:
            typer.echo(words.saved_elsewhere(self.output, self.saved), err=True)
        if not self.has_webhook_secret:
            try:
                await app_registration.set_webhook_secret(self.variables)
            except (GitHubError, BadSettings) as error:
                typer.echo(words.secret_not_set(self.saved, str(error)), err=True)
        return self.install_url


async def _create(registration: _Registration, listener: socket.socket, browser: bool) -> int:
    """Serve the pages until the App is saved. Gives the signal that came first, or else 0."""
    from bot.web.setup import ManifestFlow

    flow = ManifestFlow(registration.app, listener, registration.register)
    received: list[int] = []

    def stop(number: int) -> None:
        received.append(number)
        flow.ended.set()
        if flow.is_registering:
            typer.echo(words.FINISHING, err=True)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # For nohup.
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
    async with flow.serving():
        typer.echo(words.open_this(flow.start_url, listener.getsockname()[1]))
        if browser:  # A terminal's browser would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[flow.start_url], daemon=True).start()
        await flow.ended.wait()
    return received[0] if received else 0
