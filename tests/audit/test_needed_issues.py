"""A need on an issue, from the audit through a port to a plan."""

from tests.audit.stories import FILES, audit_issue, audit_of
from tests.checks.reading import BLOCKED, PASSED, verdict
from tests.plans.stories import open_plan, states


async def test_a_merged_changes_issue_shows_in_the_audit_and_binds_its_twin_and_a_plan(world):
    vllm, _, _ = await world.project(files=FILES)
    licence = await vllm.open_issue("Choose a licence")
    pull = await vllm.open_pull("Publish", base="beta", body="Blocked by #1")
    await world.settle()
    await pull.merge()
    audit = await audit_issue(world, vllm)
    assert "vllm#1 (open)" in await audit_of(world, audit)

    await world.command(pull, "/merge-train port canonical")
    await world.settle()
    twin = await vllm.pull(4)
    assert await verdict(world, twin) == (BLOCKED, "Waits for issue vllm#1")
    plan = await open_plan(world, vllm, "channel: canonical\nprs: [#4]")
    assert await states(world, plan) == ["blocked"]

    await licence.close()
    assert (await verdict(world, twin))[0] == PASSED
    assert await states(world, plan) == ["not queued"]
    assert "vllm#1 (completed)" in await audit_of(world, audit)
