"""What lands is what was asked for."""

import pytest
from inline_snapshot import snapshot

from tests.support.replies import stable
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


async def test_a_new_head_needs_a_new_command_from_someone_who_may_write(world):
    app = await one_repo(world)
    pull = await app.by(world.outsider).open_pull("From a fork", fork=True)
    world.sandbox.ci.hold()
    await queue(world, pull)
    new = await pull.push({"more.txt": "x\n"})
    reply = await world.reply(pull)
    assert stable(reply) == snapshot(
        "**Left the train.** The head of app#1 moved to `<sha>` after it was queued. Comment `/merge-train` to queue it as it is now."
    )
    assert new[:8] in reply
    await ci_finishes(world)

    assert stable(await world.command(pull, "/merge-train retry")) == snapshot(
        "That needs write access to `app`, which outsider does not have. Nothing was changed. Ask someone who has it to repeat the command."
    )
    assert stable(await world.command(pull, "/merge-train retry", by=world.maintainer)) == snapshot(
        "`retry` repeats the last request, but app#1 has moved to `<sha>` since then. Nothing was queued. Look at it, then comment `/merge-train`."
    )
    assert await subjects(app) == []
    await queue(world, pull)
    assert await state(pull) == "merged"


@pytest.mark.parametrize("fork", [True, False], ids=["fork", "branch"])
async def test_only_a_head_that_the_commander_could_have_seen_is_queued(world, fork):
    app = await one_repo(world)
    pull = await app.by(world.outsider if fork else world.contributor).open_pull("It", fork=fork)
    await world.settle()
    world.webhooks.hold()
    await pull.by(world.maintainer).comment("/merge-train")
    sneaked = await pull.push({"sneaked.txt": "x\n"})
    world.webhooks.restore()

    assert f"`/merge-train add {sneaked[:12]}`" in await world.reply(pull)
    assert builds(world) == []
    await queue(world, pull, command=f"/merge-train add {sneaked[:12]}")
    assert await state(pull) == "merged"


async def test_a_push_to_one_s_own_branch_just_before_the_comment_is_taken(world):
    app = await one_repo(world)
    pull = await app.open_pull("It")
    await world.settle()
    world.webhooks.hold()
    head = await pull.push({"last.txt": "x\n"})
    await pull.comment("/merge-train")
    world.webhooks.restore()
    assert f"at `{head[:8]}`" in await world.reply(pull)


async def test_a_changed_base_rule_or_unit_drops_it_and_says_what_changed(world):
    app = await one_repo(world)
    await app.branch("other")
    pulls = [await app.open_pull(title) for title in ("Retargeted", "Held", "Joined", "Split")]
    mate = await app.open_pull("Mate", body="Take-With: #4")
    world.sandbox.ci.hold()
    await queue(world, *pulls)

    await pulls[0].edit(base="other")
    await pulls[1].edit(body="Do-Not-Merge: wait")
    await app.open_pull("Newcomer", body="Take-With: #3")
    await mate.close()
    assert stable(await world.reply(pulls[0])) == snapshot(
        "**Left the train.** app#1 is now aimed at app's `other`. Comment `/merge-train` to queue it as it is now."
    )
    assert stable(await world.reply(pulls[1])) == snapshot(
        "**Left the train.** The rules for app#2 changed (`hold`). Comment `/merge-train` to queue it as it is now."
    )
    assert stable(await world.reply(pulls[2])) == snapshot(
        "**Left the train.** app#3 must now go with app#6. Comment `/merge-train` to queue it as it is now."
    )
    assert stable(await world.reply(pulls[3])) == snapshot(
        "**Left the train.** app#5 was closed outside the train. Comment `/merge-train` on what should still land."
    )
    assert stable(await world.command(pulls[2], "/merge-train retry")) == snapshot(
        "`retry` repeats the last request, but this now goes with another pull request or to another channel. Nothing was queued. Look at it, then comment `/merge-train`."
    )
    await ci_finishes(world)
    assert (await subjects(app), await candidate_branches(app)) == ([], [])


async def test_what_no_webhook_told_of_is_read_before_a_landing(world):
    app = await one_repo(world)
    pulls = [await app.open_pull(title) for title in ("Pushed", "Cancelled", "Bound", "Refused")]
    world.sandbox.ci.hold()
    await queue(world, *pulls)
    with world.unheard():
        await pulls[0].push({"more.txt": "x\n"})
        await pulls[1].comment("/merge-train cancel")
        await app.open_pull("Newcomer", body="Take-With: #3")
        await pulls[3].by(world.contributor).review("No", "REQUEST_CHANGES")
    await ci_finishes(world)

    assert await subjects(app) == []
    assert "after it was queued" in await world.reply(pulls[0])
    assert "Taken off the train" in await world.reply(pulls[1])
    assert "must now go with" in await world.reply(pulls[2])
    assert "contributor requested changes" in await world.status_comment(pulls[3])


async def test_a_draft_is_never_tested_and_a_hold_outlasts_the_draft(world):
    app = await one_repo(world)
    pull = await app.open_pull("A snapshot", body="Do-Not-Merge: to reproduce a bug", draft=True)
    assert stable(await world.command(pull, "/merge-train")) == snapshot("""\
Queued for `main`:

- app#1 “A snapshot” at `<sha>`

app#1 is a draft. Nothing is tested until it is marked ready.

app#1 is blocked. Its `merge-train` check says why.\
""")
    world.sandbox.set_draft(pull, False)
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this is queued.

**Train:** queued, and waiting.

app#1 is blocked. Its `merge-train` check says why.

- ⏳ **Held: to reproduce a bug**

  **Next:** When it is ready, remove the `Do-Not-Merge:` line.

  *From the description of app#1, line 1.*

`/merge-train help`\
""")
    assert builds(world) == []


async def test_a_unit_waits_for_its_need_and_then_lands_by_itself(world):
    app, lib = await two_repos(world)
    need, pull = (
        await lib.open_pull("Offer it"),
        await app.open_pull("Use it", body="Depends-On: lib#1"),
    )
    assert stable(await world.command(pull, "/merge-train add priority=high")) == snapshot("""\
Queued for `main`:

- app#1 “Use it” at `<sha>`

lib#1 must land first. Queue what is not queued, or comment `/merge-train add with-needs` here.\
""")
    assert builds(world) == []
    await need.merge()
    await world.settle()
    assert await state(pull) == "merged"


async def test_a_restart_keeps_the_freeze_and_does_not_queue_a_failure_again(world, database_url):
    app = await one_repo(world)
    bad, waiting, fix = [
        await app.open_pull("Bad", {"bad.txt": "x"}),
        await app.open_pull("Waiting"),
        await app.open_pull("Fix"),
    ]
    await queue(world, bad)
    assert "Left the train" in await world.reply(bad)
    await world.command(waiting, "/merge-train freeze cutting a release")
    await queue(world, waiting)
    await world.restart(crash=True)

    status = await world.command(waiting, "/merge-train status")
    assert stable(status) == snapshot("""\
### The train

`main` was frozen by maintainer (“cutting a release”). Until `/merge-train unfreeze`, only `/merge-train add hotfix` on a pull request lands there.

Queued for main:

1. app#2 “Waiting”: queued, and waiting.

### Order to merge in: main

1. app#1 “Bad” (`ci` failed in the train, and 1 more)

After the freeze: app#2, app#3.\
""")
    await queue(world, fix, command="/merge-train add hotfix")
    assert await subjects(app) == ["Merge pull request #3"]
    await world.command(waiting, "/merge-train unfreeze")
    assert await subjects(app) == ["Merge pull request #3", "Merge pull request #2"]
    assert len(builds(world)) == 3


async def test_the_rest_of_a_broken_unit_passes_a_freeze(world):
    app = await one_repo(world)
    first, rest = await app.open_pull("First"), await app.open_pull("Rest", body="Take-With: #1")
    await first.merge()
    await world.command(rest, "/merge-train freeze a release")
    assert "frozen" not in await world.command(rest, "/merge-train")
    assert await state(rest) == "merged"


async def test_a_unit_that_is_broken_only_in_another_channel_passes_no_freeze(world):
    add_ci(world)
    _, b12x, docker = await world.project(config())
    kernel = await b12x.open_pull("Kernel", base="beta")
    image = await docker.open_pull("Image", body="Take-With: b12x#1")
    await b12x.cherry_pick("main", await kernel.head())
    await world.command(kernel, "/merge-train freeze a release")
    assert "frozen" in await world.command(kernel, "/merge-train")
    assert (await state(kernel), await state(image)) == ("open", "open")


async def test_a_private_repository_s_failure_shows_nothing_of_it_in_a_public_one(world):
    add_ci(world, "secret-check")
    lib = await world.repo("lib", config="project: acme/app\n", private=True)
    repos = "version: 1\nrepos: {app: acme/app, lib: acme/lib}\n"
    app = await world.repo("app", config=repos + config(required_checks="[secret-check]"))
    hidden = await lib.open_pull("Secret title", {"bad.txt": "x"})
    pull = await app.open_pull("Public", body="Take-With: lib#1")
    said = [await world.command(pull, "/merge-train"), await world.reply(pull)]
    assert "secret" not in "".join([*said, await world.status_comment(pull)]).lower()
    assert "secret-check" in await world.reply(hidden)


async def test_a_fork_that_is_retargeted_just_after_the_comment_is_not_queued(world):
    vllm, _, _ = await world.project(more_config=config(required_checks="[]"))
    pull = await vllm.by(world.outsider).open_pull("It", base="beta", fork=True)
    await world.settle()
    world.webhooks.hold()
    await pull.by(world.maintainer).comment("/merge-train")
    await pull.edit(base="main")
    world.webhooks.restore()

    assert stable(await world.reply(pull)) == snapshot(
        "vllm#1 would bring `<sha>` to `main`, which you may not have seen when you asked. Nothing was queued. Look at it, then comment `/merge-train add <sha>`."
    )
    assert await state(pull) == "open"


@pytest.mark.parametrize("how", ["add SHA", "review", "stored"])
async def test_no_way_of_asking_queues_a_fork_for_a_base_that_came_later(world, how):
    vllm, _, _ = await world.project(more_config=config(required_checks="[]"))
    pull = await vllm.by(world.outsider).open_pull("It", base="beta", fork=True)
    asker, by_name = pull.by(world.maintainer), f"/merge-train add {await pull.head()}"
    await world.settle()
    if how == "stored":
        lanes = world.lanes
        world.lanes = {name: lane for name, lane in lanes.items() if name != "checks"}
        await world.restart()
        await asker.comment("/merge-train")
        await world.settle()
        await pull.edit(base="main")
        await world.settle()
        world.lanes = lanes
        await world.restart()
    else:
        world.webhooks.hold()
        await (asker.review("/merge-train") if how == "review" else asker.comment(by_name))
        await pull.edit(base="main")
        world.webhooks.restore()

    assert "to `main`, which you may not have seen" in await world.reply(pull)
    await world.advance(2)
    await queue(world, pull, command=by_name)
    assert await state(pull) == "merged"
