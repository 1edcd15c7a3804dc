"""Between the repositories of one landing: what must go on, and what may still be stopped."""

import pytest

from tests.train.stories import builds, ci_finishes, queue, queue_at_once, state, two_repos, updates

LIB_PUSH = "POST /acme/lib.git/git-receive-pack"


async def unit(app, lib):
    """`lib` moves first."""
    provider = await lib.open_pull("Offer it")
    return provider, await app.open_pull("Use it", body="Take-With: lib#1\nDepends-On: lib#1")


def deny_pushes_to_app(world):
    """Access is judged as git lists the refs. Fetches list them too, and must go on."""
    fault = world.faults.fail("GET /acme/app.git/info/refs", 403, times=0)

    async def before(effect):
        if effect.action.startswith("push"):
            fault.times = None

    async def after(effect):
        if effect.action.startswith("push"):
            fault.end()

    world.effects.before, world.effects.after = before, after


async def test_a_unit_that_was_only_batched_with_a_halved_one_can_still_be_held(world):
    app, lib = await two_repos(world, slots=1)
    (_, pull), other = await unit(app, lib), await app.open_pull("Other")
    world.sandbox.ci.hold()
    await queue_at_once(world, pull, other)
    world.faults.before(LIB_PUSH, lambda: app.commit("main", {"meanwhile.txt": "x\n"}))
    world.sandbox.ci.finish()
    await world.settle()
    assert (len(await updates(lib)), await updates(app)) == (1, [])

    await world.command(other, "/merge-train hold not yet")
    await ci_finishes(world)
    assert (await state(pull), await state(other)) == ("merged", "open")
    world.take_replies()


@pytest.mark.parametrize(("landing", "status"), [("api", 403), ("api", 404), ("push", 403)])
async def test_a_refusal_that_names_no_cause_is_waited_out_with_no_alarm(world, landing, status):
    app, lib = await two_repos(world, landing=landing)
    provider, pull = await unit(app, lib)
    world.allow_errors()
    world.sandbox.ci.hold()
    await queue(world, pull)
    world.faults.fail("PUT .*/app/.*/merge$", status, times=None)
    if landing == "push":
        deny_pushes_to_app(world)
    await ci_finishes(world)
    await world.advance(10)
    assert await state(provider) == "merged"
    assert await lib.commit_comments() == []

    await world.recover()
    assert (await state(pull), len(builds(world))) == ("merged", 2)
    assert world.take_replies() == []


async def test_a_refusal_that_names_no_cause_is_believed_in_the_end(world):
    app, lib = await two_repos(world, landing="api")
    provider, pull = await unit(app, lib)
    world.allow_errors()
    world.faults.fail("PUT .*/lib/.*/merge$", 403, times=None, message="Not for you")
    await queue(world, pull)
    for _ in range(4):
        await world.advance(301)
    assert any("Not for you" in reply for reply in world.take_replies())
    assert (await state(provider), await state(pull)) == ("open", "open")


async def test_a_push_rule_refuses_a_commit_on_the_way_before_any_repository_moves(world):
    app, lib = await two_repos(world, method="rebase")
    provider, pull = await unit(app, lib)
    await pull.push({"keys/id": "oops\n"})
    await pull.push({"keys/id": None})
    rule = {"type": "file_path_restriction", "parameters": {"restricted_file_paths": ["keys/*"]}}
    ruleset = {"name": "Keys", "target": "push", "enforcement": "active", "rules": [rule]}
    await app.request("POST", "/rulesets", ruleset)
    await queue(world, pull)
    assert (await state(provider), await updates(lib)) == ("open", [])
    assert any("keys/id" in reply for reply in world.take_replies())
