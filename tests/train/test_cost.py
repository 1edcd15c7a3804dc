"""What a landing takes of GitHub's limit on creations."""

from tests.train.stories import ci_finishes, one_repo, queue, state


async def test_a_landing_creates_only_what_someone_reads(world):
    pull = await (await one_repo(world)).open_pull("It")
    await world.settle()
    world.sandbox.ci.hold()
    world.sandbox.requests.clear()
    await queue(world, pull)
    await ci_finishes(world)
    assert await state(pull) == "merged"
    created = [each.path.rpartition("/")[2] for each in world.sandbox.app_requests("^POST")]
    assert sorted(created) == ["check-runs", "comments", "comments"]
