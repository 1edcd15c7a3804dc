"""What must not ride on a port, a sync or a rotation."""

from bot.report.quotes import quote_description
from bot.report.rotations import HOLD
from bot.report.rule_block import with_rule_block
from bot.work.doctor.diagnosis import examine
from tests.checks.reading import BLOCKED, PASSED, conclusions, verdict
from tests.support.world import CONFIG
from tests.twins import lines
from tests.twins.cycle import say
from tests.twins.lines import a

ONE = "release/1.0"


async def two_lines(world, config=lines.CONFIG):
    app = await world.repo(files=a(), config=config)
    await app.branch("beta")
    return app


def with_beta(setting):
    return f"{lines.CONFIG}    {setting}\n"


async def said(world):
    await world.settle()
    return "\n".join(world.take_replies())


def test_a_quote_holds_no_marker_whose_removal_would_join_what_acts():
    cut = "<!<!-- -->-- merge-train:rules --><!<!-- -->-- merge-train:rules end -->"
    body = with_rule_block(quote_description(f"``{cut}`\nFixes #{cut}7, @{cut}team"), "")
    assert [it for it in ("#7", "@team", "> ```\n> Fixes") if it in body] == []


async def test_auto_port_takes_no_unmerged_head_of_a_fork(world):
    app = await two_lines(world, with_beta("auto_port: true"))
    await world.settle()
    picked = await app.by(world.outsider).open_pull("Picked", base="beta", fork=True)
    commit = await app.commit("beta", {"picked.txt": "Picked\n"})
    await picked.push({".github/workflows/new.yml": "on: push\n"})
    await picked.close()
    await picked.by(world.maintainer).comment(f"/merge-train landed {commit}")
    reply = await said(world)
    assert sorted(await app.branches()) == ["beta", "main"]
    assert "Read it, and comment `/merge-train port canonical` there" in reply


async def test_an_outsiders_pull_request_from_a_twins_branch_is_not_taken_for_the_twin(world):
    app = await two_lines(world)
    fix = await app.open_pull("Fix", base="beta")
    await say(world, fix, "port")
    await (await app.pull(2)).close()
    branch = "merge-train-port/canonical/1"
    foreign = await app.by(world.outsider).open_pull("Mine now", head=branch)
    head = await app.tip(branch)
    await fix.push({"more": "1\n"})
    assert "outsider has opened #3 from the bot's branch" in await say(world, fix, "port")
    assert await foreign.head() == head


async def test_other_work_on_a_syncs_branch_does_not_share_its_exemptions(world):
    app = await two_lines(world, with_beta("twins: require"))
    await app.commit("main", a(l3="fix"))
    await say(world, await app.open_issue("Weekly"), "sync beta")
    sync = await app.pull(2)
    assert await conclusions(world, sync) == [PASSED]
    await app.commit("merge-train-sync/beta", {"feature": "1\n"}, "Add a feature")
    assert await verdict(world, sync) == (BLOCKED, "Has changes that are not part of the sync")
    await say(world, sync, "override it only fixes the build")
    assert await conclusions(world, sync) == [PASSED]


async def test_a_policy_makes_no_channel_of_a_feature_branch_and_doctor_sees_all_channels(world):
    config = f"""\
channels:
  lines: {{branches: "line/*"}}
policies:
  - {{when: {{paths: docs/}}, port: {ONE}}}
"""
    app = await world.repo(files=a(), config=config)
    for name in (ONE, "line/1", "draft"):
        await app.branch(name)
    await world.settle()
    await (await app.open_pull("Early", {"docs/early": "1\n"}, base="draft")).merge()
    assert await said(world) == ""
    await (await app.open_pull("Docs", {"docs/new": "1\n"})).merge()
    assert "Opened" in await said(world)
    found = [it.message async for it in examine(world.env, [])]
    examined = [it for it in (ONE, "line/1", "draft") if any(it in each for each in found)]
    assert examined == [ONE, "line/1"]


async def test_a_new_channel_takes_write_access_wherever_it_has_a_branch(world):
    vllm, b12x, _ = await world.project()
    await vllm.grant(world.outsider)
    for repo in (vllm, b12x):
        await repo.branch("draft")
    fix = await vllm.open_pull("Fix", base="beta")
    await fix.merge()
    await world.settle()
    await fix.by(world.outsider).label("backport draft")
    assert "outsider cannot write to b12x" in await said(world)
    assert "b12x" in await world.command(fix, "/merge-train port draft", by=world.outsider)
    assert await vllm.pulls() == []


async def test_a_rotated_pull_request_with_the_old_branchs_commits_is_held(world):
    app = await two_lines(world)
    await app.branch("beta2")
    await app.commit("beta", {"dropped": "only on the old branch\n"})
    late = await app.open_pull("Late", base="beta", body="```\nleft open")
    await app.commit("main", {CONFIG: lines.CONFIG.replace("branches: beta", "branches: beta2")})
    await say(world, late, "rotate beta")
    assert await verdict(world, late) == (BLOCKED, f"Held: {HOLD.partition(': ')[2]}")
    await late.edit(body="")
    assert await conclusions(world, late) == [PASSED]
    world.take_replies()
