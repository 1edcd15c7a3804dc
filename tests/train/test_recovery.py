"""What restricts is never lost, and what the bot has answered never runs again."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from inline_snapshot import snapshot

from tests.support.replies import stable
from tests.support.world import LANES
from tests.train.stories import builds, ci_finishes, one_repo, queue, state, subjects, two_repos

HOLD = "/merge-train hold until the benchmarks are in"
DAY = 86400

pytestmark = pytest.mark.sqlite


def skip(world, seconds):
    world.sandbox.advance(seconds)
    world.clock.skip(seconds)


def back_up(tmp_path):
    with (
        closing(sqlite3.connect(tmp_path / "store.db")) as store,
        closing(sqlite3.connect(tmp_path / "backup.db")) as backup,
    ):
        store.backup(backup)
    return tmp_path / "backup.db"


async def start_from(world, tmp_path, store):
    await world.settle()
    await world.stop()
    for each in tmp_path.glob("store.db*"):
        each.unlink()
    shutil.copy(store, tmp_path / "store.db")
    await world.start()
    await world.settle()


async def blocked(world, *pulls):
    return [(await world.check(pull)).conclusion != "success" for pull in pulls]


async def test_a_lost_store_gets_its_restrictions_back_and_repeats_nothing(
    world, tmp_path, empty_store
):
    app = await one_repo(world)
    held, lifted, needy, spent = [
        await app.open_pull(title) for title in ("Held", "Lifted", "Needy", "Spent")
    ]
    former = world.sandbox.person("former", "read")
    await app.grant(former)
    hold = await held.by(former).comment(HOLD)
    await world.reply(held)
    await held.delete_comment(hold)
    await app.grant(former, None)
    assert "needs write" in await world.command(held, "/merge-train unhold", by=world.outsider)
    await app.grant(world.outsider)
    await world.command(lifted, HOLD)
    await world.command(lifted, "/merge-train unhold")
    await needy.review("/merge-train needs #1")
    await world.reply(needy)
    await world.command(lifted, "/merge-train freeze a release")
    skip(world, 90 * DAY)
    await queue(world, lifted)
    (reply,) = [
        it
        for it in await lifted.comments()
        if "Queued for" in it["body"] and ":reply-" in it["body"]
    ]
    await lifted.delete_comment(reply)
    skip(world, 2)
    await world.command(lifted, "/merge-train cancel")
    await queue(world, spent)
    await spent.push({"unseen.txt": "x\n"})
    assert "after it was queued" in await world.reply(spent)

    await start_from(world, tmp_path, empty_store)
    assert ["Left the train" in each for each in world.take_replies()] == [False, True]
    assert "was frozen by maintainer" in await world.command(lifted, "/merge-train status")
    await world.command(lifted, "/merge-train unfreeze")
    assert await blocked(world, held, lifted, needy) == [True, False, True]
    assert (await subjects(app), builds(world)) == ([], [])


async def test_a_reply_without_a_receipt_still_counts_as_an_answer(world, tmp_path, empty_store):
    """As an earlier release wrote them."""
    app = await one_repo(world)
    held, lifted, spent = [await app.open_pull(title) for title in ("Held", "Lifted", "Spent")]
    await world.stop()
    said = [(held, HOLD), (lifted, HOLD), (lifted, "/merge-train unhold"), (spent, "/merge-train")]
    for pull, words in said:
        comment, as_app = await pull.comment(words), pull.by(world.sandbox.as_app())
        await as_app.comment(f"<!-- merge-train:reply-comment-{comment['id']} -->\nDone.")
        if pull is lifted:
            path = f"/issues/comments/{comment['id']}/reactions"
            await as_app.repo.request("POST", path, {"content": "+1"})
    await world.start()
    await start_from(world, tmp_path, empty_store)
    assert await blocked(world, held, lifted) == [True, False]
    assert await state(spent) == "open"
    assert set(world.take_replies()) <= {"Done."}


async def test_a_backup_learns_what_happened_after_it(world, tmp_path):
    app = await one_repo(world)
    kept, cancelled, dropped, held, spent = [
        await app.open_pull(title) for title in ("Kept", "Cancelled", "Dropped", "Held", "Spent")
    ]
    world.sandbox.ci.hold()
    await queue(world, kept, cancelled, dropped)
    backup = back_up(tmp_path)
    await world.command(cancelled, "/merge-train cancel")
    await dropped.edit(body="Do-Not-Merge: wait")
    assert "Left the train" in await world.reply(dropped)
    await dropped.edit(body="")
    await world.command(held, HOLD)
    await queue(world, spent)
    await spent.push({"unseen.txt": "x\n"})
    await world.reply(spent)

    await start_from(world, tmp_path, backup)
    await ci_finishes(world)
    assert await subjects(app) == ["Merge pull request #1"]
    assert await blocked(world, held) == [True]
    assert "held" in await world.status_comment(held)  # There is still only one.
    for pull in (cancelled, dropped):
        assert stable(await world.reply(pull)) == snapshot(
            "**Left the train.** The bot's store was restored from a backup, and this request had ended or changed since. Queue it again if it should land."
        )


async def test_a_command_that_waited_in_the_backup_does_not_run_again(world, tmp_path):
    app = await one_repo(world)
    pull = await app.open_pull("Bad", {"bad.txt": "x"})
    lanes, world.lanes = world.lanes, {"refresh": LANES["refresh"]}
    await world.restart()
    await pull.comment("/merge-train")
    await world.settle()
    backup, world.lanes = back_up(tmp_path), lanes
    await world.restart()
    assert "Queued" in await world.reply(pull)
    assert "Left the train" in await world.reply(pull)

    await start_from(world, tmp_path, backup)
    assert (world.take_replies(), len(builds(world))) == ([], 1)


async def test_what_restricts_takes_effect_though_it_was_changed_before_it_was_read(world):
    app = await one_repo(world)
    titles = ("Reworded", "Blanked", "Deleted", "Reviewed", "Unheard", "Wanted")
    reworded, blanked, deleted, reviewed, unheard, wanted = pulls = [
        await app.open_pull(title) for title in titles
    ]
    await world.settle()
    world.webhooks.hold()
    await reworded.edit_comment(await reworded.comment(HOLD), f"{HOLD}, on an H100")
    await blanked.by(world.contributor).edit_comment(await blanked.comment(HOLD), "Never mind")
    await deleted.delete_comment(await deleted.comment(HOLD))
    review = await reviewed.review(HOLD)
    await app.request("PUT", f"/pulls/4/reviews/{review['id']}", {"body": "/merge-train"})
    with world.unheard():
        hold, add = await unheard.comment("/merge-train hold"), await wanted.comment("/merge-train")
        skip(world, 5)
        await unheard.edit_comment(hold, HOLD)
        await wanted.edit_comment(add, "/merge-train add")
    world.webhooks.restore()

    assert await blocked(world, *pulls) == [True] * 5 + [False]
    assert stable(await world.reply(wanted)) == snapshot(
        "That comment was edited before the bot read it. From such a comment, only commands that restrict, such as `hold`, take effect, so this did not run. Write it in a new comment."
    )
    assert ["Recorded" in each for each in world.take_replies()] == [True] * 5
    assert builds(world) == []


async def test_a_hold_that_is_deleted_with_no_word_takes_effect(world):
    app = await one_repo(world)
    pull = await app.open_pull("It")
    await world.settle()
    world.webhooks.hold()
    hold = await pull.comment(HOLD)
    with world.unheard():
        await pull.delete_comment(hold)
    world.webhooks.restore()
    await world.advance(120)
    assert "Recorded" in await world.reply(pull)


async def test_an_edit_does_not_lend_its_editor_the_author_s_access(world):
    app, lib = await two_repos(world)
    theirs, pull = await lib.open_pull("Theirs"), await app.open_pull("It")
    local = world.sandbox.person("local", "read")
    await app.grant(local)
    await world.settle()
    world.webhooks.hold()
    await pull.by(local).edit_comment(await pull.comment("Hello"), "/merge-train lib#1 hold no")
    world.webhooks.restore()
    assert stable(await world.reply(pull)) == snapshot(
        "That reaches another repository, and may have been added by someone other than the comment's author. Nothing was changed. Write it in a new comment."
    )
    with world.unheard():
        review = await pull.review("Fine")
        path = f"/pulls/1/reviews/{review['id']}"
        await app.by(local).request("PUT", path, {"body": "/merge-train lib#1 hold no"})
    await world.sweep()
    assert "someone other than" in await world.reply(pull)
    assert await blocked(world, theirs) == [False]


async def test_a_pull_request_that_is_missing_for_a_moment_keeps_its_rules(world):
    app = await one_repo(world)
    later, first = await app.open_pull("Later", body="After: #2"), await app.open_pull("First")
    await world.settle()
    world.faults.fail("GET .*/(pulls|issues)/2(/.*)?$", 404, times=None)
    await first.edit(title="Renamed")
    assert await blocked(world, later) == [True]
    world.faults.clear()


@pytest.mark.parametrize("how", ["suspended", "deselected"])
async def test_what_was_written_out_of_the_app_s_reach_only_restricts(world, how):
    app, sandbox = await one_repo(world), world.sandbox
    cancelled, held, wanted = [await app.open_pull(it) for it in ("Cancelled", "Held", "Wanted")]
    sandbox.ci.hold()
    await queue(world, cancelled, held)
    sandbox.suspend() if how == "suspended" else sandbox.select(app, False)
    await world.advance(5)
    await cancelled.comment("/merge-train cancel")
    await held.review(HOLD)
    await wanted.comment("/merge-train")
    await world.advance(3 * DAY)
    sandbox.ci.resume()
    sandbox.unsuspend() if how == "suspended" else sandbox.select(app)
    await world.settle()

    assert await subjects(app) == []
    assert "Taken off the train" in await world.reply(cancelled)
    assert "Recorded" in await world.reply(held)
    assert "Left the train" in await world.reply(held)
    assert stable(await world.reply(wanted)) == snapshot(
        "That was written while the App could not reach this repository. From such a comment, only commands that restrict, such as `hold`, take effect, so this did not run. Write it again if you still want it."
    )


async def test_a_command_that_is_read_late_undoes_no_later_one(world):
    app = await one_repo(world)
    pull, held = await app.open_pull("It"), await app.open_pull("Held")
    await world.settle()
    with world.unheard():
        await pull.review("/merge-train")
        await held.review("/merge-train unhold")
    skip(world, 5)
    assert "nothing to cancel" in await world.command(pull, "/merge-train cancel")
    await world.command(held, HOLD)
    await world.sweep()
    assert ["only after a later command" in each for each in world.take_replies()] == [True] * 2
    assert (await state(pull), await blocked(world, held)) == ("open", [True])


async def test_a_backup_leaves_no_check_or_comment_saying_queued(world, tmp_path):
    app = await one_repo(world)
    other, pull = await app.open_pull("Other"), await app.open_pull("Queued later")
    await world.command(other, "/merge-train freeze for a release")
    summary, backup = (await world.check(pull)).summary, back_up(tmp_path)
    await queue(world, pull)
    assert "It has been queued" in (await world.check(pull)).summary
    assert "this is queued" in await world.status_comment(pull)

    await start_from(world, tmp_path, backup)
    assert (await world.check(pull)).summary == summary
    assert "this is queued" not in await world.status_comment(pull)


@pytest.mark.parametrize("since", ["pushed", "tried", "merged"])
async def test_a_backup_renews_a_comment_of_which_its_checks_tell_nothing(world, tmp_path, since):
    app = await one_repo(world)
    pull = await app.open_pull("It")
    world.sandbox.ci.hold()
    await world.settle()
    backup = back_up(tmp_path)
    if since == "pushed":
        await pull.push({"more.txt": "x\n"})
    await world.command(pull, "/merge-train try" if since == "tried" else "/merge-train")
    assert "**Train:** being" in await world.status_comment(pull)
    await world.stop()
    if since == "merged":
        await pull.merge()
    for each in tmp_path.glob("store.db*"):
        each.unlink()
    shutil.copy(backup, tmp_path / "store.db")
    await world.start()
    assert "**Train:** being" not in await world.status_comment(pull)


async def test_a_restart_neither_rewrites_nor_looks_for_a_status_comment(world):
    app = await one_repo(world)
    await app.open_pull("Held", body="Do-Not-Merge: wait")
    await app.open_pull("Mate", body="Take-With: #1")
    await world.command(await app.open_pull("Commanded"), HOLD)
    world.sandbox.requests.clear()
    await world.restart()
    assert not world.sandbox.app_requests(r"^(POST|PATCH) /repos|^GET .*/issues/\d+/comments")


async def cancelled_in_a_freeze(world):
    app = await one_repo(world)
    other, pull = await app.open_pull("Other"), await app.open_pull("It")
    await world.command(other, "/merge-train freeze for a release")
    await queue(world, pull)
    await world.command(pull, "/merge-train cancel")
    return other, pull


async def test_a_backup_renews_a_status_comment_that_is_much_older(world, tmp_path):
    other, pull = await cancelled_in_a_freeze(world)
    for _ in range(2):
        skip(world, 3600)
        await other.comment("A remark")
    await world.sweep()
    backup = back_up(tmp_path)
    await queue(world, pull)
    assert "this is queued" in await world.status_comment(pull)
    await start_from(world, tmp_path, backup)
    assert "this is queued" not in await world.status_comment(pull)


@pytest.mark.parametrize("first", ["a sweep that fails", "a webhook"])
async def test_a_backup_renews_a_status_comment_though_newer_ones_are_read_first(
    world, tmp_path, first
):
    other, pull = await cancelled_in_a_freeze(world)
    await world.sweep()
    backup = back_up(tmp_path)
    await queue(world, pull)
    await world.settle()
    skip(world, 3600)
    if first == "a webhook":
        sweeps = world.lanes.pop("installation")
        await start_from(world, tmp_path, backup)
        await other.comment("/merge-train help")
        await world.settle()
        world.lanes["installation"] = sweeps
        await world.sweep()
        await world.advance(400)
    else:
        await other.comment("A remark")
        await world.settle()
        world.faults.fail("GET .*/app/issues/comments$", 502, times=4)
        await start_from(world, tmp_path, backup)
        await world.recover()
    await world.sweep()
    world.take_replies()
    assert "this is queued" not in await world.status_comment(pull)
