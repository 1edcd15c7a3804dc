"""Copies of github and received commands."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "installations",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("listed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("sweep_wanted", sa.Boolean(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_installations")),
    )
    op.create_table(
        "issues",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("issue", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_issues")),
    )
    op.create_table(
        "merged_descriptions",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_merged_descriptions")),
    )
    op.create_table(
        "passed_posts",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("passed_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("kind", "id", name=op.f("pk_passed_posts")),
    )
    with op.batch_alter_table("passed_posts", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_passed_posts_repo"), ["repo"], unique=False)

    op.create_table(
        "pulls",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("pull", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("head_seen_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_pulls")),
    )
    with op.batch_alter_table("pulls", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_pulls_repo_revision"), ["repo", "revision"], unique=False
        )

    op.create_table(
        "received_commands",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("is_pull", sa.Boolean(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("posted_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seen_head", sa.Text(), nullable=True),
        sa.Column("current_head", sa.Text(), nullable=True),
        sa.Column("handled", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "id", name=op.f("pk_received_commands")),
    )
    with op.batch_alter_table("received_commands", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_received_commands_repo_handled"), ["repo", "handled"], unique=False
        )

    op.create_table(
        "repositories",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("installation", sa.BigInteger(), nullable=True),
        sa.Column("left_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("full_name", sa.Text(), nullable=False),
        sa.Column("default_branch", sa.Text(), nullable=False),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.Column("merge_methods", sa.Text(), nullable=False),
        sa.Column("config_path", sa.Text(), nullable=False),
        sa.Column("config", sa.LargeBinary(), nullable=True),
        sa.Column("last_valid_config", sa.LargeBinary(), nullable=True),
        sa.Column("commands_since", sa.DateTime(timezone=True), nullable=False),
        sa.Column("home", sa.BigInteger(), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
        sa.Column("sweeps_wanted", sa.BigInteger(), nullable=False),
        sa.Column("sweeps_done", sa.BigInteger(), nullable=False),
        sa.Column("cursors", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_repositories")),
    )
    with op.batch_alter_table("repositories", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_repositories_home"), ["home"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_repositories_installation"), ["installation"], unique=False
        )

    op.create_table(
        "repository_names",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_repository_names")),
    )
    with op.batch_alter_table("repository_names", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_repository_names_repo"), ["repo"], unique=False)

    op.create_table(
        "reruns",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.Column("asked_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("repo", "commit", name=op.f("pk_reruns")),
    )
    op.create_table(
        "tips",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.Column("pusher", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("repo", "branch", name=op.f("pk_tips")),
    )
