"""Every `port` is answered, and every conflict is told."""

import pytest

from tests.checks.reading import seen
from tests.twins.lines import a
from tests.twins.test_port import PORT, landed, two_lines


async def fail(*_):
    raise ValueError


async def test_each_port_of_one_comment_is_answered(world):
    app = await two_lines(world, "  stable: {branches: stable}\n")
    await app.commit("stable", a(l3="stable's own"), start="main")
    original = await landed(app, "Speed up", a(l3="fast"))
    first = await world.command(original, f"{PORT} canonical\n{PORT} stable")
    assert seen(first) == "Opened app#2, the twin of app#1 in canonical."
    assert seen(await world.reply(original)).startswith("app#1 conflicts in stable")


async def test_changes_that_cannot_be_put_in_order_are_not_ported_in_any_order(world, monkeypatch):
    app = await two_lines(world)
    await landed(app, "Offer", a(l3="offer"))
    user = await landed(app, "Use", a(l3="offer", l20="use"), body="Take-With: #1")
    world.allow_errors()
    monkeypatch.setattr("bot.work.twins.order._built_on", fail)
    assert (await world.command(user, PORT)).startswith("Opened 0 twins for 2 changes.")
    assert await app.pulls() == []
    (on_the_other,) = world.take_replies()
    assert "a fault of the bot" in on_the_other


async def test_a_branch_that_could_not_be_looked_at_is_deleted_after_the_next_sweep(
    world, monkeypatch
):
    app = await two_lines(world)
    await world.command(await landed(app, "Speed up", a(l3="fast")), PORT)
    twin = await app.pull(2)
    world.allow_errors()
    with monkeypatch.context() as patch:
        patch.setattr("bot.work.twins.cleanup._may_delete", fail)
        await twin.merge()
        await world.settle()
    assert twin.branch in await app.branches()
    await world.sweep()
    assert twin.branch not in await app.branches()


@pytest.mark.parametrize(
    ("status", "message"), [(404, None), (422, "A pull request already exists for acme:twin.")]
)
async def test_a_refusal_that_passes_does_not_end_the_port(world, status, message):
    app = await two_lines(world)
    original = await landed(app, "Speed up", a(l3="fast"))
    world.allow_errors()
    world.faults.fail(r"POST .*/pulls$", status, message=message)
    await original.comment(PORT)
    await world.recover()
    assert seen(await world.reply(original)).startswith("Opened app#2")
