"""Stores the branches that are channels because a writer asked for a port to them."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import prune_with_repository
from bot.store.database import upsert
from bot.store.tables import REPOS, branch_table
from rules.keys import Branch, RepoId

port_targets = branch_table("port_targets")  # Not disposable.
prune_with_repository(port_targets)
_NAMES_IN = select(port_targets.c.branch).where(port_targets.c.repo.in_(REPOS))


async def names_in(connection: AsyncConnection, repos: Collection[RepoId]) -> frozenset[str]:
    return frozenset(await connection.scalars(_NAMES_IN, {"repos": list(repos)}))


async def list_all(connection: AsyncConnection) -> list[Branch]:
    rows = await connection.execute(select(port_targets.c.repo, port_targets.c.branch))
    return [Branch(*row) for row in rows]


async def add(connection: AsyncConnection, branch: Branch) -> None:
    await upsert(connection, port_targets, {"repo": branch.repo, "branch": branch.name})
