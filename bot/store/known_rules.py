"""Rules that were seen in force, and that could end without anyone's word. Not disposable.

A rule has a row in each repository that it names, as those may come to be in different projects.
"""

from collections.abc import Collection, Iterable

from sqlalchemy import BigInteger, Column, Table, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repositories import long_gone
from bot.store.pruning import prune_when
from bot.store.tables import JsonColumn, Serial, metadata
from rules.keys import RepoId
from rules.rulebook.rule import Rule

known_rules = Table(
    "known_rules",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("repo", BigInteger, nullable=False, index=True),
    Column("rule", JsonColumn(Rule), nullable=False),
    sqlite_autoincrement=True,
)
prune_when(known_rules, lambda now: long_gone(known_rules.c.repo, now))

Row = tuple[RepoId, Rule]
_PER_QUERY = 1000


async def of(connection: AsyncConnection, repos: Collection[RepoId]) -> dict[int, Row]:
    query = select(known_rules).where(known_rules.c.repo.in_(repos)).order_by(known_rules.c.id)
    return {row.id: (row.repo, row.rule) for row in await connection.execute(query)}


async def add(connection: AsyncConnection, rows: Iterable[Row]) -> None:
    if values := [{"repo": repo, "rule": rule} for repo, rule in rows]:
        await connection.execute(known_rules.insert(), values)


async def drop(connection: AsyncConnection, ids: Iterable[int]) -> None:
    ordered = sorted(ids)
    for first in range(0, len(ordered), _PER_QUERY):
        these = known_rules.c.id.in_(ordered[first : first + _PER_QUERY])
        await connection.execute(known_rules.delete().where(these))
