"""Starts the sandbox and the bot, plays the story, and keeps serving what it leaves."""

import socket
import tempfile
from pathlib import Path

from rich.console import Console

from bot.cli.demo.narrator import Narrator
from bot.cli.demo.story import play
from bot.cli.output import BadInput
from bot.cli.serve import stop_on_signals
from bot.sandbox import run_sandbox
from bot.web.server import running_bot
from bot.work import preflight
from bot.work.settings import BadSettings, load_settings

_LOOPBACK = "127.0.0.1"


async def run_demo(once: bool, port: int) -> None:
    try:
        await preflight.check_git()
        with tempfile.TemporaryDirectory(prefix="merge-train-demo-") as folder:
            await _run(Path(folder), once, port or _free_port())
    except BadSettings as error:
        raise BadInput(" ".join(error.problems)) from None


async def _run(folder: Path, once: bool, port: int) -> None:
    site = f"http://{_LOOPBACK}:{port}"
    own = {
        "HOST": _LOOPBACK,
        "PORT": str(port),
        "MERGE_TRAIN_DATA": str(folder),
        "MERGE_TRAIN_PUBLIC_URL": site,
        "MERGE_TRAIN_WRITE_SPACING": "0",
    }
    async with (
        run_sandbox(folder, webhook_url=f"{site}/webhook") as sandbox,
        running_bot(load_settings(sandbox.env | own)) as bot,
    ):
        sandbox.app.callback_urls = [f"{site}/login/callback"]
        narrator = Narrator(sandbox, bot, Console(highlight=False))
        await play(narrator)
        if not once:
            stop = stop_on_signals()
            narrator.heading("Look around")
            narrator.tell(f"The status site: {site}/projects/acme/vllm")
            narrator.tell(f"The pull requests, on the stand-in for GitHub: {sandbox.url}/")
            narrator.tell("Press Ctrl-C to stop.")
            await stop.wait()


def _free_port() -> int:
    """Pick a port in advance, as checks link to the site and need its address before it listens."""
    with socket.create_server((_LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])
