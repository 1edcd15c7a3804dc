"""`/merge-train resolve`, against the sandbox."""

import pytest
from inline_snapshot import snapshot

from tests.checks.reading import BLOCKED, PASSED, conclusions, verdict
from tests.support.replies import stable
from tests.support.world import LANES
from tests.train.stories import state
from tests.twins.cycle import TRAIN, one_repo, say
from tests.twins.lines import a
from tests.twins.test_port import landed

UNREVIEWED = BLOCKED, "Its resolved conflict needs an approval"


@pytest.fixture
def world_lanes(world_lanes):
    return world_lanes | {"plans": LANES["plans"]}


async def merge_resolving(repo, head, into, files):
    """A person's merge commit, whose conflict they resolved as `files`."""
    parents = [await repo.tip(into), await repo.tip(head)]
    rows = [{"path": it, "mode": "100644", "type": "blob", "content": files[it]} for it in files]
    tree = await repo.request("POST", "/git/trees", {"base_tree": parents[0], "tree": rows})
    body = {"message": f"Merge {head}", "tree": tree["sha"], "parents": parents}
    sha = (await repo.request("POST", "/git/commits", body))["sha"]
    await repo.request("PATCH", f"/git/refs/heads/{into}", {"sha": sha})
    return sha


async def test_a_port_takes_a_resolution_and_lands_only_at_an_approved_head(world):
    app = await one_repo(world, TRAIN)
    original = await landed(app, "Speed up", a(l3="fast"))
    assert await say(world, original, "resolve") == snapshot(
        "app#1 has no conflict in canonical, so there is nothing to resolve. For its twin, comment `/merge-train port canonical` on app#1."
    )
    await app.commit("main", a(l3="safe"))
    assert await say(world, original, "resolve") == snapshot("""\
app#1 conflicts in canonical, so nothing was pushed. The conflict is in `a`. It collides with app@<sha>. There is no resolution of it in beta, and the bot only reuses one that a person made.

To finish by hand:

```sh
git fetch origin main <sha>
git switch --detach origin/main
git cherry-pick -x <sha>
# Resolve each conflict, then: git add --update && git cherry-pick --continue
git push origin HEAD:refs/heads/merge-train-port/canonical/1
```

Then comment `/merge-train port canonical`, which opens the pull request from that branch. If the twin now differs, mark it `adapted`.\
""")
    merge = await merge_resolving(app, "main", "beta", a(l3="fast and safe"))
    await app.commit("main", a(l3="safe", l20="later"))
    assert (await say(world, original, "port")).partition("\n")[0] == snapshot(
        "app#1 conflicts in canonical, so nothing was pushed. The conflict is in `a`. It collides with app@<sha>. In beta, app@<sha> resolved this conflict. To reuse that, comment `/merge-train resolve app#1 canonical`."
    )
    assert await say(world, original, "resolve app#1 canonical") == snapshot(
        "Opened app#2, the twin of app#1 in canonical. Its conflict is resolved as in app@<sha>, from beta. It lands only once someone with write access has approved its head."
    )
    assert await say(world, original, "resolve") == snapshot(
        "app#2, the twin of app#1 in canonical, has every commit already. Its conflict is resolved as in app@<sha>, from beta. It lands only once someone with write access has approved its head."
    )

    twin = await app.pull(2)
    assert (
        f"Resolution-from: acme/app@{merge}" in (await app.log(twin.branch))[0]["commit"]["message"]
    )
    await twin.by(world.outsider).approve()
    assert await verdict(world, twin) == UNREVIEWED
    assert await say(world, twin) == snapshot("""\
Queued for `canonical`:

- app#2 “Speed up \\[canonical\\]” at `<sha>`\
""")
    await world.settle()
    assert "must approve its latest commit" in await world.status_comment(twin)
    await twin.approve()
    await world.settle()
    world.take_replies()
    assert await app.read("a") == a(l3="fast and safe", l20="later")["a"]


async def test_a_sync_takes_the_side_that_has_resolved_the_conflict_in_a_twin(world):
    app = await one_repo(world, TRAIN)
    await landed(app, "Speed up", a(l3="fast"))
    await app.commit("main", a(l3="safe"))
    twin = await app.open_pull("Twin", a(l3="fast and safe"), body="Twin: #1 (adapted: safety)")
    await twin.merge("squash")
    await app.commit("beta", a(l3="fast", l20="beta's own"))
    assert (await say(world, twin, "sync beta")).partition("```")[0] == snapshot("""\
Opened app#3, which brings canonical into beta.

**app#3 conflicts** in `a`. In canonical, app@<sha> resolved this conflict. To reuse that, comment `/merge-train resolve app#3`. To resolve it by hand, on the sync's own branch:

""")
    assert await say(world, twin, "resolve app#3") == snapshot(
        "app#3 merges now. Its conflict is resolved as in app@<sha>, from canonical. It lands only once someone with write access has approved its head."
    )
    sync = await app.pull(3)
    head = await sync.head()
    assert await say(world, sync, "resolve") == snapshot(
        "app#3 merges now. Its conflict is resolved as in app@<sha>, from canonical. It lands only once someone with write access has approved its head."
    )
    await say(world, sync, "sync")
    assert (await sync.head(), await verdict(world, sync)) == (head, UNREVIEWED)

    await sync.approve()
    assert await conclusions(world, sync) == [PASSED]
    await sync.push({"more": "1\n"})
    assert await verdict(world, sync) == UNREVIEWED
    assert await app.read("a", sync.branch) == a(l3="fast and safe", l20="beta's own")["a"]


@pytest.mark.parametrize("taken_as", ["merge", "copy"])
async def test_a_plans_step_is_replaced_by_one_with_the_resolution(world, taken_as):
    app = await one_repo(world, TRAIN)
    first = await app.open_pull("Safety", a(l3="safe"))
    second = await app.open_pull("Speed up", a(l3="fast"))
    await app.merge(first.branch, "beta")
    if taken_as == "merge":
        await merge_resolving(app, second.branch, "beta", a(l3="fast and safe"))
    else:
        await app.commit("beta", a(l3="fast and safe"), "Speed up (#2)")
    plan = await app.open_issue("Plan", "```merge-train\nchannel: canonical\nprs: [#1, #2]\n```")
    await world.settle()
    world.take_replies()
    assert "To reuse that, comment `/merge-train resolve app#2`." in "".join(
        await plan.bot_comments()
    )

    assert await say(world, plan if taken_as == "merge" else second, "resolve") == snapshot(
        "Opened app#4, which replaces app#2. Its conflict is resolved as in app@<sha>, from beta. It lands only once someone with write access has approved its head."
    )
    assert await say(world, plan, "resolve") == snapshot(
        "No step of this plan conflicts, so there is nothing to resolve."
    )
    resolved = await app.pull(4)
    assert stable((await resolved.get())["body"]) == snapshot("""\
Supersedes: acme/app#2 (in: canonical)
Depends-On: acme/app#1


This is acme/app#2, with its conflict resolved as in beta, and takes on its rules. The last merge commit names where the resolution comes from. It lands only once someone with write access has approved its head.

To turn it down, remove the `Supersedes:` line and close it.\
""")
    assert await app.read("a", resolved.branch) == a(l3="fast and safe")["a"]
    if taken_as == "copy":
        return  # From here on, the two are the same.
    await say(world, plan, "run")
    await world.settle()
    assert (await state(first), await verdict(world, resolved)) == ("merged", UNREVIEWED)
    await resolved.approve()
    await world.settle()
    world.take_replies()
    assert (await app.read("a"), await state(second)) == (a(l3="fast and safe")["a"], "merged")


async def test_an_outsiders_workflow_is_not_put_on_the_repositorys_own_branch(world):
    app = await one_repo(world)
    files = a(l3="fast") | {".github/workflows/ci.yml": "on: push\n"}
    pull = await app.by(world.outsider).open_pull("Speed up", files, fork=True)
    await app.commit("main", a(l3="safe"))
    assert await say(world, pull, "resolve") == snapshot(
        "app#1 comes from a fork and may change `.github/workflows`, which would run with the repository's secrets. Nothing was pushed. Approve it at `<sha>` and repeat the command."
    )
