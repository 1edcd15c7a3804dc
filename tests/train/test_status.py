"""The check, the status comment and the JSON give one answer, and it counts reviews and CI."""

import aiohttp
import pytest
from inline_snapshot import snapshot

from bot.report.markdown import plain
from bot.store import train_history
from bot.store.tables import prune_some
from bot.work import project_lane
from bot.work.checks import waits
from tests.support.replies import stable
from tests.train.stories import ci_finishes, config, one_repo, queue, state, two_repos

BAD = {"bad.txt": "1\n"}


async def shown(world, pull, name="app"):
    """Its conclusion, state and title, once the check and the JSON are seen to agree."""
    check = await world.check(pull)
    url = f"{world.bot.url}/api/projects/acme/app/pulls/{name}/{pull.number}"
    async with aiohttp.request("GET", url) as response:
        row = await response.json()
    assert row["conclusion"] == check.conclusion
    assert plain(row["headline"]) in (check.title, "")
    assert row["next_step"] in check.summary
    return check.conclusion, row["state"], check.title


async def fail(world, pull, *mates):
    await queue(world, pull)
    for each in (pull, *mates):
        assert (await world.reply(each)).startswith("**Left the train.**")


def report(world, pull, head, result, name="ci"):
    world.sandbox.ci.report(pull.repo, head, name, result, kind="actions", event="pull_request")


FAILED = ("failure", "failing", "`ci` failed in the train")
READY = ("success", "ready", "Ready to merge")


async def test_a_failure_in_the_train_stands_until_the_head_is_queued_again_or_pushed_to(world):
    pull = await (await one_repo(world, retries=0)).open_pull("It", BAD)
    assert await shown(world, pull) == READY
    await fail(world, pull)
    assert await shown(world, pull) == FAILED
    assert "[`ci`](http" in (await world.check(pull)).summary
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this is failing.

**Train:** no longer queued.

- ❌ **`ci` failed in the train**

  It was tested on top of app's `main`, with no other queued change. To merge it by hand anyway, comment `/merge-train override <why>`.

  **Next:** Push a fix and comment `/merge-train`, or `/merge-train retry` if it was a flake.

`/merge-train help`\
""")
    assert stable(await world.command(pull, "/merge-train status")) == snapshot("""\
### Order to merge in: main

1. **app#1 “It”** (`ci` failed in the train)\
""")

    world.sandbox.ci.hold()
    await world.command(pull, "/merge-train try")
    await world.command(pull, "/merge-train cancel")
    await world.restart(crash=True)
    assert await shown(world, pull) == FAILED

    await queue(world, pull)
    assert await shown(world, pull) == ("success", "queued", "Queued")
    await ci_finishes(world)
    await world.reply(pull)
    assert await shown(world, pull) == FAILED

    await pull.push({"bad.txt": None, "good.txt": "1\n"})
    assert await shown(world, pull) == READY
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this is ready to merge.

**Train:** no longer queued.

**Next:** Comment `/merge-train` to queue it.

`/merge-train help`\
""")


async def test_an_override_clears_one_failure_and_lasts_while_its_author_may_write(world):
    app = await one_repo(world, retries=0)
    pull = await app.open_pull("It", BAD)
    await fail(world, pull)
    assert stable(await world.command(pull, "/merge-train override a flake")) == snapshot("""\
Waived for `<sha>`, until the next push:

- `ci` failed in the train\
""")
    assert await shown(world, pull) == ("success", "ready", "Passes by override")
    await fail(world, pull)
    assert await shown(world, pull) == FAILED

    writer = world.sandbox.person("writer")
    await app.grant(writer)
    await world.command(pull, "/merge-train override still a flake", by=writer)
    assert (await world.check(pull)).conclusion == "success"
    await app.grant(writer, None)
    await world.sweep()
    assert await shown(world, pull) == FAILED
    assert stable((await world.check(pull)).summary) == snapshot("""\
- ❌ **`ci` failed in the train**

  It was tested on top of app's `main`, with no other queued change. To merge it by hand anyway, comment `/merge-train override <why>`.

  **Next:** Push a fix and comment `/merge-train`, or `/merge-train retry` if it was a flake.

- ▫️ **The override by writer does not count**

  They no longer have write access.

  **Next:** Someone with write access must comment `/merge-train override <why>` again.\
""")


async def test_a_unit_fails_as_one_and_a_push_to_one_member_ends_that(world):
    app, lib = await two_repos(world, retries=0)
    half = await lib.open_pull("Half", BAD)
    other = await app.open_pull("Other half", body="Take-With: lib#1")
    await fail(world, other, half)
    assert await shown(world, half, "lib") == await shown(world, other) == FAILED
    await half.push({"bad.txt": None, "good.txt": "1\n"})
    together = ("action_required", "ready_together", "Lands only together with lib#1")
    assert await shown(world, other) == together

    await half.by(world.contributor).review("Not so", "REQUEST_CHANGES")
    assert (await shown(world, half, "lib"))[1:] == ("waiting", "A reviewer has requested changes")
    assert (await shown(world, other))[1:] == ("waiting", f"{together[2]}, which is not ready")


async def test_one_that_inherits_a_unit_follows_members_that_do_not_name_it(world):
    app, lib = await two_repos(world)
    await lib.open_pull("Half")
    other = await app.open_pull("Other half", body="Take-With: lib#1")
    heir = await app.open_pull("Heir", body="Includes: app#1")
    assert (await shown(world, heir))[1] == "ready_together"
    await other.by(world.contributor).review("Not so", "REQUEST_CHANGES")
    waits = ("waiting", "Lands only together with app#1, which is not ready")
    assert (await shown(world, heir))[1:] == waits
    await other.by(world.contributor).review("Now it is", "APPROVE")
    assert (await shown(world, heir))[1] == "ready_together"


async def test_a_failed_head_lands_through_the_api_where_the_check_is_required(world):
    app = await one_repo(world, retries=0, landing="api")
    await app.protect("main", checks=["merge-train / main"])
    pull = await app.open_pull("It")
    results = iter([False, True])
    world.sandbox.ci.jobs[0].judge = lambda _: next(results)
    await fail(world, pull)
    assert await shown(world, pull) == FAILED
    await queue(world, pull)
    assert await state(pull) == "merged"


@pytest.mark.parametrize("queued_again", [False, True])
async def test_a_lost_store_keeps_a_failure_and_its_end(world, tmp_path, queued_again):
    pull = await (await one_repo(world, retries=0)).open_pull("It", BAD)
    await fail(world, pull)
    if queued_again:
        world.sandbox.ci.hold()
        await queue(world, pull)
    await world.stop()
    world.env["DATABASE_URL"] = f"sqlite:///{tmp_path}/new.db"
    world.sandbox.requests.clear()
    await world.start()
    assert await shown(world, pull) == (READY if queued_again else FAILED)
    if not queued_again:
        assert "[`ci`](http" in (await world.check(pull)).summary


async def test_ready_counts_reviews_and_checks_with_or_without_webhooks(world):
    app = await one_repo(world, approvals=1, pr_checks="[lint]")
    pull = await app.open_pull("It")
    head = (await pull.get())["head"]["sha"]
    assert await shown(world, pull) == ("success", "waiting", "Needs an approval (and 1 more)")
    assert stable((await world.check(pull)).summary) == snapshot("""\
- ⏳ **Needs an approval**

  **Next:** Ask someone with write access for a review.

- ⏳ **Waits for required checks on its latest commit**

  **Next:** Wait for CI. If it has not started, see the pull request's Checks tab.\
""")
    await pull.by(world.contributor).approve()
    running = ("success", "waiting", "Waits for required checks on its latest commit")
    assert await shown(world, pull) == running
    report(world, pull, head, "success", "lint")
    assert await shown(world, pull) == READY
    with world.unheard():
        report(world, pull, head, "failure")
    await world.sweep()
    assert await shown(world, pull) == ("success", "failing", "`ci` failed on its latest commit")

    world.faults.fail("GET .*/reviews", 500, times=None)
    await world.sweep()
    assert (await shown(world, pull))[1:] == ("waiting", "The bot cannot tell whether it is ready")
    with world.unheard():
        report(world, pull, head, "success")
    await world.recover()
    assert await shown(world, pull) == READY
    assert await pull.bot_comments() == []


async def test_many_jobs_cost_one_reading(world):
    names = [f"job{number}" for number in range(6)]
    app = await one_repo(world, pr_checks=f"[{', '.join(names)}]")
    pull = await app.open_pull("It")
    head = (await pull.get())["head"]["sha"]
    await world.settle()
    world.sandbox.requests.clear()
    for name in ("optional", *names):
        await app.set_status(head, name)
        await world.settle()
    assert await shown(world, pull) == READY
    assert len(world.sandbox.app_requests("^GET .*/check-runs")) == 1
    assert len(world.sandbox.app_requests("^(POST|PATCH) /repos")) == 1


async def let_them_age(world, app):
    """A sweep reads the pull requests that were updated last in full, so another is opened."""
    await world.advance(200)
    await app.open_pull("Newer", draft=True)
    await world.sweep()


def read_about(world, pull, head):
    paths = (it.path for it in world.sandbox.app_requests("^GET"))
    return [it.rpartition("/")[2] for it in paths if head in it or f"/{pull.number}/reviews" in it]


async def test_a_sweep_asks_only_about_what_could_make_ready_false(world, monkeypatch):
    monkeypatch.setattr(waits, "SWEEPS_PER_ROUND", 1000)
    app = await one_repo(world, approvals=1)
    pulls = ready, unapproved, needy = [
        await app.open_pull("Ready"),
        await app.open_pull("Unapproved"),
        await app.open_pull("Needy", body="Depends-On: #2"),
    ]
    heads = {pull.number: (await pull.get())["head"]["sha"] for pull in pulls}
    for pull in pulls:
        report(world, pull, heads[pull.number], "success")
    for pull in (ready, needy):
        await pull.by(world.contributor).approve()
    await let_them_age(world, app)
    await world.sweep()
    world.sandbox.requests.clear()
    await world.sweep()
    assert [read_about(world, it, heads[it.number]) for it in pulls] == [["check-runs"], [], []]
    assert {it.status for it in world.sandbox.app_requests(" /repos")} == {304}

    with world.unheard():
        for pull in pulls:
            report(world, pull, heads[pull.number], "failure")
    await world.sweep()
    red = ("success", "failing", "`ci` failed on its latest commit")
    assert await shown(world, ready) == red
    await unapproved.by(world.contributor).approve()
    await needy.edit(body="")
    assert await shown(world, unapproved) == await shown(world, needy) == red
    runs = filter(None, (it.payload.get("check_run") for it in world.webhooks.log))
    ever_ready = {it["head_sha"] for it in runs if it["output"]["title"] == READY[2]}
    assert ever_ready == {heads[ready.number]}


async def test_a_check_that_becomes_required_is_read_again(world):
    app = await one_repo(world)
    pull = await app.open_pull("It")
    head = (await pull.get())["head"]["sha"]
    assert await shown(world, pull) == READY
    await app.set_status(head, "lint", "failure")
    await world.settle()
    stricter = "version: 1\n" + config(required_checks="[ci, lint]")
    await app.commit("main", {".github/merge-train.yml": stricter})
    assert await shown(world, pull) == ("success", "failing", "`lint` failed on its latest commit")


async def test_a_sweep_finds_a_dismissal_and_stricter_protection_on_an_idle_pull_request(world):
    app = await one_repo(world, approvals=1)
    pull = await app.open_pull("It")
    review = await pull.by(world.contributor).approve()
    await let_them_age(world, app)
    with world.unheard():
        await app.protect("main", approvals=2)
    await world.sweep()
    assert await shown(world, pull) == ("success", "waiting", "Needs an approval")
    with world.unheard():
        await app.request("PUT", f"/pulls/1/reviews/{review['id']}/dismissals", {"message": "No"})
    await world.sweep()
    assert await shown(world, pull) == ("success", "waiting", "Needs 2 more approvals")


async def test_a_sweep_spends_none_of_a_low_quota_on_statuses(world):
    limits = world.sandbox.rate_limits
    limits.turn_on(per_hour=5000)
    app = await one_repo(world)
    pull = await app.open_pull("It")
    head = (await pull.get())["head"]["sha"]
    assert await shown(world, pull) == READY
    with world.unheard():
        report(world, pull, head, "failure")
    for usage in limits._usage.values():
        usage.used = 4500
    world.sandbox.requests.clear()
    await world.sweep()
    assert not world.sandbox.app_requests("check-runs")
    await world.advance(3600)
    assert (await shown(world, pull))[1] == "failing"


async def test_a_squashed_pull_request_has_landed(world):
    world.lanes["whereabouts"] = None
    app = await one_repo(world, method="squash")
    pull = await app.open_pull("It")
    await queue(world, pull)
    assert "the bot closes this" in await world.reply(pull)
    await world.advance(60)
    async with aiohttp.request("GET", f"{world.bot.url}/api/projects/acme/app/pulls/app/1") as got:
        row = await got.json()
    assert row["state"] == "landed"
    assert stable(row["places"][0]["detail"]) == snapshot(
        "app#1 is on app's `main`, landed as app@<sha>."
    )
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this pull request has landed.

**Landed** on `main` as app@<sha>.\
""")


async def test_a_long_freeze_lets_replies_through_and_reads_nothing(world, monkeypatch):
    monkeypatch.setattr(project_lane, "FREEZE_FIRST_SECONDS", 0)
    app = await one_repo(world)
    with world.unheard():
        pulls = [await app.open_pull(f"Number {number}") for number in range(7)]
    await world.sweep()
    world.sandbox.requests.clear()
    await world.command(pulls[0], "/merge-train freeze the release")
    written = [each.path for each in world.sandbox.app_requests("^(POST|PATCH) /repos")]
    assert ["check-runs" in each for each in written] == [True] * 5 + [False] + [True] * 2
    assert not world.sandbox.app_requests("^GET .*/(reviews|check-runs|statuses)")


async def test_pruning_keeps_the_failure_of_an_open_pull_request(world):
    pull = await (await one_repo(world, retries=0)).open_pull("It", BAD)
    await fail(world, pull)
    later = world.clock.now() + train_history.KEPT * 2
    async with world.services.database.transaction() as connection:
        for table in (train_history.history, train_history.mentions):
            assert await prune_some(connection, table, later, 100)
    await world.restart()
    assert await shown(world, pull) == FAILED


async def test_nobody_is_told_to_merge_a_need_that_is_queued_ahead(world):
    app = await one_repo(world)
    need, user = await app.open_pull("Need"), await app.open_pull("User", body="Depends-On: #1")
    world.sandbox.ci.hold()
    await queue(world, user)
    assert "**Next:** Get" in (await world.check(user)).summary
    await queue(world, need)
    assert await shown(world, user) == ("action_required", "queued", "Waits for app#1")
    assert "**Next:**" not in (await world.check(user)).summary
