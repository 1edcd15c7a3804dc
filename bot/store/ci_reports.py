"""What webhooks have said of CI on open pull requests since the last sweep. Only hints.

They are stored, and not passed on, so that whichever replica posts the checks next sees them all.
"""

from collections.abc import Collection, Mapping

from sqlalchemy import BigInteger, Column, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies import pull_copies
from bot.store.copies.repo_copies import prune_with_repository
from bot.store.database import upsert
from bot.store.tables import SafeText, metadata
from rules.keys import RepoId, Sha

ci_reports = Table(
    "ci_reports",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("commit", Text, primary_key=True),
    Column("name", SafeText, primary_key=True),
    Column("result", SafeText, nullable=False),
    Column("delivery", Text, nullable=False),
)
prune_with_repository(ci_reports)

CiReports = dict[tuple[RepoId, Sha], dict[str, tuple[str, str]]]
"""By commit and by name, the latest result and the delivery that brought it."""


async def note(
    connection: AsyncConnection, repo: RepoId, reports: Mapping[tuple[Sha, str], tuple[str, str]]
) -> bool:
    """Keeps those on the heads of open pull requests. True if there was one."""
    commits = {commit for commit, _ in reports}
    heads = {it for it in commits if await pull_copies.is_open_head(connection, repo, it)}
    rows = [
        {"repo": repo, "commit": commit, "name": name, "result": result, "delivery": delivery}
        for (commit, name), (result, delivery) in sorted(reports.items())
        if commit in heads
    ]
    await upsert(connection, ci_reports, *rows)
    return bool(rows)


async def clear(connection: AsyncConnection, repo: RepoId) -> None:
    await connection.execute(ci_reports.delete().filter_by(repo=repo))


async def in_repos(connection: AsyncConnection, repos: Collection[RepoId]) -> CiReports:
    found: CiReports = {}
    for row in await connection.execute(select(ci_reports).where(ci_reports.c.repo.in_(repos))):
        found.setdefault((row.repo, row.commit), {})[row.name] = row.result, row.delivery
    return found
