"""Git keeps failing in one repository while an entry of another is queued."""

from inline_snapshot import snapshot

from tests.checks.reading import BLOCKED, PASSED, conclusions, verdict
from tests.support.replies import stable
from tests.train.stories import ci_finishes, queue, state, two_repos


async def git_down(world, lib):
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
    fault = await git_down(world, lib)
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


async def test_a_tip_that_git_cannot_fetch_stops_only_what_needs_it(world):
    app, lib = await two_repos(world)
    kernel = await lib.open_pull("Kernel")
    await kernel.merge()
    free, pull = await app.open_pull("Free"), await app.open_pull("User", body="Depends-On: lib#1")
    world.sandbox.ci.hold()
    await queue(world, pull, free)
    fault = await git_down(world, lib)
    await lib.commit("main", {"k": "1\n"})
    await ci_finishes(world)
    await world.advance(61)
    assert (await state(pull), await state(free)) == ("open", "merged")
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this is queued.

**Train:** queued, and waiting.

The bot cannot read the commits in lib, and lands nothing on a guess. It keeps trying. If GitHub reports no outage, tell whoever runs merge-train.

- ⏳ **merge-train cannot read lib**

  Git keeps failing there, and this cannot be checked without it.

  **Next:** It is tried again every few minutes. If it lasts, tell whoever runs merge-train.

`/merge-train help`\
""")
    fault.end()
    await world.advance(128)
    await world.advance(61)
    assert await state(pull) == "merged"
