"""Fixtures that run a test on SQLite and on a real PostgreSQL."""

import asyncio
import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import asyncpg
import pytest

from bot.store.database import open_database
from bot.store.work import work

PROGRAMS = Path(__file__).parents[2] / ".cache/postgresql"


class Cluster:
    """A PostgreSQL server on a socket in its own folder, so that there is no port to fight over."""

    def __init__(self, folder):
        self.folder = folder
        self._numbers = itertools.count()
        self._has_template = False

    def url(self, name):
        return f"postgres://postgres@/{name}?host={self.folder}"

    async def execute(self, statement):
        connection = await asyncpg.connect(self.url("postgres"))
        try:
            await connection.execute(statement)
        finally:
            await connection.close()

    async def new_database(self, migrated=True):
        if migrated and not self._has_template:
            await self.execute("CREATE DATABASE migrated")
            async with open_database(self.url("migrated")):
                self._has_template = True
        name = f"test_{next(self._numbers)}"
        await self.execute(
            f"CREATE DATABASE {name} TEMPLATE {'migrated' if migrated else 'template0'}"
        )
        return self.url(name)


@contextmanager
def running_postgresql():
    if not (PROGRAMS / "initdb").exists():
        raise RuntimeError("PostgreSQL is missing. Run scripts/test-tools/postgresql.")
    # Not pytest's folder: only its owner may enter that, and a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="postgresql-", dir="/tmp") as folder:
        as_owner = []
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, "postgres")
            as_owner = [shutil.which("runuser") or "/sbin/runuser", "-u", "postgres", "--"]

        def run(program, *arguments):
            command = [*as_owner, PROGRAMS.resolve() / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "-U", "postgres", "-E", "UTF8", "--locale=C")
        options = f"-k {folder} -c listen_addresses='' -c fsync=off -c shared_buffers=32MB"
        run("pg_ctl", "start", "--wait", "--log", f"{folder}/log", "-o", options)
        try:
            yield Cluster(folder)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(scope="session")
def postgresql():
    with running_postgresql() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty store of each kind in turn."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    return request.getfixturevalue("postgresql_url")


@pytest.fixture
def postgresql_url(postgresql):
    return _run_aside(postgresql.new_database())


@pytest.fixture
async def database(database_url):
    async with open_database(database_url) as database:
        yield database


async def end_leases(database):
    """On PostgreSQL they run on the database's clock, so they are ended instead of waited out."""
    async with database.transaction() as connection:
        await connection.execute(
            work.update().where(work.c.leased_until > 0).values(leased_until=1)
        )


def _run_aside(coroutine):
    """Unlike `asyncio.run`, this leaves the test's own event loop in place."""
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(coroutine)
