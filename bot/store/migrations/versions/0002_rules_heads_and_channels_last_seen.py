"""The rules, heads and channels that were last seen."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "known_channels",
        sa.Column("repo", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("known", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", name=op.f("pk_known_channels")),
    )
    op.create_table(
        "known_heads",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("head", sa.Text(), nullable=False),
        sa.Column("known", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", "head", name=op.f("pk_known_heads")),
    )
    op.create_table(
        "known_rules",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("rule", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_known_rules")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("known_rules", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_known_rules_repo"), ["repo"], unique=False)
