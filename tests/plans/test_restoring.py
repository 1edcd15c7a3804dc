"""A plan that was adopted by command binds again after the store is lost."""

import shutil

from tests.plans.stories import ask, open_plan, verdict


async def test_an_adopted_plan_comes_back_as_it_was_adopted(world, tmp_path, empty_store):
    app = await world.repo()
    first, excluded = await app.open_pull("First"), await app.open_pull("Excluded")
    block = "channel: main\nprs: [#1]\nexclude:\n  - {pr: #2, why: too slow}"
    issue = await open_plan(world, app, block, by=world.outsider)
    await ask(world, issue, "adopt")
    await issue.by(world.outsider).edit(body="Never mind")
    await world.settle()
    await world.stop()
    world.env["DATABASE_URL"] = f"sqlite:///{shutil.copy(empty_store, tmp_path / 'new.db')}"
    await world.start()
    assert await verdict(world, first) == "success"
    assert "too slow" in (await world.check(excluded)).summary
    world.take_replies()
