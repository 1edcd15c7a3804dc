"""What reviewers did to a twin: their fixes go back, and their “no” is remembered."""

import pytest
from inline_snapshot import snapshot

from tests.checks.reading import FAILED, PASSED, conclusions
from tests.support.replies import stable
from tests.twins.lines import a
from tests.twins.test_port import PORT, landed, two_lines
from tests.twins.test_verdicts import fragment


async def test_a_review_fix_goes_back_and_the_three_count_as_one_set(world):
    app = await two_lines(world, "fragments: {format: lil, required_in: [beta]}\n")
    original = await landed(app, "Speed up", a(l3="fast") | fragment())
    await world.command(original, PORT)
    twin = await app.pull(2)
    assert "has a twin in beta already" in await world.command(twin, f"{PORT} beta")
    await twin.push(a(l3="fast and safe"))
    assert "comment `/merge-train port beta`" in (await world.check(twin)).summary

    assert stable(await world.command(twin, f"{PORT} beta")) == snapshot(
        "Opened app#3, which takes what app#2 gained in review back to beta. It counts as one change with app#1."
    )
    follow_up = await app.pull(3)
    assert (await follow_up.get())["title"] == "Speed up (review fixes) [beta]"
    assert len(await follow_up.commits()) == 1
    assert await conclusions(world, twin, follow_up) == [PASSED, PASSED]
    assert stable(await world.command(twin, PORT)) == snapshot(
        "app#3 has all that app#2 gained in review already. It counts as one change with app#1."
    )

    await follow_up.merge("squash")
    await twin.push(a(l3="fast and safe", l20="more"))
    await twin.merge("squash")
    assert "Opened" in await world.command(twin, PORT)
    second = await app.pull(4)
    assert len(await second.commits()) == 1
    assert await conclusions(world, second) == [PASSED]
    await second.merge()
    assert await app.read("a", "beta") == await app.read("a")
    assert (await world.tip_check(app, "beta")).conclusion == PASSED


async def test_a_twin_that_was_made_by_hand_gives_back_its_difference_but_not_its_gaps(world):
    app = await two_lines(world)
    await landed(app, "Speed up", a(l3="fast", l10="too"))
    await app.commit("beta", a(l3="fast", l10="too", l28="later"))
    twin = await app.open_pull("By hand", a(l3="fast"), body="Twin: #1")
    assert "has a twin in beta already" in await world.command(twin, PORT)

    await twin.push(a(l3="faster", l10="too"))
    await world.command(twin, PORT)
    follow_up = await app.pull(3)
    assert (
        await app.read("a", await follow_up.head()) == a(l3="faster", l10="too", l28="later")["a"]
    )
    assert await conclusions(world, twin, follow_up) == [PASSED, PASSED]

    await app.commit("beta", a(l3="other", l10="too", l28="later"))
    await twin.push(a(l3="fastest", l10="too"))
    assert stable(await world.command(twin, PORT)) == snapshot(
        "app#2 conflicts in beta, so nothing was pushed. The conflict is in `a`. It collides with app@<sha>. Make the same edits in a pull request for `beta`, and put `Twin: app#2` in its description."
    )


async def test_a_port_of_the_original_does_not_undo_the_review(world):
    app = await two_lines(world)
    original = await landed(app, "Speed up", a(l3="fast"))
    await (await app.open_pull("Reviewed", a(l3="safe"), body="Twin: #1")).merge()
    assert "has a twin in canonical already" in await world.command(original, PORT)


@pytest.mark.parametrize("has_landed", [True, False])
async def test_what_the_original_gained_after_its_port_is_not_taken_out(world, has_landed):
    app = await two_lines(world)
    original = await app.open_pull("Speed up", a(l3="fast"), base="beta")
    await world.command(original, PORT)
    await original.push(a(l3="fast", l20="later"))
    if has_landed:
        await original.merge()
    twin = await app.pull(2)
    await twin.push(a(l3="safe"))
    await world.command(twin, PORT)
    follow_up = await app.pull(3)
    assert await app.read("a", await follow_up.head()) == a(l3="safe", l20="later")["a"]
    assert await conclusions(world, twin) == [FAILED]


async def test_a_rejected_twin_is_skipped_among_many_and_linked_when_asked_for(world):
    app = await two_lines(world)
    risky = await app.open_pull("Risky", base="beta")
    await world.command(risky, PORT)
    twin = await app.pull(2)
    other = await app.open_pull("Other", base="beta", body="Take-With: #1")
    await world.settle()
    with world.unheard():
        await twin.review("Not here.", "REQUEST_CHANGES")
        await twin.close()
    await other.comment(PORT)
    await world.advance(5)
    assert stable(await world.reply(other)) == snapshot("""\
Looked at 2 changes, and opened 1 pull request:

- app#1 was not ported to canonical. An earlier twin, app#2, was closed after maintainer requested changes. To port it anyway, comment `/merge-train port canonical` on app#1.

- Opened app#4, the twin of app#3 in canonical.\
""")
    assert "An earlier twin" in await world.reply(risky)

    assert stable(await world.command(risky, PORT)) == snapshot("""\
Looked at 2 changes, and opened 1 pull request:

- Opened app#5, the twin of app#1 in canonical. An earlier twin, app#2, was closed after maintainer requested changes.

- app#4, the twin of app#3 in canonical, has every commit already.\
""")
    assert "#pullrequestreview-" in (await (await app.pull(5)).get())["body"]


async def test_a_port_follows_a_folder_that_has_another_name_there(world):
    app = await two_lines(world)
    await app.commit("main", {"old/x": a()["a"], "old/y": "y\n"})
    await app.force_push("beta", await app.tip())
    await app.commit("beta", {"old/x": None, "old/y": None, "new/x": a()["a"], "new/y": "y\n"})
    fix = await landed(app, "Fix", {"new/x": a(l3="fixed")["a"], "new/test": "tested\n"})
    assert "Opened" in await world.command(fix, PORT)
    twin = await app.pull(2)
    assert await app.read("old/test", await twin.head()) == "tested\n"
    assert "Same change" in (await world.check(twin)).summary

    await twin.merge("squash")
    user = await app.open_pull("User", body="Depends-On: #1")
    assert await conclusions(world, user) == [PASSED]
