"""Stores the access, channels, heads and rules that were last seen. Not disposable.

Without these, a restriction could end although nobody took it back. A rule has a row in each
repository that it names, as those may come to be in different projects.
"""

from collections.abc import Collection, Iterable, Mapping
from hashlib import sha256

from sqlalchemy import BigInteger, Column, Integer, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.copies.repo_copies import prune_with_repository
from bot.store.database import insert_new, upsert
from bot.store.tables import JsonColumn, Serial, at_pull, in_chunks, metadata, pull_table
from rules.channels import KnownChannels
from rules.checks.snapshot import KnownHead
from rules.encoding import encode
from rules.keys import PullKey, RepoId, Sha, sort_key
from rules.rulebook.questions import Access
from rules.rulebook.rule import Rule

Heads = tuple[Sha, ...]

adaptations = Table(
    "adaptations",
    metadata,
    Column("repo", BigInteger, primary_key=True),
    Column("statement", Text, primary_key=True),
    Column("heads", JsonColumn(Heads), nullable=False),
)


def _statement(rule: Rule) -> str:
    """A declaration's key. It stays when the line moves, and changes with the reason."""
    source = rule.source
    place = (source.origin.value, source.repo, source.number, source.anchor)
    text = encode((list(map(sort_key, rule.ends)), place, rule.why))
    return sha256(text.encode("ascii", "backslashreplace")).hexdigest()


async def adapted_heads(connection: AsyncConnection, rules: Collection[Rule]) -> dict[Rule, Heads]:
    repos = {rule.subject.repo for rule in rules}
    rows = await connection.execute(select(adaptations).where(adaptations.c.repo.in_(repos)))
    heads = {row.statement: row.heads for row in rows}
    return {rule: heads[said] for rule in rules if (said := _statement(rule)) in heads}


async def record_adapted_heads(connection: AsyncConnection, said: Mapping[Rule, Heads]) -> None:
    """Store the heads of each declaration that has none yet."""
    for rule in sorted(said, key=_statement):
        row = {"repo": rule.subject.repo, "statement": _statement(rule), "heads": said[rule]}
        await insert_new(connection, adaptations, row)


merged_access = pull_table(
    "merged_access",
    Column("in_repo", BigInteger, primary_key=True),
    Column("access", Integer, nullable=False),
)


async def access_at_merge(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[tuple[PullKey, RepoId], Access]:
    rows = await connection.execute(select(merged_access).where(merged_access.c.repo.in_(repos)))
    return {(PullKey(row.repo, row.number), row.in_repo): Access(row.access) for row in rows}


async def record_access_at_merge(
    connection: AsyncConnection, key: PullKey, repo: RepoId, access: Access
) -> None:
    """Store the author's access. The first answer is kept, unless that was no access."""
    row = {"repo": key.repo, "number": key.number, "in_repo": repo, "access": access.value}
    if not await insert_new(connection, merged_access, row):
        change = merged_access.update().filter_by(**row | {"access": Access.NONE.value})
        await connection.execute(change.values(access=access.value))


known_channels = Table(
    "known_channels",
    metadata,
    Column("repo", BigInteger, primary_key=True, autoincrement=False),
    Column("known", JsonColumn(KnownChannels), nullable=False),
)
prune_with_repository(known_channels)


async def channels_in(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[RepoId, KnownChannels]:
    query = select(known_channels).where(known_channels.c.repo.in_(repos))
    return {row.repo: row.known for row in await connection.execute(query)}


async def put_channels(connection: AsyncConnection, known: Mapping[RepoId, KnownChannels]) -> None:
    rows = [{"repo": repo, "known": known[repo]} for repo in sorted(known)]
    await upsert(connection, known_channels, *rows)


known_heads = pull_table(
    "known_heads",
    Column("head", Text, primary_key=True),
    Column("known", JsonColumn(KnownHead), nullable=False),
)
prune_with_repository(known_heads)


async def heads_in(
    connection: AsyncConnection, repos: Collection[RepoId]
) -> dict[PullKey, tuple[KnownHead, ...]]:
    query = select(known_heads.c.known).where(known_heads.c.repo.in_(repos))
    found: dict[PullKey, tuple[KnownHead, ...]] = {}
    for known in await connection.scalars(query.order_by(*known_heads.primary_key)):
        found[known.pull] = (*found.get(known.pull, ()), known)
    return found


async def record_heads(connection: AsyncConnection, heads: Iterable[KnownHead]) -> None:
    for known in sorted(heads, key=lambda each: each.pull):
        key = {"repo": known.pull.repo, "number": known.pull.number, "head": known.head}
        await insert_new(connection, known_heads, {**key, "known": known})


async def drop_heads(connection: AsyncConnection, pulls: Iterable[PullKey]) -> None:
    for key in sorted(pulls):
        await connection.execute(known_heads.delete().where(at_pull(known_heads, key)))


known_rules = Table(
    "known_rules",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("repo", BigInteger, nullable=False, index=True),
    Column("rule", JsonColumn(Rule), nullable=False),
    sqlite_autoincrement=True,
)
prune_with_repository(known_rules)

RepoRule = tuple[RepoId, Rule]


async def rules_in(connection: AsyncConnection, repos: Collection[RepoId]) -> dict[int, RepoRule]:
    query = select(known_rules).where(known_rules.c.repo.in_(repos)).order_by(known_rules.c.id)
    return {row.id: (row.repo, row.rule) for row in await connection.execute(query)}


async def add_rules(connection: AsyncConnection, rows: Iterable[RepoRule]) -> None:
    if values := [{"repo": repo, "rule": rule} for repo, rule in rows]:
        await connection.execute(known_rules.insert(), values)


async def drop_rules(connection: AsyncConnection, ids: Iterable[int]) -> None:
    for chunk in in_chunks(ids):
        await connection.execute(known_rules.delete().where(known_rules.c.id.in_(chunk)))
