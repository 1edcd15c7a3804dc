import asyncio
import contextlib
import json
import os
import signal
import socket
from unittest import mock

import aiohttp
import pytest
from sqlalchemy import select

from bot.cli import serve as command
from bot.cli.output import BadInput
from bot.clock import Clock
from bot.store.database import open_database
from bot.store.inbox import deliveries
from bot.work.preflight import check_app
from bot.work.settings import load_settings
from tests.server.rig import deliver, fetch


async def test_no_acknowledged_delivery_is_lost_to_kill_9(serving, database_url):
    acknowledged = set()

    async def send(process, url, sender):
        with contextlib.suppress(aiohttp.ClientError):
            for number in range(1000):
                guid = f"{sender}-{number}"
                assert (await deliver(url, guid=guid))[0] == 202
                acknowledged.add(guid)
                if len(acknowledged) == 150:
                    process.kill()

    async with serving(DATABASE_URL=database_url) as (process, url):
        await asyncio.gather(*(send(process, url, sender) for sender in range(8)))
        assert await process.wait() == -signal.SIGKILL
    async with open_database(database_url) as database, database.reading() as connection:
        assert acknowledged <= set(await connection.scalars(select(deliveries.c.guid)))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_a_signal_stops_it_cleanly(serving, tmp_path, number):
    async with serving() as (process, url):
        assert (await fetch(f"{url}/healthz"))[0] == 200
        assert (await deliver(url))[0] == 202
        process.send_signal(number)
        lines = [json.loads(line) for line in (await process.stderr.read()).splitlines()]
        assert await process.wait() == 0
    assert {line["level"] for line in lines} == {"info"}
    assert lines[-1]["message"] == "Stopped"
    assert not (tmp_path / "data/merge-train.db-wal").exists()


@pytest.fixture
def refusal(serve_environment, monkeypatch):
    """Why `serve` does not start. It runs in this process, where it must not take the signals."""
    monkeypatch.setattr(command, "stop_on_signals", asyncio.Event)
    monkeypatch.setattr("bot.work.logs.logging.basicConfig", lambda **options: None)

    async def refusal(**changes):
        environment = mock.patch.dict(os.environ, serve_environment | changes, clear=True)
        with environment, pytest.raises(BadInput) as caught:
            await asyncio.to_thread(command.serve)
        return str(caught.value)

    return refusal


async def test_what_is_wrong_with_the_host_stops_it_with_the_fix(refusal, tmp_path):
    (tmp_path / "file").write_text("not a database, " * 20)
    assert "GITHUB_APP_ID is not set" in await refusal(GITHUB_APP_ID="")
    assert "SENTRY_DSN is not valid" in await refusal(SENTRY_DSN="nonsense")
    assert "may write to" in await refusal(MERGE_TRAIN_DATA=str(tmp_path / "file/data"))
    assert "is not a database" in await refusal(DATABASE_URL=f"sqlite:///{tmp_path}/file")
    assert "server runs" in await refusal(DATABASE_URL=f"postgres:///bot?host={tmp_path}")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Give another port" in await refusal(PORT=str(taken.getsockname()[1]))


async def test_a_missing_or_old_git_stops_it(refusal, tmp_path):
    assert "Install git 2.39" in await refusal(PATH=str(tmp_path))
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.34.1\n")
    (tmp_path / "git").chmod(0o755)
    assert "git 2.34 is too old" in await refusal(PATH=str(tmp_path))


@pytest.mark.parametrize(("status", "fix"), [(401, "belong to one App"), (404, "/api/v3")])
async def test_an_app_that_github_refuses_stops_it(refusal, github, status, fix):
    github.status = status
    assert fix in await refusal()


async def test_an_outage_does_not_stop_the_start(serve_environment, github, caplog):
    class Impatient(Clock):
        async def sleep(self, seconds):
            pass

    github.status = 502
    await check_app(load_settings(serve_environment), Impatient())
    assert "starting all the same" in caplog.text
