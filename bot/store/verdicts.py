"""Stores the latest findings in words, for people. Disposable, and never used to decide."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Column, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import prune_with_repository
from bot.store.database import upsert
from bot.store.tables import JsonColumn, at_pull, branch_table, pull_table
from rules.checks.conclusions import Conclusion
from rules.findings import Severity
from rules.keys import Branch, ChangeKey, PullKey, RepoId, Sha
from rules.project import Repo
from rules.train.head_waits import HeadWaits
from rules.train.status import State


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
    """The verdict on a pull request or a branch's tip, as people read it."""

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
    state: str = State.UNCHECKED.value
    """Like the rest, only for a pull request."""
    reason: str | None = None
    next_step: str = ""
    needs_person: bool = False
    waits: HeadWaits | None = None


pull_verdicts = pull_table(
    "pull_verdicts", Column("verdict", JsonColumn(RenderedVerdict), nullable=False)
)
prune_with_repository(pull_verdicts)

tip_verdicts = branch_table(
    "tip_verdicts", Column("verdict", JsonColumn(RenderedVerdict), nullable=False)
)
prune_with_repository(tip_verdicts)


async def of_pulls(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[PullKey, RenderedVerdict]:
    rows = await connection.execute(select(pull_verdicts).where(pull_verdicts.c.repo.in_(repos)))
    return {PullKey(row.repo, row.number): row.verdict for row in rows}


async def of_pull(connection: AsyncConnection, key: PullKey) -> RenderedVerdict | None:
    query = select(pull_verdicts.c.verdict).where(at_pull(pull_verdicts, key))
    verdict: RenderedVerdict | None = await connection.scalar(query)
    return verdict


async def waits_in(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[PullKey, HeadWaits]:
    return {key: it.waits for key, it in (await of_pulls(connection, repos)).items() if it.waits}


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
    await connection.execute(pull_verdicts.delete().where(at_pull(pull_verdicts, key)))


async def put_tip(connection: AsyncConnection, branch: Branch, verdict: RenderedVerdict) -> None:
    row = {"repo": branch.repo, "branch": branch.name, "verdict": verdict}
    await upsert(connection, tip_verdicts, row)
