"""The channels' branches that are red, so that each time one turns red is reported once."""

from sqlalchemy import BigInteger, Column, Table, Text
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repositories import long_gone
from bot.store.database import insert_new
from bot.store.pruning import prune_when
from bot.store.tables import metadata
from rules.keys import Branch

red_branches = Table(
    "red_branches",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("branch", Text, primary_key=True),
)
prune_when(red_branches, lambda now: long_gone(red_branches.c.repo, now))


async def turn_red(connection: AsyncConnection, branch: Branch) -> bool:
    """True if it was not red before."""
    return await insert_new(connection, red_branches, {"repo": branch.repo, "branch": branch.name})


async def turn_green(connection: AsyncConnection, branch: Branch) -> None:
    here = (red_branches.c.repo == branch.repo) & (red_branches.c.branch == branch.name)
    await connection.execute(red_branches.delete().where(here))
