"""The queries that only the status site makes of other features' tables."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store import train_history
from bot.store.copies.pull_copies import pulls
from bot.store.work import work
from rules.keys import PullKey, RepoId, Sha
from rules.pulls import Pull, PullState


async def open_pulls(connection: AsyncConnection, repos: Collection[RepoId]) -> list[Pull]:
    wanted = pulls.c.repo.in_(repos) & (pulls.c.state == PullState.OPEN.value)
    return list(await connection.scalars(select(pulls.c.pull).where(wanted)))


async def dropped_heads(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> set[tuple[PullKey, Sha]]:
    """The open pull requests that left the train and were not queued again, with their heads."""
    left = await train_history.departures(connection, repos)
    return {(key, dict(it.heads)[key]) for key, it in left.items()}


async def lane_tokens(connection: AsyncConnection, home: RepoId) -> list[int]:
    """A value that changes once any of the project's lanes has begun or ended a run."""
    query = select(work.c.token).where(work.c.key == home).order_by(work.c.lane)
    return list(await connection.scalars(query))
