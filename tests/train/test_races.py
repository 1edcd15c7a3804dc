"""Branches that move, and replies that are lost, while a landing is under way."""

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
    updates,
)

APP_PUSH = "POST /acme/app.git/git-receive-pack"


@pytest.mark.parametrize("moment", ["during CI", "during the push"])
async def test_a_rewind_rebuilds_and_removed_commits_do_not_come_back(world, moment):
    app = await one_repo(world)
    before, pull = await app.tip(), await app.open_pull("It")
    await app.commit("main", {"secret.txt": "x\n"}, "A mistake")
    world.sandbox.ci.hold()
    await queue(world, pull)
    if moment == "during CI":
        await app.force_push("main", before)
    else:
        world.faults.before(APP_PUSH, lambda: app.force_push("main", before))
    await ci_finishes(world)

    assert await subjects(app) == ["Merge pull request #1"]
    assert await app.read("secret.txt") is None
    assert await app.tip() == builds(world)[1].sha


async def test_when_the_third_repository_fails_it_finishes_forwards_with_no_new_test(world):
    add_ci(world)
    vllm, b12x, docker = await world.project(config())
    await b12x.open_pull("Kernel")
    await vllm.open_pull("Engine", body="Take-With: b12x#1\nDepends-On: b12x#1")
    image = await docker.open_pull(
        "Image", body="Take-With: vllm#1 in canonical\nDepends-On: vllm#1 in canonical"
    )
    world.sandbox.ci.hold()
    await queue(world, image)
    world.allow_errors()
    world.faults.fail("POST /acme/docker.git/git-receive-pack", 500, times=None)
    await ci_finishes(world)
    assert [len(await updates(repo)) for repo in (b12x, vllm, docker)] == [1, 1, 0]
    assert stable(await world.command(image, "/merge-train cancel")) == snapshot(
        "It is already landing, with the commits that were queued, so nothing was changed. To undo it, revert it afterwards."
    )
    for _ in range(4):
        await world.advance(20)
    assert stable(await world.reply(image)) == snapshot(
        "🚨 **The bot cannot reach docker's `main` to finish a landing.** Part of this landing is on its branches already. It keeps trying, and nothing else lands on those branches meanwhile. If GitHub reports no outage, tell whoever runs merge-train."
    )

    await world.recover()
    assert [len(await updates(repo)) for repo in (b12x, vllm, docker)] == [1, 1, 1]
    assert len(builds(world)) == 3


async def test_a_push_that_reports_an_error_but_took_effect_is_not_repeated(world):
    app = await one_repo(world)
    pull = await app.open_pull("It")
    world.sandbox.ci.hold()
    await queue(world, pull)
    fault = world.faults.fail(APP_PUSH, 502, after_effect=True)
    await ci_finishes(world)
    assert (fault.hits, len(await updates(app)), len(builds(world))) == (1, 1, 1)
    assert "**Landed**" in await world.status_comment(pull)


async def half_landed(world, files):
    """`lib` has its part when someone pushes these files to `app`, and a new head to its part."""
    app, lib = await two_repos(world)
    await lib.open_pull("Offer it")
    pull = await app.open_pull(
        "Use it", {"use.txt": "1\n"}, body="Take-With: lib#1\nDepends-On: lib#1"
    )
    world.sandbox.ci.hold()
    await queue(world, pull)

    async def interfere():
        await app.commit("main", files, "Meanwhile")
        await pull.push({"unasked.txt": "x\n"})

    world.faults.before("POST /acme/lib.git/git-receive-pack", interfere)
    await ci_finishes(world)
    return app, lib, pull


async def test_where_a_base_moved_the_rest_is_tested_again_with_the_pinned_head(
    world, database_url
):
    app, _, pull = await half_landed(world, {"other.txt": "x\n"})
    assert await subjects(app) == ["Meanwhile", "Merge pull request #1"]
    assert await app.read("unasked.txt") is None
    assert (len(builds(world, "lib")), len(builds(world, "app"))) == (1, 2)
    assert "so this stays open" in await world.reply(pull)


async def test_a_landing_that_cannot_finish_holds_its_branches_for_the_rest_and_its_fix(world):
    app, lib, pull = await half_landed(world, {"bad.txt": "x\n"})
    assert "A landing stopped halfway" in await world.reply(pull)
    other = await lib.open_pull("Other")
    await queue(world, other)
    assert stable(await world.status_comment(other)) == snapshot("""\
**merge-train:** this is queued. Its branch is held for a landing that stopped halfway.

**Train:** queued, and waiting.

A landing stopped halfway, and its branches are held until app#1 has landed too. A fix can pass with `/merge-train add hotfix`.

`/merge-train help`\
""")

    await queue(
        world, await app.open_pull("Fix", {"bad.txt": None}), command="/merge-train add hotfix"
    )
    assert await state(other) == "open"
    await queue(world, pull)
    assert (await state(pull), await state(other)) == ("merged", "merged")


async def test_a_branch_called_merge_train_drops_nobody(world):
    app = await one_repo(world)
    await app.branch("merge-train")
    pull = await app.open_pull("It")
    await queue(world, pull)
    assert stable(await world.reply(pull)) == snapshot(
        "**Still queued, but it cannot go on.** Git cannot make a candidate's branch while app's `merge-train` exists, as candidates are named `merge-train/<channel>/<id>`. Rename or delete it, and the train goes on."
    )

    await app.delete_branch("merge-train")
    await world.settle()
    assert await state(pull) == "merged"


async def test_a_wiped_mirror_loses_nothing(world, tmp_path):
    app = await one_repo(world)
    pull = await app.open_pull("It")
    world.sandbox.ci.hold()
    await queue(world, pull)
    await world.stop()
    world.env["MERGE_TRAIN_DATA"] = str(tmp_path / "elsewhere")
    await world.start()
    await ci_finishes(world)
    assert (await state(pull), len(builds(world))) == ("merged", 1)
    assert await candidate_branches(app) == []


async def test_a_repository_that_joins_another_project_tells_its_queue(world):
    lib = await world.repo("lib", config="version: 1\n" + config())
    await world.repo("app", config="version: 1\nrepos: {app: acme/app, lib: acme/lib}\n" + config())
    pull = await lib.open_pull("It")
    await queue(world, pull)
    await lib.commit("main", {".github/merge-train.yml": "project: acme/app\n"})
    assert stable(await world.reply(pull)) == snapshot(
        "**Left the train.** The repository has joined another project. Comment `/merge-train` to queue it as it is now."
    )


async def test_a_head_that_holds_the_removed_commits_does_not_bring_them_back(world):
    app = await one_repo(world)
    before = await app.tip()
    await app.commit("main", {"secret.txt": "x\n"}, "A mistake")
    pull = await app.open_pull("Built on it")
    world.sandbox.ci.hold()
    await queue(world, pull)
    await app.force_push("main", before)
    await ci_finishes(world)
    assert stable(await world.reply(pull)) == snapshot(
        "**Left the train.** app#1 was built on commits that have since been removed from app's `main`, and would bring them back. Rebase it without them, then comment `/merge-train`."
    )
    assert await app.tip() == before
