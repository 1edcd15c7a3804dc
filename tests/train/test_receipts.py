"""What the bot's own comments bring back to a new store, and what they must not."""

import shutil

import pytest
from inline_snapshot import snapshot

from bot.work.receipts import Receipt
from tests.support.replies import stable
from tests.train.stories import one_repo, queue, state, two_repos
from tests.train.test_protection import api_repo, approved
from tests.train.test_races import half_landed
from tests.train.test_recovery import DAY, HOLD, back_up, blocked, skip, start_from
from tests.train.test_status import BAD, fail

pytestmark = pytest.mark.sqlite


async def test_the_hold_after_half_a_landing_comes_back_until_it_is_given_up(
    world, tmp_path, empty_store
):
    _, lib, pull = await half_landed(world, {"bad.txt": "x\n"})
    assert "A landing stopped halfway" in await world.reply(pull)
    skip(world, 3 * DAY)
    await start_from(world, tmp_path, empty_store)
    other = await lib.open_pull("Other")
    await queue(world, other)
    assert "its branches are held" in await world.status_comment(other)

    await world.command(pull, "/merge-train cancel")
    assert await state(other) == "merged"
    skip(world, 3 * DAY)
    await start_from(world, tmp_path, empty_store)
    assert "halfway" not in await world.command(pull, "/merge-train status")


@pytest.mark.parametrize(
    ("raced", "why"),
    [({"raced.txt": "x\n"}, "whose tree is not"), ({}, "not onto the tested commit")],
    ids=["tree", "parent"],
)
async def test_a_channel_that_the_bot_stopped_stays_closed_to_a_hotfix(
    world, tmp_path, empty_store, raced, why
):
    app = await api_repo(world)
    pull = await approved(world, app, "It")
    world.faults.before(r"PUT .*/merge$", lambda: app.commit("main", raced, "Raced"))
    await queue(world, pull)
    assert "The train has stopped" in await world.reply(pull)
    await start_from(world, tmp_path, empty_store)
    fix = await approved(world, app, "Fix")
    await world.command(fix, "/merge-train add hotfix")
    assert await state(fix) == "open"
    assert why in await world.status_comment(fix)
    assert "is open again" in await world.command(pull, "/merge-train unfreeze")
    assert await state(fix) == "merged"


async def test_a_receipt_that_was_edited_in_at_once_lends_no_access(world):
    app, lib = await two_repos(world)
    theirs, pull = await lib.open_pull("Theirs"), await app.open_pull("It")
    await world.command(theirs, HOLD)
    local = world.sandbox.person("local", "read")
    await app.grant(local)
    with world.unheard():
        own = await pull.by(world.sandbox.as_app()).comment("Hello")
        lines = ("/merge-train lib#1 unhold",)
        receipt = Receipt(author="maintainer", url="", at=world.clock.now(), commands=lines)
        body = "<!-- merge-train:reply-comment-987654 -->\n" + receipt.under("Done.")
        await pull.by(local).edit_comment(own, body)
    await world.sweep()
    assert await blocked(world, theirs) == [True]
    world.take_replies()


async def test_what_cannot_be_brought_back_is_held_and_a_replaced_override_ends(world, tmp_path):
    app = await one_repo(world)
    waived = await app.open_pull("Waived", body="Do-Not-Merge: wait")
    needy, gone = await app.open_pull("Needy"), await app.open_pull("Gone")
    await world.command(waived, "/merge-train override it is fine")
    assert await blocked(world, waived) == [False]
    backup = back_up(tmp_path)
    await world.command(waived, "/merge-train override it is still fine")
    await world.command(needy, f"/merge-train needs #{gone.number} in main")
    await world.stop()
    await app.commit(
        "main", {".github/merge-train.yml": "version: 1\nchannels: {stable: {branches: main}}\n"}
    )
    await world.start()

    await start_from(world, tmp_path, backup)
    assert stable(await world.reply(needy)) == snapshot(
        "The bot's store was lost or restored, and `/merge-train needs #3 in main` could not be brought back. Write it again if it still applies. What it was about is held until `/merge-train unhold`."
    )
    assert await blocked(world, waived, needy) == [True, True]


async def test_old_comments_are_read_though_only_a_few_requests_succeed_at_a_time(
    world, tmp_path, empty_store
):
    """As when a large repository needs more of them than one hour allows."""
    held = await (await one_repo(world)).open_pull("Held")
    await world.command(held, HOLD)
    await world.stop()
    for number in range(350):
        await held.comment("A remark")
        skip(world, 0 if number < 120 else 5)
    skip(world, 2 * DAY)
    route, served = "GET .*/issues/comments$", []

    async def count():
        served.append(None)
        if len(served) % 3 == 0:
            world.faults.clear()
            world.faults.fail(route, 502, times=None)

    for each in tmp_path.glob("store.db*"):
        each.unlink()
    shutil.copy(empty_store, tmp_path / "store.db")
    world.faults.before(route, count, times=None)
    world.sandbox.requests.clear()
    await world.start()
    for _ in range(4):
        await world.settle()
        world.faults.clear()
        world.faults.before(route, count, times=None)
        await world.advance(20)
    assert world.sandbox.app_requests("^POST .*check-runs")
    assert await blocked(world, held) == [True]


async def test_a_freeze_comes_back_though_its_channel_has_been_renamed(
    world, tmp_path, empty_store
):
    def channels(first, second):
        both = f"  {first}: {{branches: main}}\n  {second}: {{branches: next}}\n"
        return f"version: 1\nchannels:\n{both}"

    app = await world.repo(config=channels("stable", "beta"))
    await app.branch("next")
    issue = await app.open_issue("Release", "")
    for words in ("freeze stable a release", "freeze beta a release", "unfreeze beta"):
        await world.command(issue, f"/merge-train {words}")
    await app.commit("main", {".github/merge-train.yml": channels("lts", "edge")})
    await start_from(world, tmp_path, empty_store)
    assert "is open again" in await world.command(issue, "/merge-train unfreeze lts")
    assert "is not frozen" in await world.command(issue, "/merge-train unfreeze edge")


async def test_a_freeze_whose_channel_cannot_be_found_closes_each_until_it_is_lifted(
    world, tmp_path, empty_store
):
    app = await world.repo(config="version: 1\nchannels: {stable: {branches: main}}\n")
    await app.branch("next")
    issue = await app.open_issue("Release", "")
    await world.command(issue, "/merge-train freeze stable a release")
    config = "version: 1\nchannels: {lts: {branches: next}}\n"
    await app.commit("main", {".github/merge-train.yml": config})
    await start_from(world, tmp_path, empty_store)
    assert "is open again" in await world.command(issue, "/merge-train unfreeze lts")
    await start_from(world, tmp_path, empty_store)
    assert "is not frozen" in await world.command(issue, "/merge-train unfreeze lts")


async def test_a_transferred_issues_receipts_mean_what_they_meant_where_they_were_written(
    world, tmp_path, empty_store
):
    app, lib = await two_repos(world)
    stranger = await world.repo("other")
    pulls = [await repo.open_pull("It") for repo in (app, lib, stranger) for _ in range(2)]
    for subject, repo in (("#1", lib), ("#2", stranger)):
        issue = await app.open_issue("Release", "")
        await world.command(issue, f"/merge-train {subject} hold not yet")
        said = await app.request("GET", f"/issues/{issue.number}/comments")
        with world.unheard():  # A transfer keeps the comments' authors and their text.
            for each in said:
                await app.request("DELETE", f"/issues/comments/{each['id']}")
            moved = await repo.open_issue("Release", "")
            await moved.by(world.sandbox.as_app()).comment(said[-1]["body"])
    await start_from(world, tmp_path, empty_store)
    assert await blocked(world, *pulls) == [True, False, False, False, False, False]
    world.take_replies()


async def test_a_check_that_turned_green_after_the_backup_blocks_again(world, tmp_path):
    app = await one_repo(world)
    waived, other = [await app.open_pull(it, body="Do-Not-Merge: wait") for it in ("It", "Other")]
    assert await blocked(world, waived, other) == [True, True]
    backup = back_up(tmp_path)
    await world.command(waived, "/merge-train override it is fine")
    assert await blocked(world, waived) == [False]
    world.sandbox.requests.clear()
    await start_from(world, tmp_path, backup)
    assert await blocked(world, waived, other) == [True, True]
    assert len(world.sandbox.app_requests("^(POST|PATCH) .*check-runs")) == 1


async def test_a_failure_that_force_has_ended_stays_ended(world, tmp_path, empty_store):
    app = await one_repo(world, retries=0, approvals=1)
    pull = await app.open_pull("It", BAD)
    review = await pull.by(world.contributor).approve()
    await fail(world, pull)
    await app.request("PUT", f"/pulls/1/reviews/{review['id']}/dismissals", {"message": "No"})
    await queue(world, pull, command="/merge-train force CI is wrong")
    assert await blocked(world, pull) == [False]
    await start_from(world, tmp_path, empty_store)
    assert await blocked(world, pull) == [False]
