"""Nothing lands unless it may land now, whenever the objection comes."""

import pytest
from inline_snapshot import snapshot

from rules.train import reviews
from tests.support.replies import stable
from tests.support.world import CONFIG
from tests.train.stories import (
    add_ci,
    builds,
    ci_finishes,
    config,
    one_repo,
    queue,
    queue_at_once,
    state,
    two_repos,
    updates,
)

APP_PUSH = "POST /acme/app.git/git-receive-pack"


async def approved_and_testing(world, **train):
    app = await one_repo(world, approvals=1, **train)
    pull = await app.by(world.contributor).open_pull("It")
    pull, review = pull.by(world.maintainer), await pull.by(world.maintainer).approve()
    world.sandbox.ci.hold()
    await queue(world, pull)
    return app, pull, review


async def hold(world, app, pull, review):
    await pull.comment("/merge-train hold not yet")


async def freeze(world, app, pull, review):
    await pull.comment("/merge-train freeze not yet")


async def cancel(world, app, pull, review):
    await pull.comment("/merge-train cancel")


async def request_changes(world, app, pull, review):
    await pull.review("No.", "REQUEST_CHANGES")


async def dismiss(world, app, pull, review):
    path = f"/pulls/{pull.number}/reviews/{review['id']}/dismissals"
    await app.request("PUT", path, {"message": "Too soon."})


async def fail_a_rerun(world, app, pull, review):
    builds(world)[0].rerun().finish(False)


async def require_a_check(world, app, pull, review):
    await app.add_ruleset(checks=["audit"], bypass={world.sandbox.app.id: "always"})


@pytest.mark.parametrize("objection", [hold, freeze, cancel, request_changes, fail_a_rerun])
async def test_an_objection_that_comes_while_the_push_fails_stops_it(world, objection):
    app, pull, review = await approved_and_testing(world, retries=0)
    child = await app.open_pull("Child", base=pull.branch)
    await world.settle()
    world.allow_errors()
    world.faults.fail(APP_PUSH, 502, times=None)
    await ci_finishes(world)
    assert (await child.get())["base"]["ref"] == "main"

    await objection(world, app, pull, review)
    await world.recover()
    assert (await updates(app), await state(pull)) == ([], "open")
    assert (await child.get())["base"]["ref"] == pull.branch
    world.take_replies()


async def test_a_rerun_that_fails_while_the_push_fails_lands_only_after_a_new_run(world):
    app, pull, review = await approved_and_testing(world)
    world.allow_errors()
    world.faults.fail(APP_PUSH, 502, times=None)
    await ci_finishes(world)
    world.sandbox.ci.hold()
    await fail_a_rerun(world, app, pull, review)
    await world.recover()
    assert (await updates(app), len({it.sha for it in builds(world)})) == ([], 2)
    await ci_finishes(world)
    assert await state(pull) == "merged"
    world.take_replies()


@pytest.mark.parametrize("objection", [dismiss, request_changes, fail_a_rerun, require_a_check])
async def test_an_unheard_objection_during_the_last_look_stops_it(world, objection):
    app, pull, review = await approved_and_testing(world)

    async def object_unheard():
        with world.unheard():
            await objection(world, app, pull, review)

    race = world.faults.before(f"GET /repos/acme/app/pulls/{pull.number}$", object_unheard)
    world.sandbox.ci.finish()
    await world.settle()
    assert (race.hits, await updates(app)) == (1, [])
    world.take_replies()


async def test_a_refusal_takes_back_the_check_that_was_turned_green(world):
    app, lib = await two_repos(world, landing="api")
    provider = await lib.open_pull("Offer it")
    pull = await app.open_pull("Use it", body="Take-With: lib#1\nDepends-On: lib#1")
    world.allow_errors()
    world.faults.fail("PUT .*/merge$", 502, times=None)
    await queue(world, pull)
    assert (await world.check(provider)).conclusion == "action_required"

    assert "Taken off the train" in await world.command(pull, "/merge-train cancel")
    await world.recover()
    assert (await state(provider), await state(pull)) == ("open", "open")
    assert (await world.check(provider)).conclusion == "action_required"


async def test_whichever_read_fails_in_whichever_way_it_waits_and_then_lands(world):
    app, pull, _ = await approved_and_testing(world)
    reads = [
        *("/issues/comments", "/issues", "/pulls", "/issues/1/events", "/permission"),
        *("/git/ref/heads/main", "/pulls/1", "/branches/main", "/rules/branches/main"),
        *("/check-runs", "/statuses", "/actions/runs", "/pulls/1/reviews"),
    ]
    world.allow_errors()
    fault = world.faults.fail(r"GET .*/reviews", times=None)
    await ci_finishes(world)
    for read in reads:
        # Where a second source can tell what is missing, a 404 is not the last word.
        for status in (
            (403, 502) if read in ("/git/ref/heads/main", "/pulls/1") else (403, 404, 502)
        ):
            last, fault = fault, world.faults.fail(f"GET .*{read}$", status, times=None)
            last.end()
            for _ in range(5):
                if not fault.hits:
                    await world.advance(61)
            assert fault.hits, (read, status)
            assert await updates(app) == [], (read, status)
    assert "The bot cannot read" in await world.reply(pull)
    await world.recover()
    assert await state(pull) == "merged"
    assert world.take_replies() == []


@pytest.mark.parametrize("path", [CONFIG, ".github/CODEOWNERS"])
async def test_what_is_behind_a_change_of_the_rules_is_judged_by_the_new_ones(world, path):
    app = await one_repo(world, slots=1)
    await app.protect(code_owners=True, bypass=["merge-train[bot]"])
    text = "version: 1\n" + config(approvals=1) if path == CONFIG else "* @contributor\n"
    stricter, unapproved = await app.open_pull("Stricter", {path: text}), await app.open_pull("B")
    await queue_at_once(world, stricter, unapproved)
    assert (await state(stricter), await state(unapproved)) == ("merged", "open")
    await unapproved.by(world.contributor).approve()
    await world.settle()
    assert await state(unapproved) == "merged"


async def test_closing_and_reopening_while_the_bot_is_down_takes_the_command_back(world):
    app, pull, _ = await approved_and_testing(world)
    await world.stop()
    await pull.close()
    await pull.reopen()
    await world.start()
    await ci_finishes(world)
    assert stable(await world.reply(pull)) == snapshot(
        "**Left the train.** app#1 was closed after it was queued. Comment `/merge-train` to queue it as it is now."
    )
    assert await updates(app) == []

    await queue(world, pull)
    assert await state(pull) == "merged"


@pytest.mark.parametrize(
    ("word", "told"),
    [
        (
            "",
            snapshot("""\
**merge-train:** this is ready to merge.

**Train:** no longer queued. outsider queued app#1, but no longer has write access. Someone who has it must comment `/merge-train`.

**Next:** Comment `/merge-train` to queue it.

`/merge-train help`\
"""),
        ),
        (
            "override it is fine",
            snapshot("""\
**merge-train:** this is queued.

**Train:** queued, and waiting.

outsider overrode the check of app#1, but no longer has write access. Someone who has it must comment `/merge-train override <why>` again.

- ⏳ **Held: wait**

  **Next:** When it is ready, remove the `Do-Not-Merge:` line.

  *From the description of app#1, line 1.*

- ▫️ **The override by outsider does not count**

  They no longer have write access.

  **Next:** Someone with write access must comment `/merge-train override <why>` again.

`/merge-train help`\
"""),
        ),
        (
            "sign-off gpu",
            snapshot("""\
**merge-train:** this is queued. Needs a sign-off.

**Train:** being tested as `merge-train/main/1`, first in line.

Someone with write access must test this candidate, and comment `/merge-train sign-off gpu`. Add the candidate's name, to be sure that you sign the one that you tested.

`/merge-train help`\
"""),
        ),
    ],
    ids=["add", "override", "sign-off"],
)
async def test_a_word_lasts_only_while_whoever_gave_it_may_write(world, word, told):
    app = await one_repo(world, sign_offs="[gpu]" if "gpu" in word else "[]")
    await app.grant(world.outsider)
    pull = await app.open_pull("It", body="Do-Not-Merge: wait" if "override" in word else "")
    world.sandbox.ci.hold()
    if "gpu" in word:
        await queue(world, pull)
    await world.command(pull, f"/merge-train {word}", by=world.outsider)
    if "override" in word:
        await queue(world, pull)
    with world.unheard():
        await app.grant(world.outsider, None)
    await ci_finishes(world)
    assert await updates(app) == []
    assert stable(await world.status_comment(pull)) == told
    world.take_replies()


@pytest.mark.parametrize("noise", ["description", "comment", "push", "push while held"])
async def test_an_outsider_who_acts_during_every_last_look_stalls_nothing(world, noise):
    app, pull, _ = await approved_and_testing(world)
    theirs = await app.by(world.outsider).open_pull("Theirs", body="After: #1", fork=True)
    if "held" in noise:
        await world.command(theirs, "/merge-train hold not this", by=world.maintainer)
    await world.settle()

    async def act():
        if noise == "description":
            await theirs.edit(body="After: #1" if race.hits % 2 == 0 else "Depends-On: #1")
        elif noise == "comment":
            await theirs.comment("/merge-train status")
        else:
            await theirs.push({"noise.txt": f"{race.hits}\n"})

    race = world.faults.before("GET /repos/acme/app/pulls$", act, times=5)
    await ci_finishes(world)
    assert await state(pull) == "merged"
    assert 0 < race.hits < 5
    world.take_replies()


async def test_a_hold_whose_webhook_is_lost_is_read_and_run_at_once(world):
    app, pull, _ = await approved_and_testing(world)
    with world.unheard():
        await pull.comment("/merge-train hold not yet")
    await ci_finishes(world)
    assert (await world.check(pull)).conclusion == "action_required"
    assert await updates(app) == []
    world.take_replies()


async def test_an_unrelated_event_costs_the_same_however_many_are_queued(world):
    app = await one_repo(world, approvals=1)
    unrelated, costs = await app.open_pull("Unrelated"), []
    for more in (1, 5):
        await queue(world, *[await app.open_pull("Waits") for _ in range(more)])
        await world.advance(60)
        world.sandbox.requests.clear()
        await app.set_status(unrelated.branch, "ci")
        await world.settle()
        costs.append(len(world.sandbox.app_requests()))
    assert costs[0] == costs[1]


@pytest.mark.parametrize("habit", ["base modified", "403", "404", "stale read", "lost reply"])
async def test_what_passes_by_itself_leaves_no_unit_halved(world, habit):
    add_ci(world, on=["pull_request"], branches=["*"])
    app, lib = await two_repos(world, landing="api")
    provider = await lib.open_pull("Offer it")
    pull = await app.open_pull("Use it", body="Take-With: lib#1\nDepends-On: lib#1")
    world.allow_errors()
    if habit == "base modified":
        message = "Base branch was modified. Review and try the merge again."
        world.faults.fail("PUT .*/app/.*/merge$", 405, times=6, message=message)
    elif habit.isdigit():
        world.faults.fail("PUT .*/app/.*/merge$", int(habit), times=3)
    else:
        world.sandbox.lag.reads("GET .*/lib/", times=None, seconds=5, after="PUT .*/lib/.*/merge$")
    if habit == "lost reply":
        world.faults.fail("PUT .*/lib/.*/merge$", 502, after_effect=True)
    await queue(world, pull)
    await world.advance(10)
    await world.recover()
    assert (await state(provider), await state(pull)) == ("merged", "merged")
    assert world.take_replies() == []


async def test_a_fault_in_judging_one_unit_stops_that_unit_alone(world, monkeypatch):
    app = await one_repo(world)
    cursed, sound = await app.open_pull("Cursed"), await app.open_pull("Sound")
    made = reviews.ReviewFacts.__init__

    def fail_for_one(self, pull, *more, **named):
        assert pull.number != cursed.number
        made(self, pull, *more, **named)

    monkeypatch.setattr(reviews.ReviewFacts, "__init__", fail_for_one)
    world.allow_errors()
    await queue(world, cursed)
    assert stable(await world.reply(cursed)) == snapshot(
        "**Left the train.** The bot hit an internal error while merging app#1. Tell whoever runs merge-train: the error is in its log. `/merge-train retry` tries again."
    )
    await queue(world, sound)
    assert await state(sound) == "merged"


@pytest.mark.parametrize("spent_by", ["reopening", "lost access"])
async def test_a_new_command_outlives_the_one_that_it_repeats(world, spent_by):
    app = await one_repo(world)
    pull = await app.open_pull("It")
    world.sandbox.ci.hold()
    await app.grant(world.outsider)
    await world.command(pull, "/merge-train", by=world.outsider)
    with world.unheard():
        if spent_by == "reopening":
            await pull.close()
            await pull.reopen()
        else:
            await app.grant(world.outsider, None)
    await world.advance(2)
    await world.command(pull, "/merge-train")
    await ci_finishes(world)
    assert await state(pull) == "merged"


async def test_a_stricter_config_binds_other_repositories_while_the_api_lags(world):
    app, lib = await two_repos(world)
    pull = await lib.open_pull("Unapproved")
    world.sandbox.ci.hold()
    await queue(world, pull)
    world.sandbox.lag.reads("GET .*/app/(git/ref|contents)/", times=None)
    with world.unheard():
        await app.commit("main", {CONFIG: await app.read(CONFIG) + "  approvals: 1\n"})
    await ci_finishes(world)
    assert await updates(lib) == []
    assert "needs 1 more approval" in await world.status_comment(pull)
