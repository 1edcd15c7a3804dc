"""Each command that the bot prints is run from where it is printed, and does what it promises."""

import ast
import re
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from bot import report
from rules.language.comments import parse_comment
from rules.language.references import NameScope
from tests.audit.stories import FILES, audit_issue, audit_of, comment_on, land_on_beta
from tests.plans.stories import kept, open_plan, states
from tests.support.advice import follow, printed
from tests.support.replies import stable
from tests.support.repos import numbered
from tests.train.stories import ci_finishes, config, one_repo, state


def written_commands():
    for file in sorted(Path(report.__file__).parent.rglob("*.py")):
        nodes = list(ast.walk(ast.parse(file.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in set(nodes) - docstrings:
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield from re.findall(r"`(/merge-train(?: [^`{]+)?)`", node.value)


def test_every_command_that_is_written_out_can_be_read():
    commands = {it.replace("<why>", "it is wanted") for it in written_commands()}
    assert len(commands) > 10
    scope = NameScope(channels=("CHANNEL", "beta"))
    assert [it for it in sorted(commands) if parse_comment(it, scope).problems] == []


def findings(report):
    return report.partition("## Findings")[2].partition("\n## ")[0].strip()


async def test_an_audits_advice_clears_its_findings_in_another_repository(world):
    vllm, b12x, _ = await world.project(files=FILES)
    a, b, c = ({f"{name}.py": numbered(name, l3="new")} for name in "abc")
    with world.unheard():
        for number in range(1, 7):
            await vllm.open_pull(f"A bystander with the number {number}")
        await land_on_beta(b12x, "Two files", a | b)
        await (await b12x.open_pull("One file", a, body="Twin: #1")).merge()
        await land_on_beta(b12x, "Turned down", c)
        twin = await b12x.by(world.contributor).open_pull("Its twin", c, body="Twin: #3")
        await twin.by(world.maintainer).review("Too slow.", "REQUEST_CHANGES")
        await twin.close()
        await land_on_beta(b12x, "Only for beta", {"d.py": "d\n"})
        before = await b12x.tip("beta")
        await land_on_beta(b12x, "Rewritten", {"e.py": "e\n"})
        await b12x.force_push("beta", before)
        again = await b12x.commit("beta", {"f.py": "e, in another form\n"}, "Written again")
    await world.sweep()
    issue = await audit_issue(world, vllm)
    found = findings(await audit_of(world, issue))
    assert found == snapshot("""\
**1 commit that no pull request explains.** Pushed straight to `beta`, and missing from `canonical`. `/merge-train port` in the audit's issue opens the twins.

- `b12x@<sha>` Written again: `f.py`

**1 pull request that a rewrite removed.** Merged into `beta`, but no longer there in full. Land each again, or say where it is, as in `/merge-train b12x#6 landed <commit>`.

- b12x#6 Rewritten

**1 change whose twin was rejected.** The twin was closed with changes requested, so porting from here skips the change. To try again, reopen the twin. If no twin is wanted, say so, as in `/merge-train b12x#3 twin none (why)`.

- b12x#3 Turned down: b12x#4 was rejected by maintainer

**1 change whose landed twin lacks a part of it.** Open a pull request for `canonical` with the rest, and name the change in its description, as in `Twin: b12x#1`. If the twins differ on purpose, say so, as in `/merge-train b12x#1 twin b12x#2 (adapted: why)`.

- b12x#1 Two files: `b.py`

**1 change with no pull request for `canonical`.** `/merge-train port` in the audit's issue opens the twins. Where none is wanted, say so, as in `/merge-train b12x#5 twin none (why)`.

- b12x#5 Only for beta: `d.py`\
""")
    advice = printed(found)
    advice.sort(key=lambda command: command.endswith(" port"))
    replies = [await follow(world, issue, command, commit=again) for command in advice]
    assert "Opened b12x#7, the twin of b12x#6 in canonical." in replies[-1]
    assert findings(await audit_of(world, issue)) == ""


@pytest.mark.parametrize("twin", ["Twin: #1", ""], ids=["with a twin", "with none"])
async def test_the_rest_of_a_partly_ported_change_lands_by_the_audits_plan(world, twin):
    vllm, _, _ = await world.project(config(required_checks="[]"), FILES)
    a, b = ({f"{name}.py": numbered(name, l3="new")} for name in "ab")
    await land_on_beta(vllm, "Two files", a | b)
    await (await vllm.open_pull("One file", a, body=twin)).merge()
    issue = await audit_issue(world, vllm)
    report = await audit_of(world, issue)
    if twin:
        assert "/merge-train port" not in printed(report), "It would find the twin, and stop."
        await vllm.open_pull("The rest", b, body=re.search("`(Twin: .*?)`", report)[1])
    else:
        await follow(world, issue, *printed(report))
    report = await comment_on(world, issue)
    copied = re.search(r"^````markdown\n(.*?)^````$", report, re.M | re.S)[1]
    await follow(world, await vllm.open_issue("The plan", copied), *printed(report))
    assert "No file differs." in await audit_of(world, issue)


def notes_of(comment):
    return [row.split(" | ")[-1][:-2] for row in stable(comment).splitlines() if "| app#" in row]


async def test_the_advice_for_a_failed_step_works_in_the_plans_issue(world):
    app = await one_repo(world)
    pull = await app.open_pull("Breaks CI", {"bad.txt": "x\n", "good.txt": "x\n"})
    issue = await open_plan(world, app, "prs: [#1]")
    await follow(world, issue, *printed(await kept(world, issue)))
    (notes,) = notes_of(await kept(world, issue))
    assert notes == snapshot(
        "`ci` failed on the test merge for app's `main`. Push a fix and comment `/merge-train run`, or `/merge-train retry` on app#1 if the failure was a flake."
    )
    after_a_fix, after_a_fluke = printed(notes)
    assert "Queued for" in await follow(world, issue, after_a_fluke)
    await pull.push({"bad.txt": None})
    await world.advance(5)
    await follow(world, issue, after_a_fix)
    assert await states(world, issue) == ["landed"]


async def test_the_advice_for_what_waits_works_on_it_and_in_an_issue(world):
    app = await one_repo(world)
    await app.open_pull("Needed")
    user = await app.open_pull("User", body="Depends-On: #1")
    issue = await open_plan(world, app, "prs: [#2]")
    reply = await follow(world, issue, "/merge-train run")
    status = await world.command(issue, "/merge-train status")
    assert printed(reply) == printed(status) == ["/merge-train add with-needs on app#2"]
    await follow(world, issue, *printed(status))
    assert await state(user) == "merged"


async def test_a_checks_advice_lifts_a_hold_and_lands_a_unit(world):
    app = await one_repo(world)
    await app.open_pull("Half")
    pull = await app.open_pull("Other half", body="Take-With: #1")
    await world.command(pull, "/merge-train hold too early")
    world.sandbox.ci.hold()
    advice = printed((await world.check(pull)).summary)
    assert sorted(advice) == ["/merge-train", "/merge-train unhold"]
    for command in advice:
        await follow(world, pull, command)
    assert printed(await world.status_comment(pull)) == ["/merge-train help"]
    await ci_finishes(world)
    assert await state(pull) == "merged"
