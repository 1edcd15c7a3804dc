"""A running plan whose block says something else than what was adopted."""

import pytest

from tests.plans.stories import ask, fenced, open_plan
from tests.support.world import CONFIG
from tests.train.stories import add_ci, ci_finishes, config, state, two_repos


@pytest.mark.parametrize("edit", ["exclude: ['lib#1: broken']", "exclued: ['lib#1: broken']"])
async def test_its_steps_wait_until_the_edit_is_adopted(world, edit):
    app, lib = await two_repos(world)
    kept, excluded = await app.open_pull("Kept"), await lib.open_pull("Excluded")
    issue = await open_plan(world, app, "prs: [#1, lib#1]")
    world.sandbox.ci.hold()
    await ask(world, issue, "run")
    with world.unheard():
        await issue.edit(body=fenced(f"prs: [#1]\n{edit}"))
    await ci_finishes(world)
    assert (await state(kept), await state(excluded)) == ("open", "open")
    assert "has not been adopted" in await world.status_comment(kept)

    await world.advance(2)
    await issue.edit(body=fenced("prs: [#1]\nexclude: ['lib#1: broken']"))
    await ask(world, issue, "adopt")
    assert (await state(kept), await state(excluded)) == ("merged", "open")


async def test_a_renamed_channel_is_no_edit(world):
    add_ci(world)
    app = await world.repo(config="channels: {beta: {branches: main}}\n" + config())
    step = await app.open_pull("Step")
    issue = await open_plan(world, app, "channel: beta\nprs: [#1]")
    world.sandbox.ci.hold()
    await ask(world, issue, "run")
    await app.commit("main", {CONFIG: "channels: {next: {branches: main}}\n" + config()})
    await ci_finishes(world)
    assert await state(step) == "merged"
    world.take_replies()
