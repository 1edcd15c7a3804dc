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


def upgrade(connection: Connection) -> None:
    """All of it happens in the caller's transaction, and one process at a time."""
    if connection.dialect.name == "postgresql":  # On SQLite, the transaction is the lock.
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    config = alembic_config(connection)
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    current = MigrationContext.configure(connection).get_current_revision()
    if current is not None and current not in known:
        raise NewerStore(f"its tables are at version {current}, and this release knows {known[0]}")
    if current != known[0]:
        command.upgrade(config, "head")
