"""A copy that stays behind GitHub is told of, and looked at less often."""

from inline_snapshot import snapshot

from tests.support.replies import stable
from tests.train.stories import ci_finishes, state
from tests.train.test_refusals import under_test


async def test_people_are_told_when_a_command_cannot_be_caught_up_with(world):
    app, pull = await under_test(world)
    other = await app.open_pull("Other")
    world.faults.fail(f"GET .*/issues/{other.number}/comments", 502, times=None)
    await other.comment("/merge-train hold not yet")
    await ci_finishes(world)
    for _ in range(4):
        await world.advance(40)
    assert stable(await world.reply(pull)) == snapshot(
        "**Still queued, but it cannot go on.** The bot cannot read the latest changes in app, and lands nothing on a guess. It keeps trying. If GitHub reports no outage, tell whoever runs merge-train."
    )

    world.sandbox.requests.clear()
    for _ in range(4):
        await world.advance(6)
    assert (
        len(world.sandbox.app_requests("GET .*/issues/1/events")) <= 1
    )  # Once for each last look.
    await world.recover()
    await world.advance(61)
    assert await state(pull) == "merged"
    world.take_replies()
