"""The config, or a pull request, changes while the train is at work."""

import asyncio

import pytest
from inline_snapshot import snapshot

from tests.support.replies import stable
from tests.support.world import CONFIG, PATIENCE
from tests.train.stories import (
    add_ci,
    builds,
    candidate_branches,
    ci_finishes,
    config,
    one_repo,
    queue,
    state,
    subjects,
    two_repos,
)

REPOS = "version: 1\nrepos: {app: acme/app, lib: acme/lib}\n"


async def unit_under_test(world, **train):
    app, lib = await two_repos(world, **train)
    await lib.open_pull("Offer it")
    pull = await app.open_pull("Use it", body="Take-With: lib#1\nDepends-On: lib#1")
    world.sandbox.ci.hold()
    await queue(world, pull)
    return app, lib, pull


async def test_linear_history_that_is_required_during_ci_is_kept_with_no_second_test(world):
    app = await one_repo(world)
    pull = await app.open_pull("It")
    world.sandbox.ci.hold()
    await queue(world, pull)
    await app.add_ruleset(
        rules=["required_linear_history"], bypass={world.sandbox.app.id: "always"}
    )
    await ci_finishes(world)
    world.take_replies()
    assert await subjects(app) == ["It (#1)"]


async def test_the_rest_of_a_landing_waits_while_no_check_is_named(world):
    app, _, pull = await unit_under_test(world)
    world.faults.before(
        "POST /acme/lib.git/git-receive-pack", lambda: app.commit("main", {CONFIG: REPOS})
    )
    await ci_finishes(world)
    assert await state(pull) == "open"
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this is queued. The train cannot land it.

**Train:** queued, and waiting. The rest of its landing is on the branches already.

Branch protection requires no check on app's `main`, so the train does not know what must pass. Name the checks in `.github/merge-train.yml`, in a pull request for the default branch:

```yaml
train:
  required_checks: [ci]   # or [] if there is no CI
```

- 🚨 **Urgent: lib#1 landed without it**

  It had to go with lib#1 “Offer it”, so that unit is broken.

  *From the description of app#1, line 1.*

- ▫️ **Has lib#1, which it needs**

  lib#1 “Offer it” is on lib's `main`.

  *From the description of app#1, line 2.*

`/merge-train help`\
""")
    assert stable(await world.reply(pull)) == snapshot("""\
**Still queued, but it cannot go on.** Branch protection requires no check on app's `main`, so the train does not know what must pass. Name the checks in `.github/merge-train.yml`, in a pull request for the default branch:

```yaml
train:
  required_checks: [ci]   # or [] if there is no CI
```\
""")

    await app.commit("main", {CONFIG: REPOS + config()})
    await world.settle()
    assert await state(pull) == "merged"
    assert await app.tip() == builds(world, "app")[-1].sha


async def test_the_rest_of_a_landing_can_be_cancelled_while_no_check_is_named(world):
    app, _, pull = await unit_under_test(world)
    world.faults.before(
        "POST /acme/lib.git/git-receive-pack", lambda: app.commit("main", {CONFIG: REPOS})
    )
    await ci_finishes(world)
    assert "Still queued, but it cannot go on" in await world.reply(pull)
    assert await world.command(pull, "/merge-train retry") == "Trying again."
    assert stable(await world.command(pull, "/merge-train cancel")) == snapshot(
        "Taken off the train: app#1. The landing that stopped halfway no longer waits for this."
    )
    assert await state(pull) == "open"


@pytest.mark.parametrize("others", ["", ", lib: acme/lib"], ids=["alone", "with its provider"])
async def test_a_half_done_landing_is_wound_up_when_its_home_joins_another_project(world, others):
    app, lib = await two_repos(world, method="squash")
    provider = await lib.open_pull("Offer it")
    pull = await app.open_pull("Use it", body="Take-With: lib#1\nDepends-On: lib#1")
    world.sandbox.ci.hold()
    await queue(world, pull)
    world.allow_errors()
    world.faults.fail("POST /acme/app.git/git-receive-pack", 500, times=None)
    await ci_finishes(world)
    await world.repo("hub", config=f"version: 1\nrepos: {{hub: acme/hub, app: acme/app{others}}}\n")
    await app.commit("main", {CONFIG: "project: acme/hub\n"})
    if others:
        await lib.commit("main", {CONFIG: "project: acme/hub\n"})
    await world.recover()
    assert stable(await world.reply(pull)) == snapshot("""\
🚨 **A landing stopped halfway.** Part of it is on its branches, and this part could not follow.

The repository has joined another project. Comment `/merge-train` to queue it as it is now.\
""")
    assert "so the bot closes this" in await world.reply(provider)
    assert (await state(provider), await state(pull)) == ("closed", "open")

    await app.commit("main", {CONFIG: REPOS + config()})
    assert "A landing stopped halfway" in await world.command(pull, "/merge-train status")
    await world.command(pull, "/merge-train cancel")
    assert "halfway" not in await world.command(pull, "/merge-train status")


async def test_a_pull_request_that_is_retargeted_as_it_lands_stays_open(world):
    add_ci(world)
    channels = "version: 1\nchannels: {stable: {branches: main}, beta: {branches: beta}}\n"
    app = await world.repo(config=channels + config(method="squash"))
    await app.branch("beta")
    pull = await app.open_pull("It")
    world.sandbox.ci.hold()
    await queue(world, pull)
    world.faults.before("POST /acme/app.git/git-receive-pack", lambda: pull.edit(base="beta"))
    await ci_finishes(world)
    assert stable(await world.reply(pull)) == snapshot(
        "**Landed** on `main` as app@<sha>. It has been retargeted since, so this stays open."
    )
    assert (await subjects(app), await state(pull)) == (["It (#1)"], "open")


async def test_a_child_whose_parent_is_closed_is_told_to_retarget(world):
    app = await one_repo(world)
    parent = await app.open_pull("Parent")
    child = await app.open_pull("Child", base=parent.branch)
    await queue(world, child)
    await parent.close()
    assert stable(await world.reply(child)) == snapshot(
        "**Left the train.** The train lands only on a channel's branches, and app's `parent` is not one of them. Retarget the pull request, or add the branch under `channels:` in the config."
    )


async def test_a_unit_that_is_queued_during_a_run_is_not_judged_by_that_run_s_old_view(world):
    app = await one_repo(world, method="squash")
    first, later = await app.open_pull("First"), await app.open_pull("Later")
    replied = asyncio.Event()

    async def reply_is_sent():
        replied.set()

    async def push_and_queue():
        world.faults.before("POST .*/issues/2/comments", reply_is_sent)
        await later.push({"more.txt": "x\n"})
        await later.comment(f"/merge-train add {await later.head()}")
        await asyncio.wait_for(replied.wait(), PATIENCE)

    world.faults.before("POST .*/issues/1/labels", push_and_queue)
    await queue(world, first)
    world.take_replies()
    assert await subjects(app) == ["First (#1)", "Later (#2)"]


async def test_a_renamed_channel_s_candidates_are_deleted_but_not_a_look_alike(world):
    app = await one_repo(world)
    await app.branch("merge-train/notes/1")
    pull = await app.open_pull("It")
    world.sandbox.ci.hold()
    await queue(world, pull)
    renamed = "version: 1\nchannels: {stable: {branches: main}}\n"
    await app.commit("main", {CONFIG: renamed + config()})
    await ci_finishes(world)
    assert await state(pull) == "merged"
    assert await candidate_branches(app) == ["merge-train/notes/1"]
