"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "adaptations",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("statement", sa.Text(), nullable=False),
        sa.Column("heads", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "statement", name=op.f("pk_adaptations")),
    )
    op.create_table(
        "audit_issues",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("port", sa.Text()),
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
        "command_log",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("post", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("posted_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("line", sa.Text(), nullable=False),
        sa.Column("accepted", sa.Boolean(), nullable=False),
        sa.Column("reply", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "post", "position", name=op.f("pk_command_log")),
    )
    op.create_index(op.f("ix_command_log_author_posted_at"), "command_log", ["author", "posted_at"])
    op.create_table(
        "deliveries",
        sa.Column("guid", sa.Text(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("hint", sa.Text(), nullable=False),
        sa.Column("received_at", sa.Double(), nullable=False),
        sa.Column("lane", sa.Text()),
        sa.Column("key", sa.BigInteger()),
        sa.PrimaryKeyConstraint("guid", name=op.f("pk_deliveries")),
    )
    op.create_index(
        op.f("ix_deliveries_lane_key_received_at"), "deliveries", ["lane", "key", "received_at"]
    )
    op.create_table(
        "fragment_baselines",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("baseline", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "branch", name=op.f("pk_fragment_baselines")),
    )
    op.create_table(
        "installations",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("listed_at", sa.DateTime(timezone=True)),
        sa.Column("sweep_wanted", sa.Boolean()),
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
        "landed_pulls",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("first", sa.Text(), nullable=False),
        sa.Column("merge", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_landed_pulls")),
    )
    op.create_index(op.f("ix_landed_pulls_repo_first"), "landed_pulls", ["repo", "first"])
    op.create_table(
        "landing_locks",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("event", sa.BigInteger(), nullable=False),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("url", sa.Text()),
        sa.Column("published", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "branch", "event", name=op.f("pk_landing_locks")),
    )
    op.create_index(op.f("ix_landing_locks_event"), "landing_locks", ["event"])
    op.create_index(op.f("ix_landing_locks_repo_published"), "landing_locks", ["repo", "published"])
    op.create_table(
        "merged_access",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("in_repo", sa.BigInteger(), nullable=False),
        sa.Column("access", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", "in_repo", name=op.f("pk_merged_access")),
    )
    op.create_table(
        "merged_descriptions",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_merged_descriptions")),
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("marker", sa.Text(), nullable=False),
        sa.Column("letter", sa.Text(), nullable=False),
        sa.Column("tried", sa.Boolean(), nullable=False),
        sa.Column("sent_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_outbox")),
    )
    op.create_index(op.f("ix_outbox_repo_marker"), "outbox", ["repo", "marker"], unique=True)
    op.create_index(op.f("ix_outbox_repo_sent_at"), "outbox", ["repo", "sent_at"])
    op.create_table(
        "overrides",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("waiver", sa.Text(), nullable=False),
        sa.Column("given_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_overrides")),
    )
    op.create_index(op.f("ix_overrides_repo"), "overrides", ["repo"])
    op.create_table(
        "passed_posts",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("passed_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("kind", "id", name=op.f("pk_passed_posts")),
    )
    op.create_index(op.f("ix_passed_posts_repo"), "passed_posts", ["repo"])
    op.create_table(
        "plan_hands",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_plan_hands")),
    )
    op.create_table(
        "plan_pages",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_plan_pages")),
    )
    op.create_table(
        "plans",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_plans")),
    )
    op.create_table(
        "port_branches",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("made", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "name", name=op.f("pk_port_branches")),
    )
    op.create_table(
        "port_requests",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("home", sa.BigInteger(), nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("progress", sa.Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_port_requests")),
    )
    op.create_index(op.f("ix_port_requests_home"), "port_requests", ["home"])
    op.create_table(
        "port_watches",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("watch", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "name", "target", name=op.f("pk_port_watches")),
    )
    op.create_table(
        "posted",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("on", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("github_id", sa.BigInteger()),
        sa.Column("digest", sa.Text()),
        sa.PrimaryKeyConstraint("repo", "on", "name", name=op.f("pk_posted")),
    )
    op.create_table(
        "pull_verdicts",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_pull_verdicts")),
    )
    op.create_table(
        "pulls",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("pull", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("head_seen_at", sa.DateTime(timezone=True)),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_pulls")),
    )
    op.create_index(op.f("ix_pulls_repo_revision"), "pulls", ["repo", "revision"])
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
        sa.Column("seen_head", sa.Text()),
        sa.Column("current_head", sa.Text()),
        sa.Column("handled", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "id", name=op.f("pk_received_commands")),
    )
    op.create_index(
        op.f("ix_received_commands_repo_handled"), "received_commands", ["repo", "handled"]
    )
    op.create_table(
        "red_branches",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "branch", name=op.f("pk_red_branches")),
    )
    op.create_table(
        "repositories",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("installation", sa.BigInteger()),
        sa.Column("left_at", sa.DateTime(timezone=True)),
        sa.Column("full_name", sa.Text(), nullable=False),
        sa.Column("default_branch", sa.Text(), nullable=False),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.Column("merge_methods", sa.Text(), nullable=False),
        sa.Column("config_path", sa.Text(), nullable=False),
        sa.Column("config", sa.LargeBinary()),
        sa.Column("last_valid_config", sa.LargeBinary()),
        sa.Column("commands_since", sa.DateTime(timezone=True), nullable=False),
        sa.Column("home", sa.BigInteger()),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
        sa.Column("sweeps_wanted", sa.BigInteger(), nullable=False),
        sa.Column("sweeps_done", sa.BigInteger(), nullable=False),
        sa.Column("cursors", sa.Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_repositories")),
    )
    op.create_index(op.f("ix_repositories_home"), "repositories", ["home"])
    op.create_index(op.f("ix_repositories_installation"), "repositories", ["installation"])
    op.create_table(
        "repository_names",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_repository_names")),
    )
    op.create_index(op.f("ix_repository_names_repo"), "repository_names", ["repo"])
    op.create_table(
        "reruns",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.Column("asked_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("repo", "commit", name=op.f("pk_reruns")),
    )
    op.create_table(
        "rules",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("rule", sa.Text(), nullable=False),
        sa.Column("target_repo_name", sa.Text()),
        sa.Column("declared_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("forgotten_by", sa.Text()),
        sa.Column("forgotten_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rules")),
    )
    op.create_index(op.f("ix_rules_repo"), "rules", ["repo"])
    op.create_table(
        "status_sections",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("markdown", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", "name", name=op.f("pk_status_sections")),
    )
    op.create_table(
        "tip_verdicts",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "branch", name=op.f("pk_tip_verdicts")),
    )
    op.create_table(
        "tips",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.Column("pusher", sa.Text()),
        sa.PrimaryKeyConstraint("repo", "branch", name=op.f("pk_tips")),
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
    op.create_index(op.f("ix_train_history_home_id"), "train_history", ["home", "id"])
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
    op.create_table(
        "whereabouts",
        sa.Column("repo", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("found", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_whereabouts")),
    )
    op.create_table(
        "work",
        sa.Column("lane", sa.Text(), nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("due", sa.Double()),
        sa.Column("not_before", sa.Double(), nullable=False),
        sa.Column("leased_until", sa.Double()),
        sa.Column("token", sa.BigInteger(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("event_at", sa.Double()),
        sa.PrimaryKeyConstraint("lane", "key", name=op.f("pk_work")),
    )
    op.create_index(op.f("ix_work_due"), "work", ["due"])
    op.create_index(op.f("ix_work_leased_until"), "work", ["leased_until"])
