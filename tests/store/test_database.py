import asyncio
import gc
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import pytest
from sqlalchemy import Column, Integer, MetaData, Table, literal, select, text
from sqlalchemy.exc import DBAPIError

from bot.effects import Effects
from bot.store.database import insert_new, open_database, upsert
from bot.store.sqlite import SqliteBatchWriter
from bot.store.tables import JsonColumn, SafeText, Serial, UtcDateTime
from rules.train.causes import CheckNote

notes = Table(
    "notes",
    MetaData(),
    Column("id", Serial, primary_key=True),
    Column("count", Integer),
    Column("words", SafeText),
    Column("at", UtcDateTime),
    Column("labels", JsonColumn(tuple[CheckNote, ...])),
)
ADD_NOTE = "INSERT INTO notes (id, count) VALUES (:id, 0)"
only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
async def with_notes(database):
    async with database.transaction() as connection:
        await connection.run_sync(notes.create)


async def stored(database, *columns):
    async with database.reading() as connection:
        return (await connection.execute(select(notes.c[columns]).order_by(notes.c.id))).all()


async def test_upsert_sets_only_the_columns_that_it_is_given(database):
    async with database.transaction() as connection:
        await upsert(connection, notes, {"id": 1, "count": 1, "words": "kept"})
        await upsert(connection, notes, {"id": 1, "count": 2}, {"id": 2, "count": 3})
        await upsert(connection, notes, {"id": 1})
        await upsert(connection, notes)
    assert await stored(database, "count", "words") == [(2, "kept"), (3, None)]


async def test_insert_new_says_whether_it_inserted(database):
    async with database.transaction() as connection:
        assert await insert_new(connection, notes, {"id": 1, "count": 1})
        assert not await insert_new(connection, notes, {"id": 1, "count": 2})
    assert await stored(database, "id", "count") == [(1, 1)]


async def test_sqlite_keeps_no_statement_for_each_length_of_a_list(tmp_path):
    def statements():
        kinds = [type(each) for each in gc.get_objects()]
        return sum((kind.__module__, kind.__name__) == ("sqlite3", "Statement") for kind in kinds)

    async with open_database(f"sqlite:///{tmp_path}/lists.db") as database:
        before = statements()
        async with database.reading() as connection:
            for length in range(50):
                await connection.execute(select(literal(1).in_(range(length))))
        assert statements() - before < 5


async def test_values_come_back_alike_from_both_databases(database):
    noon = datetime(2026, 1, 1, 14, tzinfo=timezone(timedelta(hours=2)))
    async with database.transaction() as connection:
        await connection.execute(
            notes.insert().values(words="a\0b\ud800é", at=noon, labels=(CheckNote("x\0"),))
        )
    [(words, at, labels)] = await stored(database, "words", "at", "labels")
    assert (words, at, at.tzinfo, labels) == ("a\ufffdb\ufffdé", noon, UTC, (CheckNote("x\0"),))


async def test_a_reader_keeps_its_view_and_cannot_write(database):
    async with database.reading() as reader:
        assert (await reader.execute(notes.select())).all() == []
        async with database.transaction() as writer:
            await upsert(writer, notes, {"id": 1})
        assert (await reader.execute(notes.select())).all() == []
        with pytest.raises(DBAPIError, match=r"read-?only"):
            await upsert(reader, notes, {"id": 2})


async def test_a_locked_read_and_its_write_lose_no_update(database, database_url):
    async def add_one(database):
        async with database.transaction() as connection:
            count = await connection.scalar(select(notes.c.count).with_for_update())
            await upsert(connection, notes, {"id": 1, "count": count + 1})

    async with database.transaction() as connection:
        await upsert(connection, notes, {"id": 1, "count": 0})
    async with open_database(database_url) as other:
        await asyncio.gather(*(add_one(one) for one in [database, other] * 5))
    assert await stored(database, "id", "count") == [(1, 10)]


async def test_a_transaction_inside_another_fails_and_does_not_hang(database):
    async with database.transaction():
        with pytest.raises(RuntimeError, match="inside another"):
            async with database.transaction():
                pass


@pytest.mark.parametrize(("moment", "kept"), [("before", []), ("after", [(1, 1)])])
async def test_a_commit_is_an_effect_that_can_fail(database, database_url, moment, kept):
    async def fail(effect):
        raise OSError("disk full")

    async def write(failing):
        async with failing.transaction() as connection:
            await upsert(connection, notes, {"id": 1, "count": 1})

    effects = Effects()
    setattr(effects, moment, fail)
    async with open_database(database_url, effects=effects) as failing:
        with pytest.raises(OSError, match="disk full"):
            await write(failing)
    assert await stored(database, "id", "count") == kept


async def test_a_transaction_cancelled_at_any_point_leaves_the_store_usable(database):
    async def write():
        while True:
            async with database.transaction() as connection:
                await upsert(connection, notes, {"id": 1, "count": 1})

    for turns in range(0, 300, 7):
        task = asyncio.create_task(write())
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        async with asyncio.timeout(9), database.transaction() as connection:
            await upsert(connection, notes, {"id": 1, "count": turns})
        assert await stored(database, "id", "count") == [(1, turns)]


async def test_writers_are_set_up_for_durability(database):
    async with database.transaction() as connection:
        if not database.is_sqlite:
            assert (
                await connection.scalar(text("SHOW idle_in_transaction_session_timeout")) == "10s"
            )
            return
        assert await connection.scalar(text("PRAGMA journal_mode")) == "wal"
        assert await connection.scalar(text("PRAGMA synchronous")) == 2
    note_level = "INSERT INTO notes (id, count) SELECT 1, synchronous FROM pragma_synchronous"
    await database.write_batch("look", (note_level, [{}]))
    assert await stored(database, "id", "count") == [(1, 2)]


async def test_a_batch_is_all_or_nothing(database):
    with pytest.raises(Exception, match=r"(?i)unique"):
        await database.write_batch(
            "add", (ADD_NOTE, [{"id": 1}]), (ADD_NOTE, [{"id": 2}, {"id": 1}])
        )
    await database.write_batch("add", (ADD_NOTE, [{"id": 3}]))
    assert await stored(database, "id", "count") == [(3, 0)]


@only_sqlite
async def test_a_batch_waits_for_another_process_without_stopping_the_loop(database):
    with closing(sqlite3.connect(database.file, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        other.execute(ADD_NOTE, {"id": 1})
        writing = asyncio.create_task(database.write_batch("add", (ADD_NOTE, [{"id": 2}])))
        assert await stored(database, "id", "count") == []
        assert not writing.done()
        other.execute("COMMIT")
    await writing
    assert await stored(database, "id", "count") == [(1, 0), (2, 0)]


@only_sqlite
async def test_a_cancelled_batch_leaves_the_write_lock_free(database):
    for number in range(0, 40, 2):
        writing = asyncio.create_task(database.write_batch("add", (ADD_NOTE, [{"id": number}])))
        await asyncio.sleep(0)
        writing.cancel()
        await database.write_batch("add", (ADD_NOTE, [{"id": number + 1}]))
    assert {number for number, _ in await stored(database, "id", "count")} >= set(range(1, 40, 2))


@only_sqlite
async def test_a_batch_never_takes_the_lock_ahead_of_a_cancelled_one(database, monkeypatch):
    """The loop would wait for the thread, and the thread for the lock."""
    loop, entered, go, went = asyncio.get_running_loop(), asyncio.Event(), threading.Event(), []
    write_patiently = SqliteBatchWriter._write_patiently

    def held_up(batches, steps):
        loop.call_soon_threadsafe(entered.set)
        went.append(go.wait(30))
        if went[-1]:
            write_patiently(batches, steps)

    def add(number):
        return asyncio.create_task(database.write_batch("add", (ADD_NOTE, [{"id": number}])))

    monkeypatch.setattr(SqliteBatchWriter, "_write_patiently", held_up)
    with closing(sqlite3.connect(database.file, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        for number in (1, 2):
            writing = add(number)
            await asyncio.sleep(0)
            await entered.wait()
            writing.cancel()
            await asyncio.wait([writing])
    writing = add(3)
    await asyncio.sleep(0)
    go.set()
    await writing
    assert went == [True, True]
    assert await stored(database, "id", "count") == [(1, 0), (3, 0)]


async def test_a_batch_whose_commit_fails_is_not_acknowledged(database):
    async with database.transaction() as connection:
        late = "REFERENCES notes (id) DEFERRABLE INITIALLY DEFERRED"
        await connection.execute(text(f"CREATE TABLE marks (note BIGINT {late})"))
    dangling = ("INSERT INTO marks (note) VALUES (:id)", [{"id": 9}])
    with pytest.raises(Exception, match=r"(?i)foreign key"):
        await database.write_batch("add", (ADD_NOTE, [{"id": 1}]), dangling)
    await database.write_batch("add", (ADD_NOTE, [{"id": 2}]))
    assert await stored(database, "id", "count") == [(2, 0)]
