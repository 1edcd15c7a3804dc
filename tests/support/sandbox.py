"""The sandbox as tests use it."""

from contextlib import asynccontextmanager

import pytest

from bot.sandbox import run_sandbox


@asynccontextmanager
async def checked_sandbox(folder=None, **options):
    async with run_sandbox(folder, **options) as running:
        yield running
    if running.server.crashes:
        raise running.server.crashes[0]


@pytest.fixture
async def sandbox(tmp_path):
    async with checked_sandbox(tmp_path) as running:
        yield running
