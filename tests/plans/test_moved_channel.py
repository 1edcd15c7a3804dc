"""What is still aimed at a channel's old branch keeps its rules, and is listed."""

from tests.checks.reading import BLOCKED, PASSED, conclusions, seen
from tests.support.world import CONFIG


async def test_rules_still_bind_on_the_branch_that_a_channel_has_left(world):
    app = await world.repo(config="channels: {beta: {branches: one}}\n")
    await app.branch("one")
    await app.branch("two")
    half = await app.open_pull("Half", base="one")
    other = await app.open_pull("Other half", base="one", body="Take-With: #1")
    move = await app.open_pull("Move", {CONFIG: "channels: {beta: {branches: two}}\n"})
    free = await app.open_pull("Free", base="one")
    check = await world.check(move)
    assert check.conclusion == PASSED
    assert "Leaves app#1, app#2 and app#4 behind" in seen(check.summary)

    plan = await app.open_issue("Plan", "```merge-train\nprs: [#1]\n```")
    await move.merge()
    await world.restart()
    assert await conclusions(world, half, other, free) == [BLOCKED, BLOCKED, PASSED]
    assert "Aim it at app's `two`" in seen((await world.check(free)).summary)
    (comment,) = await plan.bot_comments()
    left = seen(comment).partition("#### Left behind")[2]
    assert all(f"app#{number} " in left for number in (1, 2, 4))

    await other.edit(base="two")
    assert await conclusions(world, half, other) == [BLOCKED, BLOCKED]
    world.take_replies()


async def test_an_exclusion_outlasts_the_name_of_its_channel(world):
    app = await world.repo(config="channels: {beta: {branches: main}}\n")
    await app.branch("other")
    change = {"cache.py": "size = 1\n"}
    await (await app.open_pull("Excluded", change, base="other")).merge()
    copy = await app.open_pull("Copy", change)
    await app.open_pull("Step")
    await app.open_issue("Plan", "```merge-train\nprs: [#3]\nexclude:\n  - #1: slow\n```")
    assert await conclusions(world, copy) == [BLOCKED]
    await app.commit("main", {CONFIG: "channels: {next: {branches: main}}\n"})
    assert await conclusions(world, copy) == [BLOCKED]
    world.take_replies()
