"""No acknowledged command is lost or run twice, wherever the process dies."""

import asyncio
import json
import os
import sys

from sqlalchemy import select

from bot.effects import Effects
from bot.store.commanded_rules import stored_rules
from tests.checks.reading import BLOCKED, verdict

COMMANDS = "/merge-train hold first\n/merge-train unhold\n/merge-train needs #1"


async def assert_ran_once(world, pull):
    await world.settle()
    assert await verdict(world, pull) == (BLOCKED, "Waits for app#1")
    replies = world.take_replies()
    assert [reply.count("Recorded") + reply.count("Forgotten") for reply in replies] == [3]
    async with world.services.database.reading() as connection:
        rules = await connection.scalars(select(stored_rules.c.rule).order_by(stored_rules.c.id))
        assert [rule.kind for rule in rules] == ["hold", "needs"]


async def serve_until(world, request, meanwhile=None):
    """Run a real process, and `kill -9` it as soon as GitHub gets that request from it."""
    command = (sys.executable, "-m", "bot", "serve")
    env = world.env | {"PATH": os.environ["PATH"]}
    process = await asyncio.create_subprocess_exec(
        *command, env=env, stderr=asyncio.subprocess.PIPE
    )

    async def kill():
        process.kill()
        await process.wait()

    world.faults.before(request, kill)
    while "url" not in (line := json.loads(await process.stderr.readline())):
        pass
    if meanwhile:
        world.sandbox.send_webhooks_to(line["url"] + "/webhook")
        await meanwhile
    await process.communicate()
    assert process.returncode == -9


async def test_kill_9_loses_and_repeats_no_command(world):
    app = await world.repo()
    await app.open_pull("Needed")
    pull = await app.open_pull("User")
    await world.settle()
    await world.stop()

    await serve_until(world, "GET .*/permission", meanwhile=pull.comment(COMMANDS))
    await serve_until(world, "PATCH .*/check-runs/")
    await serve_until(world, "POST .*/issues/2/comments")  # The reply still gets posted.
    await world.start()
    await assert_ran_once(world, pull)


class Dying(Effects):
    """Lets so many moments around writes pass. From the next on, nothing more happens."""

    def __init__(self):
        self.moments_left = None
        self.dead = asyncio.Event()

    async def before(self, effect):
        if self.moments_left is None or not effect.writes or effect.action in ("lease", "receive"):
            return
        self.moments_left -= 1
        if self.moments_left < 0:
            self.dead.set()
            await asyncio.Future()

    after = before


async def test_a_crash_at_any_write_loses_and_repeats_no_command(world):
    app = await world.repo()
    await app.open_pull("Needed")
    pull = await app.open_pull("User")
    await world.settle()
    await world.stop()
    await pull.comment(COMMANDS)
    # Each life gets a little further than the one before, from where that left off.
    for moments in (count // 2 for count in range(200)):
        world.effects = effects = Dying()
        await world.start()
        effects.moments_left = moments
        waits = [asyncio.create_task(each) for each in (effects.dead.wait(), world.bot.quiet())]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        for task in waits:
            task.cancel()
        effects.moments_left = None
        if not effects.dead.is_set():
            break
        await world.stop(crash=True)
    assert moments > 2
    await assert_ran_once(world, pull)
