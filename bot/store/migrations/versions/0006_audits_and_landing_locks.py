"""Audits and landing locks."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "audit_issues",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("port", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_audit_issues")),
    )
    op.create_table(
        "audit_notes",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.Column("written_in", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", "sha", name=op.f("pk_audit_notes")),
    )
    op.create_table(
        "audits",
        sa.Column("home", sa.BigInteger(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("audit", sa.Text(), nullable=False),
        sa.Column("changed_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("home", "channel", name=op.f("pk_audits")),
    )
    op.create_table(
        "landing_locks",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("event", sa.BigInteger(), nullable=False),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=True),
        sa.Column("published", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "branch", "event", name=op.f("pk_landing_locks")),
    )
    with op.batch_alter_table("landing_locks", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_landing_locks_event"), ["event"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_landing_locks_repo_published"), ["repo", "published"], unique=False
        )
