"""The train and its history."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "landed_pulls",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("first", sa.Text(), nullable=False),
        sa.Column("merge", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_landed_pulls")),
    )
    with op.batch_alter_table("landed_pulls", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_landed_pulls_repo_first"), ["repo", "first"], unique=False
        )

    op.create_table(
        "train_history",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("home", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("record", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_train_history")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("train_history", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_train_history_home_id"), ["home", "id"], unique=False)

    op.create_table(
        "train_mentions",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("event", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", "event", name=op.f("pk_train_mentions")),
    )
    op.create_table(
        "trains",
        sa.Column("home", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("home", name=op.f("pk_trains")),
    )
