"""The line that long work shows on stderr."""

import asyncio
import io
import sys

import pytest

from bot.cli import local_repo
from bot.cli.local_repo import ProgressLine
from bot.report.local_repo import progress as progress_words


class Stderr(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.isatty = lambda: terminal


class HastyClock:
    def monotonic(self):
        return 0

    async def sleep(self, _):
        await asyncio.sleep(0)


@pytest.mark.parametrize(
    ("terminal", "shown"), [(True, {"", "Comparing: 3 of 1,200 (0 s)"}), (False, {""})]
)
async def test_progress_shows_only_on_a_terminal_and_is_wiped(monkeypatch, terminal, shown):
    monkeypatch.setattr(local_repo, "Clock", HastyClock)
    monkeypatch.setattr(sys, "stderr", stderr := Stderr(terminal))
    async with ProgressLine("Comparing", 1200) as progress:
        progress.advance(3)
        for _ in range(3):
            await asyncio.sleep(0)
    lines = stderr.getvalue().split("\r\x1b[K")
    assert (set(lines), lines[-1]) == (shown, "")


def test_progress_has_no_count_until_something_is_done():
    assert progress_words("Comparing", 0, 1200, 3) == "Comparing (3 s)"
