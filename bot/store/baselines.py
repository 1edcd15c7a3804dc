"""Each channel's last tip at which no fragment was missing or tampered with. Not disposable."""

from collections.abc import Collection

from sqlalchemy import BigInteger, Column, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import upsert
from bot.store.tables import JsonColumn, metadata
from rules.checks.snapshot import Baseline
from rules.keys import Branch, RepoId

fragment_baselines = Table(
    "fragment_baselines",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("branch", Text, primary_key=True),
    Column("baseline", JsonColumn(Baseline), nullable=False),
)


async def of(connection: AsyncConnection, repos: Collection[RepoId]) -> dict[Branch, Baseline]:
    query = select(fragment_baselines).where(fragment_baselines.c.repo.in_(repos))
    return {Branch(row.repo, row.branch): row.baseline for row in await connection.execute(query)}


async def put(connection: AsyncConnection, branch: Branch, baseline: Baseline) -> None:
    row = {"repo": branch.repo, "branch": branch.name, "baseline": baseline}
    await upsert(connection, fragment_baselines, row)
