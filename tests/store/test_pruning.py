"""No table grows without bound by oversight."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from bot.store.command_log import command_log
from bot.store.command_posts import received_commands
from bot.store.tables import all_tables, prunable_tables, prune_some

KEPT_ON_PURPOSE = {
    "what people decided": "adaptations audit_issues audit_notes audit_remarks overrides plan_hands plans rules",
    "what landed": "landed_pulls landing_locks merged_access merged_descriptions releases",
    "one for each owner, repository or branch": (
        "fragment_baselines installations port_branches repositories repository_names trains"
    ),
    "deleted when done": "port_requests port_watches rotations",
}


def test_every_table_is_pruned_or_kept_on_purpose():
    unpruned = set(all_tables().tables) - {table.name for table in prunable_tables()}
    assert unpruned == set(" ".join(KEPT_ON_PURPOSE.values()).split())


async def test_a_commands_steps_go_after_a_year_and_never_before_its_post(database):
    now = datetime(2030, 1, 1, tzinfo=UTC)
    ages = {1: 366, 2: 366, 3: 364}
    origin = {"kind": "comment", "repo": 1, "number": 1, "author": "outsider"}
    step = origin | {"position": 0, "line": "hold", "accepted": False, "reply": "No."}
    unfinished = origin | {"id": 2, "is_pull": True, "body": "", "url": "", "posted_at": now}
    async with database.transaction() as connection:
        steps = [step | {"post": it, "posted_at": now - timedelta(ages[it])} for it in ages]
        await connection.execute(command_log.insert(), steps)
        await connection.execute(received_commands.insert(), unfinished)
        for table in prunable_tables():
            await prune_some(connection, table, now, 10)
        assert set(await connection.scalars(select(command_log.c.post))) == {2, 3}
