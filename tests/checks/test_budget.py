"""What is written first when GitHub's limits are near, and what happens to a refused write."""

import pytest

from bot.github import errors, rate_limits
from bot.github.rate_limits import WritePriority, write_priority
from tests.github.scripted import NoWaitClock, reply, scripted_github


async def test_each_priority_leaves_some_creations_to_the_more_urgent_ones():
    clock, made = NoWaitClock(), []
    paced = rate_limits.RateLimiter(clock, write_spacing=0.001)
    for priority in reversed(WritePriority):
        with write_priority(priority):
            for _ in range(8):
                try:
                    while True:
                        await paced.admit("POST /thing", "POST")
                        made.append((priority, clock.monotonic()))
                except errors.OverBudget as error:
                    await paced.admit("PATCH /thing", "PATCH")
                    clock.skip(error.retry_after)
    assert [sum(each is priority for each, _ in made) for priority in WritePriority] == [
        40,
        40,
        60,
        360,
    ]
    assert all(later - early > 60 for (_, early), (_, later) in zip(made, made[80:], strict=False))
    clock.skip(3600)
    await paced.admit("POST /thing", "POST")


async def test_reads_that_can_wait_leave_half_of_a_minute_to_others():
    clock = NoWaitClock()
    paced = rate_limits.RateLimiter(clock, write_spacing=1)
    for _ in range(rate_limits.BUSY_MINUTE):
        assert not paced.busy_for()
        await paced.admit("GET /thing", "GET")
    assert 0 < paced.busy_for() <= 60
    clock.skip(60)
    assert not paced.busy_for()


async def test_only_a_creation_that_succeeds_ends_the_back_off_for_creations():
    async with scripted_github() as script:
        api, waits = script.repo.api, []
        for _ in range(3):
            script.on("POST /thing", reply({"message": "A secondary rate limit"}, 403))
            with pytest.raises(errors.RateLimited) as raised:
                await api.send("POST", "/thing", int)
            waits.append(raised.value.retry_after)
            script.clock.skip(waits[-1])
            method = "GET" if len(waits) == 1 else "POST"
            script.on(f"{method} /thing", reply(1))
            await api.send(method, "/thing", int)
        assert waits == [60, 120, 60]


async def test_all_checks_turn_to_blocked_before_any_comment(world):
    app = await world.repo()
    others = [await app.open_pull(f"Other {number}") for number in range(7)]
    pull = await app.open_pull("It")
    await world.settle()
    world.sandbox.requests.clear()
    await pull.edit(body="\n".join(f"Take-With: #{each.number}" for each in others))
    await world.settle()
    written = [each.path for each in world.sandbox.app_requests("^(POST|PATCH) /repos")]
    assert ["check-runs" in each for each in written] == [True] * 8 + [False] * 8


async def test_with_the_budget_spent_a_check_still_blocks_and_the_rest_follows(world, monkeypatch):
    app = await world.repo()
    pull = await app.open_pull("It")
    await world.settle()
    # Three creations in the hour, of which the tip's check takes the one that anything may.
    monkeypatch.setattr(rate_limits, "CREATION_LIMITS", {3600: (3, 1, 1, 1)})
    world.env["MERGE_TRAIN_WRITE_SPACING"] = "0.001"
    await world.restart()
    await app.commit("main", {"a.txt": "a\n"})
    await world.settle()
    late = await app.open_pull("Late")
    await pull.comment("/merge-train help")
    await pull.push({"b.txt": "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"})
    assert (await world.check(pull)).conclusion not in ("success", "neutral")
    assert (await world.check(late), await pull.bot_comments()) == (None, [])
    for _ in range(3):
        world.sandbox.requests.clear()
        await world.advance(3602)
        assert len(world.sandbox.app_requests("^POST /repos")) == 1
    assert "/merge-train override" in await world.reply(pull)
    assert (await world.check(late)).conclusion == "success"
    assert await world.status_comment(pull)


@pytest.mark.parametrize("status", [403, 404])
async def test_a_check_or_a_reply_that_is_refused_for_a_moment_is_written_later(world, status):
    app = await world.repo()
    pull, other = await app.open_pull("It"), await app.open_pull("Other")
    await world.settle()
    world.faults.fail("(POST|PATCH) .*/(check-runs|issues/1/comments)", status, times=None)
    await pull.comment("/merge-train hold wait")
    assert "/merge-train override" in await world.command(other, "/merge-train help")
    world.faults.clear()
    await world.advance(2)
    assert (await world.check(pull)).conclusion != "success"
    assert (await world.reply(pull)).startswith("Recorded")
    assert "wait" in await world.status_comment(pull)


async def test_a_reply_on_a_locked_thread_is_given_up(world):
    pull = await (await world.repo()).open_pull("It")
    locked = "Unable to create comment because issue is locked."
    fault = world.faults.fail("POST .*/comments$", 403, times=None, message=locked)
    await pull.comment("/merge-train help")
    await world.advance(2)
    await world.sweep()
    assert fault.hits == 1


async def test_a_status_comment_that_seems_gone_for_a_moment_is_not_posted_twice(world):
    pull = await (await world.repo()).open_pull("It", body="Do-Not-Merge: first")
    await world.settle()
    world.faults.fail("PATCH .*/issues/comments/", 404)
    await pull.edit(body="Do-Not-Merge: second")
    await world.advance(2)
    assert "second" in await world.status_comment(pull)
