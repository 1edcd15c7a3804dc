"""The queries that only the status site makes of other features' tables."""

from collections.abc import Collection

from sqlalchemy import func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.pull_copies import pulls
from bot.store.train_history import history, mentions
from bot.store.work import work
from rules.keys import PullKey, RepoId, Sha
from rules.pulls import Pull, PullState
from rules.train.events import EventKind


async def open_pulls(connection: AsyncConnection, repos: Collection[RepoId]) -> list[Pull]:
    wanted = pulls.c.repo.in_(repos) & (pulls.c.state == PullState.OPEN.value)
    return list(await connection.scalars(select(pulls.c.pull).where(wanted)))


async def dropped_heads(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> set[tuple[PullKey, Sha]]:
    """The open pull requests that left the train and were not queued again, with their heads."""
    same = (mentions.c.repo == pulls.c.repo) & (mentions.c.number == pulls.c.number)
    turns = mentions.c.kind.in_([EventKind.QUEUED.value, EventKind.DROPPED.value])
    last = select(func.max(mentions.c.event)).where(same, turns).correlate(pulls).scalar_subquery()
    query = (
        select(pulls.c.repo, pulls.c.number, history.c.record)
        .join_from(pulls, history, history.c.id == last)
        .where(pulls.c.repo.in_(repos), pulls.c.state == PullState.OPEN.value)
        .where(history.c.kind == EventKind.DROPPED.value)
    )
    return {
        (key, head)
        for repo, number, record in await connection.execute(query)
        for request in record.requests
        for key, head in request.heads
        if key == PullKey(repo, number) and not request.trial
    }


async def lane_tokens(connection: AsyncConnection, home: RepoId) -> list[int]:
    """A value that changes once any of the project's lanes has begun or ended a run."""
    query = select(work.c.token).where(work.c.key == home).order_by(work.c.lane)
    return list(await connection.scalars(query))
