"""The latest findings, in words, for people to read. Disposable, and never used to decide."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import BigInteger, Column, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import is_long_gone
from bot.store.database import upsert
from bot.store.tables import JsonColumn, metadata, prune_when
from rules.checks.conclusions import Conclusion
from rules.findings import Severity
from rules.keys import Branch, ChangeKey, PullKey, RepoId, Sha
from rules.project import Repo


@dataclass(frozen=True, slots=True)
class RenderedFinding:
    """One finding. Its texts are Markdown, for those who can read the whole project."""

    code: str
    severity: Severity
    waived: bool
    channel: str
    about: tuple[ChangeKey, ...]
    title: str
    detail: str
    step: str
    source: str


@dataclass(frozen=True, slots=True)
class RenderedVerdict:
    conclusion: Conclusion
    headline: str
    findings: tuple[RenderedFinding, ...]
    channels: tuple[str, ...]
    unit: tuple[PullKey, ...] = ()
    follows: tuple[PullKey, ...] = ()
    head: Sha | None = None
    private: frozenset[RepoId] = frozenset()
    """The private repositories that its words may tell of."""
    outside: tuple[Repo, ...] = ()
    """The repositories outside the project that it is about."""


pull_verdicts = Table(
    "pull_verdicts",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("verdict", JsonColumn(RenderedVerdict), nullable=False),
)
prune_when(pull_verdicts, lambda now: is_long_gone(pull_verdicts.c.repo, now))

tip_verdicts = Table(
    "tip_verdicts",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("branch", Text, primary_key=True),
    Column("verdict", JsonColumn(RenderedVerdict), nullable=False),
)
prune_when(tip_verdicts, lambda now: is_long_gone(tip_verdicts.c.repo, now))


async def of_pulls(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[PullKey, RenderedVerdict]:
    rows = await connection.execute(select(pull_verdicts).where(pull_verdicts.c.repo.in_(repos)))
    return {PullKey(row.repo, row.number): row.verdict for row in rows}


async def of_pull(connection: AsyncConnection, key: PullKey) -> RenderedVerdict | None:
    here = (pull_verdicts.c.repo == key.repo) & (pull_verdicts.c.number == key.number)
    verdict: RenderedVerdict | None = await connection.scalar(
        select(pull_verdicts.c.verdict).where(here)
    )
    return verdict


async def pull_keys_in(connection: AsyncConnection, repos: Collection[RepoId]) -> set[PullKey]:
    columns = pull_verdicts.c
    query = select(columns.repo, columns.number).where(columns.repo.in_(repos))
    return {PullKey(*row) for row in await connection.execute(query)}


async def of_tips(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[Branch, RenderedVerdict]:
    rows = await connection.execute(select(tip_verdicts).where(tip_verdicts.c.repo.in_(repos)))
    return {Branch(row.repo, row.branch): row.verdict for row in rows}


async def put_pulls(
    connection: AsyncConnection, verdicts: Mapping[PullKey, RenderedVerdict]
) -> None:
    rows = [
        {"repo": key.repo, "number": key.number, "verdict": verdicts[key]}
        for key in sorted(verdicts)
    ]
    await upsert(connection, pull_verdicts, *rows)


async def drop_pull(connection: AsyncConnection, key: PullKey) -> None:
    here = (pull_verdicts.c.repo == key.repo) & (pull_verdicts.c.number == key.number)
    await connection.execute(pull_verdicts.delete().where(here))


async def put_tip(connection: AsyncConnection, branch: Branch, verdict: RenderedVerdict) -> None:
    row = {"repo": branch.repo, "branch": branch.name, "verdict": verdict}
    await upsert(connection, tip_verdicts, row)
