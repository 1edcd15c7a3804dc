"""Every `port` is answered, and every conflict is told."""

import pytest
from inline_snapshot import snapshot

from tests.support.replies import stable
from tests.twins.lines import a
from tests.twins.test_port import PORT, landed, two_lines


async def fail(*_):
    raise ValueError


async def test_each_port_of_one_comment_is_answered(world):
    app = await two_lines(world, "  stable: {branches: stable}\n")
    await app.commit("stable", a(l3="stable's own"), start="main")
    original = await landed(app, "Speed up", a(l3="fast"))
    first = await world.command(original, f"{PORT} canonical\n{PORT} stable")
    assert stable(first) == "Opened app#2, the twin of app#1 in canonical."
    assert stable(await world.reply(original)) == snapshot("""\
app#1 conflicts in stable, so nothing was pushed. The conflict is in `a`. It collides with app@<sha>.

To finish by hand:

```sh
git fetch origin stable <sha>
git switch --detach origin/stable
git cherry-pick -x <sha>
# Resolve each conflict, then: git add --update && git cherry-pick --continue
git push origin HEAD:refs/heads/merge-train-port/stable/1
```

Then comment `/merge-train port stable`, which opens the pull request from that branch. If the twin now differs, mark it `adapted`.\
""")


async def test_changes_that_cannot_be_put_in_order_are_not_ported_in_any_order(world, monkeypatch):
    app = await two_lines(world)
    await landed(app, "Offer", a(l3="offer"))
    user = await landed(app, "Use", a(l3="offer", l20="use"), body="Take-With: #1")
    world.allow_errors()
    monkeypatch.setattr("bot.work.twins.order._built_on", fail)
    assert stable(await world.command(user, PORT)) == snapshot("""\
Looked at 2 changes, and opened no pull request:

- Porting app#1 failed with an internal error. Tell whoever runs merge-train: the error is in its log.

- Porting app#2 failed with an internal error. Tell whoever runs merge-train: the error is in its log.\
""")
    assert await app.pulls() == []
    (on_the_other,) = world.take_replies()
    assert stable(on_the_other) == snapshot("""\
Porting app#1 failed with an internal error. Tell whoever runs merge-train: the error is in its log.

*Asked for in app#2.*\
""")


async def test_a_branch_that_could_not_be_looked_at_is_deleted_after_the_next_sweep(
    world, monkeypatch
):
    app = await two_lines(world)
    await world.command(await landed(app, "Speed up", a(l3="fast")), PORT)
    twin = await app.pull(2)
    world.allow_errors()
    with monkeypatch.context() as patch:
        patch.setattr("bot.work.twins.landings._may_delete", fail)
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
    assert stable(await world.reply(original)).startswith("Opened app#2")
