"""What a landing leaves behind it: candidates that it held a share of, and units that needed it."""

from contextlib import asynccontextmanager

from inline_snapshot import snapshot

from bot.sandbox.driver import Special
from tests.support.replies import stable
from tests.train.stories import (
    CANDIDATES,
    add_ci,
    builds,
    ci_finishes,
    config,
    one_repo,
    queue,
    state,
    subjects,
    two_repos,
    updates,
)


async def offer_and_use(world, **train):
    app, lib = await two_repos(world, **train)
    offer = await lib.open_pull("Offer it")
    return offer, await app.open_pull("Use it", body="Depends-On: lib#1")


async def candidate_ends(world, number):
    await world.settle()
    for build in builds(world):
        if build.branch.endswith(f"/{number}"):
            build.finish()
    await world.settle()


@asynccontextmanager
async def lagging(world, lane, repo):
    """The lane starts no run from the next push to the repository until the end of the block."""
    stopped = world.lanes[lane]

    async def stop():
        del world.lanes[lane]

    world.faults.before(f"POST /acme/{repo}.git/git-receive-pack", stop)
    yield
    world.lanes[lane] = stopped
    await world.sweep()


async def test_a_unit_keeps_its_place_while_the_copies_do_not_yet_show_its_need(world):
    offer, use = await offer_and_use(world, slots=1)
    later = await use.repo.open_pull("Later")
    world.sandbox.ci.hold()
    await queue(world, offer, use, later)
    assert builds(world, "app") == []
    async with lagging(world, "refresh", "lib"):
        await candidate_ends(world, 1)
        assert await state(offer) == "merged"
    await ci_finishes(world)
    assert [each.split()[3] for each in await subjects(use.repo)] == ["#1", "#2"]


async def test_a_candidate_is_kept_where_only_the_record_shows_its_need(world):
    app = await one_repo(world, method="squash")
    parent = await app.open_pull("Parent", {"a.txt": "a\n"})
    child = await app.open_pull("Child", {"b.txt": "b\n"}, base=parent.branch)
    dependent = await app.open_pull("Dependent", body="Depends-On: #2")
    await parent.push({"a.txt": "changed after the child was made\n"})
    await queue(world, parent)
    world.sandbox.ci.hold()
    await queue(world, child, dependent)
    async with lagging(world, "train", "app"):
        await candidate_ends(world, 2)
        world.allow_errors()
        world.faults.fail("GET /repos/acme/app/pulls/2$", 500, times=None)
    await world.recover()
    await ci_finishes(world)
    assert ["**Landed**" in reply for reply in world.take_replies()] == [True] * 3
    assert len(builds(world)) == 3


async def test_candidates_are_pushed_through_an_outage_where_a_need_has_landed(world):
    offer, use = await offer_and_use(world)
    world.sandbox.ci.hold()
    await queue(world, offer, use)
    world.allow_errors()

    async def begin_outage():
        world.faults.fail("GET /repos/acme/lib/", 500, times=None)

    world.faults.before("POST /acme/lib.git/git-receive-pack", begin_outage)
    await candidate_ends(world, 1)
    later = await use.repo.open_pull("Later")
    await later.comment("/merge-train")
    await world.advance(61)  # A command waits that long for older ones that cannot be listed.
    assert (await world.reply(later)).startswith("Queued for")
    await world.advance(10)
    assert [each.branch for each in builds(world, "app")] == [
        "merge-train/main/2",
        "merge-train/main/3",
    ]
    await world.recover()


async def test_a_tree_has_not_passed_because_one_built_on_it_has_landed(world):
    world.sandbox.ci.add("ci", lambda build: "fix.txt" in build.files, branches=[CANDIDATES])
    app = await world.repo("app", config="version: 1\n" + config())
    first = await app.open_pull("First", {"a.txt": "a\n"})
    fix = await app.open_pull("Fix", {"fix.txt": "m\n"})
    world.sandbox.ci.hold()
    await queue(world, first, fix)
    await world.stop()  # So that it learns at once that the first failed and the second passed.
    for build in builds(world):
        build.finish()
    await world.start()
    await world.settle()
    assert [await state(first), await state(fix)] == ["merged", "merged"]
    undo = await app.open_pull("Back to the first tree", {"fix.txt": None})
    await queue(world, undo)
    await ci_finishes(world)
    assert await state(undo) == "open"
    assert "`ci`" in await world.reply(undo)


async def test_a_unit_waits_again_if_its_need_is_rewound_before_the_copies_show_it(world):
    offer, use = await offer_and_use(world)
    before = await offer.repo.tip()
    world.faults.miss_indirect_merges = True  # The need stays open, as if it had yet to land.
    world.sandbox.ci.hold()
    await queue(world, offer, use)
    async with lagging(world, "refresh", "lib"):
        await candidate_ends(world, 1)
        await offer.repo.commit("main", {"instead.txt": "x\n"}, start=before)
    world.sandbox.ci.jobs[0].judge = lambda _: False
    await ci_finishes(world)
    assert await updates(use.repo) == []
    assert "must land first" in await world.status_comment(use)


async def test_nothing_is_pushed_for_a_unit_that_pins_a_need_which_was_just_squashed(world):
    app, lib = await two_repos(world, method="squash")
    offer = await lib.open_pull("Offer it")
    pin = {"vendor/lib": Special("160000", await offer.head())}
    use = await app.open_pull("Use it", pin, body="Depends-On: lib#1")
    world.sandbox.ci.hold()
    await queue(world, offer, use)
    async with lagging(world, "refresh", "lib"):
        await candidate_ends(world, 1)
    assert "**Landed**" in await world.reply(offer)
    assert builds(world, "app") == []


async def test_a_candidate_is_signed_by_someone_who_may_write_where_it_has_yet_to_land(world):
    offer, use = await offer_and_use(world, sign_offs="[gpu]")
    await use.repo.grant(world.outsider)
    await queue(world, offer, use)
    assert "A sign-off is due" in await world.reply(offer)
    assert "A sign-off is due" in await world.reply(use)
    await world.command(offer, "/merge-train sign-off gpu", by=world.maintainer)
    assert [await state(offer), await state(use)] == ["merged", "open"]
    reply = await world.command(use, "/merge-train sign-off gpu", by=world.outsider)
    assert stable(reply) == snapshot(
        "`gpu` is signed off for `merge-train/main/2`: app@<sha> (tree `<sha>`). If what is to land changes, it needs a new sign-off."
    )
    assert await state(use) == "merged"


async def test_a_candidate_is_pushed_though_an_outage_kept_it_back_until_then(world):
    offer, use = await offer_and_use(world)
    world.sandbox.ci.hold()
    world.allow_errors()
    world.faults.fail("POST /acme/app.git/git-receive-pack", 500, times=None)
    await queue(world, offer, use)
    await candidate_ends(world, 1)
    await world.advance(10)  # The failed lane is woken by the verdict, and runs after this long.
    assert (await state(offer), builds(world, "app")) == ("merged", [])
    await world.recover()
    await ci_finishes(world)
    assert await state(use) == "merged"
    assert [each.branch for each in builds(world, "app")] == ["merge-train/main/2"]


async def test_a_verdict_is_read_though_the_branch_of_what_has_landed_is_gone(world):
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
    await candidate_ends(world, 1)
    await lib.delete_branch("next")
    await ci_finishes(world)
    assert [await state(use), await state(other)] == ["merged", "merged"]
