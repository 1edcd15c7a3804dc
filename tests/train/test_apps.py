"""Statuses and reviews that other Apps write."""

from tests.train.stories import queue, state


async def test_a_check_that_is_pinned_to_an_app_takes_only_that_apps_status(world):
    sandbox = world.sandbox
    app, ci = await world.repo(), sandbox.other_app("builder", statuses="write", contents="read")
    pinned = {"context": "ci", "integration_id": (await ci.get("/apps/builder"))["id"]}
    rule = {"strict_required_status_checks_policy": False, "required_status_checks": [pinned]}
    await app.add_ruleset(rules={"required_status_checks": rule}, bypass={sandbox.app.id: "always"})
    pull = await app.by(world.contributor).open_pull("It")
    await queue(world, pull)
    await app.by(world.contributor).set_status("merge-train/main/1", "ci")
    await world.settle()
    assert await state(pull) == "open"
    await app.by(ci).set_status("merge-train/main/1", "ci")
    await world.settle()
    assert await state(pull) == "merged"
