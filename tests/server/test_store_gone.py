"""A server whose store has gone must not go on as if it kept what it is told."""

import shutil

import asyncpg
import pytest

from bot.effects import Effects
from bot.store.database import open_database
from tests.server.rig import deliver, fetch, settings, woken
from tests.support.world import running_bot


async def statuses(bot):
    return (await fetch(f"{bot.url}/healthz"))[0], (await deliver(bot.url))[0]


def replace(file):
    shutil.copy(file, file.with_name("backup")).replace(file)


LOSSES = {
    "folder deleted": lambda file: shutil.rmtree(file.parent),
    "file deleted": lambda file: file.unlink(),
    "file replaced": replace,
    "file emptied": lambda file: file.write_bytes(b""),
    "write-ahead log deleted": lambda file: file.with_name(f"{file.name}-wal").unlink(),
}


@pytest.mark.parametrize("loss", LOSSES)
async def test_a_lost_sqlite_store_fails_health_and_takes_nothing(tmp_path, caplog, loss):
    async with running_bot(settings(tmp_path), lanes={}) as bot:
        assert await statuses(bot) == (200, 202)
        LOSSES[loss](bot.services.database.file)
        assert await statuses(bot) == (503, 503)
        with pytest.raises(Exception, match="deleted or replaced"):
            await woken(bot, "train", 1)
    assert "start the server again" in caplog.text


async def test_a_delivery_is_refused_if_the_store_goes_during_its_commit(tmp_path):
    class Deleting(Effects):
        async def before(self, effect):
            if effect.action == "receive":
                shutil.rmtree(tmp_path / "data")

    async with running_bot(settings(tmp_path), None, Deleting(), {}) as bot:
        assert (await deliver(bot.url))[0] == 503


async def execute(url, statement):
    connection = await asyncpg.connect(url)
    await connection.execute(statement)
    await connection.close()


@pytest.mark.parametrize("loss", ["one table", "all tables", "database"])
async def test_a_lost_postgresql_store_fails_health_and_takes_nothing(tmp_path, postgresql, loss):
    url = await postgresql.new_database()
    async with running_bot(settings(tmp_path, DATABASE_URL=url), lanes={}) as bot:
        name = bot.services.database.url.database
        assert await statuses(bot) == (200, 202)
        if loss == "database":
            await postgresql.execute(f"DROP DATABASE {name} WITH (FORCE)")
        elif loss == "all tables":
            await execute(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        else:
            await execute(url, "DROP TABLE trains")
        assert await statuses(bot) == (503, 503)

        if loss == "database":
            await postgresql.execute(f"CREATE DATABASE {name} TEMPLATE migrated")
        if loss != "one table":
            async with open_database(url):  # As from a backup, which this process does not match.
                assert await statuses(bot) == (503, 503)
