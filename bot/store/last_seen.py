"""Rules that were seen in force, and that could end without anyone's word. Not disposable.

A rule has a row in each repository that it names, as those may come to be in different projects.
"""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import BigInteger, Column, Integer, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import is_long_gone
from bot.store.database import insert_new, upsert
from bot.store.tables import JsonColumn, Serial, metadata, prune_when
from rules.channels import KnownChannels
from rules.checks.snapshot import KnownHead
from rules.keys import PullKey, RepoId
from rules.rulebook.questions import Access
from rules.rulebook.rule import Rule

merged_access = Table(
    "merged_access",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("in_repo", BigInteger, primary_key=True),
    Column("access", Integer, nullable=False),
)


async def access_at_merge(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[tuple[PullKey, RepoId], Access]:
    rows = await connection.execute(select(merged_access).where(merged_access.c.repo.in_(repos)))
    return {(PullKey(row.repo, row.number), row.in_repo): Access(row.access) for row in rows}


async def record_access_at_merge(
    connection: AsyncConnection, key: PullKey, repo: RepoId, access: Access
) -> None:
    """The first answer stands, unless that was no access."""
    row = {"repo": key.repo, "number": key.number, "in_repo": repo, "access": access.value}
    if not await insert_new(connection, merged_access, row):
        doubted = row | {"access": Access.NONE.value}
        same = (merged_access.c[name] == value for name, value in doubted.items())
        await connection.execute(merged_access.update().where(*same).values(access=access.value))


known_channels = Table(
    "known_channels",
    metadata,
    Column("repo", BigInteger, primary_key=True, autoincrement=False),
    Column("known", JsonColumn(KnownChannels), nullable=False),
)
prune_when(known_channels, lambda now: is_long_gone(known_channels.c.repo, now))


async def channels_in(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[RepoId, KnownChannels]:
    query = select(known_channels).where(known_channels.c.repo.in_(repos))
    return {row.repo: row.known for row in await connection.execute(query)}


async def put_channels(connection: AsyncConnection, known: Mapping[RepoId, KnownChannels]) -> None:
    rows = [{"repo": repo, "known": known[repo]} for repo in sorted(known)]
    await upsert(connection, known_channels, *rows)


known_heads = Table(
    "known_heads",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("head", Text, primary_key=True),
    Column("known", JsonColumn(KnownHead), nullable=False),
)
prune_when(known_heads, lambda now: is_long_gone(known_heads.c.repo, now))


async def heads_in(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[PullKey, tuple[KnownHead, ...]]:
    query = select(known_heads.c.known).where(known_heads.c.repo.in_(repos))
    found: dict[PullKey, tuple[KnownHead, ...]] = {}
    for known in await connection.scalars(query.order_by(*known_heads.primary_key)):
        found[known.pull] = (*found.get(known.pull, ()), known)
    return found


async def record_heads(connection: AsyncConnection, heads: Iterable[KnownHead]) -> None:
    for known in sorted(heads, key=lambda each: each.pull):
        key = {"repo": known.pull.repo, "number": known.pull.number, "head": known.head}
        await insert_new(connection, known_heads, {**key, "known": known})


async def drop_heads(connection: AsyncConnection, pulls: Iterable[PullKey]) -> None:
    for key in sorted(pulls):
        these = (known_heads.c.repo == key.repo) & (known_heads.c.number == key.number)
        await connection.execute(known_heads.delete().where(these))


known_rules = Table(
    "known_rules",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("repo", BigInteger, nullable=False, index=True),
    Column("rule", JsonColumn(Rule), nullable=False),
    sqlite_autoincrement=True,
)
prune_when(known_rules, lambda now: is_long_gone(known_rules.c.repo, now))

RepoRule = tuple[RepoId, Rule]
_PER_QUERY = 1000


async def rules_in(connection: AsyncConnection, repos: Collection[RepoId]) -> dict[int, RepoRule]:
    query = select(known_rules).where(known_rules.c.repo.in_(repos)).order_by(known_rules.c.id)
    return {row.id: (row.repo, row.rule) for row in await connection.execute(query)}


async def add_rules(connection: AsyncConnection, rows: Iterable[RepoRule]) -> None:
    if values := [{"repo": repo, "rule": rule} for repo, rule in rows]:
        await connection.execute(known_rules.insert(), values)


async def drop_rules(connection: AsyncConnection, ids: Iterable[int]) -> None:
    ordered = sorted(ids)
    for first in range(0, len(ordered), _PER_QUERY):
        these = known_rules.c.id.in_(ordered[first : first + _PER_QUERY])
        await connection.execute(known_rules.delete().where(these))
