"""A plan whose steps conflict."""

from tests.checks.reading import seen
from tests.plans.stories import kept, open_plan
from tests.twins.lines import CONFIG, a


async def test_a_conflict_is_named_while_beta_is_ahead(world):
    app = await world.repo(files=a(), config=CONFIG)
    await app.commit("beta", a(l20="ahead"), start="main")
    await app.open_pull("One", a(l3="one"))
    await app.open_pull("Two", a(l3="two"))
    issue = await open_plan(world, app, "channel: canonical\nprs: [#1, #2]")
    assert "app#2 with app#1, in `a`" in seen(await kept(world, issue))
    # What git said of #2 on beta is remembered by now, so nothing else reads beta's commits.
    await app.commit("main", {"other": "x\n"})
    assert "app#2 with app#1, in `a`" in seen(await kept(world, issue))
    await (await app.pull(1)).push(a(l3="one again"))
    assert "app#2 with app#1, in `a`" in seen(await kept(world, issue))
