"""Candidates that wait for a sign-off or an approval, and the units behind them."""

from inline_snapshot import snapshot

from rules.language.commands import Priority
from rules.train.candidates import CiVerdict
from rules.train.causes import Cause, ReasonCode
from rules.train.events import EventKind
from tests.support.replies import stable
from tests.train.fake_project import APP, LIB, FakeProject
from tests.train.stories import add_ci, config, queue, state

UNAPPROVED = CiVerdict(cause=Cause(ReasonCode.COMBINED_PULL))


def landed(project):
    return sorted(pull.number for pull in project.landed())


def overdue(project):
    project.wait(0)
    project.wait(project.targets[APP].timeout)


def test_a_candidate_that_lacks_only_a_sign_off_leaves_its_slot_and_a_later_one_lands_both():
    project = FakeProject(slots=1, gated=[APP])
    project.add()
    project.drain()
    project.add()
    assert project.testing() == [[1, 2]]
    project.drain()
    overdue(project)
    assert not project.happened(EventKind.DISCARDED), "Passing it would help nobody."
    project.sign(project.train.candidates[-1])
    project.settle()
    assert landed(project) == [1, 2]


def test_a_unit_is_not_batched_with_one_that_needs_a_sign_off():
    project = FakeProject(slots=1, gated=[LIB])
    project.add(APP), project.add(LIB, APP)
    project.drain()
    assert landed(project) == [1]


def test_after_the_timeout_only_units_that_need_neither_it_nor_people_pass():
    project = FakeProject(slots=4, gated=[LIB], timeout=60)
    first = project.add(LIB, APP)
    project.add(APP, needs=[first]), project.add(LIB), project.add(APP)
    project.drain()
    project.wait(0)
    project.wait(59)
    project.drain()
    assert landed(project) == []
    project.wait(1)
    project.drain()
    assert landed(project) == [5]
    assert project.happened(EventKind.DISCARDED)[0] == ([1, 2, 3, 4], ReasonCode.GAVE_WAY)

    project.add(APP)
    project.drain()
    project.wait(0)
    project.wait(59)
    project.drain()
    assert landed(project) == [5], "The new candidate has all of its time again."


def test_a_higher_priority_and_a_plan_s_order_are_kept():
    project = FakeProject(slots=4, gated=[LIB])
    project.add(LIB, APP, priority=Priority.HIGH), project.add(APP)
    project.drain()
    overdue(project)
    assert not project.happened(EventKind.DISCARDED)

    project = FakeProject(slots=4, gated=[LIB])
    project.add(LIB, plan="plan"), project.add(APP, plan="plan"), project.add(APP)
    project.drain()
    overdue(project)
    project.drain()
    assert landed(project) == [3]


def test_an_unapproved_combined_pull_request_gives_way_to_a_single_one_but_not_to_its_like():
    project = FakeProject(slots=1, batches=False)
    project.add(APP, APP), project.add(APP, APP)
    project.settle()
    project.answer(project.running[0], UNAPPROVED)
    assert project.testing() == [[1, 2], [1, 2, 3, 4]]
    overdue(project)
    assert not project.happened(EventKind.DISCARDED)
    project.add(APP)
    project.settle()
    project.wait(0)
    assert project.testing() == [[5]]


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
    assert stable(await world.reply(gated)) == snapshot(
        "**Still queued, but others have passed it.** No sign-off or approval came within `train: {timeout: ...}`, so units that need none go first. It is built again on top of them: test and approve the new candidate."
    )

    world.take_replies()
    stale = await world.command(gated, "/merge-train sign-off gpu merge-train/main/1")
    assert stable(stale) == snapshot(
        "`merge-train/main/1` is not this pull request's current candidate, so nothing was signed. Test the one that the status comment names, then repeat the command with its name."
    )
    assert await state(gated) == "open"
    await world.command(gated, "/merge-train sign-off gpu")
    assert await state(gated) == "merged"
