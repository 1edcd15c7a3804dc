"""A need on an issue, and what a description's plain words bind after its merge."""

from inline_snapshot import snapshot

from tests.checks.reading import BLOCKED, FAILED, PASSED, tip_verdict, verdict
from tests.support.replies import stable

FREE = (PASSED, "Ready to merge")


async def test_a_need_follows_its_issue_and_no_tip_is_blamed_for_a_reopening(world):
    app = await world.repo()
    issue = await app.open_issue("Choose a licence")
    pull = await app.open_pull("Publish", body="Depends on #1")
    assert await verdict(world, pull) == (BLOCKED, "Waits for issue app#1")
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this is waiting.

- ⏳ **Waits for issue app#1**

  app#1 “Choose a licence” is open.

  **Next:** This check updates by itself once that is closed as completed. If it is this pull request that resolves it, remove the rule.

  *From the description of app#2, line 1.*

`/merge-train help`\
""")
    await issue.close()
    assert await verdict(world, pull) == FREE

    await issue.reopen()
    assert await verdict(world, pull) == (BLOCKED, "Waits for issue app#1")
    await issue.edit(state="closed", state_reason="not_planned")
    assert await verdict(world, pull) == (BLOCKED, "Needs app#1, which was closed as not planned")
    with world.unheard():
        await issue.reopen()
    await world.sweep()
    assert await verdict(world, pull) == (BLOCKED, "Waits for issue app#1")
    await pull.merge()
    assert (await tip_verdict(world, app))[0] == PASSED


async def test_an_outsider_who_closes_their_issue_lifts_no_writers_rule(world):
    app = await world.repo()
    issue = await app.by(world.outsider).open_issue("It crashes")
    pull = await app.open_pull("Release")
    own = await app.by(world.outsider).open_pull("Mine", body="Blocked by #1", fork=True)
    assert stable(await world.command(pull, "/merge-train needs #1")) == snapshot("""\
Recorded:

- app#2 “Release” needs app#1 “It crashes”.\
""")
    await issue.close()
    assert await verdict(world, own) == FREE
    assert await verdict(world, pull) == (BLOCKED, "Waits for a maintainer to confirm issue app#1")
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this is waiting.

- ⏳ **Waits for a maintainer to confirm issue app#1**

  app#1 “It crashes” was closed as completed by outsider. They are not known to have write access.

  **Next:** If it is done, someone with write access can reopen and close it, remove the rule, or comment `/merge-train override <why>` here.

  *From a command by maintainer on app#2.*

`/merge-train help`\
""")

    await world.command(pull, "/merge-train override it is fixed")
    assert (await verdict(world, pull))[0] == PASSED
    await issue.reopen()
    assert await verdict(world, pull) == (BLOCKED, "Waits for issue app#1")
    del world.sandbox.hub.names["acme/app"].issues[1]
    await world.sweep()
    assert await verdict(world, pull) == (BLOCKED, "Needs app#1, which was deleted or transferred")
    await world.command(pull, "/merge-train forget needs #1")
    assert await verdict(world, pull) == FREE


async def test_an_issue_of_a_private_repository_keeps_its_title_and_is_hidden_from_others(world):
    app, secret = await world.repo(), await world.repo("secret", private=True)
    issue = await secret.open_issue("The embargo")
    pull = await app.open_pull("Fix it", body="Requires acme/secret#1")
    probe = await app.by(world.outsider).open_pull(
        "Probe", body="Requires acme/secret#1", fork=True
    )
    assert await verdict(world, pull) == (BLOCKED, "Waits for issue acme/secret#1")
    assert "embargo" not in await world.status_comment(pull)
    await issue.close()
    await world.sweep()
    assert await verdict(world, pull) == FREE
    hidden = (FAILED, "`acme/secret#1` names no repository that can be read")
    assert await verdict(world, probe) == hidden


async def test_plain_words_outlast_a_merge_only_if_they_were_checked_before_it(world):
    app = await world.repo()
    await app.open_pull("The API")
    await world.settle()
    with world.unheard():
        old = await app.open_pull("Old", body="Blocked by #1\n\nRequires #98 or #99")
        await old.merge()
    await world.sweep()
    assert (await tip_verdict(world, app))[0] == PASSED

    new = await app.open_pull("New", body="Blocked by #1")
    assert await verdict(world, new) == (BLOCKED, "Waits for app#1")
    await new.merge()
    await world.settle()
    await world.restart()
    assert await tip_verdict(world, app) == (FAILED, "app#3 landed without app#1")
