"""Git keeps failing in one repository while an entry of another is queued."""

from tests.checks.reading import BLOCKED, PASSED, conclusions, verdict
from tests.train.stories import ci_finishes, queue, state, two_repos


async def cut_off(world, lib):
    world.allow_errors()
    fault = world.faults.fail(r"/acme/lib\.git/", 500, times=None)
    await lib.branch("other", "main")
    await world.advance(31)
    return fault


async def test_a_rule_whose_commit_cannot_be_looked_up_neither_drops_nor_lands(world):
    app, lib = await two_repos(world)
    kernel = await lib.commit("main", {"k": "1\n"})
    pull = await app.open_pull("User", body=f"Depends-On: lib@{kernel[:8]}")
    free = await app.open_pull("Free")
    world.sandbox.ci.hold()
    await queue(world, pull)
    fault = await cut_off(world, lib)
    await world.restart()  # Which forgets git's answers.
    await ci_finishes(world)
    for _ in range(4):  # So many failures would raise an alarm, had a landing begun.
        await world.advance(10)
    assert await state(pull) == "open"
    assert await verdict(world, pull) == (BLOCKED, "merge-train cannot read lib")
    assert await conclusions(world, free) == [PASSED]
    fault.end()
    await world.sweep()
    await world.advance(10)  # If lib is read only now, the train may fail once more beside it.
    await world.advance(10)
    assert await state(pull) == "merged"
    assert world.take_replies() == []


async def test_a_tip_that_git_cannot_fetch_is_waited_for_without_requests(world):
    app, lib = await two_repos(world)
    pull = await app.open_pull("Free")
    world.sandbox.ci.hold()
    await queue(world, pull)
    fault = await cut_off(world, lib)
    for seconds in (2, 4, 8, 16, 32, 64):  # So that the next timed retry is over a minute away.
        await world.advance(seconds)
    await lib.commit("main", {"k": "1\n"})
    world.sandbox.requests.clear()
    await ci_finishes(world)
    assert await state(pull) == "open"
    assert len(world.sandbox.app_requests("/lib/contents/")) <= 1  # For the push's own webhook.
    fault.end()
    await world.advance(128)
    assert await state(pull) == "merged"
