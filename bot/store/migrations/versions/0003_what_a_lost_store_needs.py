"""What it takes to bring back commands that were edited, missed or lost."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("command_log", sa.Column("lasting", sa.Text()))
    op.add_column("received_commands", sa.Column("doubt", sa.Text()))
    op.add_column("received_commands", sa.Column("added", sa.Text()))
    op.add_column("repositories", sa.Column("unread_since", sa.DateTime(timezone=True)))
