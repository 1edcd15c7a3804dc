import asyncio
import json
import os
import sys
from pathlib import Path

import pytest

from bot.work.doctor.diagnosis import examine
from tests.github.scripted import private_key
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
        "git settings data database key permissions events webhook installation config protection"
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
    assert fault.startswith("failed git:")


async def test_missing_permissions_and_events_are_named(world):
    app = world.sandbox.app
    app.permissions = app.permissions | {"workflows": "read"}
    app.events = [event for event in app.events if event != "merge_group"]
    world.sandbox.set_permissions(checks=None)
    permissions, events, installation = await faults(world)
    assert "lacks workflows (write)" in permissions
    assert "does not hear of merge group" in events
    assert "acme has not granted checks (write). Accept that: http" in installation


async def test_the_last_delivery_shows_a_wrong_secret_or_a_bot_that_is_down(world):
    repo = await ready_repo(world)
    world.sandbox.app.webhook_secret = "another"
    await repo.branch("one")
    (fault,) = await faults(world)
    assert "equal GITHUB_WEBHOOK_SECRET" in fault
    world.webhooks.lose()
    await repo.branch("two")
    (fault,) = await faults(world)
    assert "Start the bot" in fault


async def test_configs_are_judged_together(world):
    repos = "repos: {app: acme/app, old: acme/old, shy: acme/shy}\n"
    await ready_repo(world, config=f"{READY}{repos}channels: {{live: {{branches: {{app: prod}}}}}}")
    await (await ready_repo(world, "old", "project: acme/app")).update(name="new")
    await ready_repo(world, "shy", "version: 1\nmoed: report\n")
    unknown, not_joined, no_branch = await faults(world, "acme/new", "acme/none")
    assert "cannot reach acme/none" in unknown
    assert not_joined.startswith(f"warning config: acme/app: {CONFIG}:3:")
    assert no_branch.startswith("failed branch: acme/app has no branch prod")
    (broken,) = await faults(world, "acme/shy")
    assert broken.startswith(f"failed config: acme/shy: {CONFIG}:2: Unknown key `moed`")


async def test_protection_that_stops_the_train_or_ignores_the_rules_gets_a_cure(world):
    repo = await world.maintainer.create_repo("app")
    ruleset = await repo.add_ruleset("main", approvals=1)
    unset, barred, optional = await faults(world)
    assert unset.startswith("warning protection:")
    assert "\n    train:\n      required_checks:" in unset
    assert barred.startswith("failed protection:")
    assert "add the App to its bypass list" in barred
    assert "Make “merge-train / main” a required status check" in optional
    await repo.delete_ruleset(ruleset)
    checks, bypass = ["ci", "merge-train / main"], {world.sandbox.app.id: "always"}
    await repo.add_ruleset("main", approvals=1, checks=checks, bypass=bypass)
    assert await faults(world) == []
    await repo.add_ruleset("main", rules=["required_signatures", "deletion"], bypass=bypass)
    (stopped,) = await faults(world)
    assert stopped.startswith("failed protection:")
    assert 'may_bypass: ["required_signatures"]' in stopped
    await repo.commit("main", {CONFIG: "train: {may_bypass: required_signatures}\n"})
    (skipped,) = await faults(world)
    assert skipped.startswith("warning protection:")
    assert "the train skips the rule `required_signatures`" in skipped


async def test_rules_that_github_would_enforce_late_are_named(world):
    project = "repos: {app: acme/app, lib: acme/lib}\ntrain: {required_checks: [], landing: api}\n"
    app = await ready_repo(world, config=f"version: 1\n{project}")
    await ready_repo(world, "lib", "project: acme/app\n")
    await app.add_ruleset(rules=["required_signatures"], checks=["ci"], strict=True)
    behind, unjudged = await faults(world)
    assert "up to date" in behind
    assert "required_signatures" in unjudged
