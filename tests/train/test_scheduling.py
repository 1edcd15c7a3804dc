from dataclasses import replace

import pytest

from benchmarks.train import Conditions, mean_cost
from rules.language.commands import Priority
from rules.train import builds, landing, queueing
from rules.train.batching import batch_size
from rules.train.candidates import CiStatus
from rules.train.causes import ReasonCode
from rules.train.events import EventKind
from rules.train.scheduler import missing_sign_offs
from rules.train.state import Freeze
from tests.train.fake_project import APP, APP_BETA, DOCS, GREEN, LIB, NOW, FakeProject, red


def numbers(pulls):
    return sorted(pull.number for pull in pulls if pull.repo)


def queue_of(count, bad=(), **target):
    project = FakeProject(**target)
    for number in range(1, count + 1):
        project.add(bad=number in bad)
    return project


def test_each_slot_tests_on_top_of_those_ahead():
    assert queue_of(5, slots=3, size=1).testing() == [[1], [1, 2], [1, 2, 3]]


def test_a_short_queue_is_spread_over_the_slots():
    assert [len(each) for each in queue_of(8, slots=4).testing()] == [2, 4, 6, 8]


def test_a_later_candidate_that_passes_lands_all_that_is_in_it_with_one_update():
    project = queue_of(3, slots=3)
    project.testing()
    project.answer(project.running[-1])
    assert project.testing() == []
    assert [len(part.merges) for part in project.moves] == [3]


def test_candidates_behind_a_landing_run_on():
    project = queue_of(3, slots=3)
    project.testing()
    first, *others = project.running
    project.answer(first)
    assert project.testing() == [[2], [2, 3]]
    assert [each.id for each in project.running] == [each.id for each in others]


def test_a_failed_batch_is_split_over_all_slots():
    project = queue_of(40, bad=[7], slots=4, size=10)
    project.round()
    assert [each[-1] for each in project.testing()] == [2, 4, 6, 8]
    project.drain()
    assert numbers(project.landed()) == [n for n in range(1, 41) if n != 7]
    assert project.happened(EventKind.DROPPED) == [([7], ReasonCode.CHECKS_FAILED)]


def test_bisection_never_splits_a_unit():
    project = FakeProject(slots=1)
    project.add(APP, APP, APP, bad=True)
    project.add()
    assert project.testing() == [[1, 2, 3, 4]]
    project.round()
    assert project.testing() == [[1, 2, 3]]


def test_nobody_is_blamed_before_those_ahead_have_passed():
    project = queue_of(2, bad=[2], slots=2)
    project.testing()
    project.answer(project.running[1])
    assert project.testing() == [[1]]
    assert not project.happened(EventKind.DROPPED)
    assert project.drain() == 1
    assert project.happened(EventKind.DROPPED) == [([2], ReasonCode.CHECKS_FAILED)]


def test_batches_shrink_as_failures_grow():
    sizes = [batch_size("x" * bad + "." * (100 - bad), 4) for bad in (0, 1, 5, 20, 100)]
    assert sizes == [50, 27, 6, 1, 1]


def test_strangers_do_not_wait_for_each_other():
    project = FakeProject(slots=1)
    project.add(APP), project.add(LIB), project.add(APP, LIB)
    assert project.testing() == [[1], [2]]


def test_strangers_behind_one_unit_are_not_batched_together():
    project = FakeProject(slots=4)
    project.add(APP, LIB), project.add(APP), project.add(LIB)
    assert project.testing() == [[1, 2], [1, 2, 3], [1, 2, 4]]


def test_channels_that_share_a_branch_keep_their_order_on_it():
    project = FakeProject(slots=4)
    project.add(APP, LIB), project.add(APP_BETA, LIB)
    assert project.testing() == [[1, 2]]
    assert project.drain() == 2
    assert numbers(project.on(LIB)) == [2, 4]


def test_priority_goes_first_but_never_jumps_a_need():
    project = FakeProject(slots=1)
    project.add()
    need = project.add(priority=Priority.LOW)
    project.add(needs=[need], priority=Priority.HIGH)
    assert project.testing() == [[2, 3, 1]]


def test_a_waiting_unit_holds_up_only_those_that_need_it_and_rejoins_at_the_back():
    project = FakeProject(slots=4)
    waiting = project.add()
    project.unready.add(waiting)
    project.add(needs=[waiting]), project.add()
    assert project.testing() == [[3]]
    project.unready.clear()
    assert project.testing() == [[3], [3, 1], [3, 1, 2]]


@pytest.mark.parametrize(("first_is_bad", "landed"), [(False, [1, 3]), (True, [2, 3])])
def test_a_unit_that_conflicts_with_one_ahead_steps_aside_until_that_is_decided(
    first_is_bad, landed
):
    project = FakeProject(slots=4)
    project.conflicts.append({project.add(bad=first_is_bad), project.add()})
    project.add()
    assert project.testing() == [[1], [1, 3]]
    assert not project.happened(EventKind.DROPPED)
    project.drain()
    assert numbers(project.landed()) == landed


def test_a_verdict_is_reused_when_the_same_trees_come_up_again():
    project = FakeProject()
    trial = project.unit(trial=True)
    project.keep(queueing.add(project.train, [trial]))
    assert project.drain() == 1
    assert not project.landed()
    project.keep(queueing.add(project.train, [replace(trial, trial=False)]))
    assert project.drain() == 0
    assert numbers(project.landed()) == [1]


def test_a_withdrawn_pass_is_followed_by_a_run_on_new_commits():
    project = FakeProject()
    project.add(LIB, APP)
    project.settle()
    project.answer(*project.running)
    (passed,) = project.train.candidates
    project.keep(builds.force_retest(project.train, passed))
    project.settle()
    (again,) = project.running
    assert {it.commit for it in again.parts}.isdisjoint(it.commit for it in passed.parts)


def land(project, candidate):
    """With no step after it, as when the lane reads the verdicts first."""
    project.answer(candidate)
    project.step()
    project.move(*project.train.landings)


def test_a_candidate_that_has_landed_under_a_longer_one_gets_no_verdict():
    project = queue_of(2, slots=2)
    project.settle()
    short, long = sorted(project.running, key=lambda it: len(it.entries))
    land(project, long)
    project.answer(short, GREEN)
    assert list(dict(project.train.verdicts)) == [long.verdict_key]
    assert project.happened(EventKind.PASSED) == [([1, 2], None)]


def test_no_verdict_is_kept_of_a_candidate_whose_share_of_one_branch_has_landed():
    project = FakeProject(slots=3)
    project.add(APP, needs=[project.add(LIB)]), project.add(LIB)
    project.settle()
    by_entries = {each.entries: each for each in project.running}
    land(project, by_entries[1, 3])
    project.answer(by_entries[1, 2], GREEN)
    assert list(dict(project.train.verdicts)) == [by_entries[1, 3].verdict_key]
    project.settle()
    assert numbers(project.landed()) == [1, 2, 3]


def test_a_sign_off_does_not_cover_a_share_that_had_landed():
    project = FakeProject(slots=3, gated=[LIB, APP])
    project.add(APP, needs=[project.add(LIB)]), project.add(LIB)
    project.settle()
    by_entries = {each.entries: each for each in project.running}
    project.sign(by_entries[1, 3])
    land(project, by_entries[1, 3])
    whole = by_entries[1, 2]
    rest = project.train.candidate(whole.id)
    project.sign(rest)
    assert missing_sign_offs(project.train, rest, project.targets) == set()
    assert missing_sign_offs(project.train, whole, project.targets) == {"gpu"}


def test_a_unit_keeps_its_place_but_does_not_land_while_its_need_is_only_said_to_have():
    project = FakeProject(slots=2)
    need = project.add(LIB)
    project.add(APP, needs=[need])
    project.settle()
    land(project, min(project.running, key=lambda it: len(it.entries)))
    unmet = {2: queueing.Readiness(follows=(frozenset([need]),))}
    project.keep(queueing.apply_readiness(project.train, unmet))
    assert project.train.entry(2).place == 2
    project.keep(landing.record_intent(project.train, *project.running))
    project.keep(queueing.apply_readiness(project.train, unmet))
    assert (project.train.landings, project.train.entry(2).place) == ((), None)


def test_only_a_hotfix_passes_a_freeze_and_a_shared_branch_is_frozen_with_any_of_its_channels():
    project = FakeProject()
    project.keep(queueing.freeze(project.train, Freeze("beta", "maintainer", "release", NOW)))
    project.add(LIB), project.add(APP_BETA), project.add(APP_BETA, hotfix=True), project.add(APP)
    project.drain()
    assert numbers(project.landed()) == [3, 4]


def test_a_group_is_one_candidate_and_one_update_for_each_repository():
    project = FakeProject(slots=4)
    for branch in (LIB, LIB, APP, DOCS, APP):
        project.add(branch, plan="plan")
    assert project.testing() == [[1, 2, 3, 4, 5]]
    assert project.drain() == 1
    assert [part.branch for part in project.moves] == [LIB, APP, DOCS]


def test_a_failed_step_of_a_group_stops_only_what_needs_it():
    project = FakeProject(slots=4)
    project.add(LIB, plan="plan")
    failing = project.add(LIB, plan="plan", bad=True)
    project.add(APP, plan="plan", needs=[failing]), project.add(APP, plan="plan")
    project.drain()
    assert numbers(project.landed()) == [1, 4]


def test_a_group_whose_repositories_need_each_other_lands_in_stages_and_is_tested_at_once():
    project = FakeProject(slots=4)
    provider = project.add(LIB, plan="plan")
    user = project.add(APP, plan="plan", needs=[provider])
    project.add(LIB, plan="plan", needs=[user]), project.add(APP, plan="plan")
    assert project.testing() == [[1, 2], [1, 2, 3, 4]]
    project.answer(project.running[1])
    project.settle()
    assert not project.landed()
    assert project.drain() == 1
    assert [[it.pull.number for it in part.merges] for part in project.moves] == [
        [1],
        [2],
        [3],
        [4],
    ]


@pytest.mark.parametrize(("base", "entry"), [("old", 1), ("main", 1), ("other", 2)])
def test_asking_again_keeps_the_entry_unless_it_is_about_to_leave_as_retargeted(base, entry):
    project = FakeProject()
    unit = project.unit()
    for name in ("old", base):
        members = (replace(unit.members[0], base=name),)
        project.keep(queueing.add(project.train, [replace(unit, members=members)]))
    assert [each.id for each in project.train.entries] == [entry]


def test_providers_land_first():
    project = FakeProject()
    early, provider = project.unit(APP), project.unit(LIB)
    consumer = project.unit(APP, needs=provider.pulls)
    assert landing.landing_order([early, provider, consumer]) == (LIB, APP)


def test_the_rest_of_a_landing_is_tested_again_alone_whatever_happens_to_it():
    project = FakeProject()
    first = project.add(LIB, APP)
    project.testing()
    project.answer(project.running[0])
    project.step()
    project.move(project.train.landings[0])
    project.push(APP)
    project.keep(queueing.cancel(project.train, first, "maintainer"))
    project.keep(queueing.freeze(project.train, Freeze("stable", "maintainer", "release", NOW)))
    assert project.testing() == [[2]]
    project.drain()
    assert numbers(project.landed()) == [1, 2]
    assert not project.train.branch_holds


def test_a_broken_tip_pauses_the_queue_until_it_is_fixed():
    project = queue_of(4, slots=1, size=1)
    project.broken.add(APP)
    project.drain()
    assert project.happened(EventKind.DROPPED) == [([1], ReasonCode.CHECKS_FAILED)]
    assert project.happened(EventKind.PAUSED) == [([2, 3, 4], ReasonCode.CHECKS_FAILED)]
    project.add()
    assert project.testing() == [[5]]
    project.broken.clear()
    project.drain()
    assert numbers(project.landed()) == [2, 3, 4, 5]


def test_a_tip_that_passes_when_run_again_ends_the_pause():
    project = queue_of(3, slots=1, size=1)
    project.broken.add(APP)
    project.drain()
    project.broken.clear()
    (probe,) = project.train.candidates
    project.answer(probe, GREEN)
    project.drain()
    assert numbers(project.landed()) == [2, 3]


def test_two_bad_units_in_a_row_are_both_blamed_when_the_tip_is_sound():
    project = queue_of(3, bad=[1, 2], slots=1, size=1)
    project.drain()
    assert [pulls for pulls, _ in project.happened(EventKind.DROPPED)] == [[1], [2]]
    assert numbers(project.landed()) == [3]


def test_a_cancelled_run_is_tried_three_times_on_new_commits_and_blames_nobody():
    project, commits = queue_of(1), set()
    while project.testing():
        commits.add(project.running[0].parts[0].commit)
        project.answer(
            project.running[0], red(APP, CiStatus.CANCELLED, ReasonCode.CHECKS_CANCELLED)
        )
    assert len(commits) == 3
    assert not project.happened(EventKind.DROPPED)
    project.keep(queueing.retry(project.train, project.train.entries[0].id))
    project.drain()
    assert numbers(project.landed()) == [1]


def test_the_simulator_lands_every_good_unit_in_far_fewer_rounds_than_a_serial_queue():
    assert mean_cost(1, 0.05, slots=4, size=None).rounds < mean_cost(1, 0.05, 1, 1).rounds / 4


def test_in_the_simulator_retries_save_the_good_units_that_flakes_would_drop():
    unset, none = (mean_cost(1, 0.05, 4, None, Conditions(0.2, 1, it)) for it in (None, 0))
    assert unset.dropped < none.dropped / 2


def test_a_group_that_needs_another_channel_s_unit_goes_in_two_candidates():
    project = FakeProject(slots=4)
    project.add(APP, plan="plan")
    project.add(LIB, plan="plan", needs=[project.add(LIB, APP_BETA)])
    project.drain()
    assert numbers(project.landed()) == [1, 2, 3, 4]


def test_a_stranger_in_the_middle_of_a_group_lands_between_its_parts_when_units_go_one_by_one():
    project = FakeProject(slots=4, batches=False)
    first = project.add(plan="plan")
    project.add(plan="plan")
    project.add(needs=[first], priority=Priority.HIGH)
    project.drain()
    assert [[merge.pull.number for merge in part.merges] for part in project.moves] == [
        [1],
        [3],
        [2],
    ]
