import shutil

from bot.effects import Effects
from bot.store import command_posts
from bot.store.copies import tips
from tests.refresh.copies import Copies
from tests.support.sandbox import checked_sandbox
from tests.support.world import LANES, running_world

DAY = 86400


async def test_work_outlasts_an_outage(world, copies):
    repo = await world.repo()
    world.allow_errors()
    world.faults.fail("", 502, times=None)
    pull = await repo.open_pull("Feature")
    await pull.comment("/merge-train hold")
    assert await copies.pull(pull) is None
    await world.recover()
    assert await copies.pull(pull)
    assert await copies.command_texts(repo) == ["/merge-train hold"]


async def test_a_limited_installation_holds_up_no_other(world, copies):
    world.sandbox.install("other")
    limited, free = await world.repo(), await world.repo(org="other")
    fault = world.faults.fail("/repos/acme/", 429, retry_after=600)
    waiting, going = await limited.open_pull("Waits"), await free.open_pull("Goes on")
    assert await copies.pull(going)
    await world.advance(500)
    assert (await copies.pull(waiting), fault.hits) == (None, 1)
    await world.advance(101)
    assert await copies.pull(waiting)


async def test_a_pull_that_cannot_be_read_blocks_nothing_behind_it(world, copies):
    repo = await world.repo()
    world.faults.fail("GET .*/pulls/1$", 422, times=None)
    stuck, fine = await repo.open_pull("Stuck"), await repo.open_pull("Fine")
    await stuck.comment("/merge-train hold")
    await fine.comment("/merge-train status")
    assert await copies.command_texts(repo) == ["/merge-train status"]
    await world.advance(3600)
    await fine.comment("A later remark must not move the cursor past it")
    await world.recover()
    assert await copies.command_texts(repo) == ["/merge-train hold", "/merge-train status"]


async def test_what_the_api_does_not_show_yet_is_looked_for_again_soon(world, copies):
    repo = await world.repo()
    world.faults.fail("GET .*/pulls/1$", 404)
    pull = await repo.open_pull("Feature")
    await world.advance(2)
    assert await copies.pull(pull)
    issue = await repo.open_issue("Plan")
    await world.settle()
    world.faults.fail("GET .*/issues/2$", 404, times=2)
    await issue.comment("/merge-train plan")
    await world.advance(2)
    await world.advance(4)
    assert await copies.command_texts(repo) == ["/merge-train plan"]


async def test_a_rename_just_after_a_command_on_an_issue_loses_nothing(world, copies):
    repo = await world.repo()
    issue = await repo.open_issue("Plan")
    await world.settle()
    world.faults.before("GET .*/issues/comments", lambda: repo.update(name="renamed"))
    await issue.comment("/merge-train plan")
    assert await copies.command_texts(repo) == ["/merge-train plan"]


async def test_a_failed_commit_loses_no_command(world, copies):
    class FailsOnce(Effects):
        armed = False

        async def before(self, effect):
            if self.armed and (effect.system, effect.action) == ("store", "commit"):
                self.armed = False
                raise OSError("disk full")

    world.effects = FailsOnce()
    world.allow_errors()
    await world.restart()
    repo = await world.repo()
    pull = await repo.open_pull("Feature")
    await world.settle()
    world.effects.armed = True
    await pull.comment("/merge-train hold")
    await world.recover()
    assert not world.effects.armed
    assert await copies.command_texts(repo) == ["/merge-train hold"]


async def test_expired_tokens_and_a_wiped_mirror_need_no_restart(world, copies):
    repo = await world.repo()
    world.sandbox.expire_tokens()
    shutil.rmtree(world.services.settings.data / "mirrors")
    commit = await repo.commit("main", {"a": "b"})
    assert (await copies.tips(repo))["main"].commit == commit


async def test_pruning_keeps_what_rules_need_and_replays_nothing(world, copies, database_url):
    world.lanes["prune"] = LANES["prune"]
    await world.restart()
    repo, gone = await world.repo(), await world.repo("gone")
    kept, merged, closed = [await repo.open_pull(title) for title in ("Open", "Merged", "Closed")]
    await merged.merge()
    await closed.close()
    await world.advance(600)
    await kept.review("/merge-train hold")
    await kept.review("Fine")
    (command,) = await copies.commands(repo)
    async with world.services.database.transaction() as connection:
        await command_posts.mark_handled(connection, command)
    await world.sweep()
    await gone.request("DELETE", "")
    await world.advance(31 * DAY)
    await world.sweep()
    await world.advance(3600)
    assert [each.title for each in await copies.pulls(repo)] == ["Open", "Merged", "Closed"]
    assert await copies.read(tips.in_repos, [gone.id]) == {}
    async with world.services.database.reading() as connection:
        for table in (command_posts.received_commands, command_posts.skipped_posts):
            assert (await connection.execute(table.select())).all() == []
    await kept.review("Another, so that all are read again")
    assert await copies.commands(repo) == []


async def test_github_enterprise_server_needs_only_its_address(
    tmp_path, world_store, world_lanes, wakes
):
    async with (
        checked_sandbox(tmp_path, enterprise=True) as sandbox,
        running_world(sandbox, tmp_path / "data", world_store, world_lanes) as world,
    ):
        del world.env["GITHUB_API_URL"]
        await world.restart()
        repo = await world.repo()
        await repo.update(name="renamed")
        assert await Copies(world, wakes).pull(await repo.open_pull("Feature"))
