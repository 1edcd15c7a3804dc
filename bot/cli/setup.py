"""`merge-train setup` creates the GitHub App."""

import asyncio
import os
import re
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from bot.cli.inputs import is_web_address
from bot.cli.output import BadInput
from bot.report import setup as words

if TYPE_CHECKING:
    from bot.web.setup import NewApp

LONGEST_NAME = 34


def setup(
    url: Annotated[
        str, typer.Option("--url", metavar="URL", help="Where GitHub will reach the bot.")
    ],
    org: Annotated[
        str | None, typer.Option(metavar="NAME", help="The organization to own it. Unset: you.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The App's name, unique on GitHub.")
    ] = None,
    public: Annotated[
        bool, typer.Option("--public", help="Let accounts other than its owner install it.")
    ] = False,
    output: Annotated[
        Path, typer.Option(metavar="FILE", help="The new file for the settings.")
    ] = Path("merge-train.env"),
    github_url: Annotated[
        str, typer.Option(metavar="URL", envvar="GITHUB_URL", help="Your GitHub Enterprise.")
    ] = "https://github.com",
    github_api_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL", envvar="GITHUB_API_URL", help="Unset: found from --github-url."
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The local page's port; 0 picks one.")
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the page's address.")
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
    with listener, _new_private_file(output.expanduser()) as file:
        install_url = asyncio.run(_create(app, api_url, listener, file, output, not no_browser))
    typer.echo(f"\n{words.next_steps(output, install_url)}")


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


@contextmanager
def _new_private_file(path: Path) -> Iterator[TextIO]:
    """Create the settings file before the App, as GitHub hands over the key only once."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise BadInput(
            f"{path} exists, and may hold another App's key. Move it, or give another --output."
        ) from None
    except OSError as error:
        raise BadInput(f"{path} cannot be made: {error.strerror}. Give another --output.") from None
    try:
        with os.fdopen(descriptor, "w") as file:
            yield file
    except OSError as error:
        raise BadInput(
            f"{path} cannot be written: {error.strerror}. If GitHub now lists the App, delete it "
            "there. Then run setup again with another --output."
        ) from None
    finally:
        if not path.stat().st_size:
            path.unlink()


async def _create(
    app: "NewApp", api_url: str, listener: socket.socket, file: TextIO, path: Path, browser: bool
) -> str:
    from bot.github.errors import GitHubError
    from bot.web.setup import ManifestFlow
    from bot.work import app_registration

    async def register(code: str) -> str:
        registered = await app_registration.redeem_manifest_code(api_url, code)
        variables = app_registration.credentials_of(registered) | {
            "GITHUB_URL": app.github_url,
            "GITHUB_API_URL": api_url,
            "MERGE_TRAIN_PUBLIC_URL": app.public_url,
        }
        file.write(app_registration.env_file_text(variables))
        file.flush()
        os.fsync(file.fileno())
        if registered.webhook_secret is None:
            try:
                await app_registration.set_webhook_secret(variables)
            except GitHubError as error:
                typer.echo(words.secret_not_set(path, str(error)), err=True)
        return f"{registered.html_url}/installations/new"

    flow = ManifestFlow(app, listener, register)
    async with flow.serving():
        typer.echo(words.open_this(flow.start_url, listener.getsockname()[1]))
        if browser:  # A terminal's browser would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[flow.start_url], daemon=True).start()
        return await flow.install_url
