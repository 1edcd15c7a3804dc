"""`landing: auto` picks the way that will work, and GitHub's merges are checked."""

import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import AsyncMock

import pytest
from inline_snapshot import snapshot

from bot.work.train import lane
from rules.config.settings import MergeMethod, TrainSettings
from rules.train.protection import Protection, ProtectionRule, RequiredCheck, merge_requirements
from rules.train.workflow_triggers import untriggered_checks
from tests.support.replies import stable
from tests.support.world import CONFIG
from tests.train.fake_project import APP
from tests.train.stories import (
    add_ci,
    builds,
    ci_finishes,
    config,
    one_repo,
    queue,
    queue_at_once,
    state,
    subjects,
)

PULLS, SIGNED, UPDATE, SCANS = (
    (ProtectionRule(rule),)
    for rule in ("pull_request", "required_signatures", "update", "code_scanning")
)
DCO = Protection(frozenset([RequiredCheck("dco")]), checks_enforced=True)
SIGNATURES = Protection(barriers=SIGNED, unjudged=SIGNED)


@pytest.mark.parametrize(
    ("protection", "settings", "expected"),
    [
        (Protection(), {}, "push merge"),
        (DCO, {}, "push merge"),
        (Protection(up_to_date=True), {}, "push merge"),
        (Protection(readable=False), {"approvals": 1}, "push merge"),
        (Protection(barriers=PULLS), {}, "api merge"),
        (Protection(barriers=SCANS, unjudged=SCANS), {}, "api merge"),
        (DCO, {"pr_checks": ("dco",)}, "api merge"),
        (Protection(barriers=UPDATE), {}, "api merge may_not_push"),
        (Protection(barriers=(replace(UPDATE[0], binds_merges=False),)), {}, "api merge"),
        (SIGNATURES, {}, "api merge"),
        (SIGNATURES, {"method": MergeMethod.REBASE}, "api rebase method_barred"),
        (Protection(skipped=SIGNED), {}, "api squash"),
        (Protection(barriers=SIGNED, skipped_by_api=SIGNED), {}, "api squash"),
        (Protection(skipped=SIGNED), {"method": MergeMethod.MERGE}, "push merge rule_skipped"),
        (Protection(skipped=SIGNED, github_signs=False), {}, "push merge rule_skipped"),
        (Protection(skipped=SIGNED), {"may_bypass": ("required_signatures",)}, "push merge"),
        (Protection(skipped=SCANS), {}, "push merge rule_skipped"),
    ],
)
def test_the_way_and_the_method(protection, settings, expected):
    settings = TrainSettings(required_checks=(), **settings)
    found = merge_requirements(APP, settings, protection, tuple(MergeMethod))
    codes = (each.code for each in found.problems)
    assert " ".join(["api" if found.by_api else "push", found.method, *codes]) == expected


async def test_signatures_rule_out_what_github_does_not_sign_before_ci(world):
    app = await one_repo(world, method="rebase")
    await app.add_ruleset(rules=["required_signatures"])
    pull = await app.open_pull("It")
    assert stable(await world.command(pull, "/merge-train")) == snapshot("""\
app's `main` requires signed commits, and GitHub does not sign a rebase. Set `method` to `merge` or `squash` in `.github/merge-train.yml`.

Nothing was queued. Repeat the command once that is fixed.\
""")
    await app.commit("main", {CONFIG: config()})
    mate = await app.open_pull("Mate", body="Take-With: #1")
    assert stable(await world.command(mate, "/merge-train")) == snapshot("""\
app's `main` requires signed commits, and GitHub does not sign the merge commits in a combined pull request. Set `method` to `squash` in `.github/merge-train.yml`.

Nothing was queued. Repeat the command once that is fixed.\
""")
    await mate.edit(body="")
    await app.commit("main", {CONFIG: config(method="squash")})
    await queue(world, pull)
    assert (await state(pull), len(builds(world))) == ("merged", 1)


async def test_a_rule_that_comes_with_the_push_changes_the_way_and_drops_nobody(world):
    app = await one_repo(world, method="squash")
    pull = await app.open_pull("It")
    world.sandbox.ci.hold()
    await queue(world, pull)
    world.faults.before("POST /acme/app.git/git-receive-pack", lambda: app.protect(approvals=0))
    await ci_finishes(world)
    assert await state(pull) == "merged"


async def test_a_batch_lands_one_by_one_once_the_app_may_not_push(world):
    app = await one_repo(world, method="squash", slots=1)
    pulls = [await app.open_pull(title) for title in ("One", "Two")]
    world.sandbox.ci.hold()
    await queue_at_once(world, *pulls)
    await app.add_ruleset(approvals=0)
    await ci_finishes(world)
    assert [await state(each) for each in pulls] == ["merged", "merged"]


async def test_what_was_tested_for_the_api_is_pushed_once_the_app_may(world):
    app = await one_repo(world)
    ruleset = await app.add_ruleset(approvals=0)
    pulls = [await app.open_pull(title) for title in ("One", "Two")]
    world.sandbox.ci.hold()
    await queue(world, *pulls)
    world.sandbox.ci.pending[0].finish()
    await world.settle()
    await app.delete_ruleset(ruleset)
    await ci_finishes(world)
    assert (await state(pulls[1]), len(builds(world))) == ("merged", 2)
    assert len(world.sandbox.app_requests("PUT .*/merge")) == 1


async def test_a_pattern_for_committers_that_only_github_meets_chooses_the_api(world):
    app = await one_repo(world, method="squash")
    pattern = {"operator": "regex", "pattern": "@corp.example$|^noreply@github.com$"}
    await app.add_ruleset(rules={"committer_email_pattern": pattern})
    pull = await app.open_pull("It")
    await queue(world, pull)
    assert await state(pull) == "merged"


@pytest.mark.parametrize("noticed", [True, False], ids=["at the start", "just before the merge"])
async def test_the_api_gets_its_message_though_the_mirror_is_lost(world, monkeypatch, noticed):
    app = await one_repo(world, landing="api", method="squash")
    pull = await app.open_pull("Frist")
    await pull.push({"more.txt": "x\n"})
    world.sandbox.ci.hold()
    await queue(world, pull)
    await pull.edit(title="First")  # Its new commit is on no branch.
    await world.settle()
    await world.stop()
    shutil.rmtree(Path(world.env["MERGE_TRAIN_DATA"]) / "mirrors")
    if not noticed:
        monkeypatch.setattr(lane, "rebuild_lost_commits", AsyncMock())
    await world.start()
    await ci_finishes(world)
    assert (await subjects(app), len(builds(world))) == (["First (#1)"], 1 if noticed else 2)
    assert "Merge-Train: #1" in (await app.log())[0]["commit"]["message"]


async def test_a_merge_onto_another_commit_stops_the_channel_though_its_tree_is_right(world):
    app = await one_repo(world, {"a.txt": "a\n"}, landing="api", method="rebase")
    fine, raced = await app.open_pull("Fine"), await app.open_pull("Raced")
    await fine.push({"more.txt": "x\n"}, "More")
    await queue(world, fine)
    world.faults.before(r"PUT .*/merge$", lambda: app.commit("main", {"a.txt": "a\n"}, "Empty"))
    await queue(world, raced)
    assert stable(await world.reply(raced)) == snapshot(
        "🚨 **The train has stopped.** GitHub merged app#2 as `<sha>`, with the tested tree but not onto the tested commit: someone moved app's `main` in that moment, and the merge may have undone what they did. Look at its history, then comment `/merge-train unfreeze`."
    )


async def test_each_member_lands_by_its_own_method_unless_that_is_barred(world):
    add_ci(world)
    policy = "policies: [{when: {paths: %s/}, method: %s}]\n"
    app = await world.repo(config=config(slots=1) + policy % ("docs", "squash"))
    docs, code = await app.open_pull("Docs", {"docs/a": "a\n"}), await app.open_pull("Code")
    await app.update(allow_squash_merge=False)
    await world.sweep()
    world.sandbox.ci.hold()
    await world.command(docs, "/merge-train")
    assert stable(await world.status_comment(docs) or "") == snapshot("""\
**merge-train:** this is queued. The train cannot land it.

**Train:** queued, and waiting.

A policy gives app#1 the method `squash`, and app's `main` allows `merge` or `rebase`. Change the policy in `.github/merge-train.yml`, or allow that method.

- ▫️ **The policy on line 4 lands it by squash**

`/merge-train help`\
""")
    await app.update(allow_squash_merge=True)
    await world.sweep()
    await queue(world, docs, code)
    await ci_finishes(world)
    assert await subjects(app) == ["Docs (#1)", "Merge pull request #2"]
    assert "**Landed**" in await world.reply(docs)


@pytest.mark.parametrize(
    ("on", "job", "lacks"),
    [
        ("pull_request", "ci: {}", True),
        ("{push: {branches: [main]}, merge_group: }", "x: {name: ci}", True),
        ("{push: {branches: ['*', 'merge-train/*']}}", "ci: {}", True),
        ("{push: {branches: ['**', '!merge-train/**']}}", "ci: {}", True),
        ("{push: {branches-ignore: 'merge-**'}}", "ci: {}", True),
        ("{push: {tags: [v*]}}", "ci: {}", True),
        ("[push, pull_request]", "ci: {}", False),
        ("{push: {paths: [src]}}", "ci: {}", False),
        ("{push: {branches: [main, 'merge-train/**']}}", "ci: {}", False),
        ("{push: {branches: ['merge-train/main/[0-9]+']}}", "ci: {}", False),
        ("{push: {branches-ignore: [wip]}}", "ci: {}", False),
        ("workflow_run", "ci: {}", False),
        ("workflow_call", "ci: {}", False),
        ("pull_request", "other: {}", False),
        ("[unclosed", "ci: {}", False),
    ],
)
def test_a_check_lacks_its_trigger_only_where_the_workflows_leave_no_doubt(on, job, lacks):
    files = {"ci.yml": f"on: {on}\njobs:\n  {job}\n".encode()}
    for check in ("ci", "ci (3.12)", "ci / called"):
        assert untriggered_checks(files, [check], "merge-train/main/1") == (
            {check: "ci.yml"} if lacks else {}
        )
    files["other.yml"] = b"on: push\njobs:\n  x:\n    name: ${{ matrix.name }}\n"
    assert not untriggered_checks(files, ["ci"], "merge-train/main/1")


async def test_a_new_user_goes_from_a_label_to_merged_with_no_config_and_no_bypass(world):
    path, workflow = ".github/workflows/ci.yml", "on:\n  pull_request:\n%sjobs:\n  ci: {}\n"
    job = add_ci(world, on=["pull_request"], branches=["main"])
    settings = {"allow_merge_commit": False, "allow_rebase_merge": False}
    app = await world.repo("app", {path: workflow % ""}, delete_branch_on_merge=True, **settings)
    await app.add_ruleset(approvals=1, checks=["ci"])
    issue = await app.open_issue("Broken")
    pull = await app.by(world.contributor).open_pull("Fix it", body="Fixes #1")
    await world.settle()
    await pull.by(world.maintainer).label("merge-train")
    await world.settle()
    assert list(map(stable, world.take_replies())) == snapshot(
        [
            """\
Queued for `main`:

- app#2 “Fix it” at `<sha>`

To cancel, remove the label `merge-train`.\
""",
            """\
**Still queued, but it cannot go on.** The train waits for `ci` on a `merge-train/**` branch, where no workflow starts it. Add this trigger to `.github/workflows/ci.yml`, beside the existing ones:

```yaml
on:
  push:
    branches: ["merge-train/**"]
```

Once that is on app's `main`, this goes on by itself.\
""",
        ]
    )

    await pull.by(world.maintainer).approve()
    await world.settle()
    job.on, job.branches = ["pull_request", "push"], ["main", "merge-train/**"]
    await app.commit("main", {path: workflow % '  push:\n    branches: ["merge-train/**"]\n'}, "CI")
    await world.settle()
    assert (await state(pull), (await issue.get())["state"]) == ("merged", "closed")
    assert await subjects(app) == ["CI", "Fix it (#2)"]
    assert (list(await app.branches()), (await pull.get())["labels"]) == (["main"], [])
