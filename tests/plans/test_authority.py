"""Whose word makes a plan bind, and what ends it."""

from inline_snapshot import snapshot

from bot.store import plans
from bot.store.copies.issue_copies import issues
from tests.plans.stories import ask, fenced, kept, open_plan, states, verdict
from tests.support.replies import stable
from tests.train.stories import one_repo, state, two_repos

HOLD = "prs: []\nrules:\n  - {pr: lib#1, hold: true, why: %s}"


async def test_a_stranger_binds_nothing_changes_nothing_and_ends_nothing(world):
    app = await one_repo(world)
    one, two = await app.open_pull("One"), await app.open_pull("Two")
    block = "prs: [#1, #2]\nrules:\n  - {pr: #2, needs: #1}"
    issue = await open_plan(world, app, block, by=world.outsider)
    assert stable(await kept(world, issue)) == snapshot(
        "**This plan is a proposal, and has no effect yet.** Someone with write access to all of its repositories can comment `/merge-train adopt`."
    )
    assert "needs write access" in await ask(world, issue, "adopt", by=world.outsider)
    assert await verdict(world, two) == "success"

    await ask(world, issue, "adopt")
    assert await verdict(world, two) == "action_required"

    with world.unheard():
        await issue.comment("/merge-train adopt")
        await world.advance(5)
        await issue.by(world.outsider).edit(body=fenced("prs: [#2]\nexclude: ['#1: mine']"))
    await world.sweep()
    assert stable(await world.reply(issue)) == snapshot(
        "The block has changed, and you may not have seen that when you wrote this. Nothing was changed. Look at it, then repeat the command."
    )
    assert stable(await kept(world, issue)) == snapshot("""\
**The plan for `main` is adopted: 0 of 2 steps landed.** Its rules apply, as adopted by maintainer. `/merge-train run` queues what has not landed.

⚠️ **The block has been edited, and the plan stays as it was.** Someone with write access to all of its repositories can accept the edit with `/merge-train adopt`.

| Step | Change | State | Notes |
| --- | --- | --- | --- |
| 1 | app#1 “One” | ▫️ Not queued |  |
| 2 | app#2 “Two” | ⏳ Waiting | Waits for app#1. |

#### Rehearsal

- On app's `main`, 2 pull requests merge cleanly, giving tree `<sha>`.

#### Order

An arrow points to what must land later, and a thick line joins a unit.

```mermaid
flowchart LR
  s1["app#35;1, not queued<br>One"]
  s2["app#35;2, waiting<br>Two"]
  s1 --> s2
```\
""")

    await issue.by(world.outsider).close()
    assert stable(await kept(world, issue)) == snapshot("""\
**The plan for `main` is adopted: 0 of 2 steps landed.** Its rules apply, as adopted by maintainer. `/merge-train run` queues what has not landed.

⚠️ **The plan still applies, though it was closed or taken out of the issue.** Someone with write access to all of its repositories can end it by closing the issue, after reopening it if need be.

| Step | Change | State | Notes |
| --- | --- | --- | --- |
| 1 | app#1 “One” | ▫️ Not queued |  |
| 2 | app#2 “Two” | ⏳ Waiting | Waits for app#1. |

#### Rehearsal

- On app's `main`, 2 pull requests merge cleanly, giving tree `<sha>`.

#### Order

An arrow points to what must land later, and a thick line joins a unit.

```mermaid
flowchart LR
  s1["app#35;1, not queued<br>One"]
  s2["app#35;2, waiting<br>Two"]
  s1 --> s2
```\
""")
    assert [await verdict(world, one), await verdict(world, two)] == ["success", "action_required"]

    await issue.reopen()
    await issue.close()
    assert stable(await kept(world, issue)) == snapshot(
        "**This plan has ended.** Its rules no longer apply."
    )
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
    await issue.edit(body="A typo is fixed. " + fenced(HOLD % "unknown"))
    assert await title() == "Held: second"

    await ask(world, issue, "adopt")
    await issue.edit(body=fenced(HOLD % "second"))
    assert await title() == "Held: second"
    assert "The plan now applies" in await world.reply(issue)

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
    assert "still applies" in await kept(world, issue)
    await issue.by(local).edit(body=fenced(HOLD % "third"))
    await issue.edit(body="A typo is fixed. " + fenced(HOLD % "third"))
    assert await title() == "Held: second"
    assert stable(await ask(world, issue, "run", by=local)) == snapshot(
        "That needs write access to `lib`, which reviewer does not have. Nothing was changed. Ask someone who has it to repeat the command."
    )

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
    comment = await kept(world, issue)
    assert stable(comment) == snapshot("""\
**This plan cannot be read, so it has no effect.** Edit the issue:

- Line 6: `#77` does not exist. Check the number, and which repository it is in.
- Line 7: `app@<sha>` is not a commit of that repository. Check that it has been pushed, or give more of its digits.
- Line 8: `#3` is an issue. Name the pull request that resolves it.\
""")
    assert "`app@abcdef12`" in comment
    assert stable(await ask(world, issue, "run")) == snapshot("""\
The plan cannot be read, so nothing was changed. Edit the issue:

- Line 6: `#77` does not exist. Check the number, and which repository it is in.
- Line 7: `app@<sha>` is not a commit of that repository. Check that it has been pushed, or give more of its digits.
- Line 8: `#3` is an issue. Name the pull request that resolves it.\
""")

    await issue.edit(body=fenced("prs: [#2, app#2]\nrules: [{pr: #2, needs: #1}]"))
    assert stable(await kept(world, issue)) == snapshot("""\
**This plan cannot be read, so it has no effect.** Edit the issue:

- Line 4: `app#2` is in `prs` twice. Keep one.\
""")
    await issue.edit(body=fenced("prs: [#2]\nrules: [{pr: #2, needs: #1}]"))
    assert await states(world, issue) == ["waiting"]
    await issue.edit(body=fenced("prs: [#2]\nrulez: []"))
    comment = await kept(world, issue)
    assert stable(comment) == snapshot("""\
**The plan for `main` is adopted: 0 of 1 step landed.** Its rules apply, as adopted by maintainer. `/merge-train run` queues what has not landed.

⚠️ **The block cannot be read now, so the plan stays as it was.**

- Line 5: Unknown key `rulez`. Did you mean `rules`?

| Step | Change | State | Notes |
| --- | --- | --- | --- |
| 1 | app#2 “Two” | ⏳ Waiting | Waits for app#1. |

#### Rehearsal

- On app's `main`, 1 pull request merges cleanly, giving tree `<sha>`.

#### Order

An arrow points to what must land later, and a thick line joins a unit.

```mermaid
flowchart LR
  s1["app#35;2, waiting<br>Two"]
```\
""")
    assert stable(await ask(world, issue, "plan")) == snapshot(
        "This issue has a `merge-train` block, and that is its plan. Edit the block, or take it out to get a draft from the text."
    )
    assert stable(await ask(world, two, "run")) == snapshot(
        "That command acts on a plan, which lives in an open issue. Write it there."
    )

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
    assert stable(await ask(world, issue, "run")) == snapshot("""\
This project is in `mode: report`, which lands nothing. Set `mode: enforce` in `.github/merge-train.yml`.

Nothing was queued. Repeat the command once that is fixed.\
""")
    assert stable(await kept(world, issue)) == snapshot("""\
**The plan for `main` is adopted: 1 of 2 steps landed.** Its rules apply, as adopted by maintainer. This project is in `mode: report`, so nothing is blocked, landed or closed.

| Step | Change | State | Notes |
| --- | --- | --- | --- |
| 1 | app#2 “New” | ✅ Landed |  |
| 2 | app#3 “Other” | ▫️ Not queued |  |

#### Rehearsal

- On app's `main`, 1 pull request merges cleanly, giving tree `<sha>`.

#### Superseded

- app#1 “Old”, by app#2: still open.

#### Order

An arrow points to what must land later, and a thick line joins a unit.

```mermaid
flowchart LR
  s1["app#35;2, landed<br>New"]
  s2["app#35;3, not queued<br>Other"]
  style s1 stroke:#1a7f37,stroke-width:2px
```\
""")
    assert [await state(old), await state(other)] == ["open", "open"]
    assert await verdict(world, old) == "neutral"
