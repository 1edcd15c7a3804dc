"""Rules follow a change into the pull requests that hold it, whatever becomes of its commits."""

import pytest

from tests.checks.reading import BLOCKED, FAILED, PASSED, conclusions, verdict

CHANGE = {"cache.py": "size = 1\nevict = False\n"}


async def rewrite(app, pull, files):
    """Replace its commits with one on a newer `main`."""
    await app.commit("main", {"moved.txt": await app.tip()})
    await app.commit(pull.branch, files, "Again", start="main")


async def test_a_hold_follows_its_change_through_a_rebase_an_amend_and_closing(world):
    app = await world.repo()
    held = await app.open_pull("Held", CHANGE, body="Do-Not-Merge: loses data")
    carrier = await app.open_pull("Carrier", start=held.branch)
    neighbour = await app.open_pull("Same file", {"cache.py": "size = 9\n"})
    through = (BLOCKED, "Held through app#1: loses data")
    assert await verdict(world, carrier) == through

    await rewrite(app, held, CHANGE)
    assert await verdict(world, carrier) == through
    await rewrite(app, held, {"store.py": "something else\n"})
    await rewrite(app, carrier, CHANGE | {"carrier.txt": "mine\n"})
    await held.close()
    await world.restart()
    assert await verdict(world, carrier) == through
    assert await conclusions(world, neighbour) == [PASSED]

    successor = await app.open_pull("Fixed", body="Supersedes: #1")
    assert await conclusions(world, successor, carrier) == [PASSED, FAILED]
    await held.edit(body="")
    await successor.edit(body="")
    assert await conclusions(world, carrier) == [PASSED]


async def test_rules_that_come_after_a_rebase_bind_the_old_commits_too(world):
    app = await world.repo()
    first = await app.open_pull("First", CHANGE)
    carrier = await app.open_pull("Carrier", start=first.branch)
    await rewrite(app, first, CHANGE)
    assert await conclusions(world, carrier) == [PASSED]
    needed = await app.open_pull("Needed")
    await world.command(first, "/merge-train needs #3")
    assert await verdict(world, carrier) == (BLOCKED, "Waits for app#3")
    await needed.merge()
    await world.command(first, "/merge-train hold wait")
    assert await conclusions(world, carrier) == [BLOCKED]
    await first.merge("squash")
    assert await conclusions(world, carrier) == [PASSED]


async def test_a_part_of_a_squashed_change_stays_held_but_not_what_it_was_built_on(world):
    app = await world.repo()
    ground = await app.open_pull("Ground")
    sibling = await app.open_pull("Sibling", start=ground.branch)
    held = await app.open_pull("Held", CHANGE, start=ground.branch, body="Do-Not-Merge: no!")
    carrier = await app.open_pull("Carrier", start=held.branch)
    await held.push({"later.txt": "since then\n"})
    await world.settle()
    await rewrite(app, held, CHANGE | {"later.txt": "since then\n"})
    assert await conclusions(world, ground, sibling, carrier) == [PASSED, PASSED, BLOCKED]


async def test_a_superseded_change_stays_out_unless_its_successor_holds_it_too(world):
    app = await world.repo()
    old = await app.open_pull("Old", CHANGE)
    carrier = await app.open_pull("Carrier", start=old.branch)
    successor = await app.open_pull("New", {"other.py": "better\n"}, body="Supersedes: #1")
    brings = (FAILED, "Brings in app#1, which is superseded by app#3")
    assert await verdict(world, carrier) == brings
    await old.close()
    assert await verdict(world, carrier) == brings
    await successor.push(CHANGE)
    assert await conclusions(world, carrier, successor) == [PASSED, PASSED]


async def test_what_was_merged_into_a_branch_binds_it_through_a_rebase(world):
    app = await world.repo()
    await app.open_pull("Needed")
    parent = await app.open_pull("Parent", {"parent.txt": "mine\n"})
    child = await app.open_pull("Child", CHANGE, base=parent.branch, body="Depends-On: #1")
    await child.merge("squash")
    assert await verdict(world, parent) == (BLOCKED, "Waits for app#1")
    await rewrite(app, parent, CHANGE | {"parent.txt": "mine\n"})
    await world.sweep()
    assert await verdict(world, parent) == (BLOCKED, "Waits for app#1")


async def test_a_held_commit_stays_held_when_it_is_rebased(world):
    app = await world.repo()
    pull = await app.open_pull("Change", CHANGE)
    commit = await pull.head()
    await world.settle()
    await rewrite(app, pull, CHANGE)
    assert await conclusions(world, pull) == [PASSED]
    await world.command(pull, f"/merge-train app@{commit[:8]} hold loses data")
    assert await verdict(world, pull) == (BLOCKED, "Held through app@<sha>: loses data")


@pytest.mark.parametrize("rule", ["#1 hold no!", "#3 supersedes #1"])
async def test_an_outsider_cannot_pass_their_rule_on_by_pushing_anothers_work(world, rule):
    app = await world.repo()
    theirs = await app.by(world.outsider).open_pull("Theirs", fork=True)
    victim = await app.open_pull("Victim", CHANGE)
    first_commit = await victim.head()
    await victim.push({"more.txt": "more\n"})
    await world.command(await app.open_pull("Other"), f"/merge-train {rule}")
    carrier = await app.open_pull("Carrier")
    await world.advance(2)

    await theirs.source.commit(theirs.branch, CHANGE, "A copy", start=await app.tip())
    assert await conclusions(world, victim) == [PASSED]
    for commit in (first_commit, await victim.head()):
        await theirs.source.force_push(theirs.branch, commit)
        assert await conclusions(world, victim) == [PASSED]
    await theirs.source.commit(theirs.branch, {"new.txt": "new\n"}, "Own", start=await app.tip())
    await world.advance(2)
    await carrier.push({"new.txt": "new\n"})
    await theirs.close()
    await world.restart()
    assert await conclusions(world, victim) == [PASSED]
    assert await conclusions(world, carrier) != [PASSED]
