"""A plan binds again after the store is lost."""

import shutil

import pytest

from tests.plans.stories import ask, open_plan, verdict
from tests.train.stories import builds, one_repo, two_repos
from tests.train.test_status import BAD, fail


async def lose_store(world, empty_store, new):
    await world.settle()
    await world.stop()
    world.env["DATABASE_URL"] = f"sqlite:///{shutil.copy(empty_store, new)}"
    await world.start()


async def test_an_adopted_plan_comes_back_as_it_was_adopted(world, tmp_path, empty_store):
    app = await world.repo()
    first, excluded = await app.open_pull("First"), await app.open_pull("Excluded")
    block = "channel: main\nprs: [#1]\nexclude:\n  - {pr: #2, why: too slow}"
    issue = await open_plan(world, app, block, by=world.outsider)
    await ask(world, issue, "adopt")
    await issue.by(world.outsider).edit(body="Never mind")
    await lose_store(world, empty_store, tmp_path / "new.db")
    assert await verdict(world, first) == "success"
    assert "too slow" in (await world.check(excluded)).summary
    world.take_replies()


async def test_a_plan_over_two_repositories_that_bound_by_itself_comes_back_until_it_ends(
    world, tmp_path, empty_store
):
    app, lib = await two_repos(world)
    await app.open_pull("First")
    excluded = await lib.open_pull("Excluded")
    block = "channel: main\nprs: [#1]\nexclude:\n  - {pr: lib#1, why: too slow}"
    issue = await open_plan(world, app, block)
    await lose_store(world, empty_store, tmp_path / "second.db")
    assert "too slow" in (await world.check(excluded)).summary

    await ask(world, issue, "adopt")
    await issue.edit(body="Never mind")
    assert await verdict(world, excluded) == "success"
    await lose_store(world, empty_store, tmp_path / "third.db")
    assert await verdict(world, excluded) == "success"
    world.take_replies()


async def test_run_does_not_queue_a_step_that_was_pushed_after_it(world):
    app, _ = await two_repos(world)
    step = await app.open_pull("Step")
    issue = await open_plan(world, app, "channel: main\nprs: [#1]")
    await world.stop()
    await issue.comment("/merge-train run")
    world.sandbox.advance(5)
    world.clock.skip(5)
    await step.push({"late.txt": "x\n"})
    await world.start()
    assert "you may not have seen" in await world.reply(issue)
    assert builds(world) == []


@pytest.mark.parametrize("then", ["waits", "is closed", "fails again"])
async def test_a_failure_that_run_has_ended_stays_ended(world, tmp_path, empty_store, then):
    app = await one_repo(world, retries=0)
    step = await app.open_pull("Step", BAD)
    await fail(world, step)
    issue = await open_plan(world, app, "channel: main\nprs: [#1]")
    if then != "fails again":
        world.sandbox.ci.hold()
    await ask(world, issue, "run")
    if then == "is closed":
        await issue.edit(state="closed")
    wanted = "failure" if then == "fails again" else "success"
    assert await verdict(world, step) == wanted
    await lose_store(world, empty_store, tmp_path / "new.db")
    assert await verdict(world, step) == wanted
    assert world.take_replies() == []
