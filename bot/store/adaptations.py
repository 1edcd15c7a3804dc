"""Stores the heads for which each `adapted` was declared. Not disposable, and never changed."""

from collections.abc import Collection, Mapping
from hashlib import sha256

from sqlalchemy import BigInteger, Column, Table, Text, select
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.store.database import insert_new
from bot.store.tables import JsonColumn, metadata
from rules.encoding import encode
from rules.keys import Sha, sort_key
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


async def heads_for(connection: AsyncConnection, rules: Collection[Rule]) -> dict[Rule, Heads]:
    repos = {rule.subject.repo for rule in rules}
    rows = await connection.execute(select(adaptations).where(adaptations.c.repo.in_(repos)))
    heads = {row.statement: row.heads for row in rows}
    return {rule: heads[said] for rule in rules if (said := _statement(rule)) in heads}


async def record(connection: AsyncConnection, said: Mapping[Rule, Heads]) -> None:
    """Store the heads of each declaration that has none yet."""
    for rule in sorted(said, key=_statement):
        row = {"repo": rule.subject.repo, "statement": _statement(rule), "heads": said[rule]}
        await insert_new(connection, adaptations, row)
