"""What other lanes have to say in a pull request's status comment."""

from collections.abc import Collection

from sqlalchemy import BigInteger, Column, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import is_long_gone
from bot.store.database import insert_new, upsert
from bot.store.tables import JsonColumn, SafeText, metadata, prune_when
from bot.store.work import wake
from rules.checks.snapshot import FragmentBaseline
from rules.keys import Branch, PullKey, RepoId

red_branches = Table(
    "red_branches",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("branch", Text, primary_key=True),
)
prune_when(red_branches, lambda now: is_long_gone(red_branches.c.repo, now))


async def mark_red(connection: AsyncConnection, branch: Branch) -> bool:
    """True if it was not red before."""
    return await insert_new(connection, red_branches, {"repo": branch.repo, "branch": branch.name})


async def mark_green(connection: AsyncConnection, branch: Branch) -> None:
    here = (red_branches.c.repo == branch.repo) & (red_branches.c.branch == branch.name)
    await connection.execute(red_branches.delete().where(here))


fragment_baselines = Table(
    "fragment_baselines",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("branch", Text, primary_key=True),
    Column("baseline", JsonColumn(FragmentBaseline), nullable=False),
)


async def baselines_in(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[Branch, FragmentBaseline]:
    query = select(fragment_baselines).where(fragment_baselines.c.repo.in_(repos))
    return {Branch(row.repo, row.branch): row.baseline for row in await connection.execute(query)}


async def put_baseline(
    connection: AsyncConnection, branch: Branch, baseline: FragmentBaseline
) -> None:
    row = {"repo": branch.repo, "branch": branch.name, "baseline": baseline}
    await upsert(connection, fragment_baselines, row)


status_sections = Table(
    "status_sections",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("markdown", SafeText, nullable=False),
)
prune_when(status_sections, lambda now: is_long_gone(status_sections.c.repo, now))


async def put_section(
    connection: AsyncConnection, home: RepoId, key: PullKey, name: str, markdown: str | None
) -> None:
    """None removes the section."""
    place = {"repo": key.repo, "number": key.number, "name": name}
    if markdown is None:
        here = [status_sections.c[column] == value for column, value in place.items()]
        await connection.execute(status_sections.delete().where(*here))
    else:
        await upsert(connection, status_sections, place | {"markdown": markdown})
    await wake(connection, "checks", home)


async def sections_in(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[PullKey, dict[str, str]]:
    found: dict[PullKey, dict[str, str]] = {}
    query = (
        select(status_sections)
        .where(status_sections.c.repo.in_(repos))
        .order_by(status_sections.c.name)
    )
    for row in await connection.execute(query):
        found.setdefault(PullKey(row.repo, row.number), {})[row.name] = row.markdown
    return found


async def drop_sections(connection: AsyncConnection, key: PullKey, shown: Collection[str]) -> None:
    """Once a closed pull request's comment has shown them. One that is newer stays."""
    here = (status_sections.c.repo == key.repo) & (status_sections.c.number == key.number)
    await connection.execute(
        status_sections.delete().where(here, status_sections.c.markdown.in_(shown))
    )
