"""Statuses and reviews that other Apps write."""

from tests.train.stories import one_repo, queue, state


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


async def test_an_apps_review_counts_as_it_does_for_the_merge_button(world):
    app = await one_repo(world, approvals=1)
    writer = world.sandbox.other_app("writer", contents="write", pull_requests="write")
    reader = world.sandbox.other_app("reader", contents="read", pull_requests="write")
    pull = await app.by(world.contributor).open_pull("It")
    await pull.by(reader).approve()
    await queue(world, pull)
    assert "needs 1 more approval" in await world.status_comment(pull)
    await pull.by(writer).review("No", "REQUEST_CHANGES")
    await pull.by(reader).review("No", "REQUEST_CHANGES")
    assert "writer" in await world.status_comment(pull)
    await pull.by(writer).approve()
    await world.settle()
    assert await state(pull) == "merged"
