"""A sign of life during long work."""

import asyncio
import sys

import typer

from bot.clock import Clock
from bot.report import local as words


class Progress:
    """Says on stderr that work goes on, once it takes a while. Logs get fewer lines."""

    def __init__(self, doing: str, total: int = 0) -> None:
        self._doing = doing
        self._total = total
        self._done = 0
        self._shown = False

    def advance(self, count: int) -> None:
        self._done += count

    async def __aenter__(self) -> "Progress":
        self._task = asyncio.create_task(self._show())
        return self

    async def __aexit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._task.cancel()
        if self._shown:
            typer.echo("\r\x1b[K", err=True, nl=False)
            self._shown = False

    async def _show(self) -> None:
        clock, live = Clock(), sys.stderr.isatty()
        started = clock.monotonic()
        while True:
            await clock.sleep(0.5 if live else 10)
            line = words.progress(self._doing, self._done, self._total, clock.monotonic() - started)
            typer.echo(f"\r\x1b[K{line}" if live else line, err=True, nl=not live)
            self._shown = live
