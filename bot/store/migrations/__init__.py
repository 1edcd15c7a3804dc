"""The tables' history: one linear Alembic chain, which `scripts/migration` adds to.

Alembic is imported only when there is something to migrate, as it is large.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, inspect, select, text

if TYPE_CHECKING:
    from alembic.config import Config

_FOLDER = Path(__file__).parent
_LOCK = int.from_bytes(b"mrgtrain")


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
    if not inspect(connection).has_table("alembic_version"):
        return False
    known = versions()
    current = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if current is not None and current not in known:
        raise NewerStore(f"its tables are at version {current}, and this release knows {known[-1]}")
    return bool(current == known[-1])


def upgrade(connection: Connection) -> None:
    """All of it happens in the caller's transaction, and one process at a time."""
    if connection.dialect.name == "postgresql":  # On SQLite, the transaction is the lock.
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    if not is_current(connection):
        from alembic import command

        command.upgrade(alembic_config(connection), "head")
