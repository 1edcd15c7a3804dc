"""Labellings and presses that come late, or many at once."""

import pytest
from inline_snapshot import snapshot

from bot.store import trains
from bot.work.commands import dispatch
from tests.support.replies import stable
from tests.train.test_queue_label import LABEL, label, opened
from tests.train.test_recovery import skip


async def test_a_writers_labels_are_not_limited_and_use_up_no_comment(world, monkeypatch):
    monkeypatch.setattr(dispatch, "MOST_POSTS_A_MINUTE", 1)
    app, one = await opened(world)
    assert (await label(world, one)).startswith("Queued")
    assert (await world.command(one, "/merge-train cancel")).startswith("Taken")
    assert (await label(world, await app.open_pull("Two"))).startswith("Queued")


@pytest.mark.parametrize("by_label", [False, True])
async def test_a_press_does_not_undo_a_cancel_that_it_may_have_preceded(world, by_label):
    app, pull = await opened(world)
    world.webhooks.hold("check_run.requested_action")
    world.sandbox.press(app, (await world.check(pull)).run, "queue-1", world.maintainer)
    await label(world, pull)
    await (pull.unlabel(LABEL) if by_label else pull.comment("/merge-train cancel"))
    await world.reply(pull)
    skip(world, 2)
    world.webhooks.restore()
    assert stable(await world.reply(pull)) == snapshot(
        "Nothing was queued. This commit has been cancelled, and GitHub does not say whether the button was pressed before that. To queue it again, add the label `merge-train` or comment `/merge-train`."
    )
    await pull.push({"more.txt": "more\n"})
    world.sandbox.press(app, (await world.check(pull)).run, "queue-1", world.maintainer)
    assert (await world.reply(pull)).startswith("Queued")


async def test_a_late_label_undoes_neither_a_priority_nor_a_cancel_elsewhere_in_its_unit(world):
    app, one = await opened(world)
    two = await app.open_pull("Two", body="Take-With: #1")
    await world.settle()
    with world.unheard():
        await one.label(LABEL)
    skip(world, 2)
    await world.command(two, "/merge-train add priority=high hotfix")
    await world.sweep()
    assert (await world.reply(one)).startswith("Queued")
    async with world.services.database.reading() as connection:
        (entry,) = (await trains.get(connection, app.id)).entries
    assert (entry.id, entry.priority, entry.hotfix) == (1, "high", True)

    with world.unheard():
        await two.label(LABEL)
    skip(world, 2)
    await one.comment("/merge-train cancel")
    await world.settle()
    world.take_replies()
    await world.sweep()
    assert "only after a later command" in await world.reply(two)


async def test_a_label_put_back_while_the_app_is_suspended_gets_an_answer(world):
    _, pull = await opened(world)
    await label(world, pull)
    train = world.lanes.pop("train")  # So the entry is still there when the labelling is read.
    world.sandbox.suspend()
    await world.settle()
    await pull.unlabel(LABEL)
    await pull.label(LABEL)
    skip(world, 2)
    world.sandbox.unsuspend()
    assert stable(await world.reply(pull)) == snapshot(
        "Nothing was queued, as the label `merge-train` was added before the bot could act on it. It comes off now. Add it again to queue this pull request."
    )
    world.lanes["train"] = train
    await world.sweep()
    assert "removed the label" in await world.reply(pull)
