"""What ten times the pull requests, rules, commits or projects cost the server's audit, and the
pages that show it.

A whole server first fills the store and the mirrors. Each figure is then that of a new bot which
does only the measured work. The time is CPU time, git's included; the memory is Python's peak.
Run `python -m benchmarks.backlog [--quick] [WHAT]`, where WHAT is one that grows, such as
`commits`. `--quick` takes one round less and leaves out Python's memory, which is slow to trace. It
exits with 1 if a target is missed.
"""

import asyncio
import gc
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from aiohttp import ClientSession

from benchmarks import promoting
from benchmarks.growth import STEEPEST
from benchmarks.load import SERVE, settings_for, started
from benchmarks.promoting import Backlog
from benchmarks.side_by_side import growth
from bot.sandbox import Sandbox, run_sandbox
from bot.store import audits, work
from bot.web.server import running_bot
from bot.work.lanes import make_lanes
from bot.work.settings import Settings, load_settings

ROUNDS = 3
STEEPEST_OVER_COMMITS = 11
PATIENCE = 600
Fill = Callable[[Sandbox, int], Awaitable[list[Backlog]]]
GROWTHS: dict[str, tuple[Fill, int]] = {
    "pull requests": (promoting.with_pulls, 30),
    "rules": (promoting.with_rules, 200),
    "commits": (promoting.with_commits, 400),
    "projects": (promoting.with_projects, 3),
}


@dataclass(frozen=True, slots=True)
class Subject:
    settings: Settings
    backlogs: list[Backlog]
    megabytes: float
    """The peak of the server that filled it."""


@asynccontextmanager
async def filled(fill: Fill, size: int) -> AsyncIterator[Subject]:
    with TemporaryDirectory() as folder:
        async with run_sandbox(Path(folder)) as sandbox:
            backlogs, data = await fill(sandbox, size), Path(folder, "data")
            async with started(SERVE, sandbox, data) as server:
                await server.drain()
                megabytes = server.peak_megabytes()
            yield Subject(load_settings(settings_for(sandbox, data)), backlogs, megabytes)


def _forget() -> None:
    """A new bot in this process would inherit parsed configs and the like."""
    for name, module in list(sys.modules.items()):
        if name.startswith(("bot.", "rules.")):
            for each in vars(module).values():
                if hasattr(type(each), "cache_clear") and each.cache_info().maxsize:
                    each.cache_clear()


def _cpu_seconds() -> float:
    times = os.times()
    return process_time() + times.children_user + times.children_system


async def audit(subject: Subject) -> float:
    homes = [backlog.home.id for backlog in subject.backlogs]
    _forget()
    async with running_bot(
        subject.settings, lanes=lambda it: {"audit": make_lanes(it)["audit"]}
    ) as bot:
        database, start = bot.services.database, _cpu_seconds()
        async with database.transaction() as connection:
            await connection.execute(audits.audits.delete())
            for home in homes:
                await work.wake(connection, "audit", home)
        await asyncio.wait_for(bot.quiet(), PATIENCE)
        seconds = _cpu_seconds() - start
        async with database.reading() as connection:
            made = [(await audits.latest(connection, home)).get("beta") for home in homes]
    for backlog, latest in zip(subject.backlogs, made, strict=True):
        if latest is None or not backlog.is_told_by(latest.audit):
            raise SystemExit(f"The audit of {backlog.home.full_name} is missing or wrong.")
    return seconds


async def pages(subject: Subject) -> float:
    """The list of projects, and each one's page and audit."""
    _forget()
    homes = [f"/projects/{backlog.home.full_name}" for backlog in subject.backlogs]
    async with (
        running_bot(subject.settings, lanes=lambda _: {}) as bot,
        ClientSession(bot.url) as session,
    ):
        start = _cpu_seconds()
        for path in ["/", *homes, *(f"{home}/audit/beta" for home in homes)]:
            async with session.get(path, raise_for_status=True) as reply:
                await reply.read()
        return _cpu_seconds() - start


async def measure(names: Sequence[str], quick: bool) -> bool:
    met = True
    for name in names:
        fill, size = GROWTHS[name]
        steepest = STEEPEST_OVER_COMMITS if name == "commits" else STEEPEST
        print(f"{size:,} and {size * 10:,} {name}; target {steepest:.0f} times:", flush=True)
        async with AsyncExitStack() as stack:
            subjects = [await stack.enter_async_context(filled(fill, size * n)) for n in (1, 10)]
            peaks = " and ".join(f"{it.megabytes:.0f}" for it in subjects)
            print(f"  the whole server: {peaks} MB", flush=True)
            gc.collect()
            gc.freeze()  # As `serve` does, and so that no collection walks the sandboxes.
            for task in (audit, pages):
                small, large = (partial(task, subject) for subject in subjects)
                times = await growth(task.__name__, small, large, ROUNDS - quick, traced=not quick)
                met &= times <= steepest
    return met


if __name__ == "__main__":
    chosen = [it for it in sys.argv[1:] if it != "--quick"]
    sys.exit(not asyncio.run(measure(chosen or [*GROWTHS], "--quick" in sys.argv)))
