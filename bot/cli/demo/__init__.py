"""`merge-train demo` plays a story. The server is imported late, so that `--help` stays quick."""

import asyncio
from typing import Annotated

import typer


def demo(
    once: Annotated[bool, typer.Option("--once", help="Print the story and exit.")] = False,
    port: Annotated[
        int,
        typer.Option(
            metavar="N", min=0, max=65535, help="The status site's port. Unset: a free one."
        ),
    ] = 0,
) -> None:
    """Play a short story with the real bot, against a stand-in for GitHub on this machine.

    It needs no account and no network, and leaves nothing behind.
    """
    from bot.cli.demo.servers import run_demo

    asyncio.run(run_demo(once, port))
