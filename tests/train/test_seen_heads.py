"""A command covers only the heads and bases that were there when it was written."""

from datetime import UTC, datetime

import pytest
from inline_snapshot import snapshot

from rules.pulls import BranchPush, WasTip, was_tip
from tests.support.replies import stable
from tests.train.stories import builds, ci_finishes, config, one_repo, queue, state

WORKFLOW = {".github/workflows/ci.yml": "on: push\n"}


def at(second):
    return datetime.fromtimestamp(second, UTC)


@pytest.mark.parametrize(
    ("pushes", "expected"),
    [
        ([(None, "a", 1)], WasTip.YES),
        ([(None, "a", 5)], WasTip.YES),
        ([("a", "b", 6), (None, "a", 1)], WasTip.YES),
        ([("b", "a", 6), (None, "b", 1)], WasTip.NO),
        ([("b", "a", 6), ("a", "b", 2), (None, "a", 1)], WasTip.NO),
        ([("b", "a", 7), ("a", "b", 6)], WasTip.NO),
        ([(None, "a", 6), ("a", None, 2), (None, "a", 1)], WasTip.NO),
        ([("b", "a", 5), (None, "b", 1)], WasTip.SAME_SECOND),
        ([("b", "a", 5)], WasTip.SAME_SECOND),
        ([(None, "b", 1)], WasTip.UNKNOWN),
        ([], WasTip.UNKNOWN),
    ],
)
def test_whether_a_was_the_tip_at_second_five(pushes, expected):
    record = [BranchPush(before, after, at(second)) for before, after, second in pushes]
    assert was_tip("a", at(5), record) is expected


def pause(world):
    world.sandbox.advance(5)
    world.clock.skip(5)


async def test_what_came_after_a_command_while_the_bot_was_down_is_not_covered(world):
    app = await one_repo(world)
    await app.branch("other")
    await world.stop()
    theirs = app.by(world.contributor)
    pushed, mate, need = [await theirs.open_pull(title) for title in ("Pushed", "Mate", "Need")]
    aimed = await theirs.open_pull("Aimed", base="other")
    with_mate = await app.open_pull("With mate", body="Take-With: #2")
    with_need = await app.open_pull("With need", body="Depends-On: #3")
    held = await app.open_pull("Held", body="Do-Not-Merge: wait")
    joined, twin = await app.open_pull("Joined"), await app.open_pull("Twin")
    reopened = await app.open_pull("Reopened")
    await app.commit("late", {"late.txt": "x\n"})
    commands = [
        (pushed, ""),
        (aimed, ""),
        (with_mate, "try"),
        (with_need, "add with-needs"),
        (held, "override it is fine"),
        (joined, ""),
        (reopened, ""),
        (twin, "twin #1 (adapted: older API)"),
    ]
    for pull, words in commands:
        await pull.by(world.maintainer).comment(f"/merge-train {words}")
    pause(world)
    for pull in (pushed, mate, need, held):
        await pull.push({f"more-{pull.number}.txt": "x\n"})
    await aimed.edit(base="main")
    await reopened.close()
    await reopened.reopen()
    await app.open_pull("Late", head="late", body=f"Take-With: #{joined.number}")
    await world.start()

    replies = [await world.reply(pull) for pull, _ in commands]
    assert [each for each in replies if "you may not have seen" not in each] == []
    assert builds(world) == []


@pytest.mark.parametrize("fork", [True, False], ids=["fork", "branch"])
async def test_a_push_before_the_command_is_taken_though_the_bot_was_down(world, fork):
    app = await one_repo(world)
    pull = await app.by(world.outsider if fork else world.contributor).open_pull("It", fork=fork)
    await world.settle()
    await world.stop()
    head = await pull.push({"more.txt": "x\n"})
    pause(world)
    await pull.by(world.maintainer).comment("/merge-train")
    await world.start()
    assert f"at `{head[:8]}`" in await world.reply(pull)
    assert await state(pull) == "merged"


async def test_without_github_s_record_only_a_head_that_the_bot_knew_is_queued(world):
    app = await one_repo(world)
    known = await app.open_pull("Known")
    world.faults.fail("GET .*/activity", 404, times=None)
    await queue(world, known)
    with world.unheard():
        unknown = await app.open_pull("Unknown")
    assert "you may not have seen" in await world.command(unknown, "/merge-train")


async def test_an_outsider_s_workflow_is_pushed_only_once_it_is_approved_or_named(world):
    vllm, _, _ = await world.project(more_config=config(required_checks="[]"))
    theirs = await vllm.by(world.outsider).open_pull("CI", WORKFLOW, base="beta", fork=True)
    ours = await vllm.open_pull("Use it", base="beta", body="Depends-On: #1")
    pull = theirs.by(world.maintainer)
    await pull.approve()
    head = await theirs.push({"more.txt": "x\n"})
    for thread, words in ((pull, "try"), (ours, "try with-needs"), (pull, "port")):
        assert "`.github/workflows`" in await world.command(thread, f"/merge-train {words}")
    assert set(await vllm.branches()) == {"main", "beta", "use-it"}

    assert "without landing it" in await world.command(pull, f"/merge-train try {head[:8]}")
    assert "The trial passed" in await world.reply(pull)
    assert "`.github/workflows`" in await world.command(pull, "/merge-train retry")
    await pull.approve()
    assert "without landing it" in await world.command(pull, "/merge-train retry")
    assert "The trial passed" in await world.reply(pull)


async def test_an_outsider_s_workflow_is_queued_only_once_it_is_approved_or_named(world):
    app = await one_repo(world)
    theirs = await app.by(world.outsider).open_pull("CI", WORKFLOW, fork=True)
    pull = theirs.by(world.maintainer)
    reply = await world.command(pull, "/merge-train")
    assert stable(reply) == snapshot(
        "app#1 comes from a fork and may change `.github/workflows`, which would run with the repository's secrets. Nothing was pushed. Approve it at `<sha>` and repeat the command, or name that head: `/merge-train add <sha>`."
    )
    assert builds(world) == []
    await queue(world, pull, command=reply.split("`")[-2])


async def test_a_description_that_is_edited_after_the_command_brings_nothing_along(world):
    app = await one_repo(world)
    theirs = app.by(world.outsider)
    asked, _ = [await theirs.open_pull(title, fork=True) for title in ("Asked", "Need")]
    joined = await app.open_pull("Joined")
    joining = await app.by(world.contributor).open_pull("Joining")
    await world.settle()
    await world.stop()
    await asked.by(world.maintainer).comment("/merge-train add with-needs")
    await joined.comment("/merge-train")
    pause(world)
    await asked.edit(body="Depends-On: #2")
    await joining.edit(body=f"Take-With: #{joined.number}")
    await world.start()
    assert stable(await world.reply(asked)) == snapshot(
        "The description of app#1 was edited after you wrote that, and may bring along a pull request that you did not mean. Nothing was queued. Look at it, then repeat the command."
    )
    assert stable(await world.reply(joined)) == snapshot(
        "The description of app#4 was edited after you wrote that, and may bring along a pull request that you did not mean. Nothing was queued. Look at it, then repeat the command."
    )
    assert builds(world) == []
    await queue(world, joined)


async def test_a_trial_of_an_outsider_s_workflow_is_pushed_only_while_the_approval_stands(world):
    app = await one_repo(world, slots=1)
    pull = (await app.by(world.outsider).open_pull("CI", WORKFLOW, fork=True)).by(world.maintainer)
    ahead, review = await app.open_pull("Ahead"), await pull.approve()
    world.sandbox.ci.hold()
    for each in (ahead, pull):
        await world.command(each, "/merge-train try")
    await app.request("PUT", f"/pulls/1/reviews/{review['id']}/dismissals", {"message": "Unsafe"})
    await ci_finishes(world)
    assert "The trial passed" in await world.reply(ahead)
    assert len(builds(world)) == 1
    assert "approval" in await world.status_comment(pull)

    await world.command(pull, f"/merge-train try {(await pull.get())['head']['sha']}")
    assert "The trial passed" in await world.reply(pull)
