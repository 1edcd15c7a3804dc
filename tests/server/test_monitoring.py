from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import select

from bot.store import inbox
from bot.store.work import count_failing, wake, work
from bot.work import lanes
from tests.server.rig import Held, deliver, draining, fetch, payload, pending, settings, woken
from tests.support.clocks import SkippingClock
from tests.support.world import running_bot


async def scraped(bot):
    _, text = await fetch(f"{bot.url}/metrics")
    return {
        (sample.name.removeprefix("merge_train_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


async def test_metrics_follow_a_delivery_to_its_check(tmp_path, database_url):
    clock = SkippingClock()
    slices = []

    class Limited(Exception):
        retry_after = 100

    async def refresh(services, lease):
        if not lease.failures:
            raise Limited
        async with lease.transaction() as connection:
            await inbox.mark_handled(connection, await inbox.pending(connection, "refresh", 5))
            await wake(connection, "checks", 5)

    async def checks(services, lease):
        services.metrics.check_posted(lease)
        slices.append(lease)
        return 0 if len(slices) == 1 else None

    chosen = settings(tmp_path, DATABASE_URL=database_url)
    async with running_bot(chosen, clock, lanes={"refresh": refresh, "checks": checks}) as bot:
        await deliver(bot.url, secret="wrong")
        await deliver(bot.url)
        await bot.quiet()
        waiting = await scraped(bot)
        clock.skip(100)
        await bot.quiet()
        await woken(bot, "checks", 5)  # No delivery led to this check.
        await bot.quiet()
        done = await scraped(bot)
    assert waiting["deliveries_total", "accepted"] == 1
    assert waiting["deliveries_total", "bad_signature"] == 1
    assert (waiting["inbox_depth",], done["inbox_depth",]) == (1, 0)
    assert waiting["failing", "refresh"] == 1
    assert (done["errors_total", "refresh"], done["failing", "refresh"]) == (1, 0)
    assert (len(slices), done["check_lag_seconds_count",]) == (3, 2)
    assert (
        done["check_lag_seconds_bucket", "60.0"],
        done["check_lag_seconds_bucket", "300.0"],
    ) == (0, 2)


async def test_metrics_show_the_queue_and_the_quota(tmp_path, monkeypatch):
    lane = Held()
    async with running_bot(
        settings(tmp_path, MERGE_TRAIN_WORKERS="1"), lanes={"audit": lane}
    ) as bot:
        monkeypatch.setattr(bot.services.github, "quotas", lambda: {9: 4321})
        await woken(bot, "audit", 1, 2, 3)
        found = await scraped(bot)
        lane.go.set()
    assert (found["queue_depth", "audit"], found["github_quota_remaining", "9"]) == (3, 4321)


async def test_metrics_can_ask_for_a_token(tmp_path):
    async with running_bot(settings(tmp_path, MERGE_TRAIN_METRICS_TOKEN="right"), lanes={}) as bot:
        for given, expected in [
            ("", 401),
            ("Bearer é", 401),
            ("right", 401),
            ("Bearer right", 200),
        ]:
            status, _ = await fetch(f"{bot.url}/metrics", headers={"Authorization": given})
            assert status == expected


async def test_health_follows_the_database_through_an_outage(tmp_path, postgresql):
    url = await postgresql.new_database()
    seen = []
    chosen = settings(tmp_path, DATABASE_URL=url)
    async with running_bot(chosen, lanes={"refresh": draining(seen)}) as bot:
        name = bot.services.database.url.database
        assert await fetch(f"{bot.url}/healthz") == (200, '{"status": "ok"}')
        await postgresql.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        await postgresql.execute(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        assert (await fetch(f"{bot.url}/healthz"))[0] == 503
        assert (await deliver(bot.url))[0] == 503
        assert (await scraped(bot))["deliveries_total", "not_stored"] == 1
        await postgresql.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert (await fetch(f"{bot.url}/healthz"))[0] == 200
        assert (await deliver(bot.url))[0] == 202
        await bot.quiet()
    assert len(seen) == 1


async def test_only_old_handled_deliveries_and_idle_rows_are_pruned(
    tmp_path, database_url, monkeypatch
):
    monkeypatch.setattr(lanes, "ROWS_AT_ONCE", 2)
    clock = SkippingClock()
    chosen = settings(tmp_path, DATABASE_URL=database_url)
    async with running_bot(chosen, clock, lanes={"prune": None}) as bot:
        database = bot.services.database

        async def handled(*guids):
            for guid in guids:
                await deliver(bot.url, guid=guid)
            found = await pending(database)
            async with database.transaction() as connection:
                await inbox.mark_handled(connection, found)

        await bot.quiet()
        await handled(*"abcde")
        await deliver(bot.url, payload(repository=6), guid="unhandled")
        clock.skip(2 * 86400)
        await handled("recent")
        await bot.quiet()
        async with database.transaction() as connection:
            await connection.execute(work.update().filter_by(key=5).values(due=None))
        clock.skip(2 * 86400)
        await bot.quiet()
        async with database.reading() as connection:
            assert await count_failing(connection) == {}
            guids = set(await connection.scalars(select(inbox.deliveries.c.guid)))
            keys = set(await connection.scalars(select(work.c.key).filter_by(lane="refresh")))
    assert (guids, keys) == ({"unhandled", "recent"}, {6})
