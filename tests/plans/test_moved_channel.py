"""What is still aimed at a channel's old branch keeps its rules, and is listed."""

from inline_snapshot import snapshot

from tests.checks.reading import BLOCKED, PASSED, conclusions
from tests.support.replies import stable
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
    assert stable(check.summary) == snapshot("""\
- ⚠️ **Leaves app#1, app#2 and app#4 behind**

  With this config, no channel has app's `one`. Still open there: app#1 “Half”, app#2 “Other half” and app#4 “Free”.

  **Next:** Land them first, or change their base to the new branch once this has merged.\
""")

    plan = await app.open_issue("Plan", "```merge-train\nprs: [#1]\n```")
    await move.merge()
    await world.restart()
    assert await conclusions(world, half, other, free) == [BLOCKED, BLOCKED, PASSED]
    assert stable((await world.check(free)).summary) == snapshot("""\
- ⚠️ **Aimed at app's `one`, which is no longer in `beta`**

  That channel's rules still apply to it, and the train cannot land it there.

  **Next:** Change its base to app's `two`, or comment `/merge-train rotate beta` to move all such pull requests.\
""")
    (comment,) = await plan.bot_comments()
    assert stable(comment) == snapshot("""\
**The plan for `beta` is adopted: 0 of 1 step landed, and 1 needs attention.** Its rules apply, as adopted by maintainer. `/merge-train run` queues what has not landed.

| Step | Change | State | Notes |
| --- | --- | --- | --- |
| 1 | app#1 “Half” | ❌ Missing | Its change is not on app's `two`. app#1 is open against app's `one`. Aim app#1 at app's `two`. |

#### Left behind

These are open on a branch that their channel moves away from. Change their base to the new one.

- app#1 “Half”
- app#2 “Other half”
- app#4 “Free”

#### Order

An arrow points to what must land later, and a thick line joins a unit.

```mermaid
flowchart LR
  s1["app#35;1, missing<br>Half"]
  style s1 stroke:#cf222e,stroke-width:2px
```\
""")

    await other.edit(base="two")
    assert await conclusions(world, half, other) == [BLOCKED, BLOCKED]
    world.take_replies()

    assert "Retargeted 2 pull requests" in await world.command(plan, "/merge-train rotate")
    await world.settle()
    (comment, *_) = await plan.bot_comments()
    assert "is adopted" in comment
    assert "Left behind" not in comment
    assert "Missing" not in comment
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
