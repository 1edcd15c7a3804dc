"""Someone without write access can neither block nor free what is not theirs."""

from inline_snapshot import snapshot

from tests.checks.reading import BLOCKED, PASSED, conclusions, verdict
from tests.support.replies import stable


async def open_again(world, app, start, body=""):
    """The outsider's pull request for a commit that someone else wrote."""
    outsider = app.by(world.outsider)
    await (await outsider.fork()).branch("copy", start)
    fields = {"title": "Copy", "base": "main", "head": "outsider:copy", "body": body}
    return await outsider.pull((await outsider.request("POST", "/pulls", fields))["number"])


async def test_a_copy_in_a_cycle_does_not_fail_the_check_that_it_shares(world):
    app = await world.repo()
    pull = await app.open_pull("Change")
    await open_again(world, app, pull.branch, "After: #3")
    await app.by(world.outsider).open_pull("Other", body="After: #2", fork=True)
    assert await conclusions(world, pull) == [PASSED]


async def test_a_copy_does_not_undo_an_override_but_a_maintainers_rule_on_it_counts(world):
    app = await world.repo()
    pull = await app.open_pull("Change", body="Do-Not-Merge: not yet")
    await world.command(pull, "/merge-train override now")
    copy = await open_again(world, app, pull.branch)
    assert await conclusions(world, pull) == [PASSED]
    await world.command(pull, f"/merge-train #{copy.number} hold the same code")
    assert await conclusions(world, pull) == [BLOCKED]


async def test_a_copy_does_not_lift_another_strangers_own_hold(world):
    app = await world.repo()
    author = app.by(world.sandbox.person("visitor", "read"))
    pull = await author.open_pull("Change", body="Do-Not-Merge: not yet", fork=True)
    await open_again(world, app, await pull.head())
    assert await verdict(world, pull) == (BLOCKED, "Held: not yet")


async def test_opening_the_shared_commit_again_frees_nobody(world):
    app = await world.repo()
    held = await app.open_pull("Held", body="Do-Not-Merge: it loses data")
    shared = await held.head()
    second = await app.open_pull("Second", start=held.branch)
    await held.push({"later.txt": "since then\n"})
    await open_again(world, app, shared)
    assert await verdict(world, second) == (BLOCKED, "Held through app#1: it loses data")


async def test_a_strangers_pull_request_from_our_branch_makes_no_stack(world):
    app = await world.repo()
    await app.commit("release", {"version.txt": "1\n"}, start="main")
    fix = await app.open_pull("Fix", base="release")
    fields = {"title": "Release", "base": "main", "head": "release"}
    await app.by(world.outsider).request("POST", "/pulls", fields)
    assert await conclusions(world, fix) == [PASSED]
    await app.grant(world.outsider)
    await world.sweep()
    assert await verdict(world, fix) == (BLOCKED, "Stacked on app#2")


async def test_a_description_cannot_send_the_bot_abroad_or_spend_its_quota(world):
    app = await world.repo()
    pull = await app.by(world.outsider).open_pull("Change", fork=True)

    async def requests_after(action, pattern):
        await world.settle()
        world.sandbox.requests.clear()
        await action
        await world.settle()
        return world.sandbox.app_requests(pattern)

    assert await requests_after(pull.edit(body="Depends-On: other/huge@4bacd509"), "/other/") == []
    title = "Names `other/huge@<sha>`, which only someone with write access may name"
    assert await verdict(world, pull) == (BLOCKED, title)
    assert len(await requests_after(pull.edit(body="After: #900-999"), r"/pulls/9\d\d")) == 10
    await pull.close()
    assert await requests_after(world.sweep(), r"/pulls/9\d\d") == []


async def test_the_status_keeps_a_private_branchs_findings_out_of_a_public_repository(world):
    config = "repos: {app: acme/app, vault: acme/vault}\nfragments: {format: lil}\n"
    app = await world.repo("app", config=config)
    vault = await world.repo("vault", config="project: acme/app\n", private=True)
    await vault.commit("main", {".lil/changes/vault-secret-plan.json": "{}\n"})
    assert "secret" in (await world.tip_check(vault)).summary
    status = await world.command(await app.open_issue("?"), "/merge-train status", world.outsider)
    assert "secret" not in status
    assert stable(status) == snapshot("""\
### Needs attention

- A rule is broken on vault's branch. See the check on its tip.

### Order to merge in: main

Nothing is open.\
""")
