"""However CI picks its jobs, all that lands was in the diff of a passing run."""

import shutil
from pathlib import Path

import pytest

from tests.support.world import CONFIG
from tests.train.stories import (
    CANDIDATES,
    builds,
    candidate_branches,
    ci_finishes,
    config,
    queue,
    queue_at_once,
    state,
    tree,
    two_repos,
)

DIFFS = ("HEAD~1", "before..after", "paths")
BROKEN = {"src/bad.txt": "x\n"}


def judge(build):
    """It looks at the sources only if some have changed."""
    picked = any(path.startswith("src/") for path in build.changed)
    return not (picked and "src/bad.txt" in build.files)


async def picky_repo(world, files=None, protected=False, **train):
    """One check for each way to pick jobs."""
    names = [f"ci-{number}" for number in range(len(DIFFS))]
    for name, diff in zip(names, DIFFS, strict=True):
        world.sandbox.ci.add(name, judge, branches=[CANDIDATES], diff=diff, paths=["*"])
    text = "version: 1\n" + config(required_checks=f"[{', '.join(names)}]", **train)
    app = await world.repo("app", files, config=text)
    if protected:
        await app.protect(checks=names)
    return app


def runs(world):
    """For each commit that was tested, what each way saw of it."""
    found = {}
    for build in builds(world):
        found.setdefault((build.branch, build.sha), []).append(set(build.changed))
    return list(found.values())


def seen_by_all(*diffs):
    return [[set(paths)] * len(DIFFS) for paths in diffs]


@pytest.mark.parametrize(
    ("train", "protected"),
    [({}, False), ({}, True), ({"method": "squash", "landing": "api"}, False)],
    ids=["by push", "protected", "by api"],
)
async def test_a_docs_change_that_passes_first_does_not_land_a_broken_one(world, train, protected):
    app = await picky_repo(world, protected=protected, **train)
    broken = await app.open_pull("Broken", BROKEN)
    docs = await app.open_pull("Docs", {"docs.txt": "x\n"})
    world.sandbox.ci.hold()
    await queue(world, broken, docs)
    assert len(runs(world)) == 2
    for build in world.sandbox.ci.pending[len(DIFFS) :]:
        build.finish()
    await world.settle()
    assert await app.read("src/bad.txt") is None

    await ci_finishes(world)
    assert "Left the train" in await world.reply(broken)
    assert [await state(broken), await state(docs)] == ["open", "merged"]


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
async def test_a_batch_is_one_diff_and_one_run(world, method):
    app = await picky_repo(world, method=method, slots=1)
    first, second = await app.open_pull("a"), await app.open_pull("b")
    await second.push({"c.txt": "c\n"}, "More [skip ci]")
    await queue_at_once(world, first, second)
    assert runs(world) == seen_by_all({"a.txt", "b.txt", "c.txt"})
    assert await app.read("c.txt") == "c\n"
    world.take_replies()


async def test_every_commit_of_a_rebase_is_in_the_diff(world):
    app = await picky_repo(world, method="rebase")
    pull = await app.open_pull("Broken", BROKEN)
    await pull.push({"docs.txt": "x\n"})
    await queue(world, pull)
    assert runs(world) == seen_by_all({*BROKEN, "docs.txt"})
    assert "Left the train" in await world.reply(pull)


async def test_under_protection_a_stack_costs_one_run_each_and_a_batch_two(world):
    app = await picky_repo(world, protected=True, slots=2)
    world.sandbox.ci.hold()
    await queue(world, *[await app.open_pull(title) for title in "ab"])
    await ci_finishes(world)
    assert runs(world) == seen_by_all({"a.txt"}, {"b.txt"})

    await app.commit("main", {CONFIG: (await app.read(CONFIG)).replace("slots: 2", "slots: 1")})
    pulls = [await app.open_pull(title) for title in "cd"]
    world.sandbox.ci.hold()
    await queue_at_once(world, *pulls)
    for build in world.sandbox.ci.pending[: len(DIFFS)]:
        build.finish()
    await world.settle()
    assert await state(pulls[0]) == "open"

    await ci_finishes(world)
    assert runs(world)[3:] == seen_by_all({"c.txt", "d.txt"})
    assert await app.tip() == builds(world)[2 * len(DIFFS)].sha
    assert await candidate_branches(app) == []


async def test_the_push_that_defuses_skip_ci_has_the_whole_diff(world):
    app = await picky_repo(world)
    pull = await app.open_pull("Broken [skip ci]", BROKEN)
    await queue(world, pull)
    assert runs(world) == seen_by_all(BROKEN)
    assert "Left the train" in await world.reply(pull)


async def test_neither_a_fork_s_start_nor_a_left_over_branch_narrows_the_diff(world):
    app = await picky_repo(world)
    await app.commit("draft", BROKEN)
    await app.branch("merge-train/main/2", "draft")
    world.sandbox.ci.builds.clear()
    world.faults.fail("DELETE .*/merge-train/main/2$", 409, times=None)
    forked = await app.by(world.outsider).open_pull("fork", start="draft", fork=True)
    own = await app.open_pull("Own", head="draft")
    await queue(world, forked, command=f"/merge-train add {await forked.head()}")
    await queue(world, own)
    assert runs(world)[:2] == seen_by_all({*BROKEN, "fork.txt"}, BROKEN)
    assert all("Left the train" in reply for reply in world.take_replies())


async def test_a_pass_is_not_reused_on_another_base(world):
    app = await picky_repo(world, BROKEN)
    pull = await app.open_pull("Docs", {"docs.txt": "x\n"})
    await world.command(pull, "/merge-train try")
    assert "The trial passed" in await world.reply(pull)

    await app.commit("main", {"src/bad.txt": None}, "Fix it")
    same_tree = await app.open_pull("Break it", BROKEN | {"docs.txt": "x\n"})
    await queue(world, same_tree)
    assert "Left the train" in await world.reply(same_tree)


async def test_what_undoes_the_unit_ahead_is_tested_again_once_that_has_landed(world):
    app = await picky_repo(world, BROKEN)
    fix = await app.open_pull("Fix", {"src/bad.txt": None})
    undo = await app.open_pull("Undo", BROKEN | {"docs.txt": "x\n"}, start=fix.branch)
    world.sandbox.ci.hold()
    await queue(world, fix, undo)
    for build in world.sandbox.ci.pending[: len(DIFFS)]:
        build.finish()
    await ci_finishes(world)
    assert "Left the train" in await world.reply(undo)


async def test_the_bare_tip_is_tested_by_the_jobs_that_failed(world):
    app = await picky_repo(world, BROKEN, slots=1)
    one, two = [await app.open_pull(title, {f"src/{title}": "x\n"}) for title in ("one", "two")]
    await queue(world, one, two)
    assert runs(world) == seen_by_all({"src/one"}, {"src/two"}, {"src/two"})
    assert "The train is paused" in await world.reply(two)
    world.take_replies()


async def test_each_repository_has_both_branches_of_a_protected_batch(world):
    app, lib = await two_repos(world, slots=1)
    await app.protect(checks=["ci"])
    await lib.open_pull("Offer")
    pulls = [await app.open_pull("a", body="Take-With: lib#1"), await app.open_pull("b")]
    world.sandbox.ci.hold()
    await queue_at_once(world, *pulls)
    await world.settle()
    both = ["merge-train/main/1", "merge-train/main/2"]
    assert await candidate_branches(app) == await candidate_branches(lib) == both
    assert await tree(lib, both[0]) == await tree(lib, both[1])
    assert (len(builds(world, "app")), len(builds(world, "lib"))) == (2, 1)


async def test_commits_that_were_lost_with_the_mirror_cost_no_run(world):
    app = await picky_repo(world, slots=1)
    pulls = [await app.open_pull("a"), await app.open_pull("b", body="Depends-On: #1")]
    world.sandbox.ci.hold()
    await queue_at_once(world, *pulls)
    await world.stop()
    shutil.rmtree(Path(world.env["MERGE_TRAIN_DATA"]) / "mirrors")
    await world.start()
    await ci_finishes(world)
    assert ([await state(it) for it in pulls], len(runs(world))) == (["merged"] * 2, 1)


async def test_a_status_on_the_tip_of_the_candidate_s_branch_lands_it(world):
    app = await world.repo("app", config="version: 1\n" + config(method="rebase"))
    pull = await app.open_pull("It")
    await pull.push({"more.txt": "x\n"})
    await queue(world, pull)
    (branch,) = await candidate_branches(app)
    await app.set_status(branch, "ci")
    assert "**Landed**" in await world.reply(pull)
