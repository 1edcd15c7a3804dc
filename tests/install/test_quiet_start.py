"""The first day: the App comes to repositories that have a past."""

import re
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from inline_snapshot import snapshot

from bot.store import verdicts
from rules.checks.old_breakage import Breakage, tip_at, update_breakage
from rules.pulls import BranchPush
from tests.support.replies import stable
from tests.support.world import CONFIG
from tests.train.stories import add_ci, state

HOUR = 3600
WITH_BETA = """\
repos: {app: acme/app}
channels: {main: {branches: {app: main}}, beta: {branches: {app: beta}}}
"""


@pytest.fixture
async def before(world):
    """The App is not installed yet."""
    world.sandbox.uninstall()
    await world.settle()
    return world.maintainer


async def install(world):
    await world.advance(HOUR)
    world.sandbox.install("acme")
    await world.settle()


async def lose_store(world, tmp_path, days=0):
    await world.advance(days * 24 * HOUR)
    await world.stop()
    world.env["DATABASE_URL"] = f"sqlite:///{tmp_path}/new.db"
    await world.start()
    await world.settle()


async def broken_long_ago(repo):
    """#2 has merged, and needs #1, which was closed."""
    need = await repo.open_pull("Need")
    await (await repo.open_pull("User", body="Depends on #1")).merge()
    await need.close()
    return need


def said(world):
    """Every comment that the bot has posted on a commit."""
    repos = world.sandbox.hub.repos.values()
    posted = (it for repo in repos for each in repo.commit_comments.values() for it in each)
    return [stable(it["body"]).partition("\n")[0] for it in posted]


async def tip(world, repo, branch="main"):
    return (await world.tip_check(repo, branch)).conclusion


async def test_sixty_old_pull_requests_get_their_checks_and_nothing_else(world, before):
    add_ci(world)
    config = "train: {required_checks: [ci]}\npolicies: [{when: {labels: automerge}, queue: true}]"
    app = await before.create_repo("app", {CONFIG: config})
    await broken_long_ago(app)
    await app.protect("main", checks=["merge-train / main"])
    bodies = ["", "Depends on #1", "Do-Not-Merge: later", "Depends-On: #999", "After: #3", ""]
    forks = app.by(world.outsider)
    pulls = [
        await (app if at % 5 else forks).open_pull(
            f"Old {at}", body=bodies[at % 6], fork=not at % 5
        )
        for at in range(60)
    ]
    commands = ["", "hold why", "freeze why", "override why", "needs #1", "cancel", "nonsense"]
    for pull, command in zip(pulls[::6], commands, strict=False):
        await pull.by(world.maintainer).comment(f"/merge-train {command}")
    await pulls[6].by(world.contributor).review("/merge-train")
    await pulls[6].label("automerge")
    await pulls[12].label("merge-train")
    start = await app.tip()
    world.sandbox.requests.clear()

    await install(world)
    await world.advance(61)  # The last few checks wait for the next minute's allowance.
    await world.sweep()
    writes = world.sandbox.app_requests("^(POST|PUT|PATCH|DELETE) /repos/")
    assert Counter(f"{it.method} {it.path.split('/')[4]}" for it in writes) == snapshot(
        Counter({"POST check-runs": 61, "POST labels": 1})
    )
    assert not [it for it in world.sandbox.requests if "receive-pack" in it.path]
    runs = world.sandbox.hub.repos[app.id].check_runs.values()
    assert Counter(it.conclusion for it in runs if it.name == "merge-train / main") == snapshot(
        Counter({"success": 20, "action_required": 30, "failure": 10})
    )
    assert not re.search(r"@\w", (await world.tip_check(app)).summary)
    assert await app.tip() == start
    assert "before the App was installed" in (await world.check(pulls[6])).summary

    # Each speaks up once it is changed or asked.
    await pulls[1].push({"more.txt": "more\n"})
    await pulls[7].label("stale")
    await world.command(pulls[2], "/merge-train help")
    commented = [bool(await world.status_comment(pulls[at])) for at in (1, 2, 7, 8)]
    assert commented == [True, True, False, False]
    await world.command(pulls[6], "/merge-train help")
    assert await state(pulls[6]) == "open"
    await pulls[6].by(world.contributor).approve()
    assert (await world.reply(pulls[6])).startswith("Queued for")


async def test_old_breakage_only_warns_and_new_breakage_is_told(world, before, tmp_path):
    app = await before.create_repo("app")
    await broken_long_ago(app)
    held = await (await app.open_pull("Held so far")).merge("squash")
    await (await app.open_pull("Its user", body="Depends on #3")).merge()
    blocked = await app.open_pull("Open", body="Depends on #1")
    await blocked.comment("/merge-train hold an old command")
    await blocked.label("merge-train")
    await install(world)
    await app.commit("main", {"a.txt": "a\n"})
    check = await world.tip_check(app)
    assert (check.conclusion, said(world)) == ("success", [])
    assert stable(check.summary) == snapshot("""\
- ⚠️ **From before the install: app#2 landed without app#1**

  app#2 “User” is here, but what it needs is not. app#1 “Need” is not on app's `main`. app#1 was closed without being merged.

  This blocks nothing, so fixing it is optional.

  **Next:** Land that change, or remove the rule. If it landed in another form: `/merge-train app#1 landed <commit>`. If another pull request replaces it, add `Supersedes: app#1` to that one's description. Or revert app#2 in a pull request. If the rule is wrong, comment `/merge-train app#2 forget needs app#1`.

  *From the description of app#2, line 1.*\
""")
    async with world.services.database.reading() as connection:
        (for_the_site,) = (await verdicts.of_tips(connection, [app.id])).values()
    assert [it.code for it in for_the_site.findings] == ["broken_before_install"]

    await lose_store(world, tmp_path, days=3)
    assert (await tip(world, app), said(world)) == ("success", [])
    assert (await world.check(blocked)).title == "Needs app#1"
    assert await blocked.bot_comments() == []

    await app.by(world.contributor).revert("main", held)
    assert (await world.tip_check(app)).title == "app#4 landed without app#3"
    assert said(world) == ["@contributor, you pushed last to `main`, and it now breaks a rule."]


async def test_what_is_fixed_and_breaks_again_is_new_also_for_a_new_store(world, before, tmp_path):
    app = await before.create_repo("app")
    need = await broken_long_ago(app)
    await install(world)
    fix = await app.cherry_pick("main", await need.head())
    assert "before the install" not in (await world.tip_check(app)).summary
    await app.revert("main", fix)
    assert (await tip(world, app), len(said(world))) == ("failure", 1)
    await lose_store(world, tmp_path)
    assert (await tip(world, app), len(said(world))) == ("failure", 1)
    await world.stop()
    await app.commit("main", {"a.txt": "a\n"})
    world.env["DATABASE_URL"] = f"sqlite:///{tmp_path}/third.db"
    await world.start()
    assert (await tip(world, app), len(said(world))) == ("failure", 1)


async def test_what_breaks_before_the_first_look_is_new(world, before):
    app = await before.create_repo("app")
    await app.open_pull("Need")
    user = await app.open_pull("User", body="Depends on #1")
    await world.advance(HOUR)
    await world.stop()
    world.sandbox.install("acme")
    await user.merge()
    await world.start()
    assert (await tip(world, app), len(said(world))) == ("failure", 1)


async def test_a_repository_and_a_channel_that_come_later_start_quietly(world, tmp_path):
    lib = await world.repo("lib")
    with world.unheard():
        app = await world.maintainer.create_repo("app")
        world.sandbox.select(app, False)
    await broken_long_ago(app)
    await app.branch("beta")
    old = await app.open_pull("Open", body="Depends on #1")
    await old.comment("/merge-train freeze long ago")
    await world.advance(HOUR)
    world.sandbox.select(app)
    assert await tip(world, app) == "success"
    await lose_store(world, tmp_path)
    await app.commit("main", {CONFIG: WITH_BETA})
    assert [await tip(world, app, it) for it in ("main", "beta")] == ["success"] * 2
    assert "before the install" in (await world.tip_check(app, "beta")).summary
    assert (said(world), await old.bot_comments(), await tip(world, lib)) == ([], [], "success")


async def test_a_need_that_is_lost_in_another_repository_is_told_to_its_pusher(world, before):
    lib = await before.create_repo("lib", {CONFIG: "project: acme/app\n"})
    app = await before.create_repo("app", {CONFIG: "repos: {app: acme/app, lib: acme/lib}\n"})
    need = await (await lib.open_pull("Need")).merge("squash")
    await (await app.open_pull("User", body="Depends on lib#1")).merge()
    await install(world)
    await lib.by(world.contributor).revert("main", need)
    assert await tip(world, app) == "failure"
    assert said(world) == snapshot(
        ["@contributor, you pushed last to lib's `main`, and app's `main` now breaks a rule."]
    )


@pytest.mark.sqlite
async def test_what_was_red_under_the_last_release_stays_red(world, tmp_path):
    app = await world.repo()
    await broken_long_ago(app)
    assert (await tip(world, app), len(said(world))) == ("failure", 1)
    await world.stop()
    with closing(sqlite3.connect(tmp_path / "store.db")) as store, store:
        store.execute("UPDATE repositories SET cursors = json_remove(cursors, '$.installed_at')")
        store.execute("DELETE FROM branch_breakage")
    await world.start()
    assert (await tip(world, app), len(said(world))) == ("failure", 1)
    await lose_store(world, tmp_path, days=3)
    assert (await tip(world, app), len(said(world))) == ("failure", 1)


async def test_a_suspension_makes_no_breakage_old(world):
    app = await world.repo()
    await app.branch("beta")
    await world.advance(HOUR)
    await app.open_pull("Need", base="beta")
    await (await app.open_pull("User", body="Depends on #1", base="beta")).merge()
    for change in (world.sandbox.suspend, world.sandbox.unsuspend):
        await world.advance(HOUR)
        await (await app.open_pull("Other")).comment("Hello")
        await world.sweep()
        change()
        await world.settle()
    await world.advance(HOUR)
    await app.commit("beta", {"a.txt": "a\n"})
    await app.commit("main", {CONFIG: WITH_BETA})
    assert await tip(world, app, "beta") == "failure"


async def test_a_branch_that_is_cut_from_a_red_one_is_red(world, before):
    app = await before.create_repo("app")
    need = await broken_long_ago(app)
    await install(world)
    fix = await app.cherry_pick("main", await need.head())
    await world.settle()
    await app.revert("main", fix)
    await app.branch("beta")
    await app.commit("main", {CONFIG: WITH_BETA})
    assert [await tip(world, app, it) for it in ("main", "beta")] == ["failure"] * 2


async def test_a_transferred_issue_does_not_date_the_install(world):
    lib = await world.repo("lib")
    asked = await lib.open_issue("Release", "")
    await world.command(asked, "/merge-train freeze a moment")
    reply = (await lib.request("GET", f"/issues/{asked.number}/comments"))[-1]["body"]
    with world.unheard():
        app = await world.maintainer.create_repo("app")
        moved = await app.open_issue("Release", "")
        await moved.by(world.sandbox.as_app()).comment(reply)  # A transfer keeps it as it is.
        world.sandbox.select(app, False)
    pull = await app.open_pull("Old")
    await pull.comment("/merge-train hold long ago")
    await world.advance(HOUR)
    world.sandbox.select(app)
    assert (await world.check(pull)).conclusion == "success"
    assert await pull.bot_comments() == []
    world.take_replies()


THEN = datetime(2026, 1, 1, tzinfo=UTC)


def push(before, after, hours):
    return BranchPush(before, after, THEN + timedelta(hours=hours))


@pytest.mark.parametrize(
    ("pushes", "whole", "expected"),
    [
        pytest.param([], True, "c", id="never pushed"),
        pytest.param([push("b", "c", -1)], True, "c", id="unmoved"),
        pytest.param([push("b", "c", 2), push("a", "b", 0)], True, "a", id="moved twice"),
        pytest.param([push(None, "c", 1)], True, None, id="created since"),
        pytest.param([push("b", "c", 1)], False, None, id="the list is cut"),
        pytest.param([push("a", "b", -1)], True, None, id="the list lags"),
    ],
)
def test_the_tip_at_the_install(pushes, whole, expected):
    assert tip_at(THEN, "c", pushes, whole) == expected


@pytest.mark.parametrize(
    ("steps", "is_old"),
    [
        pytest.param(["1 x x", "1 x -"], True, id="it stays old"),
        pytest.param(["1 x x", "1 - -", "2 x x"], False, id="fixed, and broken again"),
        pytest.param(["1 x -", "2 x x"], False, id="a new config excuses nothing red"),
        pytest.param(["1 x x", "2 - -", "3 x x"], True, id="a config looked away"),
    ],
)
def test_what_counts_as_old(steps, is_old):
    """Each step is a config, what is broken, and what was broken at the install."""
    known = Breakage("1", "1")
    for config, *keys in map(str.split, steps):
        known = update_breakage(known, config, *(frozenset(it.strip("-")) for it in keys))
    assert ("x" in known.old, "x" in known.red) == (is_old, not is_old)
