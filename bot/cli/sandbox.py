"""`merge-train sandbox` runs the local stand-in for GitHub by itself."""

import asyncio
import errno
import shutil
import time
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.inputs import is_web_address
from bot.cli.output import BadInput
from bot.cli.serve import stop_on_signals


def sandbox(
    data: Annotated[
        Path,
        typer.Option(
            metavar="DIR",
            help="The folder for its repositories, and for `env`, the bot's settings.",
        ),
    ],
    port: Annotated[
        int,
        typer.Option(
            metavar="N", min=0, max=65535, help="Its port on 127.0.0.1. Unset: a free one."
        ),
    ] = 0,
    webhook_url: Annotated[
        str, typer.Option(metavar="URL", help="Where the App's webhooks go: the bot's /webhook.")
    ] = "",
    callback_url: Annotated[
        str, typer.Option(metavar="URL", help="Where people return to after they sign in.")
    ] = "",
) -> None:
    """Run a local stand-in for GitHub, with the App installed on the organization `acme`."""
    for flag, url in (("--webhook-url", webhook_url), ("--callback-url", callback_url)):
        if url and not is_web_address(url):
            raise BadInput(f"{flag} {url} is not a web address. Begin it with http:// and a host.")
    if shutil.which("git") is None:
        raise BadInput("The sandbox needs git 2.39 or later. Install it.")
    try:
        data.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot use {data}: {error.strerror}. Give another --data.") from None
    asyncio.run(_serve(data, port, webhook_url, callback_url))


async def _serve(data: Path, port: int, webhook_url: str, callback_url: str) -> None:
    from bot.sandbox import run_sandbox

    stop = stop_on_signals()
    # A bot that kept its store from an earlier run must not meet the same ids again.
    first_id = int(time.time()) * 1000
    async with AsyncExitStack() as stack:
        try:
            running = await stack.enter_async_context(
                run_sandbox(data, port=port, webhook_url=webhook_url or None, first_id=first_id)
            )
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise BadInput(f"Port {port} is in use. Give another --port.") from None
            raise BadInput(f"Cannot start: {error}. Give another --port or --data.") from None
        running.server.log = None
        running.app.callback_urls = [callback_url] if callback_url else []
        settings = running.env | {
            "MERGE_TRAIN_WRITE_SPACING": "0",
            "SANDBOX_MAINTAINER_TOKEN": running.maintainer.token,
            "SANDBOX_CONTRIBUTOR_TOKEN": running.contributor.token,
            "SANDBOX_OUTSIDER_TOKEN": running.outsider.token,
        }
        env = _write_env(data, settings)
        stack.callback(env.unlink, missing_ok=True)
        typer.echo(f"The sandbox is at {running.url}. Its settings and tokens are in {env}.")
        await stop.wait()


def _write_env(data: Path, settings: dict[str, str]) -> Path:
    """Write the `env` file atomically, as its appearance says that the sandbox is ready."""
    draft = data / "env.draft"
    draft.touch(mode=0o600)
    draft.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    return draft.replace(data / "env")
