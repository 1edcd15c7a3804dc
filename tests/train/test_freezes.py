"""A freeze binds the merge button too, and lasts through whatever is renamed."""

from dataclasses import replace

import pytest
from inline_snapshot import snapshot

from bot.store import trains
from bot.store.last_seen import known_channels
from rules.keys import Branch, PullKey
from rules.train.state import BranchHold
from tests.checks.reading import BLOCKED, PASSED, conclusions, verdict
from tests.support.replies import stable
from tests.support.world import CONFIG
from tests.train.stories import add_ci, ci_finishes, config, one_repo, queue, state


def channels(**branches):
    lines = (f"  {name}: {{branches: {branch}}}\n" for name, branch in branches.items())
    return config() + "channels:\n" + "".join(lines)


async def rename_branch(world, repo, old, new):
    await world.settle()
    with world.unheard():
        await repo.rename_branch(old, new)
    await world.sweep()


async def lands_only_once_unfrozen(world, pull, channel):
    await queue(world, pull)
    assert await conclusions(world, pull) == [BLOCKED]
    assert await state(pull) == "open"
    assert "is open again" in await world.command(pull, f"/merge-train unfreeze {channel}")
    assert await state(pull) == "merged"


async def test_the_check_blocks_in_a_frozen_channel_except_for_a_hotfix(world):
    app = await one_repo(world)
    feature, fix = await app.open_pull("Feature"), await app.open_pull("Fix")
    await world.command(fix, "/merge-train freeze cutting a release")
    assert await verdict(world, feature) == (BLOCKED, "`main` is frozen: cutting a release")
    assert await world.status_comment(feature) is None
    world.sandbox.ci.hold()
    await queue(world, fix, command="/merge-train add hotfix")
    assert await conclusions(world, feature, fix) == [BLOCKED, PASSED]
    await ci_finishes(world)
    assert await state(fix) == "merged"
    assert await app.commit_comments() == []
    await world.command(feature, "/merge-train unfreeze")
    assert await conclusions(world, feature) == [PASSED]


@pytest.mark.parametrize("late_webhook", ["pull_request.closed", "push"])
async def test_a_merge_that_gets_past_a_freeze_is_reported_once(world, late_webhook):
    async def merge_out_of_order(pull, method):
        world.sandbox.webhooks.hold(late_webhook)
        await pull.merge(method)
        await world.settle()
        world.sandbox.webhooks.restore()
        await world.sweep()

    app = await one_repo(world)
    early, fix, late = [await app.open_pull(title) for title in ("Early", "Fix", "Late")]
    await early.merge()
    await world.command(late, "/merge-train freeze cutting a release", by=world.contributor)
    await world.sweep()
    assert await app.commit_comments() == []

    world.sandbox.ci.hold()
    await queue(world, fix, command="/merge-train add hotfix")
    await merge_out_of_order(fix, "squash")
    assert await app.commit_comments() == []

    await merge_out_of_order(late, "merge")
    (report,) = await app.commit_comments()
    assert stable(report["body"]) == snapshot("""\
@maintainer moved app's `main` to this commit by merging app#3, after @contributor froze `main`: cutting a release.

If it should have waited, revert it in a pull request. Branch protection that requires merge-train's check stops such a change.\
""")

    with world.unheard():
        await app.commit("main", {"direct.txt": "unheard\n"})
    await world.command(late, "/merge-train unfreeze")
    assert len(await app.commit_comments()) == 1


@pytest.mark.parametrize(("name", "branch"), [("next", "beta"), ("next", "next")])
async def test_a_renamed_channel_is_still_frozen(world, name, branch):
    add_ci(world)
    app = await world.repo(config=channels(stable="main", beta="beta"))
    await app.branch("beta")
    pull, other = await app.open_pull("Change", base="beta"), await app.open_pull("Other")
    await world.command(pull, "/merge-train freeze a release")
    if branch != "beta":
        await rename_branch(world, app, "beta", branch)
        assert await conclusions(world, pull) == [BLOCKED]
    await app.commit("main", {CONFIG: channels(stable="main", **{name: branch})})
    assert await conclusions(world, other) == [PASSED]
    await lands_only_once_unfrozen(world, pull, name)


async def test_a_freeze_that_is_read_after_a_rename_binds_the_channel_that_it_named(world):
    add_ci(world)
    app = await world.repo(config=channels(stable="main", beta="beta"))
    await app.branch("beta")
    pull, other = await app.open_pull("Change", base="beta"), await app.open_pull("Other")
    await world.settle()
    with world.unheard():
        await other.comment("/merge-train freeze beta a release")
        await app.commit("main", {CONFIG: channels(stable="main", next="beta")})
    await world.sweep()
    assert stable(await world.reply(other)) == snapshot(
        "`next` is frozen. The queue is kept, and until `/merge-train unfreeze` the train lands only hotfixes and the rest of a broken unit there."
    )
    assert await conclusions(world, pull, other) == [BLOCKED, PASSED]

    await world.advance(5)
    assert stable(await world.command(other, "/merge-train freeze beta testers")) == snapshot(
        "`stable` is frozen. The queue is kept, and until `/merge-train unfreeze` the train lands only hotfixes and the rest of a broken unit there."
    )


async def test_a_freeze_of_a_release_that_kept_no_record_of_channels_follows_too(world):
    add_ci(world)
    app = await world.repo(config=channels(beta="main"))
    pull = await app.open_pull("Change")
    await world.command(pull, "/merge-train freeze a release")
    async with world.services.database.transaction() as connection:
        await connection.execute(known_channels.delete())
    await app.commit("main", {CONFIG: channels(next="main")})
    await lands_only_once_unfrozen(world, pull, "next")


async def test_a_renamed_default_branch_is_still_frozen(world):
    app = await one_repo(world)
    pull = await app.open_pull("Change")
    await world.command(pull, "/merge-train freeze a release")
    await rename_branch(world, app, "main", "trunk")
    await lands_only_once_unfrozen(world, pull, "trunk")


async def test_a_freeze_goes_with_its_repository_into_another_project(world):
    app = await one_repo(world)
    pull = await app.open_pull("Change")
    await world.command(pull, "/merge-train freeze a release")
    await world.repo("hub", config="repos: {hub: acme/hub, app: acme/app}\n" + channels(x="main"))
    await app.commit("main", {CONFIG: "project: acme/hub\n"})
    await lands_only_once_unfrozen(world, pull, "x")


async def test_a_hold_whose_rest_has_left_the_project_ends_only_by_cancel(world):
    app = await one_repo(world)
    pull = await app.open_pull("Change")
    hold = BranchHold(frozenset({Branch(app.id, "main")}), frozenset({PullKey(app.id + 1000, 1)}))
    async with world.services.database.transaction() as connection:
        train = await trains.lock(connection, app.id)
        await trains.put(connection, app.id, replace(train, branch_holds=(hold,)))
    await rename_branch(world, app, "main", "trunk")
    await queue(world, pull)
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this is queued. Its branch is held for a landing that stopped halfway.

**Train:** queued, and waiting.

A landing stopped halfway, and the rest of it is in a repository that has left the project. To end the hold, comment `/merge-train cancel` on a pull request that is not queued.

`/merge-train help`\
""")
    await world.command(await app.open_pull("Any", base="trunk"), "/merge-train cancel")
    assert await state(pull) == "merged"
