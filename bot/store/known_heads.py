"""Each head that a pull request had while it had rules. Not disposable, until it merges."""

from collections.abc import Collection, Iterable

from sqlalchemy import BigInteger, Column, Table, Text, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.pulls import merged_descriptions
from bot.store.database import insert_new
from bot.store.pruning import prune_when
from bot.store.tables import Typed, metadata
from rules.checks.snapshot import KnownHead
from rules.keys import PullKey, RepoId

known_heads = Table(
    "known_heads",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("head", Text, primary_key=True),
    Column("known", Typed(KnownHead), nullable=False),
)
_MERGED = tuple_(known_heads.c.repo, known_heads.c.number).in_(
    select(merged_descriptions.c.repo, merged_descriptions.c.number)
)
prune_when(known_heads, lambda _: _MERGED)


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
