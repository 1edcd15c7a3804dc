"""The tables' history: one linear Alembic chain, which `scripts/migration` adds to.

Alembic is imported only when there is something to migrate, as a server would hold its 9 MB for
good. So a new store gets the declared tables, which are what the chain ends in.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Column, Connection, MetaData, String, Table, func, inspect, select

from bot.store.tables import all_tables

if TYPE_CHECKING:
    from alembic.config import Config

_FOLDER = Path(__file__).parent
_LOCK = int.from_bytes(b"mrgtrain")
_VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


class NewerStore(Exception):
    """A later release has migrated this database."""


def versions() -> list[str]:
    """Oldest first. A migration's file is named for its version."""
    return sorted(file.name[:4] for file in _FOLDER.glob("versions/[0-9]*.py"))


def alembic_config(connection: Connection | None = None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    return config


def is_current(connection: Connection) -> bool:
    """Whether the tables are those of this release. Raises `NewerStore`."""
    if not inspect(connection).has_table(_VERSION.name):
        return False
    known = versions()
    current = connection.scalar(select(_VERSION))
    if current is not None and current not in known:
        raise NewerStore(f"its tables are at version {current}, and this release knows {known[-1]}")
    return bool(current == known[-1])


def upgrade(connection: Connection) -> None:
    """All of it happens in the caller's transaction, and one process at a time."""
    if connection.dialect.name == "postgresql":  # On SQLite, the transaction is the lock.
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    if not inspect(connection).has_table(_VERSION.name):
        all_tables().create_all(connection, checkfirst=False)  # Never adopt a stranger's table.
        _VERSION.create(connection)
        connection.execute(_VERSION.insert().values(version_num=versions()[-1]))
    elif not is_current(connection):
        from alembic import command

        command.upgrade(alembic_config(connection), "head")
