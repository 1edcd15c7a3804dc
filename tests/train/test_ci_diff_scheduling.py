"""A candidate lands only what its runs had in their diff."""

from dataclasses import replace

from rules.train.candidates import CiStatus
from tests.train.fake_project import APP, FakeProject, red


def queued(count, **target):
    project = FakeProject(**target)
    for _ in range(count):
        project.add()
    project.settle()
    return project


def runs_of(project):
    return [len(each.parts[0].tested_commits) for each in project.running]


def test_where_the_commit_itself_must_pass_a_stack_lands_in_turn():
    project = queued(3, slots=3, reuses_ci=False)
    assert runs_of(project) == [1, 1, 1]
    first, second, third = project.running
    project.answer(third)
    project.answer(second)
    assert (project.testing(), project.moves) == ([[1]], [])
    project.answer(first)
    assert (project.testing(), len(project.moves), project.train.candidate_count) == ([], 3, 3)


def test_a_unit_whose_run_was_cancelled_does_not_land_under_the_one_behind():
    project = queued(2, slots=2, reuses_ci=False)
    first, second = project.running
    project.answer(second)
    project.answer(first, red(APP, CiStatus.CANCELLED))
    assert (project.testing(), project.moves) == ([[1]], [])


def test_a_later_candidate_that_can_be_signed_off_is_shown_whole():
    assert runs_of(queued(2, slots=2, reuses_ci=False, gated=[APP])) == [1, 2]


def test_a_squash_alone_is_not_enough_once_protection_wants_the_commit():
    project = queued(2, slots=1)
    project.answer(project.running[0])
    project.target["reuses_ci"] = False
    assert (project.testing(), runs_of(project), project.moves) == ([[1, 2]], [2], [])


def test_a_batch_that_was_pushed_with_no_squash_lands_only_its_last_unit():
    project = queued(3, slots=1)
    (batch,) = project.running
    as_released = tuple(replace(part, squash=None, ci_on_commit=True) for part in batch.parts)
    project.train = project.train.with_candidate(replace(batch, parts=as_released))
    project.answer(batch)
    assert (project.testing(), project.moves) == ([[1, 2]], [])
    project.round()
    assert [len(part.merges) for part in project.moves] == [2, 1]
