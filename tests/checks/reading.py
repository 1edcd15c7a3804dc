"""Reading the bot's words as a person sees them."""

import re

BLOCKED, FAILED, PASSED = "action_required", "failure", "success"


def seen(markdown):
    """Without links' addresses or commit ids, which differ from run to run."""
    bare = re.sub(r"(?<!\\)\[((?:[^\]\\]|\\.)*)\]\([^)]*\)", r"\1", markdown).replace("\u2060", "")
    return re.sub(r"\b[0-9a-f]{8}\b", "<sha>", bare)


async def verdict(world, pull):
    check = await world.check(pull)
    return check.conclusion, seen(check.title)


async def tip_verdict(world, repo, branch="main"):
    check = await world.tip_check(repo, branch)
    return check.conclusion, seen(check.title)


async def conclusions(world, *pulls):
    return [(await world.check(pull)).conclusion for pull in pulls]


async def numbered(world, repo, number, title, files=None, **options):
    """A pull request with the number that it had in the real case."""
    world.sandbox.skip_to_number(repo, number)
    return await repo.open_pull(title, files, **options)
