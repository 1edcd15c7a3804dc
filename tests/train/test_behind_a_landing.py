"""A candidate whose share of one repository has landed, with the candidate ahead of it."""

from tests.train.stories import (
    add_ci,
    builds,
    ci_finishes,
    config,
    queue,
    state,
    two_repos,
)


async def offer_and_use(world, **train):
    app, lib = await two_repos(world, **train)
    offer = await lib.open_pull("Offer it")
    return offer, await app.open_pull("Use it", body="Depends-On: lib#1")


async def first_candidate_passes(world):
    await world.settle()
    for build in builds(world):
        if build.branch.endswith("/1"):
            build.finish()
    await world.settle()


async def test_it_is_kept_while_the_copies_do_not_yet_show_the_landing(world):
    offer, use = await offer_and_use(world)
    world.sandbox.ci.hold()
    await queue(world, offer, use)
    refresh = world.lanes["refresh"]

    async def stop_refreshing():
        del world.lanes["refresh"]

    world.faults.before("POST /acme/lib.git/git-receive-pack", stop_refreshing)
    await first_candidate_passes(world)
    assert await state(offer) == "merged"
    world.lanes["refresh"] = refresh
    await world.sweep()
    await ci_finishes(world)
    assert await state(use) == "merged"
    assert len(builds(world, "app")) == 1


async def test_it_is_signed_by_someone_who_may_write_where_it_has_yet_to_land(world):
    offer, use = await offer_and_use(world, sign_offs="[gpu]")
    await use.repo.grant(world.contributor)
    await queue(world, offer, use)
    await world.command(offer, "/merge-train sign-off gpu", by=world.maintainer)
    assert [await state(offer), await state(use)] == ["merged", "open"]
    reply = await world.command(use, "/merge-train sign-off gpu", by=world.contributor)
    assert "is signed off for `merge-train/main/2`" in reply
    assert await state(use) == "merged"


async def test_it_is_pushed_though_an_outage_kept_it_back_until_then(world):
    offer, use = await offer_and_use(world)
    world.sandbox.ci.hold()
    world.allow_errors()
    world.faults.fail("POST /acme/app.git/git-receive-pack", 500, times=None)
    await queue(world, offer, use)
    await first_candidate_passes(world)
    await world.advance(10)
    assert (await state(offer), builds(world, "app")) == ("merged", [])
    await world.recover()
    await ci_finishes(world)
    assert await state(use) == "merged"


async def test_its_verdict_is_read_though_the_branch_of_what_has_landed_is_gone(world):
    add_ci(world)
    channel = "channels: {next: {branches: {app: main, lib: next}}}\n"
    lib = await world.repo("lib", config="project: acme/app\n")
    await lib.branch("next")
    repos = "version: 1\nrepos: {app: acme/app, lib: acme/lib}\n"
    app = await world.repo("app", config=repos + channel + config())
    await lib.open_pull("Offer it", base="next")
    use = await app.open_pull("Use it", body="Take-With: lib#1")
    other = await app.open_pull("Other")
    world.sandbox.ci.hold()
    await queue(world, use, other)
    await first_candidate_passes(world)
    await lib.delete_branch("next")
    await ci_finishes(world)
    assert [await state(use), await state(other)] == ["merged", "merged"]
