"""The site's sessions, and how far each channel was ahead on each day."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "site_sessions",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_site_sessions")),
    )
    op.create_table(
        "audit_counts",
        sa.Column("home", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("lacking", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("home", "day", "channel", "target", name=op.f("pk_audit_counts")),
    )
