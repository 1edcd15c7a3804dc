"""From an audit to two level lines: its ports, and its plan."""

import re

from inline_snapshot import snapshot

from tests.audit.stories import FILES, audit_issue, audit_of, comment_on, land_on_beta, planned
from tests.support.replies import stable
from tests.support.repos import numbered
from tests.train.stories import config

NO_CI = config(required_checks="[]")


async def files_of(repo, branch):
    tree = await repo.request("GET", f"/git/trees/{await repo.tip(branch)}", recursive=1)
    return {(each["path"], each["sha"]) for each in tree["tree"] if each["type"] == "blob"}


async def differing(repo):
    return sorted({path for path, _ in await files_of(repo, "main") ^ await files_of(repo, "beta")})


async def test_port_opens_every_missing_twin_in_order_and_stacked_where_needed(world):
    vllm, b12x, _ = await world.project(files=FILES)
    await land_on_beta(vllm, "First", {"a.py": numbered("a", l3="first")}, "squash")
    await vllm.commit("beta", {"a.py": numbered("a", l3="second")}, "Second, with no review")
    await land_on_beta(vllm, "Apart", {"b.py": numbered("b", l3="apart")})
    await land_on_beta(vllm, "Has a lookalike", {"c.py": numbered("c", l3="x")})
    await vllm.open_pull("The lookalike", {"c.py": numbered("c", l3="x")})
    await vllm.revert("beta", await vllm.commit("beta", {"undone.py": "x\n"}))
    await land_on_beta(b12x, "Elsewhere", {"a.py": numbered("a", l3="there")})
    issue = await vllm.open_issue("Audit")
    await world.command(issue, "/merge-train audit\n/merge-train port")
    reply = await world.reply(issue)
    world.take_replies()  # Each original is told of its twin.

    first, second, apart = sorted(await vllm.pulls(), key=lambda pull: pull["number"])[1:]
    assert [pull["base"]["ref"] for pull in (first, second, apart)] == [
        "main",
        first["head"]["ref"],
        "main",
    ]
    assert "Second, with no review" in second["title"]
    assert stable(reply) == snapshot("""\
Looked at 4 changes, and opened 4 pull requests:

- Opened vllm#6, the twin of vllm#1 in canonical.

- Opened vllm#7, the twin of vllm@<sha> in canonical. It is stacked on vllm#6.

- Opened vllm#8, the twin of vllm#2 in canonical.

- Opened b12x#2, the twin of b12x#1 in canonical.\
""")
    report = await audit_of(world, issue)
    assert planned(report) == ["vllm#6", "vllm#7", "vllm#8", "vllm#4", "b12x#2"]
    assert "Findings" not in report
    assert stable(await world.command(issue, "/merge-train port")) == snapshot(
        "There is nothing to port: the audit shows no change that lacks a twin."
    )


async def test_port_needs_an_audit_and_write_access_to_all_that_it_compares(world):
    vllm, b12x, _ = await world.project()
    issue = await vllm.open_issue("Audit")
    assert stable(await world.command(issue, "/merge-train port")) == snapshot(
        "There is nothing to port here. Ask on a pull request, or comment `/merge-train audit` first to port all that it finds."
    )
    await world.command(issue, "/merge-train audit")
    assert stable(await world.command(issue, "/merge-train port beta")) == snapshot(
        "This audit compares with `canonical`, and ports only there. Leave out the channel."
    )
    await vllm.grant(world.outsider)
    assert stable(await world.command(issue, "/merge-train port", by=world.outsider)) == snapshot(
        "That needs write access to `b12x`, which outsider does not have. Nothing was changed. Ask someone who has it to repeat the command."
    )
    assert await b12x.pulls() == []


async def test_an_audits_own_plan_leaves_only_the_differences_that_it_said_it_would(world):
    expected = "    expected_differences: {b12x: [pyproject.toml]}\n"
    vllm, b12x, _ = await world.project(expected + NO_CI, FILES)
    await land_on_beta(b12x, "Kernel", {"a.py": numbered("a", l3="kernel")})
    await b12x.commit("beta", {"pyproject.toml": "beta\n"}, "Bump the version")
    await land_on_beta(vllm, "Use it", {"a.py": numbered("a", l3="use")}, body="Depends-On: b12x#1")
    await vllm.commit("beta", {"a.py": numbered("a", l3="faster")}, "Speed it up")
    await land_on_beta(vllm, "Beta only", {"log.py": "x\n"}, body="Twin: none (noisy)")
    await land_on_beta(vllm, "Conflicts", {"b.py": numbered("b", l3="ours")})
    await vllm.commit("main", {"b.py": numbered("b", l3="theirs"), "own.py": "x\n"})
    issue = await audit_issue(world, vllm)
    await world.command(issue, "/merge-train port")

    report = await comment_on(world, issue)
    assert len(planned(report)) == 3
    promised = {
        name: re.findall("`([^`]+)`", files)
        for name, files in re.findall(r"^- \d+ files? in (\w+): (.*)", report, re.MULTILINE)
    }
    assert promised == {"vllm": ["b.py", "log.py", "own.py"], "b12x": ["pyproject.toml"]}
    block = re.search(r"```merge-train\n.*?```", report, re.DOTALL)[0]
    await (await vllm.open_issue("Bring canonical level", block)).comment("/merge-train run")
    await world.settle()

    assert any("The plan is complete" in reply for reply in world.take_replies())
    assert {"vllm": await differing(vllm), "b12x": await differing(b12x)} == promised
    assert "There is nothing to merge into `canonical`." in await audit_of(world, issue)
