"""Getting past broken CI, taking decisions back, and reading afterwards what was done."""

import json

import pytest
from inline_snapshot import snapshot

from tests.site.visiting import APP, Visitor, names
from tests.support.replies import stable
from tests.support.world import USUAL_LANES
from tests.train.stories import ci_finishes, one_repo, queue, state, two_repos, updates
from tests.train.test_recovery import back_up, blocked, start_from

FORCE = "/merge-train force CI is down, and logins fail"

pytestmark = pytest.mark.sqlite


@pytest.fixture
def world_lanes():
    return {name: it for name, it in USUAL_LANES.items() if name not in ("audit", "locks", "plans")}


def told(event):
    reasons = [event["reason"], *(it for each in event["requests"] for it in each["waivers"])]
    by = event["by"] or ", ".join(it["by"] for it in event["requests"]) or "the bot"
    why = " ".join(it["detail"] for it in reasons if it)
    return stable(f"{event['kind']} {names(event['pulls'])} by {by}: {why}")


async def test_a_bad_day(world):
    app, lib = await two_repos(world, method="squash")
    await app.add_ruleset(checks=["ci"], bypass={world.sandbox.app.id: "always"})
    await lib.protect(checks=["ci"])
    world.sandbox.ci.hold()
    fix = await app.open_pull("Fix logins", body="Take-With: lib#1\nDepends-On: lib#1")
    await lib.open_pull("Fix tokens")
    feature, risky = await app.open_pull("Feature"), await app.open_pull("Risky")
    await queue(world, feature)
    await world.command(risky, "/merge-train hold it corrupts data", by=world.contributor)
    await world.command(fix, "/merge-train hold wait for me", by=world.contributor)
    await world.command(fix, "/merge-train freeze an incident")

    assert stable(await world.command(fix, FORCE, by=world.contributor)) == snapshot("""\
`force` needs admin rights in `lib`, which contributor does not have. Ask someone who is an admin of every repository that it lands in.

`force` needs admin rights in `app`, which contributor does not have. Ask someone who is an admin of every repository that it lands in.

Nothing was queued. Repeat the command once that is fixed.\
""")
    assert stable(await world.command(fix, FORCE)) == snapshot("""\
GitHub would refuse to move lib's `main`: its protection wants `ci` to have passed on the commit that lands, and the bot never posts another App's check. Require that in a ruleset which the App may bypass, or lift it until CI is back. Then comment `/merge-train force <why>`.

Nothing was queued. Repeat the command once that is fixed.\
""")
    await lib.unprotect()
    assert stable(await world.command(fix, FORCE)) == snapshot("""\
Queued for `main`, to land **without CI**:

- lib#1 “Fix tokens” at `<sha>` with app#1 “Fix logins” at `<sha>`

app#1 is blocked. Its `merge-train` check says why.

It lands by itself and at these commits, once its reviews and rules allow. `/merge-train cancel` stops it until then.\
""")
    wrong = await risky.comment("/merge-train override cleared on the call")
    assert "Waived" in await world.reply(risky)
    await risky.delete_comment(wrong)
    assert stable(await world.command(risky, "/merge-train forget override")) == snapshot("""\
Forgotten:

- maintainer overrode the check on app#3 (“cleared on the call”).

What was waived blocks again, in the queue too.\
""")
    assert await blocked(world, risky) == [True]
    assert await updates(app) == await updates(lib) == []

    await world.command(fix, "/merge-train override cleared on the call")
    assert stable(await world.reply(fix)) == snapshot(
        "**Landed** on `main` as app@<sha>. **Not tested:** maintainer forced it (“CI is down, and logins fail”). It passed the freeze of `main` by maintainer (“an incident”). maintainer overrode `held` on app#1 (“cleared on the call”). Until CI has tested the branch, only `force` lands anything there."
    )
    for repo in (app, lib):
        assert (await repo.log())[0]["commit"]["message"].endswith("forced, not tested")
    await world.command(feature, "/merge-train unfreeze")
    assert stable(await world.status_comment(feature)) == snapshot("""\
**merge-train:** this is queued. Its branch has yet to be tested.

**Train:** queued, and waiting.

app's `main` is **not tested** since `force` was used on lib#1 and app#1. Until CI has tested the branch, only `force` lands anything there. The bot tries every half hour, and at once after `/merge-train retry` on a queued pull request.

`/merge-train help`\
""")
    assert stable(await world.command(feature, "/merge-train release v1")) == snapshot("""\
main was not released as `v1`, and no tag was made:

- lib's `main` is not tested since `force` was used there. The train is testing it, at lib@<sha>. Wait for that to pass.
- app's `main` is not tested since `force` was used there. The train is testing it, at app@<sha>. Wait for that to pass.\
""")
    async with Visitor(world) as visitor:
        (channel,) = (await visitor.json(APP))["channels"]
        assert [it["code"] for it in channel["alerts"]] == ["untested", "untested"]
        await ci_finishes(world)
        assert "**Landed**" in await world.reply(feature)
        assert "Releasing" in await world.command(feature, "/merge-train release v1")
        assert "Released" in await world.reply(feature)
        events = (await visitor.json(f"{APP}/history"))["events"][::-1]
        assert "logins fail" in (await visitor.get(f"{APP}/history?kind=landed")).text
        landing = next(it for it in events if it["kind"] == "landed")
        lock = await visitor.get(landing["moves"][0]["lock"])
        assert json.loads(lock.text)["result"]["untested"] is True
    routine = ("testing", "passed", "discarded", "landing")
    assert [told(it) for it in events if it["kind"] not in routine] == snapshot(
        [
            "queued ['app#2'] by maintainer:",
            "held ['app#3'] by contributor: app#3 is held (“it corrupts data”).",
            "held ['app#1'] by contributor: app#1 is held (“wait for me”).",
            "frozen [] by maintainer: `main` was frozen by maintainer (“an incident”). Until `/merge-train unfreeze`, only `/merge-train add hotfix` lands there.",
            "queued ['lib#1', 'app#1'] by maintainer: **Not tested:** maintainer forced it (“CI is down, and logins fail”).",
            "overridden ['app#3'] by maintainer: maintainer overrode `held` on app#3 (“cleared on the call”).",
            "forgotten ['app#3'] by maintainer: Taken back: maintainer overrode the check on app#3 (“cleared on the call”).",
            "overridden ['app#1'] by maintainer: maintainer overrode `held` on app#1 (“cleared on the call”).",
            "landed ['lib#1', 'app#1'] by maintainer: **Not tested:** maintainer forced it (“CI is down, and logins fail”). It passed the freeze of `main` by maintainer (“an incident”). maintainer overrode `held` on app#1 (“cleared on the call”).",
            "unfrozen [] by maintainer: `main` is open again.",
            "resumed [] by the bot: lib's `main` has passed CI since `force` was used there.",
            "resumed [] by the bot: app's `main` has passed CI since `force` was used there.",
            "landed ['app#2'] by maintainer:",
        ]
    )
    world.take_replies()


@pytest.mark.parametrize("restored", [False, True])
async def test_a_store_that_missed_a_force_tests_the_tip_and_forces_nothing(
    world, tmp_path, empty_store, restored
):
    app = await one_repo(world)
    world.sandbox.ci.hold()
    fix, other = await app.open_pull("Fix"), await app.open_pull("Other")
    held = await app.open_pull("Held", body="Do-Not-Merge: wait")
    await world.command(other, "/merge-train hold no\n/merge-train override yes")
    store = back_up(tmp_path) if restored else empty_store
    await world.command(other, "/merge-train forget override")
    await queue(world, fix, held, command=FORCE)
    await start_from(world, tmp_path, store)
    assert await blocked(world, other) == [True]
    await held.edit(body="")
    await app.commit("main", {"by-hand.txt": "x\n"})
    await world.command(other, "/merge-train unhold\n/merge-train add hotfix")
    assert "is **not tested**" in await world.status_comment(other)
    await ci_finishes(world)
    assert [await state(it) for it in (fix, held, other)] == ["merged", "open", "merged"]
    world.take_replies()


async def test_an_author_has_no_way_round_someone_elses_hold(world):
    app = await one_repo(world)
    pull = await app.by(world.contributor).open_pull("Mine")
    await world.command(pull, "/merge-train hold not yet", by=world.maintainer)
    await world.command(pull, "/merge-train hold mine now")
    ways = ("override fine", "unhold", "forget")
    assert {await world.command(pull, f"/merge-train {it}") for it in ways} == snapshot(
        {
            "That would lift someone else's hold on your own change, which needs admin rights. Nothing was changed. Ask whoever held it, or another maintainer."
        }
    )
    await app.grant(world.contributor, "admin")
    assert "Waived" in await world.command(pull, "/merge-train override fine")
    await app.grant(world.contributor, "push")
    await world.sweep()
    assert await blocked(world, pull) == [True], "The merge button must wait, as the train does."
    await queue(world, pull)
    assert "is not an admin there" in await world.status_comment(pull)
    await world.command(pull, "/merge-train override agreed", by=world.maintainer)
    assert await state(pull) == "merged"


async def test_an_author_cannot_forget_the_rule_that_brings_a_hold_and_the_history_has_all(world):
    app = await one_repo(world)
    held = await app.open_pull("Held")
    mine = await app.by(world.contributor).open_pull("Mine")
    await world.command(mine, "/merge-train includes #1\n/merge-train pairs-with #1")
    await world.command(held, "/merge-train hold not yet")
    assert await blocked(world, mine) == [True]
    for it in ("forget includes #1", "forget"):
        assert "someone else's hold" in await world.command(mine, f"/merge-train {it}")
    assert "Forgotten" in await world.command(mine, "/merge-train forget pairs-with #1")
    await world.command(held, "/merge-train unhold")
    assert "Forgotten" in await world.command(mine, "/merge-train forget includes #1")
    await world.command(held, f"/merge-train landed {await app.tip()}")
    async with Visitor(world) as visitor:
        events = (await visitor.json(f"{APP}/history"))["events"][::-1]
    assert [told(it) for it in events] == snapshot(
        [
            "held ['app#1'] by maintainer: app#1 is held (“not yet”).",
            "forgotten ['app#2', 'app#1'] by contributor: Taken back: app#2 pairs with app#1.",
            "unheld ['app#1'] by maintainer: Taken back: app#1 is held (“not yet”).",
            "forgotten ['app#2', 'app#1'] by contributor: Taken back: app#2 includes app#1.",
            "marked_landed ['app#1'] by maintainer: app#1 landed as app@<sha>.",
        ]
    )


async def test_a_queued_unit_stops_when_its_override_is_forgotten_even_unheard(world):
    app = await one_repo(world)
    world.sandbox.ci.hold()
    pull = await app.open_pull("It", body="Do-Not-Merge: wait")
    await world.command(pull, "/merge-train override fine\n/merge-train")
    with world.unheard():
        await pull.comment("/merge-train forget override")
    await ci_finishes(world)
    assert "Forgotten" in await world.reply(pull)
    assert await updates(app) == []


async def test_an_override_that_is_read_late_does_not_undo_its_forgetting(world):
    app = await one_repo(world)
    pull = await app.by(world.contributor).open_pull("It", body="Do-Not-Merge: wait")
    other = await app.open_pull("Other")
    await world.advance(5)
    with world.unheard():
        await pull.by(world.maintainer).review("/merge-train override fine", "COMMENT")
    await world.advance(5)
    assert "no override" in await world.command(other, "/merge-train #1 forget override")
    await world.sweep()
    assert "only after a later command" in await world.reply(pull)


async def test_a_merged_pull_requests_rule_is_forgotten_by_name_and_for_good(
    world, tmp_path, empty_store
):
    app = await one_repo(world)
    await app.open_pull("Needed")
    pull = await app.open_pull("It", body="Depends-On: #1")
    await world.command(pull, "/merge-train needs #1\n/merge-train forget needs #1")
    await pull.merge()
    await start_from(world, tmp_path, empty_store)  # That `forget` did not reach the description.
    assert (await world.tip_check(app)).conclusion == "failure"
    assert stable(await world.command(pull, "/merge-train forget")) == snapshot("""\
No rule that a command declared matches that.

These are in the description of a merged pull request. Remove each with its own command:

- app#2 “It” needs app#1 “Needed”: `/merge-train app#2 forget needs app#1`\
""")
    assert "Forgotten" in await world.command(pull, "/merge-train app#2 forget needs app#1")
    assert (await world.tip_check(app)).conclusion == "success"
    await start_from(world, tmp_path, empty_store)
    assert (await world.tip_check(app)).conclusion == "success"
