"""The tables' history: one linear Alembic chain, which `scripts/migration` adds to."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

_LOCK = int.from_bytes(b"mrgtrain")


class NewerStore(Exception):
    """A later release has migrated this database."""


def alembic_config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def is_current(connection: Connection) -> bool:
    """Whether the tables are those of this release. Raises `NewerStore`."""
    scripts = ScriptDirectory.from_config(alembic_config()).walk_revisions()
    known = [script.revision for script in scripts]
    current = MigrationContext.configure(connection).get_current_revision()
    if current is not None and current not in known:
        raise NewerStore(f"its tables are at version {current}, and this release knows {known[0]}")
    return current == known[0]


def upgrade(connection: Connection) -> None:
    """All of it happens in the caller's transaction, and one process at a time."""
    if connection.dialect.name == "postgresql":  # On SQLite, the transaction is the lock.
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    if not is_current(connection):
        command.upgrade(alembic_config(connection), "head")
