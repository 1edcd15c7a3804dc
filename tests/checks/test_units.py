import pytest
from inline_snapshot import snapshot

from tests.checks.reading import (
    BLOCKED,
    FAILED,
    PASSED,
    conclusions,
    numbered,
    tip_verdict,
    verdict,
)
from tests.support.replies import stable


async def test_a_unit_declared_on_beta_binds_the_canonical_twins(world):
    vllm, *_ = await world.project()
    rpc, fix = {"rpc.py": "batch\n"}, {"replies.py": "keep\n"}
    v928 = await numbered(world, vllm, 928, "Batch RPC", rpc, base="beta")
    v950 = await numbered(world, vllm, 950, "Keep replies", fix, base="beta")
    await v928.merge()
    await v950.merge()
    reply = await world.command(v950, "/merge-train take #950 with #928 (alone it drops replies)")
    assert stable(reply) == snapshot("""\
Recorded:

- vllm#950 “Keep replies” must land together with vllm#928 “Batch RPC”. Reason: “alone it drops replies”\
""")

    twin950 = await vllm.open_pull("Keep replies, canonical", fix, body="Twin: #950")
    assert await verdict(world, twin950) == (BLOCKED, "Its unit is missing vllm#928 in canonical")
    assert stable((await world.check(twin950)).summary) == snapshot("""\
- ⏳ **Its unit is missing vllm#928 in canonical**

  They must land together. vllm#928 “Batch RPC” is not on vllm's `main`. vllm#928 was merged into vllm's `beta`. Reason: “alone it drops replies”

  **Next:** Open its twin against vllm's `main`, with `Twin: vllm#928` in the description.

  *From a command by maintainer on vllm#950.*

- ▫️ **Same change as its twin vllm#950**

  This was compared with vllm#950 “Keep replies”, for vllm's `beta`.

  *From the description of vllm#951, line 1.*\
""")

    twin928 = await vllm.open_pull("Batch RPC, canonical", rpc, body="Twin: #928")
    together = "Lands only together with vllm#{} in canonical"
    assert await verdict(world, twin928) == (BLOCKED, together.format(951))
    assert stable(await world.command(twin950, "/merge-train status")) == snapshot("""\
### Order to merge in: canonical

1. vllm#952 “Batch RPC, canonical” (Ready) together with **vllm#951 “Keep replies, canonical”** (Ready)

### Order to merge in: beta

Nothing is open.\
""")

    await world.command(v950, "/merge-train needs #928")
    assert await verdict(world, twin950) == (BLOCKED, together.format(952))


async def test_the_rest_of_a_broken_unit_is_urgent_and_the_pusher_is_told_once(world):
    app = await world.repo()
    v864 = await numbered(world, app, 864, "First half")
    v883 = await numbered(world, app, 883, "Second half", body="Take-With: #864")
    assert await conclusions(world, v864, v883) == [BLOCKED, BLOCKED]

    merged = await v864.by(world.contributor).merge()
    assert await verdict(world, v883) == (PASSED, "Urgent: app#864 landed without it")
    broken = (FAILED, "Broken unit: app#864 landed without app#883")
    assert await tip_verdict(world, app) == broken
    assert broken[1] in stable(await world.command(v883, "/merge-train status"))
    (told,) = await app.request("GET", f"/commits/{merged}/comments")
    assert stable(told["body"]) == snapshot("""\
@contributor, you pushed last to `main`, and it now breaks a rule.

- ❌ **Broken unit: app#864 landed without app#883**

  app#864 “First half” had to go with app#883 “Second half”.

  **Next:** Get app#883 merged. Or revert app#864 in a pull request.

  *From the description of app#883, line 1.*\
""")

    later = await app.commit("main", {"more.txt": "more\n"})
    await world.restart()
    assert await tip_verdict(world, app) == broken
    assert await app.request("GET", f"/commits/{later}/comments") == []
    await v883.merge()
    assert (await world.tip_check(app)).conclusion == PASSED


async def test_a_stack_waits_from_the_bottom_and_is_judged_on_the_channel(world):
    app = await world.repo()
    v949 = await numbered(world, app, 949, "Bottom")
    v956 = await numbered(world, app, 956, "Middle", base=v949.branch)
    v968 = await numbered(world, app, 968, "Left", base=v956.branch)
    v973 = await numbered(world, app, 973, "Right", base=v956.branch)
    user = await app.open_pull("User", body="Depends-On: #973")
    assert await conclusions(world, v949) == [PASSED]
    assert await verdict(world, v956) == (BLOCKED, "Stacked on app#949")
    assert await verdict(world, v968) == (BLOCKED, "Stacked on app#956")

    await v973.merge()
    assert await conclusions(world, user) == [BLOCKED]
    await v949.merge()
    await v956.edit(base="main")
    assert await conclusions(world, v956, v968, user) == [PASSED, BLOCKED, BLOCKED]
    await v956.merge()
    assert await conclusions(world, user) == [PASSED]


async def test_a_child_merged_into_its_landed_parents_branch_has_not_landed(world):
    app = await world.repo()
    parent = await app.open_pull("Parent")
    child = await app.open_pull("Child", base=parent.branch)
    user = await app.open_pull("User", body="Depends-On: #2")
    await parent.merge("squash")
    await child.merge()
    assert await verdict(world, user) == (BLOCKED, "Needs app#2")
    assert stable((await world.check(user)).summary) == snapshot("""\
- ⏳ **Needs app#2**

  app#2 “Child” is not on app's `main`. app#2 was merged into app's `parent`.

  **Next:** Open its twin against app's `main`, with `Twin: app#2` in the description. This check then updates by itself.

  *From the description of app#3, line 1.*\
""")


async def test_a_pull_request_is_bound_by_the_one_whose_commits_it_carries(world):
    app = await world.repo()
    first = await app.open_pull("First")
    second = await app.open_pull("Second", start=first.branch)
    await world.command(second, "/merge-train hold not this one")
    assert await conclusions(world, first, second) == [PASSED, BLOCKED]
    await world.command(second, "/merge-train unhold")

    await world.command(first, "/merge-train hold it corrupts the cache")
    await first.push({"later.txt": "since then\n"})
    assert await verdict(world, second) == (BLOCKED, "Held through app#1: it corrupts the cache")
    await world.command(first, "/merge-train unhold")
    assert await conclusions(world, second) == [PASSED]

    await app.open_pull("Other half", body="Take-With: #1")
    assert await verdict(world, second) == (BLOCKED, "Lands only together with app#1 and app#3")


async def test_a_sync_inherits_no_rules_from_the_commits_that_it_brings(world):
    vllm, *_ = await world.project()
    held = await vllm.open_pull("Held for beta", base="beta", body="Do-Not-Merge: not like this")
    await vllm.merge(held.branch, "main")
    await vllm.commit("sync", {"note.txt": "sync\n"}, start="beta")
    await vllm.merge("main", "sync")
    sync = await vllm.open_pull("Sync", head="sync", base="beta")
    assert await conclusions(world, held, sync) == [BLOCKED, PASSED]


async def test_a_forks_branch_is_no_channel_and_no_parent(world):
    app = await world.repo()
    await app.branch("release")
    outsider = app.by(world.outsider)
    fork = await outsider.open_pull("From a fork", {"a.txt": "a\n"}, head="release", fork=True)
    onto_release = await app.open_pull("Onto ours", base="release")
    assert await conclusions(world, fork, onto_release) == [PASSED, PASSED]


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
async def test_a_parent_takes_on_the_needs_of_a_child_that_was_merged_into_it(world, method):
    app = await world.repo()
    needed, parent = await app.open_pull("Needed"), await app.open_pull("Parent")
    sibling = await app.open_pull("Sibling", base=parent.branch)
    child = await app.open_pull("Child", base=parent.branch, body="Depends-On: #1, #2, #3")
    await sibling.merge(method)
    await child.merge(method)
    assert await verdict(world, parent) == (BLOCKED, "Waits for app#1")
    await needed.merge()
    assert await conclusions(world, parent) == [PASSED]
