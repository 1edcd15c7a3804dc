import asyncio
import sqlite3
import sys
from contextlib import closing

import asyncpg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData, text
from sqlalchemy.schema import CreateIndex, CreateTable

from bot.store.copies import port_targets
from bot.store.database import CannotOpenStore, check_database, open_database
from bot.store.migrations import alembic_config, versions
from bot.store.tables import all_tables


def described(connection):
    found = MetaData()
    found.reflect(connection, only=list(all_tables().tables))
    statements = [CreateTable(table) for table in found.tables.values()]
    statements += [CreateIndex(index) for table in found.tables.values() for index in table.indexes]
    words = sorted(sorted(str(each.compile(connection)).split()) for each in statements)
    if connection.dialect.name == "sqlite":  # Reflection does not see this.
        counting = "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%' ORDER BY name"
        words.append(connection.scalars(text(counting)).all())
    return MigrationContext.configure(connection).get_current_revision(), words


async def test_a_migrated_store_has_exactly_the_tables_of_a_new_one(database):
    async with database.transaction() as connection:
        new = await connection.run_sync(described)
        await connection.run_sync(all_tables().drop_all)
        await connection.execute(text("DELETE FROM alembic_version"))
    await database.migrate()
    async with database.reading() as connection:
        differences = await connection.run_sync(
            lambda sync: compare_metadata(MigrationContext.configure(sync), all_tables())
        )
        assert differences == [], "Run scripts/migration."
        assert await connection.run_sync(described) == new


async def test_another_programs_table_is_not_adopted(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE deliveries (parcel TEXT)")
        with pytest.raises(CannotOpenStore, match="deliveries already exists"):
            async with open_database(f"sqlite:///{tmp_path}/other.db"):
                pass
        assert other.execute("SELECT name FROM sqlite_master").fetchall() == [("deliveries",)]


def test_the_chain_is_one_numbered_line():
    scripts = list(ScriptDirectory.from_config(alembic_config()).walk_revisions())[::-1]
    numbers = [f"{number + 1:04}" for number in range(len(scripts))]
    assert [script.revision for script in scripts] == numbers == versions()
    assert [script.down_revision for script in scripts] == [None, *numbers[:-1]]


async def test_a_store_from_a_later_release_is_refused(database, database_url):
    async with database.transaction() as connection:
        await connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(CannotOpenStore, match="version 9999"):
        async with open_database(database_url):
            pass
    with pytest.raises(CannotOpenStore, match="version 9999"):
        await check_database(database_url, port_targets.list_all)


async def test_checking_a_store_changes_nothing(postgresql, tmp_path):
    await check_database(f"sqlite:///{tmp_path}/new/store.db", port_targets.list_all)
    assert list(tmp_path.iterdir()) == []
    url = await postgresql.new_database(migrated=False)
    await check_database(url, port_targets.list_all)
    connection = await asyncpg.connect(url)
    assert await connection.fetch("SELECT FROM pg_tables WHERE schemaname = 'public'") == []
    await connection.close()
    with pytest.raises(CannotOpenStore, match="does not exist"):
        await check_database(postgresql.url("missing"), port_targets.list_all)


OPEN_WHEN_TOLD = """
import asyncio, sys
from bot.store.database import open_database
async def main():
    for url in sys.stdin:
        async with open_database(url.strip()):
            print("open", flush=True)
print("ready", flush=True)
asyncio.run(main())
"""


async def test_two_processes_can_migrate_at_once(postgresql, tmp_path):
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    both = [
        await asyncio.create_subprocess_exec(sys.executable, "-c", OPEN_WHEN_TOLD, **pipes)
        for _ in range(2)
    ]
    try:
        assert [await one.stdout.readline() for one in both] == [b"ready\n"] * 2
        for round in range(3):
            empty = await postgresql.new_database(migrated=False)
            for url in (empty, f"sqlite:///{tmp_path}/{round}.db"):
                for one in both:
                    one.stdin.write(f"{url}\n".encode())
                assert [await one.stdout.readline() for one in both] == [b"open\n"] * 2
    finally:
        for one in both:
            one.stdin.close()
            await one.wait()
