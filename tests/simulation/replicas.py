"""The bot's processes: one on SQLite, or several on PostgreSQL. A crash kills them all."""

import sqlite3
from contextlib import asynccontextmanager, closing

import aiohttp

from bot.store.database import open_database
from tests.support.databases import end_leases, running_postgresql
from tests.support.world import LANES, World

_LEAN_LANES = ("installation", "refresh", "membership", "checks", "train")
_migrated = bytearray()
"""An empty SQLite store. Copying it is far quicker than migrating."""


@asynccontextmanager
async def new_store(script, folder):
    if script.replicas > 1:
        with running_postgresql() as cluster:
            yield await cluster.new_database(migrated=False)
        return
    path = folder / "store.db"
    if not _migrated:
        async with open_database(f"sqlite:///{path}"):
            pass
        _migrated.extend(path.read_bytes())
    path.write_bytes(_migrated)
    yield f"sqlite:///{path}"


class Replicas:
    def __init__(self, script, sandbox, clock, folder, store):
        ports = any("port canonical" in step.args for step in script.steps)
        ports = ports or script.has("ask_for_sync", "ask_for_revert")
        lean = [*_LEAN_LANES, *["plans"] * script.has("open_plan"), *["port"] * ports]
        lean += ["releases"] * script.has("ask_for_release")
        lanes = {name: LANES[name] for name in (lean if script.lean else LANES)}
        folders = [folder / f"data-{number}" for number in range(script.replicas)]
        self.mirrors = folders[0] / "mirrors"
        self._sandbox, self._store, self._file = sandbox, store, folder / "store.db"
        self._backup = self._replacement = None
        self._worlds = [World(sandbox, each, store, lanes) for each in folders]
        for world in self._worlds:
            world.clock = clock

    @property
    def database(self):
        return self._worlds[0].services.database

    def back_up_store(self):
        copy = self._file.with_name("backup.db")
        with (
            closing(sqlite3.connect(self._file)) as store,
            closing(sqlite3.connect(copy)) as backup,
        ):
            store.backup(backup)
        self._backup = copy.read_bytes()

    def replace_store(self, from_backup):
        """At the next start."""
        self._replacement = (from_backup and self._backup) or bytes(_migrated)

    async def start(self, effects):
        if self._replacement:
            for file in self._file.parent.glob(f"{self._file.name}*"):
                file.unlink()
            self._file.write_bytes(self._replacement)
            self._replacement = None
        if self._worlds[1:]:
            async with open_database(self._store) as database:
                await end_leases(database)
        for world in self._worlds:
            world.effects = effects
            await world.start()

    async def kill(self):
        for world in self._worlds:
            if world.bot:
                await world.stop(crash=True)

    async def quiet(self):
        for world in self._worlds:
            await world.bot.quiet()

    async def open_pulls(self):
        """The site's JSON for each, by its name."""
        url = f"{self._worlds[0].bot.url}/api/projects/acme/vllm"
        async with aiohttp.request("GET", url, raise_for_status=True) as response:
            project = await response.json()
        rows = [row for channel in project["channels"] for row in channel["pulls"]]
        return {f"{row['repo']}#{row['pr']}": row for row in [*rows, *project["other_pulls"]]}

    def take_turns(self):
        """The one that takes a webhook mostly does its work, so the other's caches fall behind."""
        self._worlds.append(self._worlds.pop(0))
        self._sandbox.send_webhooks_to(f"{self._worlds[0].bot.url}/webhook")
