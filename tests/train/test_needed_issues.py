"""The train and needs on issues, and needs that an earlier release did not read."""

from unittest.mock import patch

import pytest
from inline_snapshot import snapshot

from tests.support.replies import stable
from tests.train.stories import ci_finishes, one_repo, queue, state


@pytest.mark.parametrize("place", ["here", "outside"])
async def test_the_last_look_sees_a_reopening_that_no_webhook_told_of(world, place):
    app = await one_repo(world)
    home = app if place == "here" else await world.repo("other")
    issue = await home.open_issue("Choose a licence")
    await issue.close()
    pull = await app.open_pull("Publish", body=f"Depends on {home.full_name}#1")
    world.sandbox.ci.hold()
    await queue(world, pull)
    await world.settle()
    with world.unheard():
        await issue.reopen()
    await ci_finishes(world)
    assert await state(pull) == "open"
    assert "Waits for issue" in await world.status_comment(pull)

    await issue.close()
    await world.sweep()
    await world.advance(10)
    assert await state(pull) == "merged"
    assert all(reply.startswith("Landed") for reply in world.take_replies())


async def test_a_unit_that_was_queued_before_its_words_were_read_leaves(world):
    app = await one_repo(world)
    await app.open_pull("The API")
    world.sandbox.ci.hold()
    with patch("rules.language.descriptions.stated_needs", lambda *_: iter(())):
        pull = await app.open_pull("Its user", body="Blocked by #1")
        await queue(world, pull)
        await world.settle()
    await world.restart()
    await ci_finishes(world)
    assert await state(pull) == "open"
    assert stable(await world.reply(pull)) == snapshot(
        "**Left the train.** The rules for app#2 changed (`needs`). Comment `/merge-train` to queue it as it is now."
    )


async def test_the_last_look_finds_a_loose_wording_that_no_webhook_told_of(world):
    app = await one_repo(world)
    await app.open_pull("The API")
    pull = await app.open_pull("Its user")
    world.sandbox.ci.hold()
    await queue(world, pull)
    await world.settle()
    with world.unheard():
        await pull.edit(body="Hold off until #1 is in")
    await ci_finishes(world)
    assert await state(pull) == "open"
    assert "Does not depend on app#1" in await world.status_comment(pull)
