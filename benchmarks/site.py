"""How a visit to a project's page, and to its JSON, grows with the pull requests and the rules.

Run `python -m benchmarks.site`. It exits with 1 if ten times as many of either take more than 12
times the CPU time or the memory. Each visit is a cold one: nothing that another built is reused.
"""

import asyncio
import sys
import tracemalloc
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from aiohttp import ClientSession

from benchmarks.load import settings_for
from benchmarks.site_project import PAGE, retitle_one, seed, seed_with_rules
from bot.sandbox import run_sandbox
from bot.web.server import Bot, running_bot
from bot.work.settings import load_settings

SIZES = (100, 1_000)
RULES = (200, 2_000)
"""Among the smaller number of pull requests."""
STEEPEST = 12.0
ROUNDS = 9


@dataclass(frozen=True, slots=True)
class Subject:
    name: str
    count: int
    bot: Bot
    session: ClientSession

    async def seconds(self, path: str) -> float:
        await retitle_one(self.bot.services.database)
        started = process_time()
        async with self.session.get(self.bot.url + path, raise_for_status=True) as reply:
            body = await reply.read()
        seconds = process_time() - started
        if f"part {self.count} of".encode() not in body:
            raise SystemExit(f"{path} lacks a pull request.")
        return seconds

    async def megabytes(self, path: str) -> float:
        tracemalloc.start()
        await self.seconds(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak / 2**20


async def _growth(path: str, small: Subject, large: Subject) -> float:
    # In turns, and the best of each, so that a busy machine weighs on both alike.
    rounds = [(await small.seconds(path), await large.seconds(path)) for _ in range(ROUNDS)]
    times = [min(column) for column in zip(*rounds, strict=True)]
    sizes = [await small.megabytes(path), await large.megabytes(path)]
    for subject, seconds, megabytes in zip((small, large), times, sizes, strict=True):
        print(f"{path}, {subject.name}: {seconds * 1000:.0f} ms, {megabytes:.1f} MB")
    time, memory = times[1] / times[0], sizes[1] / sizes[0]
    print(f"Ten times as many: {time:.1f} times the CPU time, {memory:.1f} times the memory")
    return max(time, memory)


async def main() -> bool:
    async with AsyncExitStack() as stack:
        session = await stack.enter_async_context(ClientSession())
        sandbox = await stack.enter_async_context(run_sandbox())

        async def subject(count: int, rules: int = 0) -> Subject:
            data = Path(stack.enter_context(TemporaryDirectory()))
            settings = load_settings(settings_for(sandbox, data))
            bot = await stack.enter_async_context(running_bot(settings, lanes={}))
            if rules:
                await seed_with_rules(bot.services.database, count, rules)
                return Subject(f"{rules:>5,} rules", count, bot, session)
            await seed(bot.services.database, count)
            return Subject(f"{count:>5,} pull requests", count, bot, session)

        pairs = (
            [await subject(count) for count in SIZES],
            [await subject(SIZES[0], rules) for rules in RULES],
        )
        paths = (PAGE, f"/api{PAGE}")
        return max([await _growth(path, *pair) for pair in pairs for path in paths]) > STEEPEST


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
