import asyncio
import json
import os
import sys
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from bot.work.doctor.diagnosis import examine
from tests.github.scripted import private_key
from tests.support.replies import stable
from tests.support.world import CONFIG

READY = "version: 1\ntrain: {required_checks: [ci]}\n"


@pytest.fixture
def world_lanes():
    return {}


async def faults(world, *names, **settings):
    """What is not fine, as `level check: message`."""
    await world.sandbox.delivered()
    found = [each async for each in examine(world.env | settings, names)]
    return [f"{it.level} {it.check}: {it.message}" for it in found if it.level != "ok"]


async def ready_repo(world, name="app", config=READY):
    repo = await world.maintainer.create_repo(name, {CONFIG: config})
    await repo.protect("main", checks=["merge-train / main"])
    return repo


async def run_doctor(world, *arguments):
    await world.sandbox.delivered()
    process = await asyncio.create_subprocess_exec(
        *[sys.executable, "-m", "bot", "doctor", *arguments],
        env={"PATH": os.environ["PATH"], **world.env},
        cwd=Path(__file__).parents[2],
        stdout=asyncio.subprocess.PIPE,
    )
    said, _ = await process.communicate()
    return process.returncode, said.decode()


async def test_a_sound_installation_passes_and_nothing_is_written(world):
    await ready_repo(world)
    status, said = await run_doctor(world, f"{world.sandbox.url}/acme/app.git")
    assert (status, said.splitlines()[-1]) == (0, "All is well.")
    assert " ".join(line.split()[1] for line in said.splitlines() if line.startswith("ok")) == (
        "git settings data database key permissions events webhook installation config landing"
    )
    assert all("access_tokens" in each.path for each in world.sandbox.app_requests("^[^G]"))


async def test_a_failure_gives_status_1(world):
    world.sandbox.uninstall()
    status, said = await run_doctor(world, "--json")
    report = json.loads(said)
    assert (status, report["healthy"]) == (1, False)
    assert report["checks"][-1]["message"].endswith("/apps/merge-train/installations/new")


async def test_each_setting_is_tried(world, tmp_path, monkeypatch):
    await ready_repo(world)
    (tmp_path / "file").write_text("no database" * 100)
    wrong_key = {"GITHUB_PRIVATE_KEY_FILE": "", "GITHUB_PRIVATE_KEY": private_key()}
    for settings, start in [
        ({"GITHUB_APP_ID": ""}, "failed settings: GITHUB_APP_ID is not set"),
        ({"GITHUB_APP_ID": "", "GITHUB_WEBHOOK_SECRET": ""}, "failed settings: All are unset"),
        (wrong_key, "failed key: GitHub refuses GITHUB_APP_ID"),
        ({"MERGE_TRAIN_DATA": f"{tmp_path}/file/data"}, "failed data: MERGE_TRAIN_DATA"),
        ({"DATABASE_URL": f"sqlite:///{tmp_path}/file"}, "failed database: The database at"),
    ]:
        (fault,) = await faults(world, **settings)
        assert fault.startswith(start)
    monkeypatch.setenv("PATH", str(tmp_path))
    (fault,) = await faults(world)
    assert stable(fault) == snapshot(
        "failed git: git was not found. Install git 2.39 or newer, and put it on PATH."
    )


async def test_missing_permissions_and_events_are_named(world):
    app = world.sandbox.app
    app.permissions = app.permissions | {"workflows": "read"}
    app.events = [event for event in app.events if event != "merge_group"]
    world.sandbox.set_permissions(checks=None)
    permissions, events, installation = await faults(world)
    assert stable(permissions) == snapshot(
        "failed permissions: The App lacks workflows (write). Add that under “Permissions & events” in the App's settings, then accept the change on each installation."
    )
    assert stable(events) == snapshot(
        "failed events: The App is not subscribed to these events: merge group. Select them under “Permissions & events” in the App's settings."
    )
    assert stable(installation) == snapshot(
        "failed installation: acme has not granted checks (write). Accept that: <url>/settings/installations/5000000006"
    )


async def test_the_last_delivery_shows_a_wrong_secret_or_a_bot_that_is_down(world):
    repo = await ready_repo(world)
    world.sandbox.app.webhook_secret = "another"
    await repo.branch("one")
    (fault,) = await faults(world)
    assert stable(fault) == snapshot(
        "failed webhook: The bot refused the last delivery. Make the secret on the App's settings page equal GITHUB_WEBHOOK_SECRET, then redeliver it under “Advanced”."
    )
    world.webhooks.lose()
    await repo.branch("two")
    (fault,) = await faults(world)
    assert stable(fault) == snapshot(
        "failed webhook: The last delivery did not get through (failed to connect to host). Start the bot, see that GitHub can reach <url>/webhook, then redeliver it under “Advanced” in the App's settings."
    )


async def test_configs_are_judged_together(world):
    repos = "repos: {app: acme/app, old: acme/old, shy: acme/shy}\n"
    await ready_repo(world, config=f"{READY}{repos}channels: {{live: {{branches: {{app: prod}}}}}}")
    await (await ready_repo(world, "old", "project: acme/app")).update(name="new")
    await ready_repo(world, "shy", "version: 1\nmoed: report\n")
    unknown, not_joined, no_branch = await faults(world, "acme/new", "acme/none")
    assert stable(unknown) == snapshot(
        "failed config: The App cannot reach acme/none. Write it as owner/name, and add it to an installation."
    )
    assert stable(not_joined) == snapshot(
        "warning config: acme/app: .github/merge-train.yml:3: `acme/shy` has not joined this project. Commit `.github/merge-train.yml` to its default branch, with the line `project: acme/app`."
    )
    assert stable(no_branch) == snapshot(
        "failed branch: acme/app has no branch prod. Push it, or correct `channels:`."
    )
    (broken,) = await faults(world, "acme/shy")
    assert stable(broken) == snapshot(
        "failed config: acme/shy: .github/merge-train.yml:2: Unknown key `moed`. Did you mean `mode`?"
    )


async def test_protection_that_stops_the_train_or_ignores_the_rules_gets_a_fix(world):
    repo = await world.maintainer.create_repo("app", {CONFIG: "train: {landing: push}\n"})
    ruleset = await repo.add_ruleset("main", approvals=1)
    unset, barred, optional = await faults(world)
    assert stable(unset) == snapshot("""\
warning protection: Branch protection requires no check on app's `main`, so the train does not know what must pass. Name the checks in `.github/merge-train.yml`, in a pull request for the default branch:
    train:
      required_checks: [ci]   # or [] if there is no CI\
""")
    assert stable(barred) == snapshot("""\
failed protection: The App may not move app's `main`.

- The ruleset `Rules 1 for main` requires a pull request: add the App to its bypass list, with “Always allow”.

Or leave protection as it is, and take `landing: push` out of `.github/merge-train.yml`.\
""")
    assert stable(optional) == snapshot(
        "warning protection: On main of acme/app, the merge button ignores the rules. Make “merge-train / main” a required status check there."
    )
    await repo.delete_ruleset(ruleset)
    checks, bypass = ["ci", "merge-train / main"], {world.sandbox.app.id: "always"}
    await repo.add_ruleset("main", approvals=1, checks=checks, bypass=bypass)
    assert await faults(world) == []
    await repo.add_ruleset("main", rules=["required_signatures", "deletion"], bypass=bypass)
    (stopped,) = await faults(world)
    assert stable(stopped) == snapshot("""\
failed protection: A landing on app's `main` would skip what the App can bypass and the train cannot judge.

- `required_signatures`, in the ruleset `Rules 2 for main`

Move that to a ruleset which the App cannot bypass. Or, if landings need not meet it, say so in `.github/merge-train.yml`:
    train:
      may_bypass: ["required_signatures"]\
""")
    await repo.commit("main", {CONFIG: "train: {may_bypass: required_signatures}\n"})
    (skipped,) = await faults(world)
    assert stable(skipped) == snapshot(
        "warning protection: On main of acme/app, the train skips the rule `required_signatures` of the ruleset “Rules 2 for main”, as `may_bypass` allows. If the rule must hold, move it to a ruleset with no bypass."
    )


async def test_scopes_that_have_no_effect_are_named(world):
    scoped = "scopes: {docs: docs/}, sign_offs: gpu"
    await ready_repo(world, config=f"train: {{required_checks: [], {scoped}}}\n")
    assert [stable(it) for it in await faults(world)] == snapshot(
        [
            "warning protection: `scopes` has no effect on main of acme/app, as a sign-off is for one tree. Remove `sign_offs` or `scopes`.",
        ]
    )


async def test_rules_that_github_would_enforce_late_are_named(world):
    project = "repos: {app: acme/app, lib: acme/lib}\ntrain: {required_checks: [], landing: api}\n"
    app = await ready_repo(world, config=f"version: 1\n{project}")
    await ready_repo(world, "lib", "project: acme/app\n")
    await app.add_ruleset(rules=["required_signatures"], checks=["ci"], strict=True)
    behind, unjudged = await faults(world)
    assert stable(behind) == snapshot(
        "warning protection: main of acme/app takes only pull requests that are up to date, so each landing through the API makes the others wait for an update. Turn that off: the train tests each change on the tip."
    )
    assert stable(unjudged) == snapshot(
        "warning protection: GitHub could refuse the merge into app's `main` after another repository has moved. Only it can judge `required_signatures` in the ruleset `Rules 1 for main`, and it does not tell while the bot's required check is blocked, as a unit's is. Merge the unit by hand, or let the App bypass that ruleset, and list the rule under `may_bypass`."
    )


async def test_it_says_which_way_each_branch_gets_and_why(world):
    await world.maintainer.create_repo("open", allow_merge_commit=False)
    await (await ready_repo(world, "reviewed")).add_ruleset(approvals=1)
    await ready_repo(world, "chosen", "train: {landing: api, method: rebase}\n")
    await world.sandbox.delivered()
    assert [it.message async for it in examine(world.env, []) if it.check == "landing"] == snapshot(
        [
            "Pull requests land on main of acme/chosen with the method `rebase`, through GitHub's API, as the config says `landing: api`. They show as Merged, and land one at a time. GitHub does not sign a rebase.",
            "Pull requests land on main of acme/open with the method `squash`, by a push, as no rule stops the App from pushing. After a squash they show as Closed; `landing: api` makes them show as Merged.",
            "Pull requests land on main of acme/reviewed with the method `merge`, through GitHub's API, as protection requires a pull request. They show as Merged, and land one at a time.",
        ]
    )
