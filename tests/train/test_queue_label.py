"""The queueing label and the check's button."""

import sqlite3
from contextlib import closing

import pytest
from inline_snapshot import snapshot

from bot.work.checks import pulls as check_pulls
from tests.support.replies import stable
from tests.support.world import CONFIG
from tests.train.stories import ci_finishes, config, one_repo, queue, state, two_repos
from tests.train.test_recovery import back_up, skip, start_from

LABEL = "merge-train"

pytestmark = pytest.mark.sqlite


async def labels(world, *pulls):
    await world.settle()
    return [it["name"] for pull in pulls for it in (await pull.get())["labels"]]


async def opened(world):
    """A pull request that the bot has seen, in a repository whose CI waits."""
    app = await one_repo(world)
    world.sandbox.ci.hold()
    pull = await app.open_pull("It")
    await world.settle()
    return app, pull


async def label(world, pull):
    await world.settle()
    await pull.label(LABEL)
    return stable(await world.reply(pull))


async def triager(world, repo):
    await repo.grant(world.outsider, "triage")
    return world.outsider


def buttons(world, repo, check):
    run = world.sandbox.hub.repos[repo.id].check_runs[check.run["id"]]
    return {it["identifier"]: it["label"] for it in run.actions}


async def test_the_label_queues_and_comes_off_however_the_pull_request_leaves(world):
    app, pull = await opened(world)
    assert [it["name"] for it in await app.request("GET", "/labels")] == [LABEL]
    assert await label(world, pull) == snapshot("""\
Queued for `main`:

- app#1 “It” at `<sha>`

To cancel, remove the label `merge-train`.\
""")
    assert await labels(world, pull) == [LABEL]
    await pull.push({"more.txt": "more\n"})
    assert (await world.reply(pull)).startswith("**Left the train.**")
    assert await labels(world, pull) == []
    assert (await label(world, pull)).startswith("Queued")
    await ci_finishes(world)
    assert (await state(pull), await labels(world, pull)) == ("merged", [])
    assert await label(world, pull) == snapshot(
        "This pull request is not open, so nothing was queued."
    )
    assert await labels(world, pull) == []


async def test_a_sweep_finds_labels_and_none_covers_a_later_push(world):
    app, pushed = await opened(world)
    with world.unheard():
        new, undone = await app.open_pull("New"), await app.open_pull("Undone")
        for pull in (pushed, new, undone):
            await pull.label("Merge-Train")
        await undone.unlabel(LABEL)
        skip(world, 2)
        await pushed.push({"late.txt": "late\n"})
    await world.sweep()
    assert stable(await world.reply(pushed)) == snapshot("""\
app#1 would bring `<sha>` to `main`, which you may not have seen when you asked. Nothing was queued. Look at it, then comment `/merge-train add <sha>`.

Adding the label `merge-train` counts as writing `/merge-train`. It comes off now.\
""")
    assert (await world.reply(new)).startswith("Queued")
    await ci_finishes(world)
    assert [await state(it) for it in (pushed, new, undone)] == ["open", "merged", "open"]
    assert await labels(world, pushed, new, undone) == []


async def test_a_removal_that_only_the_last_look_sees_cancels_though_triage_put_it_back(world):
    app, pull = await opened(world)
    theirs = pull.by(await triager(world, app))
    await label(world, pull)
    with world.unheard():
        await theirs.unlabel(LABEL)
        await theirs.label(LABEL)
    await ci_finishes(world)
    assert stable(await world.reply(pull)) == snapshot(
        "**Left the train.** outsider removed the label `merge-train` from app#1, which takes it out of the queue."
    )
    await world.sweep()
    assert stable(await world.reply(pull)) == snapshot(
        "Queueing needs write access to `app`, which outsider does not have, so the label `merge-train` and the check's button do nothing for them. Ask someone who has it."
    )
    assert (await state(pull), await labels(world, pull)) == ("open", [])

    with world.unheard():
        await pull.comment("/merge-train")
        skip(world, 2)
        await pull.label(LABEL)
        await pull.unlabel(LABEL)
    await world.sweep()
    assert "That came after this request" in await world.reply(pull)
    await queue(world, pull)


async def test_nothing_lands_whose_label_is_gone_while_the_timeline_lags(world):
    _, pull = await opened(world)
    await label(world, pull)
    world.sandbox.lag.reads("/events", times=None)
    await pull.unlabel(LABEL)
    await ci_finishes(world)
    assert "has lost the label" in await world.reply(pull)
    assert await state(pull) == "open"


async def test_someone_without_write_access_is_told_once_and_changes_nothing(world):
    app, pull = await opened(world)
    person = await triager(world, app)
    world.sandbox.press(app, (await world.check(pull)).run, "queue-1", person)
    assert "needs write access" in await world.reply(pull)
    await queue(world, pull)
    await pull.by(person).label(LABEL)
    assert await labels(world, pull) == []
    await ci_finishes(world)
    assert await state(pull) == "merged"


async def test_the_label_stands_for_a_unit_on_each_of_its_members(world):
    app, lib = await two_repos(world)
    world.sandbox.ci.hold()
    provider = await lib.open_pull("Provider")
    user = await app.open_pull("User", body="Take-With: lib#1")
    for pull in (user, provider):
        assert (await label(world, pull)).startswith("Queued")
    assert await labels(world, user, provider) == [LABEL, LABEL]
    await user.unlabel(LABEL)
    for pull in (user, provider):
        assert "maintainer removed the label" in await world.reply(pull)
    assert await labels(world, user, provider) == []


async def test_the_bots_removal_outlasts_a_crash_and_swallows_no_newer_labelling(world):
    _, pull = await opened(world)
    await label(world, pull)
    world.faults.fail("DELETE .*/labels/", 403, times=None)
    await world.command(pull, "/merge-train cancel")
    with world.unheard():
        await pull.unlabel(LABEL)
        await pull.label(LABEL)
    world.sandbox.requests.clear()
    await world.advance(2)
    assert world.sandbox.app_requests("DELETE .*/labels/") == []
    await world.sweep()
    assert (await world.reply(pull)).startswith("Queued")

    await world.command(pull, "/merge-train cancel")
    assert await labels(world, pull) == [LABEL]
    await world.stop(crash=True)
    world.faults.clear()
    # The bot reads the timeline as it is now, and so removes the label that is added next.
    stale = world.sandbox.lag.reads("/events", times=None)
    await pull.unlabel(LABEL)
    await pull.label(LABEL)
    await world.start()
    assert await labels(world, pull) == []
    stale.end()
    await world.advance(10)
    assert (await world.reply(pull)).startswith("Queued")
    await ci_finishes(world)
    assert await state(pull) == "merged"


async def test_an_app_queues_only_while_the_config_names_it(world):
    app, pull = await opened(world)
    theirs = pull.by(world.sandbox.other_app("robot", contents="write", pull_requests="write"))
    assert await label(world, theirs) == snapshot(
        'Nothing was queued: the label `merge-train` counts from an App only if the config names it. To allow that, add `apps: ["robot[bot]"]` to `.github/merge-train.yml`.'
    )
    own = world.sandbox.app.bot.login
    await app.commit("main", {CONFIG: f'apps: ["Robot[bot]", "{own}"]\n{config()}'})
    await world.settle()
    await pull.by(world.sandbox.as_app()).label(LABEL)
    assert await labels(world, pull) == []
    assert (await label(world, theirs)).startswith("Queued")
    await app.commit("main", {CONFIG: config()})
    assert stable(await world.reply(pull)) == snapshot(
        "**Left the train.** robot\\[bot\\] queued app#1, and the config's `apps` no longer names it. Comment `/merge-train` to queue it as it is now."
    )


async def test_a_label_from_before_the_upgrade_queues_nothing(world, tmp_path):
    _, pull = await opened(world)
    await world.stop()
    with closing(sqlite3.connect(tmp_path / "store.db")) as store, store:
        store.execute("UPDATE repositories SET cursors = json_remove(cursors, '$.labels_since')")
    await pull.label(LABEL)
    await world.start()
    assert stable(await world.reply(pull)) == snapshot(
        "Nothing was queued, as the label `merge-train` was added before the bot could act on it. It comes off now. Add it again to queue this pull request."
    )
    assert await labels(world, pull) == []


@pytest.mark.parametrize("restored", [False, True])
async def test_a_label_that_has_run_does_not_run_again_on_another_store(
    world, tmp_path, empty_store, restored
):
    _, pull = await opened(world)
    store = back_up(tmp_path) if restored else empty_store
    await label(world, pull)
    await start_from(world, tmp_path, store)
    await ci_finishes(world)
    assert (await state(pull), await labels(world, pull)) == ("open", [])


async def test_a_repository_in_report_mode_gets_no_label_and_no_button_and_keeps_its_own(world):
    await world.settle()
    with world.unheard():
        files = {CONFIG: "mode: report\n"}
        old, new = [await world.maintainer.create_repo(it, files) for it in ("old", "new")]
        labelled, pull = await old.open_pull("Labelled"), await new.open_pull("It")
        await labelled.label(LABEL)
    await world.sweep()
    assert await labels(world, labelled) == [LABEL]
    assert await new.request("GET", "/labels") == []
    assert buttons(world, new, await world.check(pull)) == {}


async def test_the_button_queues_the_commit_and_the_branch_of_its_check(world):
    app, pull = await opened(world)
    await app.branch("other")
    channels = "channels: {main: {branches: main}, other: {branches: other}}\n"
    await app.commit("main", {CONFIG: channels + config()})
    old = await world.check(pull)
    assert buttons(world, app, old) == {"queue-1": "Add to merge train"}
    await pull.push({"more.txt": "more\n"})
    world.sandbox.press(app, old.run, "queue-1", world.maintainer)
    assert stable(await world.reply(pull)) == snapshot(
        "app#1 would bring `<sha>` to `main`, which you may not have seen when you asked. Nothing was queued. Look at it, then comment `/merge-train add <sha>`."
    )

    await app.branch("same", pull.branch)
    copy = await app.open_pull("Copy", head="same")
    shared = await world.check(pull)
    assert buttons(world, app, shared) == {"queue-1": "Queue #1", "queue-2": "Queue #2"}
    world.sandbox.press(app, shared.run, "queue-2", world.maintainer)
    assert stable(await world.reply(copy)) == snapshot("""\
Queued for `main`:

- app#2 “Copy” at `<sha>`\
""")
    await world.command(copy, "/merge-train cancel")

    with world.unheard():
        await copy.edit(base="other")
    skip(world, 2)
    world.sandbox.press(app, shared.run, "queue-2", world.maintainer)
    assert "to `other`, which you may not have seen" in await world.reply(copy)

    await app.commit("main", {CONFIG: config()})
    assert buttons(world, app, await world.check(copy)) == {}


async def test_no_check_is_written_only_to_gain_the_button(world, monkeypatch):
    with monkeypatch.context() as before_the_upgrade:
        before_the_upgrade.setattr(check_pulls, "queue_buttons", lambda *_: ())
        await opened(world)
    world.sandbox.requests.clear()
    await world.restart()
    assert world.sandbox.app_requests("^(POST|PATCH) /repos") == []
