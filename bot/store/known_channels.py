"""The channels that each repository is in, and those that its branches were in. Not disposable."""

from collections.abc import Collection, Mapping

from sqlalchemy import BigInteger, Column, Table, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repositories import long_gone
from bot.store.database import upsert
from bot.store.pruning import prune_when
from bot.store.tables import JsonColumn, metadata
from rules.channels import KnownChannels
from rules.keys import RepoId

known_channels = Table(
    "known_channels",
    metadata,
    Column("repo", BigInteger, primary_key=True, autoincrement=False),
    Column("known", JsonColumn(KnownChannels), nullable=False),
)
prune_when(known_channels, lambda now: long_gone(known_channels.c.repo, now))


async def of(connection: AsyncConnection, repos: Collection[RepoId]) -> dict[RepoId, KnownChannels]:
    query = select(known_channels).where(known_channels.c.repo.in_(repos))
    return {row.repo: row.known for row in await connection.execute(query)}


async def put(connection: AsyncConnection, known: Mapping[RepoId, KnownChannels]) -> None:
    rows = [{"repo": repo, "known": known[repo]} for repo in sorted(known)]
    await upsert(connection, known_channels, *rows)
