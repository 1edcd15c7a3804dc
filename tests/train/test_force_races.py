"""A forced landing that is cut short, and an untested branch that changes its name or project."""

import pytest

from tests.train.stories import ci_finishes, config, one_repo, queue, state, two_repos, updates
from tests.train.test_bad_day import FORCE, world_lanes
from tests.train.test_changes import CONFIG

__all__ = ["world_lanes"]
pytestmark = pytest.mark.sqlite
PUSH = "POST /acme/app.git/git-receive-pack"


def channel(branch):
    beta = f"  beta: {{branches: {branch}}}\n" if branch else ""
    return {CONFIG: f"version: 1\nchannels:\n  stable: {{branches: main}}\n{beta}{config()}"}


async def renamed(world, app):
    await app.rename_branch("beta", "next")
    await world.settle()
    await app.commit("main", channel("next"))
    return "next"


async def out_of_the_config_for_a_while(world, app):
    await app.commit("main", channel(None))
    await world.settle()
    assert "not tested" not in await world.command(
        await app.open_pull("Ask"), "/merge-train status"
    )
    await app.commit("main", channel("beta"))
    return "beta"


async def moved_to_another_project(world, app):
    rest = f"channels: {{new: {{branches: {{hub: main, app: beta}}}}}}\n{config()}"
    await world.repo("hub", config=f"version: 1\nrepos: {{hub: acme/hub, app: acme/app}}\n{rest}")
    await app.commit("main", {CONFIG: "project: acme/hub\n"})
    return "beta"


@pytest.mark.parametrize(
    "change", [renamed, out_of_the_config_for_a_while, moved_to_another_project]
)
async def test_a_forced_branch_stays_paused_until_it_is_tested(world, change):
    app = await one_repo(world)
    await app.commit("main", channel("beta"))
    await app.branch("beta")
    world.sandbox.ci.hold()
    await queue(world, await app.open_pull("Fix", base="beta"), command=FORCE)
    branch = await change(world, app)
    await world.settle()
    other = await app.open_pull("Other", base=branch)
    await queue(world, other)
    assert f"`{branch}` is **not tested**" in await world.status_comment(other)
    await ci_finishes(world)
    assert await state(other) == "merged"
    assert "not tested" not in await world.command(other, "/merge-train status")
    world.take_replies()


@pytest.mark.parametrize("base_moves", [False, True])
async def test_a_forced_landing_goes_on_after_a_crash_between_its_repositories(world, base_moves):
    app, lib = await two_repos(world, method="squash")
    world.sandbox.ci.hold()
    await lib.open_pull("Offer it")
    fix = await app.open_pull("Use it", body="Take-With: lib#1\nDepends-On: lib#1")
    other = await app.open_pull("Other")
    await queue(world, other, command="/merge-train add hotfix")
    world.allow_errors()

    async def cut_off_app():
        world.faults.fail(PUSH, 500, times=None)

    # The first push to each is that of the candidate.
    async def after_the_candidate():
        world.faults.before(PUSH.replace("app", "lib"), cut_off_app)

    world.faults.before(PUSH, after_the_candidate)
    await fix.comment(FORCE)
    await world.settle()
    assert (len(await updates(lib)), len(await updates(app))) == (1, 0)
    await world.stop(crash=True)
    if base_moves:
        await app.commit("main", {"by-hand.txt": "x\n"})
    await world.start()
    await world.recover()

    assert (len(await updates(lib)), len(await updates(app))) == (1, 1)
    assert (await app.log())[0]["commit"]["message"].endswith("forced, not tested")
    status = await world.command(other, "/merge-train status")
    assert all(f"{it}'s `main` is **not tested**" in status for it in ("app", "lib"))
    assert "halfway" not in status
    world.take_replies()
