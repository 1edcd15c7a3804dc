"""Stores branches' breakage and fragment baselines, and the sections of status comments."""

from collections.abc import Collection

from sqlalchemy import Column, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import prune_with_repository
from bot.store.database import insert_new, upsert
from bot.store.tables import JsonColumn, SafeText, at_pull, branch_table, pull_table
from bot.store.work import wake
from rules.checks.old_breakage import Breakage
from rules.checks.snapshot import FragmentBaseline
from rules.keys import Branch, PullKey, RepoId

red_branches = branch_table("red_branches")
prune_with_repository(red_branches)


async def mark_red(connection: AsyncConnection, branch: Branch) -> bool:
    """True if it was not red before."""
    return await insert_new(connection, red_branches, {"repo": branch.repo, "branch": branch.name})


async def mark_green(connection: AsyncConnection, branch: Branch) -> None:
    await connection.execute(red_branches.delete().filter_by(repo=branch.repo, branch=branch.name))


branch_breakage = branch_table(
    "branch_breakage", Column("breakage", JsonColumn(Breakage), nullable=False)
)
prune_with_repository(branch_breakage)


async def breakage_in(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[Branch, Breakage]:
    query = select(branch_breakage).where(branch_breakage.c.repo.in_(repos))
    return {Branch(row.repo, row.branch): row.breakage for row in await connection.execute(query)}


async def put_breakage(connection: AsyncConnection, branch: Branch, breakage: Breakage) -> None:
    row = {"repo": branch.repo, "branch": branch.name, "breakage": breakage}
    await upsert(connection, branch_breakage, row)


fragment_baselines = branch_table(
    "fragment_baselines", Column("baseline", JsonColumn(FragmentBaseline), nullable=False)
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


status_sections = pull_table(
    "status_sections",
    Column("name", Text, primary_key=True),
    Column("markdown", SafeText, nullable=False),
)
prune_with_repository(status_sections)


async def put_section(
    connection: AsyncConnection, home: RepoId, key: PullKey, name: str, markdown: str | None
) -> None:
    """None removes the section."""
    section = {"repo": key.repo, "number": key.number, "name": name}
    if markdown is None:
        await connection.execute(status_sections.delete().filter_by(**section))
    else:
        await upsert(connection, status_sections, section | {"markdown": markdown})
    await wake(connection, "checks", home)


async def sections_in(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[PullKey, dict[str, str]]:
    found: dict[PullKey, dict[str, str]] = {}
    query = select(status_sections).where(status_sections.c.repo.in_(repos))
    for row in await connection.execute(query.order_by(status_sections.c.name)):
        found.setdefault(PullKey(row.repo, row.number), {})[row.name] = row.markdown
    return found


async def drop_sections(connection: AsyncConnection, key: PullKey, shown: Collection[str]) -> None:
    """Delete the sections that a closed pull request's comment has shown. A newer one stays."""
    were_shown = at_pull(status_sections, key) & status_sections.c.markdown.in_(shown)
    await connection.execute(status_sections.delete().where(were_shown))
