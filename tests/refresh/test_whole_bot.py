"""The fetching lanes together with the rest of the bot."""

import pytest

from tests.support.world import USUAL_LANES


@pytest.fixture
def world_lanes():
    return USUAL_LANES


def asked(world):
    return [f"{each.method} {each.route}" for each in world.sandbox.app_requests()]


async def test_a_push_to_a_pull_takes_three_requests_and_one_to_a_branch_none(world):
    vllm, b12x, _ = await world.project()
    await b12x.open_pull("Provider")
    pull = await vllm.by(world.contributor).open_pull("Feature", body="Depends-On: b12x#1")
    await world.settle()
    world.sandbox.requests.clear()
    await pull.push({"more": "text"})
    assert (await world.check(pull)).conclusion == "action_required"
    assert asked(world) == [
        "GET /repos/{owner}/{repo}/pulls/{pull_number}",
        "GET /repos/{owner}/{repo}/issues/comments",
        "POST /repos/{owner}/{repo}/check-runs",
    ]
    world.sandbox.requests.clear()
    await vllm.commit("scratch", {"a": "b"})
    await world.settle()
    assert asked(world) == []


async def test_a_quiet_projects_sweep_spends_no_quota(world):
    vllm, b12x, _ = await world.project()
    await (await b12x.open_pull("Merged")).merge()
    pull = await vllm.open_pull("Open", base="beta", body="Depends-On: b12x#1")
    await pull.review("Fine")
    await world.command(pull, "/merge-train hold not yet")
    await vllm.open_issue("Bug")
    await world.settle()
    await world.sweep()
    world.sandbox.requests.clear()
    await world.sweep()
    requests = world.sandbox.app_requests()
    assert requests
    assert [str(each) for each in requests if each.status != 304] == []

    await world.advance(3600)
    await world.sweep()
    counted = [each for each in world.sandbox.requests if each.status != 304 and not each.is_git]
    assert [each.path.rpartition("/")[2] for each in counted] == ["access_tokens"]


async def test_a_repository_made_private_has_its_titles_taken_out_of_public_checks(world):
    vllm, b12x, _ = await world.project()
    await b12x.open_pull("Faster kernels")
    pull = await vllm.open_pull("Feature", body="Depends-On: b12x#1")
    assert "Faster kernels" in (await world.check(pull)).summary
    await b12x.update(private=True)
    assert "Faster kernels" not in str((await world.check(pull)).run["output"])
    assert "Faster kernels" not in await world.status_comment(pull)
