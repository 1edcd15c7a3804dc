"""Reads that lag behind a write."""

import pytest

from bot.sandbox import Refused


async def test_a_read_is_stale_so_many_times_and_only_for_the_app(sandbox, app):
    pull = await app.by(sandbox.contributor).open_pull("Change")
    reviews = f"{app.path}/pulls/{pull.number}/reviews"
    replica = sandbox.lag.reads("/reviews$", times=2)
    assert (await sandbox.as_app().get(reviews), replica.hits) == ([], 0)

    await pull.by(sandbox.maintainer).approve()

    assert len(await sandbox.maintainer.get(reviews)) == 1
    assert [len(await sandbox.as_app().get(reviews)) for _ in range(3)] == [0, 0, 1]
    assert [it.stale for it in sandbox.app_requests()] == [None, replica, replica, None]


async def test_a_read_after_a_merge_shows_it_unmerged_for_some_seconds(sandbox, app):
    sandbox.lag.reads(times=None, seconds=60, after="PUT .*/merge$")
    base = await app.tip()
    pull = (await app.open_pull("Change")).by(sandbox.as_app())

    commit = await pull.merge()

    assert [(await pull.get())["merged"] for _ in range(2)] == [False, False]
    assert await pull.repo.tip() == base
    listed = await sandbox.as_app().git(sandbox.hub.folder, "ls-remote", app.clone_url, "main")
    assert listed.split()[0] == commit
    sandbox.advance(61)
    assert ((await pull.get())["merged"], await pull.repo.tip()) == (True, commit)


async def test_what_is_newer_than_the_replica_is_not_found(sandbox, app):
    sandbox.lag.reads("/pulls/")
    pull = (await app.open_pull("Change")).by(sandbox.as_app())

    with pytest.raises(Refused, match="404"):
        await pull.get()
    assert (await pull.get())["title"] == "Change"
