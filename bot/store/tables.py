"""Declares and prunes tables. The column types mean the same on SQLite and on PostgreSQL."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from pkgutil import walk_packages
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    DateTime,
    Dialect,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    bindparam,
    select,
    tuple_,
)
from sqlalchemy.ext.asyncio import AsyncConnection
from sqlalchemy.schema import SchemaItem

import bot.store
from bot.store.json_codec import JsonCodec
from rules.keys import PullKey
from rules.language.text import UNSTORABLE

metadata = MetaData(
    # SQLite can only alter a constraint that has a name.
    naming_convention={
        "pk": "pk_%(table_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)

Serial = BigInteger().with_variant(Integer, "sqlite")
"""A primary key that counts by itself. On SQLite only `INTEGER` does."""

MAX_IN_LIST = 1000
REPOS = bindparam("repos", type_=BigInteger, expanding=True)
"""For queries that every run of a lane makes. Building one costs more than running it."""

_codec = cache(JsonCodec)  # Not kept by the column, which each engine copies.


class SafeText(TypeDecorator[str]):
    """Text from outside. PostgreSQL refuses NUL, and both refuse half of a surrogate pair."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else UNSTORABLE.sub("\ufffd", value)


class UtcDateTime(TypeDecorator[datetime]):
    """A time that comes back in UTC. SQLite by itself would drop the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.replace(tzinfo=value.tzinfo or UTC)


class JsonColumn(TypeDecorator[Any]):
    """A value of the given type, kept as JSON under the keys in `keys.py`."""

    impl = Text
    cache_ok = True

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self.kind = kind

    @property
    def codec(self) -> JsonCodec:
        return _codec(self.kind)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else self.codec.write(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else self.codec.read(value)


def pull_table(name: str, *rest: SchemaItem) -> Table:
    """A table whose key starts with a repository and the number of a pull request or issue."""
    number = Column("number", BigInteger, primary_key=True)
    return Table(name, metadata, Column("repo", BigInteger, primary_key=True), number, *rest)


def branch_table(name: str, *rest: SchemaItem) -> Table:
    """A table whose key starts with a repository and the name of a branch."""
    branch = Column("branch", Text, primary_key=True)
    return Table(name, metadata, Column("repo", BigInteger, primary_key=True), branch, *rest)


def at_pull(table: Table, key: PullKey) -> ColumnElement[bool]:
    return (table.c.repo == key.repo) & (table.c.number == key.number)


def in_chunks(ids: Iterable[int]) -> list[list[int]]:
    """Sort ids into lists that are short enough for SQL's `IN`."""
    ordered = sorted(ids)
    return [ordered[at : at + MAX_IN_LIST] for at in range(0, len(ordered), MAX_IN_LIST)]


def all_tables() -> MetaData:
    """`metadata`, once every module of the store has put its tables in."""
    for module in walk_packages(bot.store.__path__, "bot.store."):
        if not module.name.startswith("bot.store.migrations"):
            import_module(module.name)
    return metadata


PruneCondition = Callable[[datetime], ColumnElement[bool]]

_PRUNE_CONDITIONS: dict[Table, PruneCondition] = {}


def prune_when(table: Table, condition: PruneCondition) -> None:
    """Have unneeded rows deleted. `condition` takes the present time, and selects them."""
    _PRUNE_CONDITIONS[table] = condition


def prunable_tables() -> list[Table]:
    return [table for table in reversed(all_tables().sorted_tables) if table in _PRUNE_CONDITIONS]


async def prune_some(connection: AsyncConnection, table: Table, now: datetime, limit: int) -> int:
    """Delete at most `limit` unneeded rows, so that other writers never wait long. Counts them."""
    key = table.primary_key.columns
    chosen = select(*key).where(_PRUNE_CONDITIONS[table](now)).limit(limit).correlate(None)
    delete = table.delete().where(tuple_(*key).in_(chosen.with_for_update(skip_locked=True)))
    return (await connection.execute(delete)).rowcount
