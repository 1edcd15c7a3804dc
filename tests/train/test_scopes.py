"""Changes in different scopes overtake each other, through the real bot and real git."""

import shutil
from pathlib import Path

from inline_snapshot import snapshot

from bot.store import train_history
from rules.train import overtaking
from rules.train.events import EventKind
from tests.support.replies import stable
from tests.train.stories import builds, ci_finishes, one_repo, queue, state, tree, updates

SCOPES = "{docs: [docs/], api: [api/]}"
TEXT = "".join(f"line {number}\n" for number in range(20))


async def slow_and_fast(world, **train):
    """Both are queued, and CI has yet to answer."""
    app = await one_repo(world, **{"scopes": SCOPES, "slots": 1, **train})
    slow = await app.open_pull("Slow", {"api/a.txt": "a\n"})
    fast = await app.open_pull("Fast", {"docs/b.txt": "b\n"})
    world.sandbox.ci.hold()
    await queue(world, slow, fast)
    return app, slow, fast


async def finish(world, build):
    build.finish()
    await world.settle()


async def test_a_docs_change_overtakes_and_the_slow_one_keeps_its_run(world):
    app, slow, fast = await slow_and_fast(world)
    assert [set(it.changed) for it in builds(world)] == [{"api/a.txt"}, {"docs/b.txt"}]
    assert stable(await world.status_comment(fast)) == snapshot("""\
**merge-train:** this is queued.

**Train:** being tested as `merge-train/main/2`, first in line. It changes only the scope `docs`.

It waits for `ci`.

`/merge-train help`\
""")
    await finish(world, builds(world)[1])
    assert [await state(slow), await state(fast)] == ["open", "merged"]
    assert stable(await world.status_comment(fast)) == snapshot("""\
**merge-train:** this pull request is merged.

**Landed** on `main` as app@<sha>. It overtook app#1, with which it shares no scope.\
""")

    await ci_finishes(world)
    assert (await state(slow), len(builds(world))) == ("merged", 2)
    assert [await app.read("api/a.txt"), await app.read("docs/b.txt")] == ["a\n", "b\n"]
    assert stable(await world.status_comment(slow)) == snapshot("""\
**merge-train:** this pull request is merged.

**Landed** on `main` as app@<sha>. CI ran on app@<sha>, which was built on an earlier tip. What landed differs from that only in other scopes, if at all.\
""")
    first, second = await updates(app)
    async with world.services.database.reading() as connection:
        events = await train_history.list_events(connection, app.id, kinds=[EventKind.LANDED])
    (part,) = events[max(events)].parts
    recorded = part.base, part.commit, part.tree, part.tested_as
    assert recorded == (first["after"], second["after"], await tree(app), builds(world)[0].sha)


async def test_through_the_api_the_tree_that_is_compared_is_the_rebased_one(world):
    _, slow, fast = await slow_and_fast(world, landing="api", method="squash")
    await finish(world, builds(world)[1])
    await ci_finishes(world)
    assert ([await state(slow), await state(fast)], len(builds(world))) == (["merged"] * 2, 2)
    assert "stopped" not in await world.command(slow, "/merge-train status")


async def test_an_edit_before_and_after_being_overtaken_keeps_the_run(world):
    app, slow, _ = await slow_and_fast(world)
    await slow.edit(title="Before")
    await world.settle()
    await finish(world, builds(world)[1])
    await slow.edit(title="After")
    await ci_finishes(world)
    assert (await state(slow), len(builds(world))) == ("merged", 2)
    assert "\n\nAfter\n" in (await app.log())[0]["commit"]["message"]


async def test_a_run_outlives_the_mirror_and_a_push_to_another_scope_but_no_other(world):
    app = await one_repo(world, scopes=SCOPES)
    pull = await app.open_pull("It", {"api/a.txt": "a\n"})
    world.sandbox.ci.hold()
    await queue(world, pull)
    for path, runs in [("docs/CODEOWNERS", 2), ("docs/c.txt", 2)]:
        await app.commit("main", {path: "# x\n"})
        await world.settle()
        assert len(builds(world)) == runs, path
    await world.stop()
    shutil.rmtree(Path(world.env["MERGE_TRAIN_DATA"]) / "mirrors")
    await world.start()
    await ci_finishes(world)
    assert (await state(pull), len(builds(world))) == ("merged", 2)


async def test_an_edit_that_a_rename_moves_into_another_scope_waits_for_that_scope(world):
    app = await one_repo(world, {"docs/x.txt": TEXT}, scopes=SCOPES)
    moved = await app.open_pull("Moved", {"docs/x.txt": TEXT + "more\n"})
    await app.commit("main", {"docs/x.txt": None, "api/x.txt": TEXT})
    slow = await app.open_pull("Slow", {"api/a.txt": "a\n"})
    world.sandbox.ci.hold()
    await queue(world, slow, moved)
    assert [set(it.changed) for it in builds(world)] == [{"api/a.txt"}, {"api/a.txt", "api/x.txt"}]


async def test_nothing_overtakes_where_protection_wants_checks_on_the_pushed_commit(world):
    app, slow, _ = await slow_and_fast(world)
    await finish(world, builds(world)[1])
    await app.protect(checks=["ci"])
    await world.sweep()
    await ci_finishes(world)
    assert (await state(slow), len(builds(world))) == ("merged", 3)
    assert builds(world)[-1].sha == await app.tip("main")


async def test_the_gate_does_not_take_the_lanes_word_for_a_run(world, monkeypatch):
    monkeypatch.setattr(overtaking, "run_covers", lambda *_: True)  # The gate has its own name.
    app = await one_repo(world, scopes=SCOPES)
    pull = await app.open_pull("It", {"api/a.txt": "a\n"})
    world.sandbox.ci.hold()
    await queue(world, pull)
    await app.commit("main", {"api/b.txt": "b\n"})
    await world.settle()
    assert len(builds(world)) == 1
    await ci_finishes(world)
    assert (await state(pull), builds(world)[-1].tree) == ("merged", await tree(app))
