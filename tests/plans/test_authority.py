"""Whose word makes a plan bind, and what ends it."""

import re

from bot.store import plans
from bot.store.copies.issue_copies import issues
from tests.plans.stories import ask, fenced, kept, open_plan, states, verdict
from tests.train.stories import one_repo, state, two_repos

HOLD = "prs: []\nrules:\n  - {pr: lib#1, hold: true, why: %s}"


async def test_a_stranger_binds_nothing_changes_nothing_and_ends_nothing(world):
    app = await one_repo(world)
    one, two = await app.open_pull("One"), await app.open_pull("Two")
    block = "prs: [#1, #2]\nrules:\n  - {pr: #2, needs: #1}"
    issue = await open_plan(world, app, block, by=world.outsider)
    assert "is a proposal, and binds nothing" in await kept(world, issue)
    assert "needs write access" in await ask(world, issue, "adopt", by=world.outsider)
    assert await verdict(world, two) == "success"

    await ask(world, issue, "adopt")
    assert await verdict(world, two) == "action_required"

    with world.unheard():
        await issue.comment("/merge-train adopt")
        await world.advance(5)
        await issue.by(world.outsider).edit(body=fenced("prs: [#2]\nexclude: ['#1: mine']"))
    await world.sweep()
    assert "you may not have seen that" in await world.reply(issue)
    assert "has been edited, and the plan stays as it was" in await kept(world, issue)

    await issue.by(world.outsider).close()
    assert "still binds" in await kept(world, issue)
    assert [await verdict(world, one), await verdict(world, two)] == ["success", "action_required"]

    await issue.reopen()
    await issue.close()
    assert "has ended" in await kept(world, issue)
    await issue.by(world.outsider).reopen()
    assert "is a proposal" in await kept(world, issue)
    assert await verdict(world, two) == "success"


async def test_an_edit_binds_elsewhere_only_if_its_editor_is_known_and_may_write_there(world):
    app, lib = await two_repos(world)
    local = world.sandbox.person("reviewer", "read")
    await app.grant(local)
    pull = await lib.open_pull("One")

    async def title():
        return (await world.check(pull)).title

    issue = await open_plan(world, app, HOLD % "first")
    assert await title() == "Held: first"
    await issue.edit(body=fenced(HOLD % "second"))
    assert await title() == "Held: second"

    with world.unheard():
        await issue.by(local).edit(body=fenced(HOLD % "unknown"))
    await world.sweep()
    assert await title() == "Held: second"
    await issue.edit(body="A typo is mended. " + fenced(HOLD % "unknown"))
    assert await title() == "Held: second"

    await ask(world, issue, "adopt")
    await issue.edit(body=fenced(HOLD % "second"))
    assert await title() == "Held: second"
    assert "The plan binds" in await world.reply(issue)

    with world.unheard():
        await issue.comment("/merge-train adopt")
        await world.advance(5)
        await issue.by(local).edit(body=fenced(HOLD % "just after the command"))
    await world.sweep()
    assert "you may not have seen that" in await world.reply(issue)

    with world.unheard():
        await issue.by(local).close()
    await world.sweep()
    assert await title() == "Held: second"
    await issue.reopen()

    await issue.by(local).edit(body="No plan.")
    assert "still binds" in await kept(world, issue)
    await issue.by(local).edit(body=fenced(HOLD % "third"))
    await issue.edit(body="A typo is mended. " + fenced(HOLD % "third"))
    assert await title() == "Held: second"
    assert "write access to `lib`" in await ask(world, issue, "run", by=local)

    await ask(world, issue, "adopt")
    assert await title() == "Held: third"

    with world.unheard():
        await issue.close()
    await world.sweep()
    assert await verdict(world, pull) == "success"


async def test_a_plan_that_cannot_be_read_gets_the_line_and_loses_no_rule(world):
    app = await one_repo(world)
    await app.open_pull("One")
    two = await app.open_pull("Two")
    issue = await open_plan(world, app, "prs:\n  - #2\n  - #77\n  - app@abcdef12\n  - #3")
    assert (await kept(world, issue)).splitlines()[2:] == [
        "- Line 6: `#77` does not exist. Check the number, and which repository it is in.",
        "- Line 7: `app@abcdef12` is no commit of that repository. Check that it has been pushed, "
        "or give more of its digits.",
        "- Line 8: `#3` is an issue. Name the pull request that resolves it.",
    ]
    assert "Line 6: `#77` does not exist" in await ask(world, issue, "run")

    await issue.edit(body=fenced("prs: [#2, app#2]\nrules: [{pr: #2, needs: #1}]"))
    assert "Line 4" in await kept(world, issue)
    await issue.edit(body=fenced("prs: [#2]\nrules: [{pr: #2, needs: #1}]"))
    assert await states(world, issue) == ["waiting"]
    await issue.edit(body=fenced("prs: [#2]\nrulez: []"))
    comment = await kept(world, issue)
    assert "so the plan stays as it was" in comment
    assert re.search(r"^- Line 5: .*`rulez`.*`rules`", comment, re.M)
    assert "has a `merge-train` block" in await ask(world, issue, "plan")
    assert "in an open issue" in await ask(world, two, "run")

    async with world.services.database.transaction() as connection:
        await connection.execute(issues.delete())
        await plans.wake_lane(connection, app.id)
    assert await verdict(world, two) == "action_required", "Copies are disposable."

    await issue.edit(body="No plan any more.")
    await world.sweep()
    assert "has ended" in await kept(world, issue)
    assert await verdict(world, two) == "success"


async def test_nothing_lands_or_closes_in_report_mode(world):
    app = await world.repo(config="version: 1\nmode: report\ntrain: {required_checks: []}\n")
    old, new, other = [await app.open_pull(title) for title in ("Old", "New", "Other")]
    await new.merge()
    issue = await open_plan(world, app, "prs: [#2, #3]\nrules: [{pr: #2, supersedes: #1}]")
    assert "Nothing was queued" in await ask(world, issue, "run")
    assert "`mode: report`" in await kept(world, issue)
    assert [await state(old), await state(other)] == ["open", "open"]
    assert await verdict(world, old) == "neutral"
