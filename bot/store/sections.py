"""What other lanes have to say in a pull request's status comment."""

from collections.abc import Collection

from sqlalchemy import BigInteger, Column, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repositories import long_gone
from bot.store.database import upsert
from bot.store.pruning import prune_when
from bot.store.tables import SafeText, metadata
from bot.store.work import wake
from rules.keys import PullKey, RepoId

sections = Table(
    "status_sections",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("markdown", SafeText, nullable=False),
)
prune_when(sections, lambda now: long_gone(sections.c.repo, now))


async def put(
    connection: AsyncConnection, home: RepoId, key: PullKey, name: str, markdown: str | None
) -> None:
    """None removes the section."""
    place = {"repo": key.repo, "number": key.number, "name": name}
    if markdown is None:
        here = [sections.c[column] == value for column, value in place.items()]
        await connection.execute(sections.delete().where(*here))
    else:
        await upsert(connection, sections, place | {"markdown": markdown})
    await wake(connection, "checks", home)


async def of(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[PullKey, dict[str, str]]:
    found: dict[PullKey, dict[str, str]] = {}
    query = select(sections).where(sections.c.repo.in_(repos)).order_by(sections.c.name)
    for row in await connection.execute(query):
        found.setdefault(PullKey(row.repo, row.number), {})[row.name] = row.markdown
    return found


async def drop(connection: AsyncConnection, key: PullKey, shown: Collection[str]) -> None:
    """Once a closed pull request's comment has shown them. One that is newer stays."""
    here = (sections.c.repo == key.repo) & (sections.c.number == key.number)
    await connection.execute(sections.delete().where(here, sections.c.markdown.in_(shown)))
