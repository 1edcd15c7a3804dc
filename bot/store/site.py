"""What only the status site asks of other features' tables."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.pulls import pulls
from bot.store.work import work
from rules.keys import RepoId
from rules.pulls import Pull, PullState


async def open_pulls(connection: AsyncConnection, repos: Collection[RepoId]) -> list[Pull]:
    wanted = pulls.c.repo.in_(repos) & (pulls.c.state == PullState.OPEN.value)
    return list(await connection.scalars(select(pulls.c.pull).where(wanted)))


async def work_done(connection: AsyncConnection, home: RepoId) -> list[int]:
    """Differs once any of the project's lanes has begun or ended a run."""
    query = select(work.c.token).where(work.c.key == home).order_by(work.c.lane)
    return list(await connection.scalars(query))
