"""The queries that only the status site makes of other features' tables."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store import train_history
from bot.store.copies.pull_copies import merged_descriptions, pulls
from bot.store.train_history import mentions
from bot.store.work import work
from rules.keys import PullKey, RepoId, Sha
from rules.pulls import Pull, PullState
from rules.train.events import EventKind

_MERGES_SEARCHED = 50


async def open_pulls(connection: AsyncConnection, repos: Collection[RepoId]) -> list[Pull]:
    wanted = pulls.c.repo.in_(repos) & (pulls.c.state == PullState.OPEN.value)
    return list(await connection.scalars(select(pulls.c.pull).where(wanted)))


async def merged_by_hand(connection: AsyncConnection, repo: RepoId) -> list[Pull]:
    """Among the merges whose copies changed last, those that the train did not land.

    Only what the bot once saw open counts, as an audit copies old merges by the hundred.
    """
    seen_open = select(merged_descriptions.c.seen_open).filter_by(repo=repo, number=pulls.c.number)
    latest = (
        select(pulls.c.number, pulls.c.pull)
        .filter_by(repo=repo, state=PullState.MERGED.value)
        .where(seen_open.scalar_subquery())
        .order_by(pulls.c.revision.desc())
        .limit(_MERGES_SEARCHED)
        .subquery()
    )
    landing = select(mentions).filter_by(repo=repo, number=latest.c.number, kind=EventKind.LANDED)
    return list(await connection.scalars(select(latest.c.pull).where(~landing.exists())))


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
