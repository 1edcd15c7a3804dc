from dataclasses import replace

import pytest

from bot.store.copies import pull_copies
from bot.work.refresh import pulls as reading
from bot.work.services import open_mirror, repo_api
from rules.keys import Branch, PullKey
from rules.pulls import Pull, PullState


async def test_a_pull_is_copied_and_followed_to_its_merge(world, copies, database_url):
    repo = await world.repo()
    base = await repo.tip()
    pull = await repo.by(world.contributor).open_pull("Feature", body="Depends-On: #7")
    await pull.label("beta")
    assert await copies.pull(pull) == Pull(
        PullKey(repo.id, 1),
        "Feature",
        "contributor",
        "Depends-On: #7",
        PullState.OPEN,
        await pull.head(),
        Branch(repo.id, "feature"),
        Branch(repo.id, "main"),
        base,
        labels=frozenset({"beta"}),
        seen_open=True,
    )
    merge = await pull.merge("squash")
    merged = await copies.pull(pull)
    assert (merged.state, merged.merge_commit) == (PullState.MERGED, merge)
    assert (await copies.tips(repo))["main"].commit == merge


async def test_only_what_changed_is_loaded_after_a_revision(world, copies):
    repo = await world.repo()
    await repo.open_pull("One")
    second = await repo.open_pull("Two")
    revision = (await copies.repository(repo)).revision
    await world.sweep()
    assert (await copies.repository(repo)).revision == revision
    await second.edit(title="Second")
    assert [each.title for each in await copies.pulls(repo, revision)] == ["Second"]


async def test_a_forks_main_is_not_ours_and_its_head_is_mirrored(world, copies):
    repo = await world.repo()
    pull = await repo.by(world.outsider).open_pull("Fix", {"a": "b"}, head="main", fork=True)
    copy = await copies.pull(pull)
    assert copy.head_branch == Branch(pull.source.id, "main") != copy.base
    assert (await copies.tips(repo))["main"].commit == await repo.tip() != copy.head
    mirror = open_mirror(
        world.services.mirrors,
        repo.id,
        repo_api(world.services.github, await copies.repository(repo)),
    )
    assert await mirror.resolve([copy.head]) == [copy.head]


async def test_a_merged_pull_is_never_ahead_of_its_base(world, copies):
    repo = await world.repo()
    pull = await repo.open_pull("Feature")
    await world.settle()
    world.webhooks.lose("push")
    merge = await pull.merge()
    assert (await copies.tips(repo))["main"].commit == merge


@pytest.mark.parametrize("merge_is_heard_first", [True, False])
async def test_a_description_is_frozen_when_it_merges(world, copies, merge_is_heard_first):
    repo = await world.repo()
    pull = await repo.open_pull("Feature", body="Take-With: #2")
    await world.settle()
    if not merge_is_heard_first:
        world.webhooks.lose("pull_request.closed")
    await pull.merge()
    await world.settle()
    await pull.edit(body="Nothing", title="Renamed")
    copy = await copies.pull(pull)
    assert (copy.title, copy.body) == ("Renamed", "Take-With: #2")


async def test_wiped_copies_come_back_with_their_frozen_descriptions(world, copies):
    repo = await world.repo()
    pull = await repo.open_pull("Feature", body="Take-With: #2")
    await pull.merge()
    before = await copies.pull(pull)
    await pull.edit(body="Nothing")
    await world.advance(3600)
    await (await repo.open_pull("Later")).close()
    await world.sweep()
    async with world.services.database.transaction() as connection:
        await connection.execute(pull_copies.pulls.delete())
    await world.sweep()
    assert await copies.pull(pull) == before


async def test_first_sight_takes_open_pulls_and_the_latest_closed(world, copies, monkeypatch):
    monkeypatch.setattr(reading, "CLOSED_AT_FIRST_SIGHT", 2)
    await world.stop()
    repo = await world.maintainer.create_repo("app")
    await repo.open_pull("Open")
    for title in ("Oldest", "Older", "Old"):
        world.sandbox.advance(200)
        world.clock.skip(200)
        await (await repo.open_pull(title)).close()
    await world.start()
    await world.settle()
    await world.sweep()
    assert [each.title for each in await copies.pulls(repo)] == ["Open", "Older", "Old"]


async def test_a_pull_fetched_on_demand_never_replaces_a_copy(world, copies, database_url):
    repo = await world.repo()
    copy = await copies.pull(await repo.open_pull("Fresh"))
    old = replace(copy, key=PullKey(repo.id, 9), state=PullState.CLOSED)
    async with world.services.database.transaction() as connection:
        stale = replace(copy, title="Stale")
        assert await pull_copies.store_fetched(connection, stale) == copy
        assert await pull_copies.store_fetched(connection, old) == old
    assert await copies.pulls(repo) == [copy, old]
