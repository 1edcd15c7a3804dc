"""A candidate lands only what its runs had in their diff."""

from dataclasses import replace

from rules.train.candidates import CiStatus
from tests.train.yard import APP, Yard, red


def queued(count, **target):
    yard = Yard(**target)
    for _ in range(count):
        yard.add()
    yard.settle()
    return yard


def runs_of(yard):
    return [len(each.parts[0].tested_commits) for each in yard.running]


def test_where_the_commit_itself_must_pass_a_stack_lands_in_turn():
    yard = queued(3, slots=3, reuses=False)
    assert runs_of(yard) == [1, 1, 1]
    first, second, third = yard.running
    yard.answer(third)
    yard.answer(second)
    assert (yard.testing(), yard.moves) == ([[1]], [])
    yard.answer(first)
    assert (yard.testing(), len(yard.moves), yard.train.candidate_count) == ([], 3, 3)


def test_a_unit_whose_run_was_cancelled_does_not_land_under_the_one_behind():
    yard = queued(2, slots=2, reuses=False)
    first, second = yard.running
    yard.answer(second)
    yard.answer(first, red(APP, CiStatus.CANCELLED))
    assert (yard.testing(), yard.moves) == ([[1]], [])


def test_a_later_candidate_that_can_be_signed_off_is_shown_whole():
    assert runs_of(queued(2, slots=2, reuses=False, gated=[APP])) == [1, 2]


def test_a_squash_alone_is_not_enough_once_protection_wants_the_commit():
    yard = queued(2, slots=1)
    yard.answer(yard.running[0])
    yard.target["reuses"] = False
    assert (yard.testing(), runs_of(yard), yard.moves) == ([[1, 2]], [2], [])


def test_a_batch_that_was_pushed_with_no_squash_lands_only_its_last_unit():
    yard = queued(3, slots=1)
    (batch,) = yard.running
    as_released = tuple(replace(part, squash=None, as_is=True) for part in batch.parts)
    yard.train = yard.train.with_candidate(replace(batch, parts=as_released))
    yard.answer(batch)
    assert (yard.testing(), yard.moves) == ([[1, 2]], [])
    yard.round()
    assert [len(part.merges) for part in yard.moves] == [2, 1]
