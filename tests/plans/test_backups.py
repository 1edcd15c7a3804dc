"""A failure in the train comes back from a backup as it last stood, in whatever order it is read."""

import pytest

from tests.plans.stories import ask, open_plan, verdict
from tests.train.stories import ci_finishes, one_repo, queue, two_repos
from tests.train.test_recovery import back_up, skip, start_from
from tests.train.test_status import BAD, fail

pytestmark = pytest.mark.sqlite


async def restore(world, tmp_path, backup, *, read_last, listing="issues/comments"):
    await world.settle()
    world.faults.fail(f"GET .*/{read_last}/{listing}$", 502, times=None)
    await start_from(world, tmp_path, backup)
    await world.advance(400)
    await world.recover()
    await world.sweep()
    world.take_replies()


@pytest.mark.parametrize("read_last", ["app", "lib"])
@pytest.mark.parametrize("then", ["waits", "fails again"])
@pytest.mark.parametrize("github_ahead", [0, 20])
async def test_run_ends_the_failure_before_it_and_no_later_one(
    world, tmp_path, read_last, then, github_ahead
):
    app, lib = await two_repos(world, retries=0)
    step = await lib.open_pull("Step", BAD)
    issue = await open_plan(world, app, "channel: main\nprs: [lib#1]")
    backup = back_up(tmp_path)
    world.sandbox.advance(github_ahead)
    await fail(world, step)
    skip(world, 10)
    world.sandbox.ci.hold()
    await ask(world, issue, "run")
    if then == "fails again":
        skip(world, 600)
        await ci_finishes(world)
    wanted = "failure" if then == "fails again" else "success"
    assert await verdict(world, step) == wanted
    await restore(world, tmp_path, backup, read_last=read_last)
    assert await verdict(world, step) == wanted


async def test_run_in_the_second_of_a_failure_ends_no_later_one(world, tmp_path):
    app, lib = await two_repos(world, retries=0)
    step = await lib.open_pull("Step", BAD)
    issue = await open_plan(world, app, "channel: main\nprs: [lib#1]")
    backup = back_up(tmp_path)
    world.sandbox.ci.hold()
    await queue(world, step)
    await world.settle()
    skip(world, 1.02 - world.clock.now().microsecond / 1e6)
    await ci_finishes(world)
    world.sandbox.ci.hold()
    await ask(world, issue, "run")
    skip(world, 600)
    await ci_finishes(world)
    await restore(world, tmp_path, backup, read_last="app")
    assert await verdict(world, step) == "failure"


async def test_run_ends_a_failure_though_the_bots_clock_is_ahead(world, tmp_path):
    app = await one_repo(world, retries=0)
    step = await app.open_pull("Step", BAD)
    issue = await open_plan(world, app, "channel: main\nprs: [#1]")
    world.clock.skip(20)
    await fail(world, step)
    backup = back_up(tmp_path)
    skip(world, 10)
    world.sandbox.ci.hold()
    await ask(world, issue, "run")
    await start_from(world, tmp_path, backup)
    world.take_replies()
    assert await verdict(world, step) == "success"


async def test_an_old_failure_hides_no_newer_one(world, tmp_path):
    app, lib = await two_repos(world, retries=0)
    step = await lib.open_pull("Step", BAD)
    mate = await app.open_pull("Mate", body="Take-With: acme/lib#1")
    await world.settle()
    backup = back_up(tmp_path)
    await fail(world, mate, step)
    await mate.edit(body="On its own")
    await mate.push({"more.txt": "x\n"})
    await world.settle()
    skip(world, 10)
    await fail(world, step)
    await restore(world, tmp_path, backup, read_last="app")
    assert await verdict(world, step) == "failure"


async def test_a_failure_stays_ended_for_a_member_that_is_not_known_yet(world, tmp_path):
    app, lib = await two_repos(world, retries=0)
    await world.settle()
    backup = back_up(tmp_path)
    mate = await app.open_pull("Mate")
    step = await lib.open_pull("Step", BAD, body="Take-With: acme/app#1")
    await world.settle()
    await fail(world, mate, step)
    skip(world, 10)
    world.sandbox.ci.hold()
    await queue(world, mate)
    world.allow_errors()
    await restore(world, tmp_path, backup, read_last="lib", listing="pulls")
    assert [await verdict(world, it) for it in (step, mate)] == ["action_required"] * 2
