"""What an outsider's text closes is pinned however the pull request was queued."""

from dataclasses import replace

import pytest

from rules.train import queueing
from tests.train.fake_project import FakeProject
from tests.train.stories import add_ci, ci_finishes, config, one_repo, state


@pytest.mark.parametrize(("edit", "ends"), [("Why.", "closed"), ("Fixes #1", "open")])
async def test_an_outsider_adds_no_issue_to_what_a_policy_has_queued(world, edit, ends):
    add_ci(world)
    app = await world.repo(config=config(method="squash") + "policies: [{queue: true}]\n")
    issue = await app.open_issue("A")
    pull = await app.by(world.outsider).open_pull("It", fork=True)
    world.sandbox.ci.hold()
    await pull.by(world.maintainer).approve()
    assert (await world.reply(pull)).startswith("Queued for")
    with world.unheard():
        await pull.edit(body=edit)
    await ci_finishes(world)
    assert (await state(pull), (await issue.get())["state"]) == (ends, "open")
    assert ("now closes other issues" in await world.reply(pull)) == (ends == "open")


async def test_keywords_that_came_after_the_command_are_not_pinned(world):
    app = await one_repo(world)
    pull = await app.by(world.outsider).open_pull("It", fork=True)
    await world.advance(2)
    with world.unheard():
        await pull.by(world.maintainer).comment("/merge-train")
        await world.advance(2)
        await pull.edit(body="Fixes #7")
    await world.sweep()
    assert await state(pull) == "open"
    assert "was edited after you wrote that" in await world.reply(pull)


def test_queueing_again_pins_the_keywords_as_they_are_now():
    project = FakeProject()
    project.add()
    (old,) = project.train.entries
    new = replace(old, members=(replace(old.members[0], keywords="edited"),))
    (entry,) = queueing.add(project.train, [new]).train.entries
    assert (entry.id, entry.members[0].keywords) == (old.id, "edited")
