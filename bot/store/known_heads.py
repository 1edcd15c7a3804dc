"""Each head that a pull request had while it had rules. Not disposable, until it lands."""

from collections.abc import Collection, Iterable

from sqlalchemy import BigInteger, Column, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repositories import long_gone
from bot.store.database import insert_new
from bot.store.pruning import prune_when
from bot.store.tables import JsonColumn, metadata
from rules.checks.snapshot import KnownHead
from rules.keys import PullKey, RepoId

known_heads = Table(
    "known_heads",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("head", Text, primary_key=True),
    Column("known", JsonColumn(KnownHead), nullable=False),
)
prune_when(known_heads, lambda now: long_gone(known_heads.c.repo, now))


async def of(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[PullKey, tuple[KnownHead, ...]]:
    query = select(known_heads.c.known).where(known_heads.c.repo.in_(repos))
    found: dict[PullKey, tuple[KnownHead, ...]] = {}
    for known in await connection.scalars(query.order_by(*known_heads.primary_key)):
        found[known.pull] = (*found.get(known.pull, ()), known)
    return found


async def record(connection: AsyncConnection, heads: Iterable[KnownHead]) -> None:
    for known in sorted(heads, key=lambda each: each.pull):
        key = {"repo": known.pull.repo, "number": known.pull.number, "head": known.head}
        await insert_new(connection, known_heads, {**key, "known": known})


async def drop(connection: AsyncConnection, pulls: Iterable[PullKey]) -> None:
    for key in sorted(pulls):
        these = (known_heads.c.repo == key.repo) & (known_heads.c.number == key.number)
        await connection.execute(known_heads.delete().where(these))
