"""What has been seen broken on each channel's branch, and which of it predates the installation."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "branch_breakage",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("breakage", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "branch", name=op.f("pk_branch_breakage")),
    )
