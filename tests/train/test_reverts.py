"""A revert never lands while something that stays cannot do without what it takes away."""

import pytest
from inline_snapshot import snapshot

from tests.support.replies import stable
from tests.train.stories import ci_finishes, one_repo, queue, queue_at_once, state, two_repos


async def landed(repo, title, body=""):
    pull = await repo.open_pull(title, {f"{title}.txt": f"{title}\n"}, body=body)
    await pull.merge()
    return pull


async def revert_of(repo, title, body=""):
    return await repo.open_pull(f"Revert {title}", {f"{title}.txt": None}, body=body)


@pytest.mark.parametrize("revert_first", [False, True], ids=["revert behind", "revert ahead"])
async def test_of_a_revert_and_what_needs_the_change_only_the_first_lands(world, revert_first):
    app = await one_repo(world, slots=1)
    await landed(app, "offer")
    user = await app.open_pull("Use it", body="Depends-On: #1")
    revert, bystander = await revert_of(app, "offer"), await app.open_pull("Bystander")
    first, second = (revert, user) if revert_first else (user, revert)
    await queue_at_once(world, first, second, bystander)

    assert [await state(it) for it in (first, second, bystander)] == ["merged", "open", "merged"]
    if revert_first:
        assert "⏳" in await world.status_comment(user)
    else:
        said = await world.reply(revert)
        assert stable(said) == snapshot(
            "**Left the train.** Landing it would leave app's `main` without app#1, while app#2, which would stay, needs it. Revert both as one unit, joined by `Take-With:`, or remove the rule. Then comment `/merge-train`."
        )


async def test_an_outsider_s_change_does_not_land_in_one_batch_behind_the_revert_of_its_need(world):
    app = await one_repo(world, slots=1)
    await landed(app, "offer")
    user = await app.by(world.outsider).open_pull("Use it", body="Depends-On: #1", fork=True)
    revert = await revert_of(app, "offer")
    await queue_at_once(world, revert, user)
    assert (await state(revert), await state(user)) == ("merged", "open")


async def test_a_need_that_lands_in_another_repository_during_ci_stops_the_revert(world):
    app, lib = await two_repos(world)
    await landed(lib, "offer")
    user = await app.open_pull("Use it", body="Depends-On: lib#1")
    revert = await revert_of(lib, "offer")
    world.sandbox.ci.hold()
    await queue(world, revert)
    await user.merge()
    await ci_finishes(world)

    assert await state(revert) == "open"
    assert "which would stay, needs it" in await world.reply(revert)


async def test_half_a_unit_is_not_reverted_but_all_of_it_is(world):
    app, lib = await two_repos(world)
    await landed(lib, "offer")
    await landed(app, "use", "Take-With: lib#1")
    half = await revert_of(app, "use")
    await queue(world, half)
    assert await state(half) == "open"
    assert stable(await world.reply(half)) == snapshot(
        "**Left the train.** Landing it would leave app's `main` without app#1, while lib#1, which would stay, is in its unit. Revert both as one unit, joined by `Take-With:`, or remove the rule. Then comment `/merge-train`."
    )

    rest = await revert_of(lib, "offer", "Take-With: app#2")
    await queue(world, rest)
    assert [await state(half), await state(rest)] == ["merged", "merged"]


async def test_a_need_that_was_unmet_already_or_that_github_squashed_is_no_loss(world):
    app = await one_repo(world, landing="api", method="squash")
    await app.open_pull("Never landed")
    await landed(app, "early", "Depends-On: #1")
    need, user = await app.open_pull("Offer"), await app.open_pull("Use", body="Depends-On: #3")
    await queue_at_once(world, need, user)
    assert [await state(need), await state(user)] == ["merged", "merged"]


@pytest.mark.parametrize(
    ("method", "rule"), [("merge", "Depends-On"), ("squash", "Depends-On"), ("rebase", "Take-With")]
)
async def test_a_change_that_one_candidate_brings_and_reverts_is_taken_away(world, method, rule):
    app = await one_repo(world, slots=1, method=method)
    offer = await app.open_pull("offer")
    user = await app.open_pull("Use it", body=f"{rule}: #1")
    revert = await app.open_pull("Revert", {"offer.txt": None}, base=offer.branch)
    await queue_at_once(world, *[offer] * (rule == "Depends-On"), user, revert)

    assert "which would stay" in await world.reply(revert)
    assert all("**Landed**" in reply for reply in world.take_replies())
    assert (await app.read("offer.txt"), await app.read("use-it.txt")) == ("offer\n", "Use it\n")


async def test_one_candidate_does_not_revert_what_its_other_repository_needs(world):
    app, lib = await two_repos(world, slots=1)
    offer = await lib.open_pull("offer")
    user = await app.open_pull("Use it", body="Take-With: lib#1")
    revert = await lib.open_pull("Revert", {"offer.txt": None, "why.txt": "x\n"}, base=offer.branch)
    await queue_at_once(world, user, revert)

    assert "which would stay, is in its unit" in await world.reply(revert)
    assert [await state(it) for it in (offer, user, revert)] == ["merged", "merged", "open"]


async def test_a_member_may_take_back_a_part_of_another_of_its_unit(world):
    app = await one_repo(world)
    rough = await app.open_pull("Rough", {"a.txt": "a\n", "debug.txt": "debug\n"})
    fix = await app.open_pull("Fix", {"debug.txt": None}, base=rough.branch, body="Take-With: #1")
    await queue(world, fix)
    assert [await state(rough), await state(fix)] == ["merged", "merged"]


async def test_a_need_that_a_successor_meets_is_not_reverted_in_the_same_candidate(world):
    app = await one_repo(world, slots=1)
    await app.open_pull("First try")
    offer = await app.open_pull("offer", body="Supersedes: #1")
    user = await app.open_pull("Use it", body="Depends-On: #1")
    revert = await app.open_pull("Revert", {"offer.txt": None}, base=offer.branch)
    await queue_at_once(world, offer, user, revert)

    assert "which would stay, needs it" in await world.reply(revert)
    assert [await state(it) for it in (offer, user, revert)] == ["merged", "merged", "open"]
