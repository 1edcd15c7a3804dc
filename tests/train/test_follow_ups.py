"""What is built on a squashed or rebased head lands whole, even if it only takes something back."""

import pytest
from inline_snapshot import snapshot

from tests.support.replies import stable
from tests.train.stories import ci_finishes, one_repo, queue, state

BEFORE = {"old.txt": "1\n2\n3\n4\n5\n6\n7\n8\n"}
FIRST = {"old.txt": "one\n2\n3\n4\n5\n6\n7\neight\n", "a.txt": "a\n", "secret.txt": "oops\n"}
DELETES = {"secret.txt": None}
REVERTS_LINES = {"old.txt": "one\n2\n3\n4\n5\n6\n7\n8\n"}


async def pushed_as_it_lands(world, app, files):
    pull = await app.open_pull("It", FIRST)
    world.sandbox.ci.hold()
    await queue(world, pull)
    world.faults.before("git-receive-pack", lambda: pull.push(files, "Follow up"))
    await ci_finishes(world)
    assert "so this stays open" in await world.reply(pull)
    return pull


async def assert_holds(app, files):
    assert {path: await app.read(path) for path in files} == files


@pytest.mark.parametrize(
    ("method", "files"),
    [
        ("squash", DELETES | {"b.txt": "b\n"}),
        ("squash", DELETES),
        ("rebase", REVERTS_LINES),
    ],
    ids=["with more", "only deletes", "only reverts lines"],
)
async def test_a_follow_up_lands_whole(world, method, files):
    app = await one_repo(world, BEFORE, method=method)
    pull = await pushed_as_it_lands(world, app, files)
    user = await app.open_pull("Use it", body="Depends-On: #1")
    assert (await world.check(user)).conclusion == "action_required"

    await queue(world, pull)
    assert "so the bot closes this" in await world.reply(pull)
    await assert_holds(app, FIRST | files)
    assert (await world.check(user)).conclusion == "success"


async def test_a_follow_up_to_what_github_squashed_lands_whole(world):
    app = await one_repo(world, BEFORE, method="squash", landing="api")
    first = await app.open_pull("It", FIRST)
    await queue(world, first)
    assert await state(first) == "merged"

    await queue(world, follow_up := await app.open_pull("Oops", DELETES, head=first.branch))
    assert "**Landed**" in await world.reply(follow_up)
    await assert_holds(app, FIRST | DELETES)


async def test_a_pull_request_whose_squash_was_reverted_lands_again_with_its_follow_up(world):
    app = await one_repo(world, BEFORE, method="squash")
    pull = await pushed_as_it_lands(world, app, DELETES)
    await app.revert("main", await app.tip())
    await queue(world, pull)
    assert "**Landed**" in await world.reply(pull)
    await assert_holds(app, FIRST | DELETES)


async def test_a_child_that_only_deletes_its_parent_s_file_is_not_there_already(world):
    app = await one_repo(world, BEFORE, slots=1)
    parent = await app.open_pull("Parent", FIRST)
    child = await app.open_pull("Child", DELETES, base=parent.branch)
    await queue(world, child, command="/merge-train add with-needs")
    assert await state(child) == "merged"
    await assert_holds(app, FIRST | DELETES)


@pytest.mark.parametrize("more", [{}, {"b.txt": "b\n"}], ids=["only drops", "with more"])
async def test_a_follow_up_that_amends_the_squashed_commit_lands_whole(world, more):
    app = await one_repo(world, BEFORE, method="squash")
    start, pull = await app.tip(), await app.open_pull("It", FIRST)
    amended = {path: text for path, text in FIRST.items() if path not in DELETES} | more
    world.sandbox.ci.hold()
    await queue(world, pull)
    world.faults.before("git-receive-pack", lambda: app.commit(pull.branch, amended, start=start))
    await ci_finishes(world)
    assert "so this stays open" in await world.reply(pull)

    await queue(world, pull)
    assert "so the bot closes this" in await world.reply(pull)
    await assert_holds(app, FIRST | DELETES | more)


async def test_an_amended_follow_up_that_a_rebase_cannot_land_whole_is_refused(world):
    app = await one_repo(world, BEFORE, method="rebase")
    start, pull = await app.tip(), await app.open_pull("It", FIRST)
    amended = {"a.txt": "a\n", "b.txt": "b\n"}
    world.sandbox.ci.hold()
    await queue(world, pull)
    world.faults.before("git-receive-pack", lambda: app.commit(pull.branch, amended, start=start))
    await ci_finishes(world)
    assert "so this stays open" in await world.reply(pull)

    await queue(world, pull)
    assert stable(await world.reply(pull)) == snapshot(
        "**Left the train.** app#1 cannot be rebased onto app's `main`: a merge commit in it has changes of its own, or it amends a head that has landed. Rebase it yourself, then comment `/merge-train`."
    )
    assert await app.read("b.txt") is None
