"""Candidates that wait for a sign-off or an approval, and the units behind them."""

from rules.language.commands import Priority
from rules.train.candidates import CiVerdict
from rules.train.causes import Cause, ReasonCode
from rules.train.events import EventKind
from tests.train.stories import add_ci, config, queue, state
from tests.train.yard import APP, LIB, Yard

UNAPPROVED = CiVerdict(cause=Cause(ReasonCode.COMBINED_PULL))


def landed(yard):
    return sorted(pull.number for pull in yard.landed())


def overdue(yard):
    yard.wait(0)
    yard.wait(yard.targets[APP].timeout)


def test_a_candidate_that_lacks_only_a_sign_off_leaves_its_slot_and_a_later_one_lands_both():
    yard = Yard(slots=1, gated=[APP])
    yard.add()
    yard.drain()
    yard.add()
    assert yard.testing() == [[1, 2]]
    yard.drain()
    overdue(yard)
    assert not yard.happened(EventKind.DISCARDED), "Passing it would help nobody."
    yard.sign(yard.train.candidates[-1])
    yard.settle()
    assert landed(yard) == [1, 2]


def test_a_unit_is_not_batched_with_one_that_needs_a_sign_off():
    yard = Yard(slots=1, gated=[LIB])
    yard.add(APP), yard.add(LIB, APP)
    yard.drain()
    assert landed(yard) == [1]


def test_after_the_timeout_only_units_that_need_neither_it_nor_people_pass():
    yard = Yard(slots=4, gated=[LIB], timeout=60)
    first = yard.add(LIB, APP)
    yard.add(APP, needs=[first]), yard.add(LIB), yard.add(APP)
    yard.drain()
    yard.wait(0)
    yard.wait(59)
    yard.drain()
    assert landed(yard) == []
    yard.wait(1)
    yard.drain()
    assert landed(yard) == [5]
    assert yard.happened(EventKind.DISCARDED)[0] == ([1, 2, 3, 4], ReasonCode.GAVE_WAY)

    yard.add(APP)
    yard.drain()
    yard.wait(0)
    yard.wait(59)
    yard.drain()
    assert landed(yard) == [5], "The new candidate has all of its time again."


def test_a_higher_priority_and_a_plan_s_order_are_kept():
    yard = Yard(slots=4, gated=[LIB])
    yard.add(LIB, APP, priority=Priority.HIGH), yard.add(APP)
    yard.drain()
    overdue(yard)
    assert not yard.happened(EventKind.DISCARDED)

    yard = Yard(slots=4, gated=[LIB])
    yard.add(LIB, group="plan"), yard.add(APP, group="plan"), yard.add(APP)
    yard.drain()
    overdue(yard)
    yard.drain()
    assert landed(yard) == [3]


def test_an_unapproved_combined_pull_request_gives_way_to_a_single_one_but_not_to_its_like():
    yard = Yard(slots=1, batches=False)
    yard.add(APP, APP), yard.add(APP, APP)
    yard.settle()
    yard.answer(yard.running[0], UNAPPROVED)
    assert yard.testing() == [[1, 2], [1, 2, 3, 4]]
    overdue(yard)
    assert not yard.happened(EventKind.DISCARDED)
    yard.add(APP)
    yard.settle()
    yard.wait(0)
    assert yard.testing() == [[5]]


async def test_the_unit_that_gave_way_is_told_and_lands_once_its_new_candidate_is_signed(world):
    add_ci(world)
    repos = "version: 1\nrepos: {app: acme/app, lib: acme/lib}\n"
    gate = "overrides: {lib: {train: {sign_offs: [gpu]}}}\n"
    lib = await world.repo("lib", config="project: acme/app\n")
    app = await world.repo("app", config=repos + gate + config(timeout="15m"))
    await lib.open_pull("Kernel")
    gated, free = await app.open_pull("Use", body="Take-With: lib#1"), await app.open_pull("Free")
    await queue(world, gated, free)
    assert await state(free) == "open"
    await world.advance(15 * 60)
    assert (await state(gated), await state(free)) == ("open", "merged")
    assert "others have passed it" in await world.reply(gated)

    world.take_replies()
    stale = await world.command(gated, "/merge-train sign-off gpu merge-train/main/1")
    assert (await state(gated), "merge-train/main/1" in stale) == ("open", True)
    await world.command(gated, "/merge-train sign-off gpu")
    assert await state(gated) == "merged"
