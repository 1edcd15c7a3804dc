"""What the scenario tests of plans share."""

import re

from tests.support.replies import without_glossary

MARKER = "<!-- merge-train:plan -->\n"


def fenced(block):
    return f"The release.\n\n```merge-train\n{block}\n```\n"


async def open_plan(world, repo, block, by=None):
    await world.settle()
    issue = await repo.by(by or world.maintainer).open_issue("Release", fenced(block))
    await kept(world, issue)
    return issue.by(world.maintainer)


async def kept(world, issue):
    """The plan's comment as it is now. All that the bot has said so far counts as read."""
    await world.settle()
    world.take_replies()
    (found,) = [body for body in await issue.bot_comments() if body.startswith(MARKER)]
    return without_glossary(found).removeprefix(MARKER)


async def states(world, issue):
    """Each step's state, in order."""
    rows = re.findall(r"^\| \d+ \| .*? \| \S+ ([A-Za-z ]+) \| ", await kept(world, issue), re.M)
    return [row.lower() for row in rows]


async def said(world, thread, opening):
    """The bot's comments there that begin so."""
    await world.settle()
    world.take_replies()
    bodies = (body.partition("-->\n")[2] for body in await thread.bot_comments())
    return [without_glossary(body) for body in bodies if body.startswith(opening)]


async def ask(world, issue, command, by=None):
    """The reply, whichever other comments come before it."""
    await world.settle()
    comment = await issue.by(by or world.maintainer).comment(f"/merge-train {command}")
    await world.settle()
    world.take_replies()
    marker = f"<!-- merge-train:reply-comment-{comment['id']} -->\n"
    (reply,) = [body for body in await issue.bot_comments() if body.startswith(marker)]
    return without_glossary(reply).removeprefix(marker).partition("\n\n<!-- merge-train receipt")[0]


async def verdict(world, pull):
    return (await world.check(pull)).conclusion
