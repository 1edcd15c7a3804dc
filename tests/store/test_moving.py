import asyncio
import enum
import subprocess
import sys
from datetime import UTC, date, datetime

import pytest
from sqlalchemy import func, select, text

from bot.cli.move_store import move_store
from bot.cli.output import BadInput
from bot.effects import Effects
from bot.store.database import open_database
from bot.store.inbox import deliveries
from bot.store.tables import all_tables
from bot.store.transfer import copy_store, with_json_as_text
from bot.store.urls import sqlite_url
from bot.store.work import wake


def sample(column, number):
    """The same for a type and a number everywhere, so foreign keys find their rows."""
    kind = getattr(column.type, "impl_instance", column.type).python_type
    if issubclass(kind, enum.Enum):
        return next(iter(kind))
    return {
        int: number,
        float: 1_800_000_000.123456 + number,
        bool: number % 2 == 0,
        str: f"é'{number}",
        bytes: b"\0\xff%d" % number,
        date: date(2026, 1, 1 + number % 28),
        datetime: datetime(2026, 1, 2, 3, 4, 5, number, UTC),
    }[kind]


async def contents(database):
    async with database.reading() as connection:
        return {
            table.name: set(await connection.execute(select(with_json_as_text(table))))
            for table in all_tables().sorted_tables
        }


@pytest.fixture
async def filled(tmp_path):
    """A store with rows in every table that there is."""
    file = tmp_path / "my 100% store?.db"
    async with open_database(sqlite_url(file)) as database, database.transaction() as connection:
        for table in all_tables().sorted_tables:
            rows = [
                {column.name: sample(column, number) for column in table.columns}
                for number in range(1, 2500 if table is deliveries else 3)
            ]
            await connection.execute(with_json_as_text(table).insert(), rows)
    return file


@pytest.fixture
async def target(postgresql, monkeypatch):
    url = await postgresql.new_database(migrated=False)
    monkeypatch.setenv("DATABASE_URL", url)
    return url


async def test_every_row_of_every_table_arrives_and_numbering_goes_on(filled, target):
    done = subprocess.run(
        [sys.executable, "-m", "bot", "move-store", filled], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    async with open_database(sqlite_url(filled)) as old, open_database(target) as new:
        before = await contents(old)
        assert all(before.values())
        assert await contents(new) == before
        assert f"Copied {sum(map(len, before.values())):,} rows" in done.stdout
        async with new.transaction() as connection:
            for table in all_tables().sorted_tables:
                if (counter := table.autoincrement_column) is not None:
                    sequence = func.pg_get_serial_sequence(table.name, counter.name)
                    assert await connection.scalar(select(func.nextval(sequence))) == 3


async def test_a_failed_move_leaves_the_target_empty(filled, target):
    class Failing(Effects):
        async def before(self, effect):
            raise ConnectionError

    async with (
        open_database(sqlite_url(filled)) as old,
        open_database(target, effects=Failing()) as new,
    ):
        with pytest.raises(ConnectionError):
            await copy_store(old, new)
        assert not any((await contents(new)).values())


async def refusal(file):
    with pytest.raises(BadInput) as caught:
        await asyncio.to_thread(move_store, file)
    return str(caught.value)


async def test_a_target_that_has_rows_is_refused(filled, target):
    async with open_database(target) as new, new.transaction() as connection:
        await wake(connection, "checks", 1)
    assert "already has rows, in `work`" in await refusal(filled)


async def test_a_store_that_a_server_has_open_is_refused(filled, target):
    async with open_database(sqlite_url(filled)) as database:
        async with database.reading() as connection:
            await connection.execute(text("SELECT 1"))
        assert "Stop the server" in await refusal(filled)


async def test_other_mistakes_name_their_fix(filled, tmp_path, monkeypatch):
    (tmp_path / "notes.txt").write_text("not a database, " * 20)
    assert "is not a file" in await refusal(tmp_path / "missing.db")
    assert "is not a merge-train store" in await refusal(tmp_path / "notes.txt")
    for url, expected in [
        ("", "Set DATABASE_URL"),
        ("sqlite:///other.db", "Set DATABASE_URL"),
        ("hunter2", "DATABASE_URL is not a database URL"),
        (f"postgres://bot:hunter2@/bot?host={tmp_path}", "DATABASE_URL cannot be opened"),
    ]:
        monkeypatch.setenv("DATABASE_URL", url)
        message = await refusal(filled)
        assert expected in message
        assert "hunter2" not in message
