"""Follows the bot's advice as a person would: by pasting its commands where it says."""

import re

from sqlalchemy import select

from bot.store.command_log import command_log
from tests.support.replies import stable

_ADVICE = re.compile(r"`(/merge-train(?: [^`]+)?)`(?: on (\w+)#(\d+))?")


def printed(text):
    """The commands in a text, each once, and with the pull request that it is sent to, if any."""
    return list(
        dict.fromkeys(found[0].replace("`", "") for found in _ADVICE.finditer(stable(text)))
    )


async def follow(world, thread, advice, **blanks):
    """Post one of `printed` where it was read, or where it points. The bot must accept it."""
    command, _, elsewhere = advice.partition(" on ")
    if elsewhere:
        name, _, number = elsewhere.partition("#")
        assert thread.repo.full_name.endswith(f"/{name}")
        thread = await thread.repo.pull(int(number))
    for name, value in blanks.items():
        command = command.replace(f"<{name}>", value)
    await world.settle()
    comment = await thread.by(world.maintainer).comment(command)
    await world.settle()
    async with world.services.database.reading() as connection:
        query = select(command_log.c.accepted, command_log.c.reply).filter_by(post=comment["id"])
        ((accepted, reply),) = await connection.execute(query)
    assert accepted, f"{command} was refused: {reply}"
    return stable("\n\n".join(world.take_replies()))
