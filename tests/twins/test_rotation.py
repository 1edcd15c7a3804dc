"""`/merge-train rotate`, against the sandbox."""

from inline_snapshot import snapshot

from tests.checks.reading import BLOCKED, PASSED, conclusions
from tests.support.replies import stable
from tests.support.world import CONFIG
from tests.twins import lines
from tests.twins.test_port import two_lines

ROTATE = "/merge-train rotate"
NO_CI = "train: {required_checks: []}\n"
MOVED = lines.CONFIG.replace("branches: beta", "branches: beta2") + NO_CI


async def test_a_channels_pull_requests_follow_it_with_their_rules_and_twins(world):
    app = await two_lines(world, NO_CI)
    first = await app.open_pull("First", base="beta")
    second = await app.open_pull("Second", base="beta", body="Depends-On: #1")
    child = await app.open_pull("Child", base=first.branch)
    held = await app.open_pull("Held", base="beta", body="Do-Not-Merge: wait")
    await app.commit("beta", {"dropped": "only on the old branch\n"})
    await app.open_pull("Late", base="beta")
    await world.command(first, "/merge-train port")
    await world.command(second, "/merge-train")
    await held.comment("/merge-train override it can go")
    issue = await app.open_issue("Rotate")
    assert stable(await world.command(issue, f"{ROTATE} beta")) == snapshot(
        "No open pull request is aimed at a branch that beta has left. Move the channel in the config first. If its old branch is still in a channel, or the bot does not know that branch, name it: `/merge-train rotate beta from BRANCH`."
    )

    await app.commit("main", {CONFIG: MOVED})
    assert stable(await world.command(issue, ROTATE)) == snapshot(
        "app's `beta2` does not exist. Create it for beta, and ask again."
    )
    await app.branch("beta2")
    await app.open_pull("Forward", head="beta2", base="beta")
    assert "write access" in await world.command(issue, ROTATE, by=world.outsider)
    assert stable(await world.command(issue, ROTATE)) == snapshot("""\
Retargeted 4 pull requests of beta. Their rules, twins and plans still apply.

- To app's `beta2`: app#1, app#2, app#4 and app#5.

No longer queued: app#2. Comment `/merge-train` there to queue again.

An override was for the old branch, and has ended: app#4.

⚠️ Held for commits of the old branch that the new one lacks: app#5. Rebase with `git rebase --onto origin/beta2 origin/beta`, and delete the `Do-Not-Merge:` line at the top of the description.

GitHub refused to retarget app#8: `Validation Failed: No commits between beta2 and beta2`.\
""")
    assert await conclusions(world, first, second, held) == [PASSED, BLOCKED, BLOCKED]
    assert "Same change" in (await world.check(first)).summary
    assert (await child.get())["base"]["ref"] == first.branch
    world.take_replies()


async def test_a_rotation_finishes_after_a_crash_and_names_a_branch_that_is_still_a_channel(world):
    pattern = 'channels:\n  lines: {branches: "beta*"}\n'
    app = await two_lines(world)
    await app.branch("beta2")
    pulls = [await app.open_pull(title, base="beta") for title in ("One", "Two")]
    await app.commit("main", {CONFIG: MOVED.replace("channels:\n", pattern)})
    assert "No repository" in await world.command(pulls[0], f"{ROTATE} beta from betta")

    world.allow_errors()
    world.faults.fail("PATCH .*/pulls/2", times=None, after_effect=True)
    await pulls[0].comment(f"{ROTATE} beta from beta")
    await world.settle()
    assert [(await it.get())["base"]["ref"] for it in pulls] == ["beta2", "beta2"]
    await world.restart(crash=True)
    await world.recover()
    assert stable(await world.reply(pulls[0])) == snapshot("""\
Retargeted 2 pull requests of beta. Their rules, twins and plans still apply.

- To app's `beta2`: app#1 and app#2.\
""")
    again = await world.command(pulls[0], f"{ROTATE} beta from beta")
    assert again == "No open pull request is aimed at `beta`."
