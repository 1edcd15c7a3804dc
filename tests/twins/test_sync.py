"""`/merge-train sync`, against the sandbox."""

import shutil

from inline_snapshot import snapshot

from bot.effects import Effects
from rules.keys import Branch
from rules.train.state import BranchHold, Train
from rules.twins.syncs import has_part_of_a_unit
from tests.checks.reading import BLOCKED, PASSED, conclusions, tip_verdict, verdict
from tests.support.replies import stable
from tests.support.world import CONFIG as CONFIG_PATH
from tests.train.stories import config
from tests.twins.cycle import TRAIN, finish_by_hand, lands, one_repo, say, two_repos
from tests.twins.lines import CONFIG, a

BRANCH = "merge-train-sync/beta"


async def test_a_sync_is_one_unit_that_lands_as_merges_with_no_fragment(world):
    fragments = "fragments: {format: lil, required_in: [beta]}\n"
    app, lib = await two_repos(world, fragments + config(method="squash"))
    issue = await app.open_issue("Weekly")
    assert await say(world, issue, "sync") == snapshot(
        "Nothing is behind: beta has all of canonical."
    )
    assert await say(world, issue, "sync canonical") == snapshot(
        "canonical promotes to no channel. Name the channel to bring up to date: `/merge-train sync beta`."
    )
    await app.commit("main", a(l3="fix"))
    assert await say(world, issue, "sync beta") == snapshot("""\
Opened app#2, which brings canonical into beta.

To land it, comment `/merge-train` on it.\
""")

    provider = await lib.open_pull("Provider")
    await provider.merge()
    user = await app.open_pull("User", body="Depends-On: lib#1")
    await user.merge()
    assert await say(world, issue, "sync beta") == snapshot("""\
- Updated app#2, which brings canonical into beta.
- Opened lib#2, which brings canonical into beta.

They are one unit. To land it, comment `/merge-train` on any of them.\
""")
    assert await say(world, issue, "sync beta") == snapshot("""\
- app#2 brings all of canonical into beta already.
- lib#2 brings all of canonical into beta already.

They are one unit. To land it, comment `/merge-train` on any of them.\
""")
    ours, theirs = await app.pull(2), await lib.pull(2)
    assert stable((await ours.get())["body"]) == snapshot("""\
Take-With: acme/lib#2
After: acme/lib#2


This brings `main` into `beta`, as maintainer asked. It must land as a merge commit, and the train makes one. `/merge-train sync beta` updates it, and commits that you push here are never overwritten.

If it conflicts, resolve that on this branch:

```sh
git fetch origin beta merge-train-sync/beta
git switch --detach origin/beta
git merge origin/merge-train-sync/beta
# Resolve each conflict, then: git add --update && git merge --continue
git push origin HEAD:refs/heads/merge-train-sync/beta
```\
""")
    assert await verdict(world, theirs) == snapshot(
        ("action_required", "Lands only together with app#2 in beta")
    )

    await lands(world, theirs)
    for repo in (app, lib):
        assert (await repo.log("beta"))[0]["parents"][1]["sha"] == await repo.tip("main")
        assert BRANCH not in await repo.branches()
        assert (await tip_verdict(world, repo, "beta"))[0] == PASSED
    # What came together is not tied together.
    undo = await app.open_pull("Undo", a() | {"user.txt": None}, base="beta")
    await say(world, undo, "override no release had it")
    await lands(world, undo)


async def test_a_conflict_is_resolved_on_the_syncs_branch_and_that_work_is_kept(world):
    app, lib = await two_repos(world, TRAIN)
    await app.commit("main", a(l3="main"))
    beta = await app.commit("beta", a(l3="beta"))
    # Beta has lib's lines already, so only the history is behind there.
    await lib.commit("main", a(l9="both"), "On main")
    await lib.commit("beta", a(l9="both"), "On beta")
    issue = await app.open_issue("Weekly")
    reply = await world.command(issue, "/merge-train sync beta")
    assert stable(reply) == snapshot("""\
- Opened app#2, which brings canonical into beta.
- Opened lib#1, which brings canonical into beta.

**app#2 conflicts** in `a`. To resolve it by hand, on the sync's own branch:

```sh
git fetch origin beta merge-train-sync/beta
git switch --detach origin/beta
git merge origin/merge-train-sync/beta
# Resolve each conflict, then: git add --update && git merge --continue
git push origin HEAD:refs/heads/merge-train-sync/beta
```

They are one unit. Then, to land it, comment `/merge-train` on any of them.\
""")
    ours, theirs = await app.pull(2), await lib.pull(1)
    assert await say(world, ours, "resolve") == snapshot(
        "Nothing was pushed: canonical has no resolution of the conflict that app#2 has in `a`, and the bot only reuses one that a person made. Resolve it by hand."
    )

    await finish_by_hand(world, app, reply, a(l3="both"))
    assert await app.tip("beta") == beta
    assert await conclusions(world, ours, theirs) == [BLOCKED, BLOCKED]
    # Canonical has one part and never gets the other, which breaks no unit there.
    assert (await tip_verdict(world, lib))[0] == PASSED
    await app.commit("main", {"more": "1\n"})
    assert await say(world, issue, "sync beta") == snapshot("""\
- Updated app#2, which brings canonical into beta. The commits that people pushed there are kept.
- lib#1 brings all of canonical into beta already.

They are one unit. To land it, comment `/merge-train` on any of them.\
""")

    heads = [await ours.head(), await theirs.head()]
    await app.commit("main", a(l3="main again"))
    await lib.commit("main", {"more": "1\n"})
    assert await say(world, issue, "sync beta") == snapshot("""\
Nothing was pushed, in any repository: what is new in app's `main` conflicts with commits that people pushed to its sync's branch, in `a`. Land the sync as it is and comment `/merge-train sync beta` again, or first add the new commits by hand:

```sh
git fetch origin merge-train-sync/beta main
git switch --detach origin/merge-train-sync/beta
git merge origin/main
# Resolve each conflict, then: git add --update && git merge --continue
git push origin HEAD:refs/heads/merge-train-sync/beta
```\
""")
    assert [await ours.head(), await theirs.head()] == heads
    await lands(world, ours)
    assert (await app.read("a", "beta"), (await theirs.get())["merged"]) == (
        a(l3="both")["a"],
        True,
    )
    # Nor does it once beta has moved on to other branches.
    moved = (await app.read(CONFIG_PATH)).replace("branches: beta", "branches: next")
    for repo in (lib, app):
        await repo.branch("next")
    await app.commit("main", {CONFIG_PATH: moved})
    assert (await tip_verdict(world, lib, "next"))[0] == PASSED


async def test_no_part_can_land_while_another_is_not_open(world):
    app, lib = await two_repos(world, TRAIN)
    issue = await app.open_issue("Weekly")
    await app.commit("main", a(l3="fix"))
    await say(world, issue, "sync beta")
    first = await app.pull(2)
    await first.edit(body=(await first.get())["body"] + "\n\nA person's words")
    await lib.commit("main", a(l3="fix"))
    world.faults.fail("POST /repos/acme/lib/pulls$", 422, message="Validation Failed")
    assert await say(world, issue, "sync beta") == snapshot("""\
The branch or the pull request in lib was refused. Remove the cause, and ask again. Any part of the unit that is open already stays held until then.

```
Validation Failed
```\
""")
    assert await verdict(world, first) == snapshot(
        ("action_required", "Held: the rest of its unit is not open yet")
    )

    assert await say(world, issue, "sync beta") == snapshot("""\
- app#2 brings all of canonical into beta already.
- Opened lib#1, which brings canonical into beta.

They are one unit. To land it, comment `/merge-train` on any of them.\
""")
    assert (await first.get())["body"].endswith("A person's words")
    # A sync that was closed leaves no rule behind for the next.
    await first.close()
    await (await lib.pull(1)).close()
    await say(world, issue, "sync beta")
    assert await verdict(world, await app.pull(3)) == snapshot(
        ("action_required", "Lands only together with lib#2 in beta")
    )


class FailAfterEachWrite(Effects):
    """Fails once just after each of a sync's writes to GitHub, as if the process had died there."""

    def __init__(self):
        self.left = ["push", "app/pulls", "push", "lib/pulls", "pulls/2", "pulls/1"]

    async def after(self, effect):
        if effect.writes and self.left and effect.action.endswith(self.left[0]):
            self.left.pop(0)
            raise ConnectionError


async def test_a_sync_that_is_cut_off_after_any_write_is_never_green_and_opens_each_once(world):
    app, lib = await two_repos(world)
    issue = await app.open_issue("Weekly")
    for repo in (app, lib):
        await repo.commit("main", a(l3="fix"))
    await world.stop()
    world.effects = FailAfterEachWrite()
    world.allow_errors()
    await world.start()
    await issue.comment("/merge-train sync beta")
    for _ in range(6):
        await world.settle()
        for repo in (app, lib):
            for pull in await repo.pulls():
                assert await conclusions(world, await repo.pull(pull["number"])) == [BLOCKED]
        await world.advance(300)
    assert stable(await world.reply(issue)) == snapshot("""\
- Opened app#2, which brings canonical into beta.
- Opened lib#1, which brings canonical into beta.

They are one unit. To land it, comment `/merge-train` on any of them.\
""")
    assert (world.effects.left, len(await app.pulls("all")), len(await lib.pulls("all"))) == (
        [],
        1,
        1,
    )


async def test_who_may_sync_and_whose_approval_counts(world):
    app = await one_repo(world, config(approvals=1))
    await app.commit("main", a(l3="fix"))
    issue = await app.open_issue("Weekly")
    await app.branch(BRANCH)
    foreign = await app.by(world.outsider).open_pull("Not the bot's", head=BRANCH, base="beta")
    assert await say(world, issue, "sync beta") == snapshot("""\
The branch or the pull request in app was refused. Remove the cause, and ask again. Any part of the unit that is open already stays held until then.

```
outsider has opened #2 from the bot's branch. Close that first.
```\
""")
    await foreign.by(world.maintainer).close()

    await say(world, issue, "sync beta")
    sync = await app.pull(3)
    await sync.approve()
    assert await verdict(world, sync) == (BLOCKED, "Needs an approval from someone else")
    await app.grant(world.contributor)
    await sync.by(world.contributor).approve()
    assert await conclusions(world, sync) == [PASSED]
    await sync.merge()
    assert await say(world, sync, "revert") == snapshot(
        "app#3 is a sync. After its revert, git would bring none of its changes again. Revert the pull request that made the bad change, and sync once more."
    )

    await app.commit("main", {CONFIG_PATH: CONFIG + "mode: report\n"})
    assert await say(world, issue, "sync beta") == snapshot(
        "This project is in `mode: report`, so nothing is opened. Set `mode: enforce` first."
    )


def test_a_landing_that_stopped_halfway_keeps_its_branches_from_being_synced():
    train = Train(branch_holds=(BranchHold(frozenset([Branch(1, "main")]), frozenset()),))
    assert has_part_of_a_unit(train, {Branch(1, "main"), Branch(2, "main")})
    assert not has_part_of_a_unit(train, {Branch(1, "stable")})


async def test_a_sync_that_is_lost_with_the_store_is_asked_for_again(world, empty_store, tmp_path):
    app = await one_repo(world)
    done, lost = await app.open_issue("Done"), await app.open_issue("Lost")
    assert (await say(world, done, "sync beta")).startswith("Nothing is behind")
    lane = world.lanes.pop("port")
    await lost.comment("/merge-train sync beta")
    await world.settle()
    await world.stop()
    world.lanes["port"] = lane
    world.env["DATABASE_URL"] = f"sqlite:///{shutil.copy(empty_store, tmp_path / 'new.db')}"
    await world.start()
    assert stable(await world.reply(lost)) == snapshot(
        "The bot's store was lost or restored, and `/merge-train sync beta` could not be brought back. Write it again if it still applies."
    )
    assert len(await app.request("GET", f"/issues/{done.number}/comments")) == 2
