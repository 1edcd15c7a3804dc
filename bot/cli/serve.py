"""`merge-train serve` runs the bot. The server is imported late, so that `--help` stays quick."""

import asyncio
import gc
import logging
import signal
from collections.abc import Callable
from typing import TYPE_CHECKING

from bot.cli.env_file import EnvFile, load_environment
from bot.cli.output import BadInput
from bot.clock import Clock

if TYPE_CHECKING:
    from bot.work.settings import Settings

log = logging.getLogger(__name__)

_M_ARENA_MAX = -8


def serve(env_file: EnvFile = None) -> None:
    """Run the bot: take GitHub's webhooks on POST /webhook, and act on them.

    Settings come from the environment. It needs GITHUB_APP_ID, GITHUB_WEBHOOK_SECRET, and \
GITHUB_PRIVATE_KEY or GITHUB_PRIVATE_KEY_FILE.

    It also reads HOST (127.0.0.1), PORT (8080), MERGE_TRAIN_DATA (./data), DATABASE_URL (SQLite \
in the data folder), GITHUB_URL, GITHUB_API_URL and SENTRY_DSN. docs/operations.md has them all.
    """
    from bot.store.database import CannotOpenStore
    from bot.work.logs import start_logging
    from bot.work.settings import BadSettings, load_settings

    try:
        settings = load_settings(load_environment(env_file))
        _use_one_malloc_arena()
        start_logging(settings)
        with asyncio.Runner(loop_factory=fastest_loop()) as runner:
            runner.run(_serve(settings))
    except BadSettings as error:
        raise BadInput("\n  ".join(["cannot start.", *error.problems])) from None
    except CannotOpenStore as error:
        setting = "DATABASE_URL" if settings.database_url else "MERGE_TRAIN_DATA"
        raise BadInput(f"cannot start.\n  The database at {setting} {error}") from None


def _use_one_malloc_arena() -> None:
    """Saves the memory that glibc would keep for each thread. Python's take turns anyway."""
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


def fastest_loop() -> Callable[[], asyncio.AbstractEventLoop]:
    try:
        import uvloop
    except ImportError:
        return asyncio.new_event_loop
    return uvloop.new_event_loop


def stop_on_signals() -> asyncio.Event:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


async def _serve(settings: "Settings") -> None:
    from bot.parsing import shorten_gil_switch_interval
    from bot.web.server import running_bot
    from bot.work import preflight

    shorten_gil_switch_interval()
    stop = stop_on_signals()
    clock = Clock()
    await preflight.check_git()
    preflight.check_data_folder(settings)
    await preflight.check_app(settings, clock)
    async with running_bot(settings, clock) as bot:
        gc.freeze()  # What was imported stays for good, so no collection need walk it again.
        log.info("Serving", extra={"url": bot.url, "store": bot.services.database.url.drivername})
        await stop.wait()
        log.info("Stopping")
    log.info("Stopped")
