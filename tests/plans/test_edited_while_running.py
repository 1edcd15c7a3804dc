"""A running plan whose block says something else than what was adopted."""

import pytest
from inline_snapshot import snapshot

from bot.store.hints import Delivery, WebhookHint
from bot.work.train.facts import questions_touched_by
from rules.train.questions import UnadoptedEdit
from tests.plans.stories import ask, fenced, open_plan
from tests.support.replies import stable
from tests.support.world import CONFIG
from tests.train.stories import add_ci, ci_finishes, config, state, two_repos


@pytest.mark.parametrize("edit", ["exclude: ['lib#1: broken']", "exclued: ['lib#1: broken']"])
async def test_its_steps_wait_until_the_edit_is_adopted(world, edit):
    app, lib = await two_repos(world)
    kept, excluded = await app.open_pull("Kept"), await lib.open_pull("Excluded")
    issue = await open_plan(world, app, "prs: [#1, lib#1]")
    world.sandbox.ci.hold()
    await ask(world, issue, "run")
    with world.unheard():
        await issue.edit(body=fenced(f"prs: [#1]\n{edit}"))
    await ci_finishes(world)
    assert (await state(kept), await state(excluded)) == ("open", "open")
    assert stable(await world.status_comment(kept)) == snapshot("""\
**merge-train:** this is queued. Its plan has an edit that is not adopted.

**Train:** queued, and waiting.

Its plan was edited, and the edit is not adopted yet. The comment on the plan's issue says how to adopt it.

`/merge-train help`\
""")

    await world.advance(2)
    await issue.edit(body=fenced("prs: [#1]\nexclude: ['lib#1: broken']"))
    await ask(world, issue, "adopt")
    assert (await state(kept), await state(excluded)) == ("merged", "open")


async def test_closing_the_issue_without_the_right_to_end_the_plan_lets_no_step_go(world):
    app, lib = await two_repos(world)
    step, local = await lib.open_pull("Step"), world.sandbox.person("local", "read")
    await app.grant(local)
    issue = await open_plan(world, app, "prs: [lib#1]")
    world.sandbox.ci.hold()
    await ask(world, issue, "run")
    await issue.by(local).edit(body=fenced("prs: []\nexclude: ['lib#1: broken']"))
    await world.settle()
    await issue.by(local).edit(state="closed")
    await ci_finishes(world)
    assert await state(step) == "open"


def test_the_last_look_asks_again_after_a_webhook_about_an_issue_in_any_repository():
    asked, hint = UnadoptedEdit(1, "a plan"), WebhookHint(repository_id=2, number=3)
    assert questions_touched_by([Delivery("a", "issues", hint, 0)], [asked]) == {asked}
    assert questions_touched_by([Delivery("b", "status", hint, 0)], [asked]) == set()


@pytest.mark.parametrize(
    ("named", "channels"),
    [
        ("channel: beta\n", "next: {branches: main}"),
        ("", "beta: {branches: main}, lts: {branches: lts}"),
    ],
)
async def test_a_renamed_or_added_channel_is_no_edit(world, named, channels):
    add_ci(world)
    app = await world.repo(config="channels: {beta: {branches: main}}\n" + config())
    step = await app.open_pull("Step")
    issue = await open_plan(world, app, f"{named}prs: [#1]")
    world.sandbox.ci.hold()
    await ask(world, issue, "run")
    await app.commit("main", {CONFIG: f"channels: {{{channels}}}\n" + config()})
    await ci_finishes(world)
    assert await state(step) == "merged"
    world.take_replies()
