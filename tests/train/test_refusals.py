"""A request that GitHub refuses for a moment is waited out, and never read as "no"."""

import pytest

from bot.store import last_seen
from rules.keys import PullKey
from rules.rulebook.questions import Access
from tests.train.stories import ci_finishes, one_repo, queue, state


async def under_test(world):
    app = await one_repo(world)
    pull = await app.by(world.contributor).open_pull("It")
    world.sandbox.ci.hold()
    await queue(world, pull)
    world.allow_errors()
    return app, pull


@pytest.mark.parametrize("status", [403, 404])
async def test_a_branch_whose_rules_cannot_be_listed_takes_nothing(world, status):
    app, pull = await under_test(world)
    await app.add_ruleset(approvals=1, bypass={world.sandbox.app.id: "always"})
    world.faults.fail("GET .*/rules/branches/", status, times=None)
    await ci_finishes(world)
    assert await state(pull) == "open"
    await world.recover()
    assert "needs 1 more approval" in await world.status_comment(pull)


@pytest.mark.parametrize("status", [403, 404])
async def test_requested_changes_stand_while_the_reviewers_access_cannot_be_read(world, status):
    _, pull = await under_test(world)
    world.faults.fail("GET .*/reviewer/permission", status, times=None)
    await pull.by(world.sandbox.person("reviewer", "write")).review("No", "REQUEST_CHANGES")
    await ci_finishes(world)
    assert await state(pull) == "open"
    await world.recover()
    assert await state(pull) == "open"


async def test_a_stored_no_access_is_asked_for_again(world):
    app = await one_repo(world)
    other = await app.open_pull("Other")
    merged = await app.by(world.contributor).open_pull("It", body="Take-With: #1")
    await merged.by(world.maintainer).merge()
    assert (await world.check(other)).conclusion == "success"
    key = PullKey(app.id, merged.number), app.id
    async with world.services.database.transaction() as connection:
        await connection.execute(last_seen.merged_access.update().values(access=Access.NONE.value))
    await world.sweep()
    async with world.services.database.reading() as connection:
        assert await last_seen.access_at_merge(connection, [app.id]) == {key: Access.WRITE}


@pytest.mark.parametrize(
    "request_", ["GET .*/permission", "GET .*/branches/main$", "GET /acme/app.git/info/refs"]
)
async def test_one_403_refuses_no_command_and_drops_nobody(world, request_):
    app = await one_repo(world)
    pull = await app.open_pull("It")
    await world.settle()
    fault = world.faults.fail(request_, 403)
    await queue(world, pull)
    assert (await state(pull), fault.hits) == ("merged", 1)


async def test_a_push_that_gets_one_403_is_sent_again(world):
    _, pull = await under_test(world)

    async def refuse_the_push(effect):
        if effect.writes and effect.action.startswith("push") and not world.faults.planned:
            world.faults.fail("GET /acme/app.git/info/refs", 403)

    world.effects.before = refuse_the_push
    await ci_finishes(world)
    assert (await state(pull), world.faults.planned[0].hits) == ("merged", 1)


async def test_access_that_stays_unknown_stops_only_what_its_author_s_rules_could_bind(world):
    app = await one_repo(world)
    bound, free = await app.open_pull("Bound"), await app.open_pull("Free")
    theirs = await app.by(world.contributor).open_pull("Theirs", body="Take-With: #1")
    world.sandbox.ci.hold()
    await queue(world, bound)
    world.allow_errors()
    world.faults.fail("GET .*/contributor/permission", 403, times=None)
    await world.sweep()
    await world.advance(60)
    await queue(world, free)
    await ci_finishes(world)
    assert [await state(it) for it in (bound, theirs, free)] == ["open", "open", "merged"]
    assert "access" in (await world.check(bound)).title

    await world.recover()
    await world.sweep()
    assert [await state(it) for it in (bound, theirs)] == ["merged", "merged"]
