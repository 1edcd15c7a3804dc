"""An earlier pass stands in for a run only while it would be a pass today."""

from tests.support.world import CONFIG
from tests.train.stories import add_ci, builds, config, one_repo, queue, state, two_repos


async def tried(world, repo):
    pull = await repo.open_pull("It")
    await world.command(pull, "/merge-train try")
    assert "The trial passed" in await world.reply(pull)
    return pull


async def is_tested_again_and_dropped(world, pull):
    await queue(world, pull)
    assert await state(pull) == "open"
    assert builds(world)[-1].branch != builds(world)[0].branch
    assert "`ci`" in await world.reply(pull)


async def test_a_pass_is_not_reused_once_its_job_has_been_run_again_and_failed(world):
    pull = await tried(world, await one_repo(world))
    world.sandbox.ci.jobs[0].judge = lambda _: False
    builds(world)[0].rerun()
    await is_tested_again_and_dropped(world, pull)


async def test_a_pass_is_not_reused_once_its_check_may_no_longer_be_skipped(world):
    app, lib = await two_repos(world, may_skip="[ci]")
    world.sandbox.ci.jobs[0].judge = lambda _: "skipped"
    pull = await tried(world, lib)
    stricter = (await app.read(CONFIG)).replace("  may_skip: [ci]\n", "")
    await app.commit("main", {CONFIG: stricter})
    await is_tested_again_and_dropped(world, pull)


async def test_a_pass_is_not_reused_once_its_check_must_come_from_another_app(world):
    add_ci(world, kind="check")
    app = await world.repo("app", config="version: 1\n" + config())
    pull = await tried(world, app)
    ruleset = await app.add_ruleset(bypass={world.sandbox.app.id: "always"})
    check = {"context": "ci", "integration_id": world.sandbox.ci.app("actions").id}
    required = {"strict_required_status_checks_policy": False, "required_status_checks": [check]}
    rule = {"type": "required_status_checks", "parameters": required}
    await app.request("PUT", f"/rulesets/{ruleset}", {"rules": [rule]})
    await world.sweep()
    await queue(world, pull)
    assert (await state(pull), len(builds(world))) == ("open", 2)


async def test_a_candidate_that_is_pushed_for_a_sign_off_is_judged_by_its_own_run(world):
    pull = await tried(world, await one_repo(world, sign_offs="[gpu]"))
    world.sandbox.ci.jobs[0].judge = lambda _: False
    await is_tested_again_and_dropped(world, pull)


async def test_a_pass_is_not_reused_once_github_has_dropped_its_commit(world):
    pull = await tried(world, await one_repo(world))
    await world.advance(1)  # So that the same tree gets another commit.
    world.faults.fail(f"/commits/{builds(world)[0].sha}/check-runs", 422, times=None)
    await queue(world, pull)
    assert (await state(pull), len(builds(world))) == ("merged", 2)
