"""Whether a merged description was checked for needs in plain words. No earlier one was."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("merged_descriptions", sa.Column("seen_open", sa.Boolean()))
