"""Stores copies of the issues that hold a plan, or that have received a command."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Column, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import prune_with_repository
from bot.store.database import upsert
from bot.store.tables import JsonColumn, pull_table
from rules.keys import RepoId


@dataclass(frozen=True, slots=True)
class IssueCopy:
    """An issue, as it was last read."""

    repo: RepoId
    number: int
    title: str
    author: str
    body: str
    is_open: bool


issues = pull_table("issues", Column("issue", JsonColumn(IssueCopy), nullable=False))
prune_with_repository(issues)


async def in_repos(connection: AsyncConnection, repos: Collection[RepoId]) -> list[IssueCopy]:
    query = select(issues.c.issue).where(issues.c.repo.in_(repos))
    return list(await connection.scalars(query.order_by(issues.c.repo, issues.c.number)))


async def get(connection: AsyncConnection, repo: RepoId, number: int) -> IssueCopy | None:
    query = select(issues.c.issue).where(issues.c.repo == repo, issues.c.number == number)
    found: IssueCopy | None = await connection.scalar(query)
    return found


async def store(
    connection: AsyncConnection, repo: RepoId, changed: Mapping[int, IssueCopy | None]
) -> None:
    """None deletes the copy."""
    rows = [
        {"repo": repo, "number": number, "issue": issue}
        for number, issue in changed.items()
        if issue is not None
    ]
    await upsert(connection, issues, *rows)
    if gone := [number for number, issue in changed.items() if issue is None]:
        among = issues.c.number.in_(gone)
        await connection.execute(issues.delete().where(issues.c.repo == repo, among))
