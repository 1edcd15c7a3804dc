"""Ports by label and by policy, and to branches that the config does not name."""

import shutil

from inline_snapshot import snapshot

from tests.checks.reading import BLOCKED, PASSED, conclusions
from tests.support.replies import stable
from tests.support.world import CONFIG
from tests.twins.lines import a

ONE, TWO = "release/1.0", "release/1.1"
NO_CI = "train: {required_checks: [], delete_branch: true}\n"


async def with_releases(world, config=None):
    app = await world.repo(files=a(), config=config)
    for name in (ONE, TWO):
        await app.branch(name)
    await world.settle()
    return app


async def said(world):
    await world.settle()
    return stable("\n".join(world.take_replies()))


async def bases(app):
    return sorted(pull["base"]["ref"] for pull in await app.pulls())


async def lose_store(world, empty_store, new):
    await world.stop()
    world.env["DATABASE_URL"] = f"sqlite:///{shutil.copy(empty_store, new)}"
    await world.start()
    await world.settle()


async def test_a_label_ports_at_the_landing_or_at_once_and_each_target_only_once(
    world, empty_store, tmp_path, monkeypatch
):
    app = await with_releases(world)
    fix = await app.by(world.outsider).open_pull(
        "fix(io): close the file", a(l3="closed"), body="Fixes #7\nDo-Not-Merge: no", fork=True
    )
    fix = fix.by(world.maintainer)
    await fix.label(f"backport {ONE}", "backport needed", "automerge")
    assert await said(world) == ""

    await fix.merge("squash")
    assert await said(world) == snapshot("""\
`release/1.0` is a channel from now on. Its pull requests are checked, and `/merge-train` queues them.
Opened app#2, the twin of app#1 in release/1.0.

*Asked for by the label `backport release/1.0`.*\
""")
    first = await (await app.pull(2)).get()
    assert first["title"] == "fix(io): close the file [release/1.0]"
    assert first["labels"] == []
    assert first["body"] == snapshot("""\
Twin: acme/app#1

This carries that change from main to release/1.0, and takes on its rules. Commits that you push here are never overwritten.

<!-- merge-train:original -->

> ```text
> Fixes #\u20607
> Do-Not-Merge: no
> ```\
""")

    with world.unheard():
        await fix.label(f"Backport {TWO}")
    await world.sweep()
    assert "Opened app#3" in await said(world)
    assert stable((await world.check(await app.pull(3))).summary) == snapshot("""\
- ▫️ **Same change as its twin app#1**

  This was compared with app#1 “fix(io): close the file”, for app's `main`.

  *From the description of app#3, line 1.*

**Next:** Merge it.\
""")
    reply = await world.command(await app.pull(3), f"/merge-train port {ONE}")
    assert stable(reply) == snapshot("app#3 has a twin in release/1.0 already: app#2.")

    await (await app.pull(2)).close()
    await app.delete_branch(first["head"]["ref"])
    await world.command(fix, f"/merge-train freeze {TWO} cutting it")
    monkeypatch.setattr("bot.work.refresh.pulls.CLOSED_AT_FIRST_SIGHT", 1)
    await world.advance(600)
    await fix.comment("This is newer than the closed port, which a new store does not read.")
    await lose_store(world, empty_store, tmp_path / "new.db")
    other = await app.open_pull("Other")
    assert await conclusions(world, await app.pull(3), other) == [BLOCKED, PASSED]
    await fix.unlabel(f"backport {ONE}")
    await fix.label(f"backport {ONE}")
    await world.advance(5)
    assert await said(world) == snapshot("""\
app#1 was ported to release/1.0 before, as app#2. To open another twin, comment `/merge-train port release/1.0`.

*Asked for by the label `backport release/1.0`.*\
""")
    assert await bases(app) == ["main", TWO]


async def test_only_a_writers_new_label_counts(world):
    await world.settle()
    with world.unheard():
        app = await world.maintainer.create_repo("app", a())
        await app.branch(ONE)
        old, waiting = await app.open_pull("Old"), await app.open_pull("Waiting")
        for pull in (old, waiting):
            await pull.label(f"backport {ONE}")
        await old.merge("squash")
    await world.advance(5)
    await world.sweep()
    await old.label("docs")
    assert await said(world) == ""

    await waiting.merge("squash")
    await app.grant(world.outsider, "triage")
    await world.settle()
    await old.by(world.outsider).unlabel(f"backport {ONE}")
    await old.by(world.outsider).label(f"backport {ONE}")
    await world.settle()
    await old.label("backport release/1.9")
    assert await said(world) == snapshot("""\
The label `backport release/1.0` did not start a port: it was set before the bot began to read labels here. Someone with write access can comment `/merge-train port release/1.0`.
The label `backport release/1.0` did not start a port: outsider set it, and has no write access. Someone with write access can comment `/merge-train port release/1.0`.
There is no channel or branch `release/1.9`. Did you mean `release/1.0`?

*Asked for by the label `backport release/1.9`.*\
""")
    assert await bases(app) == []
    assert await world.tip_check(app, ONE) is None


async def test_several_targets_are_ported_and_land_through_the_queue(world):
    app = await with_releases(world, NO_CI)
    fix, feature = await app.open_pull("Fix", a(l3="fixed")), await app.open_pull("Feature")
    await fix.merge("squash")
    for target in (f"{ONE} relaese/1.1", feature.branch, "main"):
        await fix.comment(f"/merge-train port {target}")
    assert await said(world) == snapshot("""\
There is no channel or branch `relaese/1.1`. Did you mean `release/1.1`?
`feature` is in no channel, and is the branch of the open app#2. To port to it, list it under `channels:` in the config.
This is for main itself. No other channel has a branch of its own in this repository. To port this to a branch, name that after `/merge-train port`.\
""")

    with world.unheard():
        await app.branch("1.2", TWO)
    await fix.comment(f"/merge-train port {ONE}, 1.2")
    await world.advance(5)
    assert await said(world) == snapshot("""\
`release/1.0` is a channel from now on. Its pull requests are checked, and `/merge-train` queues them.
`1.2` is a channel from now on. Its pull requests are checked, and `/merge-train` queues them.
Opened app#3, the twin of app#1 in release/1.0.
Opened app#4, the twin of app#1 in 1\\.2.\
""")
    twin = await app.pull(3)
    assert [it["login"] for it in (await twin.get())["assignees"]] == ["maintainer"]
    await world.command(twin, "/merge-train")
    await world.settle()
    assert await app.read("a", ONE) == a(l3="fixed")["a"]
    world.take_replies()


async def test_a_pattern_finds_channels_and_a_policy_ports_to_them(world):
    app = await with_releases(
        world,
        NO_CI
        + """\
channels:
  releases: {branches: "release/*"}
fragments: {format: lil, required_in: [releases], exempt_labels: [no notes]}
policies:
  - {when: {labels: security}, port: releases}
""",
    )
    old = await app.open_pull("Old", {"docs/old": "1\n"})
    await old.merge()
    await world.settle()
    config = await app.read(CONFIG) + f"  - {{when: {{paths: docs/}}, port: {ONE}}}\n"
    await app.commit("main", {CONFIG: config})
    await world.settle()
    await old.label("no notes")
    code, docs = await app.open_pull("Code"), await app.open_pull("Docs", {"docs/new": "1\n"})
    for pull in (code, docs):
        await pull.merge()
    assert await said(world) == snapshot("""\
Opened app#4, the twin of app#3 in release/1.0.

*Asked for by a policy.*\
""")
    assert (await world.check(await app.pull(4))).title == snapshot("Needs a release fragment")

    await old.label("security")
    await world.settle()
    assert await bases(app) == [ONE, ONE, TWO]
    twin = await app.pull(6)
    assert await conclusions(world, twin) == [PASSED]
    await twin.comment("/merge-train")
    assert (await world.tip_check(app, TWO)).conclusion == PASSED
    assert await app.read("docs/old", TWO) == "1\n"

    forward = await app.open_pull("Merge back", head=TWO)
    await forward.comment("/merge-train")
    await world.settle()
    assert (await forward.get())["merged"]
    assert TWO in await app.branches()
    world.take_replies()


async def test_a_label_ports_no_unmerged_head_of_a_fork_and_no_unit_beyond_its_setters_reach(world):
    vllm, b12x, _ = await world.project()
    picked = await vllm.by(world.outsider).open_pull("Picked", base="beta", fork=True)
    commit = await vllm.commit("beta", {"picked.txt": "Picked\n"})
    await picked.push({"unseen": "Nobody has read this.\n"})
    await picked.close()
    picked = picked.by(world.maintainer)
    await picked.label("backport canonical")
    await picked.comment(f"/merge-train landed {commit}")
    assert await said(world) == snapshot("""\
Recorded:

- vllm#1 “Picked” landed as vllm@<sha>.
vllm#1 comes from a fork, and is not merged. Read it, and comment `/merge-train port canonical` there.

*Asked for by the label `backport canonical`.*\
""")

    kernel = await b12x.open_pull("Kernel", base="beta")
    use = await vllm.open_pull("Use", base="beta", body="Take-With: b12x#1")
    for pull in (kernel, use):
        await pull.merge()
    await vllm.grant(world.outsider)
    await world.settle()
    await use.by(world.outsider).label("backport canonical")
    assert await said(world) == snapshot("""\
Nothing was ported: this lands as a unit, and outsider cannot write to b12x. Someone who can must set the label.

*Asked for by the label `backport canonical`.*\
""")
    assert await bases(vllm) == await bases(b12x) == []
