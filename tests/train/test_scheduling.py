from dataclasses import replace

import pytest

from benchmarks.train import Simulation, bad_units
from rules.language.commands import Priority
from rules.train import builds, landing, queueing
from rules.train.batching import batch_size
from rules.train.candidates import CiStatus
from rules.train.causes import ReasonCode
from rules.train.events import EventKind
from rules.train.scheduler import missing_sign_offs
from rules.train.state import Freeze
from tests.train.yard import APP, APP_BETA, DOCS, GREEN, LIB, NOW, Yard, red


def numbers(pulls):
    return sorted(pull.number for pull in pulls if pull.repo)


def queue_of(count, bad=(), **target):
    yard = Yard(**target)
    for number in range(1, count + 1):
        yard.add(bad=number in bad)
    return yard


def test_each_slot_tests_on_top_of_those_ahead():
    assert queue_of(5, slots=3, size=1).testing() == [[1], [1, 2], [1, 2, 3]]


def test_a_short_queue_is_spread_over_the_slots():
    assert [len(each) for each in queue_of(8, slots=4).testing()] == [2, 4, 6, 8]


def test_a_later_candidate_that_passes_lands_all_that_is_in_it_with_one_update():
    yard = queue_of(3, slots=3)
    yard.testing()
    yard.answer(yard.running[-1])
    assert yard.testing() == []
    assert [len(part.merges) for part in yard.moves] == [3]


def test_candidates_behind_a_landing_run_on():
    yard = queue_of(3, slots=3)
    yard.testing()
    first, *others = yard.running
    yard.answer(first)
    assert yard.testing() == [[2], [2, 3]]
    assert [each.id for each in yard.running] == [each.id for each in others]


def test_a_failed_batch_is_split_over_all_slots():
    yard = queue_of(40, bad=[7], slots=4, size=10)
    yard.round()
    assert [each[-1] for each in yard.testing()] == [2, 4, 6, 8]
    yard.drain()
    assert numbers(yard.landed()) == [n for n in range(1, 41) if n != 7]
    assert yard.happened(EventKind.DROPPED) == [([7], ReasonCode.CHECKS_FAILED)]


def test_bisection_never_splits_a_unit():
    yard = Yard(slots=1)
    yard.add(APP, APP, APP, bad=True)
    yard.add()
    assert yard.testing() == [[1, 2, 3, 4]]
    yard.round()
    assert yard.testing() == [[1, 2, 3]]


def test_nobody_is_blamed_before_those_ahead_have_passed():
    yard = queue_of(2, bad=[2], slots=2)
    yard.testing()
    yard.answer(yard.running[1])
    assert yard.testing() == [[1]]
    assert not yard.happened(EventKind.DROPPED)
    assert yard.drain() == 1
    assert yard.happened(EventKind.DROPPED) == [([2], ReasonCode.CHECKS_FAILED)]


def test_batches_shrink_as_failures_grow():
    sizes = [batch_size("x" * bad + "." * (100 - bad), 4) for bad in (0, 1, 5, 20, 100)]
    assert sizes == [50, 27, 6, 1, 1]


def test_strangers_do_not_wait_for_each_other():
    yard = Yard(slots=1)
    yard.add(APP), yard.add(LIB), yard.add(APP, LIB)
    assert yard.testing() == [[1], [2]]


def test_strangers_behind_one_unit_are_not_batched_together():
    yard = Yard(slots=4)
    yard.add(APP, LIB), yard.add(APP), yard.add(LIB)
    assert yard.testing() == [[1, 2], [1, 2, 3], [1, 2, 4]]


def test_channels_that_share_a_branch_keep_their_order_on_it():
    yard = Yard(slots=4)
    yard.add(APP, LIB), yard.add(APP_BETA, LIB)
    assert yard.testing() == [[1, 2]]
    assert yard.drain() == 2
    assert numbers(yard.on(LIB)) == [2, 4]


def test_priority_goes_first_but_never_jumps_a_need():
    yard = Yard(slots=1)
    yard.add()
    need = yard.add(priority=Priority.LOW)
    yard.add(needs=[need], priority=Priority.HIGH)
    assert yard.testing() == [[2, 3, 1]]


def test_a_waiting_unit_holds_up_only_those_that_need_it_and_rejoins_at_the_back():
    yard = Yard(slots=4)
    waiting = yard.add()
    yard.unready.add(waiting)
    yard.add(needs=[waiting]), yard.add()
    assert yard.testing() == [[3]]
    yard.unready.clear()
    assert yard.testing() == [[3], [3, 1], [3, 1, 2]]


@pytest.mark.parametrize(("first_is_bad", "landed"), [(False, [1, 3]), (True, [2, 3])])
def test_a_unit_that_conflicts_with_one_ahead_steps_aside_until_that_is_decided(
    first_is_bad, landed
):
    yard = Yard(slots=4)
    yard.conflicts.append({yard.add(bad=first_is_bad), yard.add()})
    yard.add()
    assert yard.testing() == [[1], [1, 3]]
    assert not yard.happened(EventKind.DROPPED)
    yard.drain()
    assert numbers(yard.landed()) == landed


def test_a_verdict_is_reused_when_the_same_trees_come_up_again():
    yard = Yard()
    trial = yard.unit(trial=True)
    yard.keep(queueing.add(yard.train, [trial]))
    assert yard.drain() == 1
    assert not yard.landed()
    yard.keep(queueing.add(yard.train, [replace(trial, trial=False)]))
    assert yard.drain() == 0
    assert numbers(yard.landed()) == [1]


def test_a_withdrawn_pass_is_followed_by_a_run_on_new_commits():
    yard = Yard()
    yard.add(LIB, APP)
    yard.settle()
    yard.answer(*yard.running)
    (passed,) = yard.train.candidates
    yard.keep(builds.force_retest(yard.train, passed))
    yard.settle()
    (again,) = yard.running
    assert {it.commit for it in again.parts}.isdisjoint(it.commit for it in passed.parts)


def land(yard, candidate):
    """With no step after it, as when the lane reads the verdicts first."""
    yard.answer(candidate)
    yard.step()
    yard.move(*yard.train.landings)


def test_a_candidate_that_has_landed_under_a_longer_one_gets_no_verdict():
    yard = queue_of(2, slots=2)
    yard.settle()
    short, long = sorted(yard.running, key=lambda it: len(it.entries))
    land(yard, long)
    yard.answer(short, GREEN)
    assert list(dict(yard.train.verdicts)) == [long.verdict_key]
    assert yard.happened(EventKind.PASSED) == [([1, 2], None)]


def test_no_verdict_is_kept_of_a_candidate_whose_share_of_one_branch_has_landed():
    yard = Yard(slots=3)
    yard.add(APP, needs=[yard.add(LIB)]), yard.add(LIB)
    yard.settle()
    by_entries = {each.entries: each for each in yard.running}
    land(yard, by_entries[1, 3])
    yard.answer(by_entries[1, 2], GREEN)
    assert list(dict(yard.train.verdicts)) == [by_entries[1, 3].verdict_key]
    yard.settle()
    assert numbers(yard.landed()) == [1, 2, 3]


def test_a_sign_off_does_not_cover_a_share_that_had_landed():
    yard = Yard(slots=3, gated=[LIB, APP])
    yard.add(APP, needs=[yard.add(LIB)]), yard.add(LIB)
    yard.settle()
    by_entries = {each.entries: each for each in yard.running}
    yard.sign(by_entries[1, 3])
    land(yard, by_entries[1, 3])
    whole = by_entries[1, 2]
    rest = yard.train.candidate(whole.id)
    yard.sign(rest)
    assert missing_sign_offs(yard.train, rest, yard.targets) == set()
    assert missing_sign_offs(yard.train, whole, yard.targets) == {"gpu"}


def test_a_unit_keeps_its_place_but_does_not_land_while_its_need_is_only_said_to_have():
    yard = Yard(slots=2)
    need = yard.add(LIB)
    yard.add(APP, needs=[need])
    yard.settle()
    land(yard, min(yard.running, key=lambda it: len(it.entries)))
    unmet = {2: queueing.Readiness(follows=(frozenset([need]),))}
    yard.keep(queueing.apply_readiness(yard.train, unmet))
    assert yard.train.entry(2).place == 2
    yard.keep(landing.record_intent(yard.train, *yard.running))
    yard.keep(queueing.apply_readiness(yard.train, unmet))
    assert (yard.train.landings, yard.train.entry(2).place) == ((), None)


def test_only_a_hotfix_passes_a_freeze_and_a_shared_branch_is_frozen_with_any_of_its_channels():
    yard = Yard()
    yard.keep(queueing.freeze(yard.train, Freeze("beta", "maintainer", "release", NOW)))
    yard.add(LIB), yard.add(APP_BETA), yard.add(APP_BETA, hotfix=True), yard.add(APP)
    yard.drain()
    assert numbers(yard.landed()) == [3, 4]


def test_a_group_is_one_candidate_and_one_update_for_each_repository():
    yard = Yard(slots=4)
    for branch in (LIB, LIB, APP, DOCS, APP):
        yard.add(branch, group="plan")
    assert yard.testing() == [[1, 2, 3, 4, 5]]
    assert yard.drain() == 1
    assert [part.branch for part in yard.moves] == [LIB, APP, DOCS]


def test_a_failed_step_of_a_group_stops_only_what_needs_it():
    yard = Yard(slots=4)
    yard.add(LIB, group="plan")
    failing = yard.add(LIB, group="plan", bad=True)
    yard.add(APP, group="plan", needs=[failing]), yard.add(APP, group="plan")
    yard.drain()
    assert numbers(yard.landed()) == [1, 4]


def test_a_group_whose_repositories_need_each_other_lands_in_stages_and_is_tested_at_once():
    yard = Yard(slots=4)
    provider = yard.add(LIB, group="plan")
    user = yard.add(APP, group="plan", needs=[provider])
    yard.add(LIB, group="plan", needs=[user]), yard.add(APP, group="plan")
    assert yard.testing() == [[1, 2], [1, 2, 3, 4]]
    yard.answer(yard.running[1])
    yard.settle()
    assert not yard.landed()
    assert yard.drain() == 1
    assert [[it.pull.number for it in part.merges] for part in yard.moves] == [[1], [2], [3], [4]]


@pytest.mark.parametrize(("base", "entry"), [("old", 1), ("main", 1), ("other", 2)])
def test_asking_again_keeps_the_entry_unless_it_is_about_to_leave_as_retargeted(base, entry):
    yard = Yard()
    unit = yard.unit()
    for name in ("old", base):
        members = (replace(unit.members[0], base=name),)
        yard.keep(queueing.add(yard.train, [replace(unit, members=members)]))
    assert [each.id for each in yard.train.entries] == [entry]


def test_providers_land_first():
    yard = Yard()
    early, provider = yard.unit(APP), yard.unit(LIB)
    consumer = yard.unit(APP, needs=provider.pulls)
    assert landing.providers_first([early, provider, consumer]) == (LIB, APP)


def test_the_rest_of_a_landing_is_tested_again_alone_whatever_happens_to_it():
    yard = Yard()
    first = yard.add(LIB, APP)
    yard.testing()
    yard.answer(yard.running[0])
    yard.step()
    yard.move(yard.train.landings[0])
    yard.push(APP)
    yard.keep(queueing.cancel(yard.train, first, "maintainer"))
    yard.keep(queueing.freeze(yard.train, Freeze("stable", "maintainer", "release", NOW)))
    assert yard.testing() == [[2]]
    yard.drain()
    assert numbers(yard.landed()) == [1, 2]
    assert not yard.train.holds


def test_a_broken_tip_pauses_the_queue_until_it_is_mended():
    yard = queue_of(4, slots=1, size=1)
    yard.broken.add(APP)
    yard.drain()
    assert yard.happened(EventKind.DROPPED) == [([1], ReasonCode.CHECKS_FAILED)]
    assert yard.happened(EventKind.PAUSED) == [([2, 3, 4], ReasonCode.CHECKS_FAILED)]
    yard.add()
    assert yard.testing() == [[5]]
    yard.broken.clear()
    yard.drain()
    assert numbers(yard.landed()) == [2, 3, 4, 5]


def test_a_tip_that_passes_when_run_again_ends_the_pause():
    yard = queue_of(3, slots=1, size=1)
    yard.broken.add(APP)
    yard.drain()
    yard.broken.clear()
    (probe,) = yard.train.candidates
    yard.answer(probe, GREEN)
    yard.drain()
    assert numbers(yard.landed()) == [2, 3]


def test_two_bad_units_in_a_row_are_both_blamed_when_the_tip_is_sound():
    yard = queue_of(3, bad=[1, 2], slots=1, size=1)
    yard.drain()
    assert [pulls for pulls, _ in yard.happened(EventKind.DROPPED)] == [[1], [2]]
    assert numbers(yard.landed()) == [3]


def test_a_cancelled_run_is_tried_three_times_on_new_commits_and_blames_nobody():
    yard, commits = queue_of(1), set()
    while yard.testing():
        commits.add(yard.running[0].parts[0].commit)
        yard.answer(yard.running[0], red(APP, CiStatus.CANCELLED, ReasonCode.CHECKS_CANCELLED))
    assert len(commits) == 3
    assert not yard.happened(EventKind.DROPPED)
    yard.keep(queueing.retry(yard.train, yard.train.entries[0].id))
    yard.drain()
    assert numbers(yard.landed()) == [1]


def test_the_simulator_lands_every_good_unit_in_far_fewer_rounds_than_a_serial_queue():
    bad = bad_units(0.05, seed=0)
    assert Simulation(bad, slots=4, size=None).run().rounds < Simulation(bad, 1, 1).run().rounds / 4


def test_a_group_that_needs_another_channel_s_unit_goes_in_two_candidates():
    yard = Yard(slots=4)
    yard.add(APP, group="plan")
    yard.add(LIB, group="plan", needs=[yard.add(LIB, APP_BETA)])
    yard.drain()
    assert numbers(yard.landed()) == [1, 2, 3, 4]


def test_a_stranger_in_the_middle_of_a_group_lands_between_its_parts_when_units_go_one_by_one():
    yard = Yard(slots=4, batches=False)
    first = yard.add(group="plan")
    yard.add(group="plan")
    yard.add(needs=[first], priority=Priority.HIGH)
    yard.drain()
    assert [[merge.pull.number for merge in part.merges] for part in yard.moves] == [[1], [3], [2]]
