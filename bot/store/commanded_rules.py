"""Stores the rules and overrides that were given by command. Nothing here is ever deleted."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import BigInteger, Column, Table, Text, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.tables import REPOS, JsonColumn, Serial, UtcDateTime, metadata
from rules.checks.snapshot import OverrideRecord
from rules.findings import SourceKind
from rules.keys import PullKey, RepoId
from rules.rulebook.rule import Rule

stored_rules = Table(
    "rules",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("repo", BigInteger, nullable=False, index=True),
    Column("rule", JsonColumn(Rule), nullable=False),
    Column("target_repo_name", Text),
    Column("declared_at", UtcDateTime, nullable=False),
    Column("forgotten_by", Text),
    Column("forgotten_at", UtcDateTime),
)

overrides = Table(
    "overrides",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("repo", BigInteger, nullable=False, index=True),
    Column("number", BigInteger, nullable=False),
    Column("waiver", JsonColumn(OverrideRecord), nullable=False),
    Column("given_at", UtcDateTime, nullable=False),
)

Version = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class StoredRule:
    """A rule that a command declared, with the id of its row."""

    id: int
    rule: Rule
    target_repo_name: str | None
    """To find the target by, when its repository is outside the project."""


_VERSION = select(
    func.count(),
    func.count(stored_rules.c.forgotten_at),
    select(func.count()).where(overrides.c.repo.in_(REPOS)).scalar_subquery(),
).where(stored_rules.c.repo.in_(REPOS))


async def version(connection: AsyncConnection, repos: Collection[RepoId]) -> Version:
    """A value that changes whenever the result of `in_force` or `latest_overrides` would."""
    return tuple((await connection.execute(_VERSION, {"repos": list(repos)})).one())


async def in_force(connection: AsyncConnection, repos: Collection[RepoId]) -> list[StoredRule]:
    columns = stored_rules.c
    query = (
        select(columns.id, columns.rule, columns.target_repo_name)
        .where(columns.repo.in_(repos), columns.forgotten_at.is_(None))
        .order_by(columns.id)
    )
    return [StoredRule(*row) for row in await connection.execute(query)]


async def declare(
    connection: AsyncConnection,
    rules: Iterable[Rule],
    repo_names: Mapping[RepoId, str],
    now: datetime,
) -> None:
    rows = [
        {
            "repo": rule.subject.repo,
            "rule": rule,
            "target_repo_name": rule.target and repo_names[rule.target.repo],
            "declared_at": now,
        }
        for rule in rules
    ]
    if rows:
        await connection.execute(stored_rules.insert(), rows)


async def forget(connection: AsyncConnection, ids: Collection[int], by: str, now: datetime) -> None:
    these = stored_rules.update().where(stored_rules.c.id.in_(ids))
    await connection.execute(these.values(forgotten_by=by, forgotten_at=now))


async def forget_described(
    connection: AsyncConnection, rules: Iterable[Rule], by: str, now: datetime
) -> None:
    """Rules of merged descriptions get a row only to say that they are forgotten."""
    for rule in rules:
        row = {"repo": rule.subject.repo, "rule": rule, "declared_at": now}
        await connection.execute(
            stored_rules.insert().values(forgotten_by=by, forgotten_at=now), row
        )


async def forgotten_described(connection: AsyncConnection, repos: Collection[RepoId]) -> list[Rule]:
    columns = stored_rules.c
    query = select(columns.rule).where(
        columns.repo.in_(repos), columns.forgotten_at == columns.declared_at
    )
    found: Iterable[Rule] = await connection.scalars(query)
    return [rule for rule in found if rule.source.origin is SourceKind.DESCRIPTION]


async def latest_overrides(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[PullKey, OverrideRecord]:
    """One that waives nothing stands for the end of the one before it."""
    query = select(overrides).where(overrides.c.repo.in_(repos)).order_by(overrides.c.id)
    last = {PullKey(row.repo, row.number): row.waiver for row in await connection.execute(query)}
    return {key: record for key, record in last.items() if record.identities}


async def add_override(
    connection: AsyncConnection, key: PullKey, waiver: OverrideRecord, now: datetime
) -> None:
    row = {"repo": key.repo, "number": key.number, "waiver": waiver, "given_at": now}
    await connection.execute(overrides.insert(), row)
