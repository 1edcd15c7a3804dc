"""What a plan leaves in the history."""

from tests.plans.stories import ask, open_plan
from tests.site.visiting import APP, Visitor, names
from tests.train.stories import one_repo


async def test_a_checklists_sign_off_is_on_the_record(world):
    app = await one_repo(world)
    pull = await app.open_pull("One")
    issue = await open_plan(world, app, "prs: [#1]\nchecklist: [image]")
    await pull.merge()
    await world.settle()
    await ask(world, issue, "sign-off image")
    async with Visitor(world) as visitor:
        (event,) = (await visitor.json(f"{APP}/history?kind=signed_off"))["events"]
    assert (event["by"], names(event["pulls"])) == ("maintainer", ["app#1"])
    assert event["reason"]["detail"] == "`image` was signed off."
    world.take_replies()
