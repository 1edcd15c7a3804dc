import asyncio
import re
from pathlib import Path

from tests.train.stories import one_repo, queue


async def lock_of(world, repo):
    await world.settle()
    world.take_replies()  # That a squashed or rebased pull request is closed.
    run = await repo.check("main", "merge-train lock")
    Path("lock.json").write_text(
        re.search(r"```json\n(.*)```", run["output"]["text"], re.DOTALL)[1]
    )
    return run


async def test_a_landing_records_a_lock_that_verifies_and_status_links_it(world, merge_train):
    app = await one_repo(world)
    pull = await app.open_pull("A change")
    await queue(world, pull)
    run = await lock_of(world, app)
    ran = await asyncio.to_thread(
        merge_train, "verify", "lock.json", "--repo", app.clone_url, "--json"
    )
    assert ran.status == 0
    assert [(step["pr"], step["head"]) for step in ran.json["steps"]] == [(1, await pull.head())]
    for thread in (pull, await app.open_issue("Where are we?")):
        reply = await world.command(thread, "/merge-train status")
        assert f"[integration.lock.json]({run['html_url']})" in reply


async def test_the_lock_of_a_child_of_a_squashed_parent_verifies(world, merge_train):
    app = await one_repo(world, method="squash")
    parent = await app.open_pull("Parent", {"one": "1\n", "two": "2\n"})
    child = await app.open_pull("Child", {"one": None, "two": "edited\n"}, base=parent.branch)
    for pull in (parent, child):
        await queue(world, pull)
    await lock_of(world, app)
    ran = await asyncio.to_thread(
        merge_train, "verify", "lock.json", "--repo", app.clone_url, "--json"
    )
    assert (ran.status, [step["pr"] for step in ran.json["steps"]]) == (0, [2])


async def test_a_lock_is_shown_once_though_githubs_answer_is_lost(world):
    app = await one_repo(world)
    publish = world.lanes.pop("locks")
    await world.restart()
    await queue(world, await app.open_pull("A change"))
    await world.settle()
    world.allow_errors()
    fault = world.faults.fail(r"POST .*/check-runs", 502, after_effect=True)
    world.lanes["locks"] = publish
    await world.restart()
    await world.recover()
    runs = await app.request(
        "GET", "/commits/main/check-runs", check_name="merge-train lock", filter="all"
    )
    assert (fault.hits, runs["total_count"]) == (1, 1)
