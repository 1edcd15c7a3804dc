"""A description's rules are fixed when its pull request merges."""


async def test_an_unheard_edit_after_an_unheard_merge_changes_no_rule(world, copies):
    repo = await world.repo()
    early = await repo.open_pull("Early", body="first")
    late = await repo.open_pull("Late", body="first")
    await world.settle()
    with world.unheard():
        await early.edit(body="second")
        for pull in (early, late):
            await pull.merge()
        await world.advance(2)
        await late.edit(body="second")
    await world.sweep()
    assert [pull.body for pull in await copies.pulls(repo)] == ["second", "first"]
