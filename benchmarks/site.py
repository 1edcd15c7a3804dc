"""How a visit to a project's page, and to its JSON, grows with the pull requests and the rules.

Run `python -m benchmarks.site`. It exits with 1 if ten times as many of either take more than 12
times the CPU time or the memory. Each visit is a cold one: nothing that another built is reused.
"""

import asyncio
import sys
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from aiohttp import ClientSession

from benchmarks.load import settings_for
from benchmarks.side_by_side import growth
from benchmarks.site_project import PAGE, retitle_one, seed, seed_with_rules
from bot.sandbox import run_sandbox
from bot.web.server import RunningBot, running_bot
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
    bot: RunningBot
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


async def _growth(path: str, small: Subject, large: Subject) -> float:
    name = f"{path}, {small.name} against {large.name}"
    return await growth(name, partial(small.seconds, path), partial(large.seconds, path), ROUNDS)


async def main() -> bool:
    async with AsyncExitStack() as stack:
        session = await stack.enter_async_context(ClientSession())
        sandbox = await stack.enter_async_context(run_sandbox())

        async def subject(count: int, rules: int = 0) -> Subject:
            data = Path(stack.enter_context(TemporaryDirectory()))
            settings = load_settings(settings_for(sandbox, data))
            bot = await stack.enter_async_context(running_bot(settings, lanes=lambda _: {}))
            if rules:
                await seed_with_rules(bot.services.database, count, rules)
                return Subject(f"{rules:,} rules", count, bot, session)
            await seed(bot.services.database, count)
            return Subject(f"{count:,} pull requests", count, bot, session)

        pairs = (
            [await subject(count) for count in SIZES],
            [await subject(SIZES[0], rules) for rules in RULES],
        )
        paths = (PAGE, f"/api{PAGE}")
        return max([await _growth(path, *pair) for pair in pairs for path in paths]) > STEEPEST


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
