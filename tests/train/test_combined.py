"""A combined pull request's head is the candidate's own commit, never its squash for CI."""

from tests.train.stories import one_repo, queue
from tests.train.test_attributes import LOG, UNION, entry


async def test_a_union_of_several_commits_is_rebased_through_the_api(world):
    app = await one_repo(world, UNION, landing="api", method="rebase")
    pull = await app.open_pull("Two", entry("Two"))
    await pull.push({"more.py": "more\n"}, "More")
    await app.commit("main", entry("One"), "One")
    await queue(world, pull)
    await world.advance(61)
    assert [it for it in world.take_replies() if "**Landed**" not in it] == []
    assert await app.read("CHANGES.md") == LOG % "- One\n- Two\n"
