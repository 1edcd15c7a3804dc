"""The train and ports under the target branch's `.gitattributes`."""

import pytest

from tests.checks.reading import PASSED, conclusions
from tests.support.repos import numbered
from tests.train.stories import ci_finishes, one_repo, queue
from tests.twins.lines import CONFIG

LOG = "# Changes\n\n%s- Older\n"
UNION = {".gitattributes": "CHANGES.md merge=union\n", "CHANGES.md": LOG % ""}


def entry(name):
    return {"CHANGES.md": LOG % f"- {name}\n", f"{name}.py": f"{name}\n"}


@pytest.mark.parametrize(("landing", "method"), [("push", "merge"), ("api", "squash")])
async def test_two_entries_at_one_place_both_land(world, landing, method):
    app = await one_repo(world, UNION, landing=landing, method=method)
    pulls = [await app.open_pull(name, entry(name)) for name in ("One", "Two")]
    world.sandbox.ci.hold()
    await queue(world, *pulls)
    await ci_finishes(world)
    await world.advance(61)
    assert await app.read("CHANGES.md") == LOG % "- One\n- Two\n"
    assert await app.pulls() == []
    assert all("**Landed**" in each for each in world.take_replies())


async def test_a_rebase_is_not_made_under_its_own_first_commit_s_attributes(world):
    app = await one_repo(world, {"a.lock": numbered("a")}, method="rebase")
    pull = await app.open_pull("It", {".gitattributes": "*.lock -merge\n"})
    await pull.push({"a.lock": numbered("a", l25="theirs")}, "More")
    later = await app.open_pull("Later", {"a.lock": numbered("a", l12="later")})
    await app.commit("main", {"a.lock": numbered("a", l2="ours")}, "Ours")
    await queue(world, pull)
    assert "**Landed**" in await world.reply(pull)
    await later.by(world.maintainer).comment("/merge-train")
    await world.settle()
    assert "`a.lock`" in world.take_replies()[-1]
    assert await app.read("a.lock") == numbered("a", l2="ours", l25="theirs")


@pytest.mark.parametrize("before", ["", "- Nothing yet\n"], ids=["added", "replaced"])
async def test_a_port_by_union_is_the_same_change(world, before):
    app = await world.repo(files=UNION | {"CHANGES.md": LOG % before}, config=CONFIG)
    await app.branch("beta")
    await app.commit("main", entry("One"), "One")
    original = await app.open_pull("Two", entry("Two"), base="beta")
    await original.merge("squash")
    assert "Opened" in await world.command(original, "/merge-train port")
    twin = await app.pull(2)
    assert await app.read("CHANGES.md", await twin.head()) == LOG % "- One\n- Two\n"
    assert await conclusions(world, twin) == [PASSED]
