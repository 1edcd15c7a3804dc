"""The access that a merged pull request's author had. Its rules are fixed, so this is too."""

from collections.abc import Collection

from sqlalchemy import BigInteger, Column, Integer, Table, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import insert_new
from bot.store.tables import metadata
from rules.keys import PullKey, RepoId
from rules.rulebook.questions import Access

merged_access = Table(
    "merged_access",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("in_repo", BigInteger, primary_key=True),
    Column("access", Integer, nullable=False),
)


async def fixed(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[tuple[PullKey, RepoId], Access]:
    rows = await connection.execute(select(merged_access).where(merged_access.c.repo.in_(repos)))
    return {(PullKey(row.repo, row.number), row.in_repo): Access(row.access) for row in rows}


async def fix(connection: AsyncConnection, key: PullKey, repo: RepoId, access: Access) -> None:
    """The first answer stands, unless that was no access."""
    row = {"repo": key.repo, "number": key.number, "in_repo": repo, "access": access.value}
    if not await insert_new(connection, merged_access, row):
        doubted = row | {"access": Access.NONE.value}
        same = (merged_access.c[name] == value for name, value in doubted.items())
        await connection.execute(merged_access.update().where(*same).values(access=access.value))
