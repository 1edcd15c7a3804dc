"""`/merge-train release`, through the sandbox."""

import asyncio
import re
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from bot.report import releases as words
from bot.store.releases import releases as stored
from tests.plans.test_restoring import lose_store
from tests.support.commands import merge_train  # noqa: F401
from tests.support.replies import stable
from tests.train.stories import add_ci, config, queue

TOWNCRIER = {"towncrier.toml": '[tool.towncrier]\ndirectory = "news"\n'}
FRAGMENTS = "fragments: {format: towncrier}\n"
NO_CI = config(required_checks="[]")
RELEASE = "/merge-train release v1"


@pytest.fixture
def world_lanes(world_lanes):
    return {name: lane for name, lane in world_lanes.items() if name not in ("audit", "plans")}


async def two_repos(world, more=NO_CI, **lib):
    """`app`, an issue in it, and `lib`. Tags are made in that order."""
    text = f"version: 1\nrepos: {{app: acme/app, lib: acme/lib}}\n{more}"
    app = await world.repo("app", config=text)
    lib = await world.repo("lib", config="project: acme/app\n", **lib)
    return app, await app.open_issue("Release"), lib


async def released(world, thread, command=RELEASE):
    """The answer to a release that goes ahead."""
    assert (await world.command(thread, command)).startswith("Releasing")
    return await world.reply(thread)


async def tags(repo):
    listed = await repo.request("GET", "/git/matching-refs/tags/")
    return {it["ref"].removeprefix("refs/tags/"): it["object"]["sha"] for it in listed}


async def tag(repo, name, ref="main"):
    await repo.request(
        "POST", "/git/refs", {"ref": f"refs/tags/{name}", "sha": await repo.tip(ref)}
    )


async def body(repo, name):
    return (await repo.request("GET", f"/releases/tags/{name}"))["body"].partition("\n")[2]


async def notes(repo, name):
    return re.findall(r"(?m)^- (\w+)", await body(repo, name))


async def test_a_release_has_the_notes_and_a_lock_of_what_the_train_landed(world, merge_train):  # noqa: F811
    add_ci(world)
    files = TOWNCRIER | {"news/1.bugfix": "Old\n", "code": "0\n"}
    app = await world.repo("app", files, config=FRAGMENTS + config(method="squash", landing="api"))
    await tag(app, "v0.9")
    for step in ("One", "Two"):
        pull = await app.open_pull(
            step, {f"news/+{step}.feature": f"{step} by @ann\n", "code": step}
        )
        await queue(world, pull)
        await world.settle()
    world.take_replies()
    assert stable(await released(world, pull)) == snapshot("""\
Released main as `v1`.

| Release | Branch | Commit |
| --- | --- | --- |
| app v1 | `main` | app@<sha> |\
""")
    assert (await tags(app))["v1"] == await app.tip()

    text, lock = await body(app, "v1"), re.compile(r"(?s)```json\n(.*?)```")
    assert stable(lock.sub("LOCK", text)) == snapshot("""\
### Features

- One by @ann
- Two by @ann

---

Released from `main`. All changes since `v0.9`.

<details><summary>integration.lock.json</summary>

LOCK

To rebuild the tree, save it and run:

```sh
merge-train verify integration.lock.json --repo <url>/acme/app.git
```

</details>\
""")
    await asyncio.to_thread(Path("lock.json").write_text, lock.search(text)[1])
    repo = "--repo", app.clone_url
    ran = await asyncio.to_thread(merge_train, "verify", "lock.json", *repo, "--json")
    assert (ran.status, [step["pr"] for step in ran.json["steps"]]) == (0, [1, 2])
    forged = lock.search(text)[1].replace(await app.tip(), "1" * 40)
    await asyncio.to_thread(Path("lock.json").write_text, forged)
    ran = await asyncio.to_thread(merge_train, "verify", "lock.json", *repo, "--json")
    assert (ran.status, ran.json["commit_check"]) == (1, "not_found")
    ran = await asyncio.to_thread(merge_train, "notes", *repo, "--from", "v0.9", "--to", "v1")
    assert text.startswith(f"{ran.out}\n---")

    await app.commit("main", {"later": "1"})
    assert stable(await world.command(pull, RELEASE)) == snapshot("""\
`v1` is released already, so nothing has changed.

| Release | Branch | Commit |
| --- | --- | --- |
| app v1 | `main` | app@<sha> |\
""")
    assert len(await app.request("GET", "/releases")) == 1


async def test_each_channel_counts_from_its_own_last_release_even_with_no_store(world, monkeypatch):
    channels = (
        "channels:\n  stable: {branches: main}\n  beta: {branches: main, promotes_to: stable}\n"
    )
    app = await world.repo("app", TOWNCRIER, config=channels + FRAGMENTS + NO_CI)
    issue = await app.open_issue("Release")

    async def release(name, channel, note):
        await app.commit("main", {f"news/+{name}.feature": f"{note}\n"})
        reply = await released(world, issue, f"/merge-train release {channel} {name}")
        assert reply.startswith("Released"), reply
        return await notes(app, name)

    assert await release("v1b1", "beta", "One") == ["One"]
    assert await release("v1", "stable", "Two") == ["Two", "One"]
    assert await world.command(issue, "/merge-train release beta v1") == snapshot(
        "`v1` is a release of stable. Choose another tag."
    )
    assert await world.command(issue, "/merge-train release v2") == snapshot("""\
`/merge-train release` is incomplete. Write `/merge-train release CHANNEL TAG`, as in `/merge-train release canonical v1.4.0`.

Nothing was changed. Write a new comment: an edited one does not run.\
""")
    assert await world.command(issue, "/merge-train release beta v2 now") == snapshot("""\
`/merge-train release` does not take `now`. Write `/merge-train release CHANNEL TAG`, as in `/merge-train release canonical v1.4.0`.

Nothing was changed. Write a new comment: an edited one does not run.\
""")
    async with world.services.database.transaction() as connection:
        await connection.execute(stored.delete())
    assert await release("v2b1", "beta", "Three") == ["Two", "Three"]
    await app.request("DELETE", "/git/refs/tags/v2b1")
    monkeypatch.setattr(words, "RELEASE_BYTES", 1800)
    assert await release("v2b2", "beta", "Four" + " and more" * 200) == ["Two", "Three"]
    text = (await app.request("GET", "/releases/tags/v2b2"))["body"]
    assert len(text.encode()) <= 1800
    assert stable(text.partition("Three\n")[2].partition("---")[0]) == snapshot("""\
*Cut here: the report is longer than GitHub allows.*
In a clone, `merge-train notes --repo . --from <sha> --to v2b2 --format towncrier` prints all of it.\
""")
    listed = await app.request("GET", "/releases")
    assert [it["tag_name"] for it in listed if not it["prerelease"]] == ["v1"]


async def test_nothing_is_tagged_unless_every_repository_is_ready(world):
    app, issue, lib = await two_repos(world, config())
    await app.grant(world.outsider)
    assert stable(await world.command(issue, RELEASE, by=world.outsider)) == snapshot(
        "That needs write access to `lib`, which outsider does not have. Nothing was changed. Ask someone who has it to repeat the command."
    )
    assert await world.command(issue, "/merge-train release v1..2") == snapshot(
        "`v1..2` cannot be a release's tag. Use a name such as `v1.2.0`: up to 100 letters, digits and `. _ - + @ /`, forming a name that git accepts and cannot mistake for another ref or a commit."
    )
    await lib.set_status("main", "ci", "failure")
    await tag(lib, "v1")
    await app.branch("v1")
    assert stable(await world.command(issue, RELEASE)) == snapshot("""\
main was not released as `v1`, and no tag was made:

- CI has not passed on app's `main`, at app@<sha>: `ci` (not started). Wait for it, run it on that commit, or land the next change by the train.
- CI failed on lib's `main`, at lib@<sha>: `ci` (failure). Fix or re-run it.
- A branch of app has that name. Choose another tag.
- The tag is taken in lib: `v1`. Choose another.\
""")

    first = await app.open_pull("First")
    await lib.open_pull("Second", body=f"Take-With: app#{first.number}")
    await world.settle()
    await first.merge()
    for repo in (app, lib):
        await repo.set_status("main", "ci")
    assert stable(await world.command(issue, "/merge-train release v2")) == snapshot("""\
main was not released as `v2`, and no tag was made:

- `merge-train tip` fails on app's `main`, at app@<sha>. Fix what that check names.\
""")
    assert (await tags(app), list(await tags(lib))) == ({}, ["v1"])


@pytest.mark.parametrize("more", ["mode: report\n", "repos: {app: acme/app, lib: acme/lib}\n"])
async def test_report_mode_and_a_missing_repository_tag_nothing(world, more):
    app = await world.repo("app", config=more + NO_CI)
    reply = await world.command(await app.open_issue("Release"), RELEASE)
    assert re.search("so nothing is tagged|lacks lib", reply)
    assert await tags(app) == {}


@pytest.mark.parametrize("seconds", [0, 5])
async def test_a_tip_that_came_after_the_command_is_not_released(world, seconds):
    app = await world.repo("app", config=NO_CI)
    issue = await app.open_issue("Release")
    await world.settle()
    with world.unheard():
        await issue.comment(RELEASE)
        world.sandbox.advance(seconds)
        await app.commit("main", {"late": "1"})
    await world.sweep()
    assert stable(await world.reply(issue)) == snapshot("""\
main was not released as `v1`, and no tag was made:

- app's `main` may have moved after the command was written. It is now at app@<sha>. If that is what you mean to release, repeat the command.\
""")
    with world.unheard():
        await app.commit("main", {"unheard": "1"})
    await world.advance(5)
    assert (await released(world, issue)).startswith("Released")
    assert await tags(app) == {"v1": await app.tip()}


async def test_no_release_during_a_landing(world):
    add_ci(world)
    app, issue, lib = await two_repos(world, config())
    first = await app.open_pull("First")
    await lib.open_pull("Second", body=f"Take-With: app#{first.number}")
    world.allow_errors()
    world.faults.fail("git-receive-pack refs/heads/main", times=None)
    await queue(world, first)
    assert stable(await world.command(issue, RELEASE)) == snapshot("""\
main was not released as `v1`, and no tag was made:

- A landing on app's `main` is not finished. Repeat the command once it is. `/merge-train status` shows what it waits for.
- A landing on lib's `main` is not finished. Repeat the command once it is. `/merge-train status` shows what it waits for.\
""")


async def test_it_finishes_from_the_stored_commits_after_a_crash(world):
    app, issue, lib = await two_repos(world, private=True)
    tips = [await app.tip(), await lib.tip()]
    world.allow_errors()
    world.faults.fail("POST .*/lib/git/refs", times=None)
    await world.command(issue, RELEASE)
    assert stable(await world.command(issue, RELEASE)) == snapshot(
        "`v1` is being released. The answer comes in app#1."
    )
    assert [await tags(app), await tags(lib)] == [{"v1": tips[0]}, {}]
    await world.stop(crash=True)
    await lib.commit("main", {"later": "1"})
    world.faults.clear()
    lost = world.faults.fail("POST .*/app/releases", after_effect=True)
    lag = world.sandbox.lag.reads("GET .*/app/releases/tags")
    await world.start()
    for _ in range(3):
        await world.advance(60)
    lag.end()
    await world.recover()
    assert stable(await world.reply(issue)) == snapshot("""\
Released main as `v1`.

| Release | Branch | Commit |
| --- | --- | --- |
| app v1 | `main` | app@<sha> |

A private repository is not shown.\
""")
    assert [(await tags(it))["v1"] for it in (app, lib)] == tips
    assert (lost.hits, lag.hits, len(await app.request("GET", "/releases"))) == (1, 1, 1)
    assert "lib" not in await body(app, "v1")
    assert "[app v1]" in await body(lib, "v1")


async def test_a_tag_that_someone_takes_meanwhile_is_not_moved(world):
    app, issue, lib = await two_repos(world)
    tip, other = await lib.tip(), await lib.commit("other", {"a": "1"})
    world.faults.before("POST .*/lib/git/refs", lambda: tag(lib, "v1", "other"))
    assert stable(await released(world, issue)) == snapshot("""\
The release of `v1` has stopped, with its tag made in app.

Someone else has made the tag `v1` in lib, and the bot never moves a tag. Delete it there.

Then `/merge-train release main v1` finishes it, from the same commits. To give it up, delete its tags.\
""")
    assert (await tags(lib), await app.request("GET", "/releases")) == ({"v1": other}, [])

    await lib.request("DELETE", "/git/refs/tags/v1")
    await lib.commit("main", {"later": "1"})
    await app.request("POST", "/releases", {"tag_name": "v1", "body": "Theirs"})
    assert stable(await world.command(issue, RELEASE)) == snapshot("""\
Released main as `v1`.

| Release | Branch | Commit |
| --- | --- | --- |
| app v1 | `main` | app@<sha> |
| lib v1 | `main` | lib@<sha> |

In app, someone else made the tag's release first. It is left as it is, without the notes and the lock.\
""")
    assert await tags(lib) == {"v1": tip}


async def test_a_release_whose_first_tag_is_refused_leaves_nothing_behind(world):
    app = await world.repo("app", config=NO_CI)
    issue = await app.open_issue("Release")
    world.faults.fail("POST .*/git/refs", 422, message="Repository rule violations found")
    assert stable(await released(world, issue)) == snapshot("""\
main was not released as `v1`, and no tag was made:

- GitHub refused the tag in app: `Repository rule violations found`. If a ruleset guards tags, let the App bypass it.\
""")
    tip = await app.commit("main", {"later": "1"})
    assert (await released(world, issue)).startswith("Released")
    assert await tags(app) == {"v1": tip}


async def test_a_release_is_finished_from_the_same_commits_after_a_lost_store(
    world, empty_store, tmp_path
):
    app, issue, lib = await two_repos(world, private=True)
    tips = [await app.tip(), await lib.tip()]
    world.allow_errors()
    world.faults.fail("POST .*/lib/git/refs", times=None)
    assert await world.command(issue, RELEASE) == "Releasing main as `v1`."
    assert [await tags(app), await tags(lib)] == [{"v1": tips[0]}, {}]
    await lose_store(world, empty_store, tmp_path / "first")
    world.faults.clear()
    await lib.commit("main", {"later": "1"})
    assert await world.reply(issue) == snapshot(
        "The bot's store was lost or restored, and the release of `v1` is not complete. `/merge-train release main v1` finishes it, from the same commits. To give it up, delete its tags."
    )
    assert (await world.command(issue, RELEASE)).startswith("Released")
    assert [(await tags(it))["v1"] for it in (app, lib)] == tips

    await lose_store(world, empty_store, tmp_path / "second")
    assert "is released already" in await world.command(issue, RELEASE)
