"""`batch_size` caps a batch, and `batch_wait` gives one time to fill."""

from dataclasses import replace

import pytest
from inline_snapshot import snapshot

from tests.support.replies import stable
from tests.train.fake_project import APP, LIB, FakeProject
from tests.train.stories import builds, one_repo, queue, state


def with_units(count, slots=4, **target):
    project = FakeProject(slots=slots, **target)
    for _ in range(count):
        project.add()
    return project


@pytest.mark.parametrize(
    ("count", "target", "lengths"),
    [
        pytest.param(7, {"slots": 2}, [4, 7], id="neither"),
        pytest.param(7, {"slots": 2, "batch_size": 2}, [2, 4], id="capped"),
        pytest.param(2, {"batch_size": 3, "batch_wait": 60}, [], id="not full"),
        pytest.param(7, {"batch_size": 3, "batch_wait": 60}, [3, 6], id="two are full"),
        pytest.param(2, {"batch_size": 1, "batch_wait": 60}, [1, 2], id="one fills it"),
        pytest.param(2, {"batches": False, "batch_wait": 60}, [1, 2], id="no batches here"),
    ],
)
def test_what_is_tested_at_once(count, target, lengths):
    assert [len(each) for each in with_units(count, **target).testing()] == lengths


def test_the_smallest_cap_of_a_batchs_branches_holds():
    class Project(FakeProject):
        @property
        def targets(self):
            return super().targets | {LIB: replace(super().targets[LIB], batch_size=2)}

    project = Project(slots=1)
    project.add(), project.add(), project.add(APP, LIB)
    assert project.testing() == [[1, 2]]


def test_the_wait_runs_from_when_the_first_unit_was_ready():
    project = FakeProject(slots=4, batch_wait=60)
    project.unready.add(project.add())
    project.settle()
    project.wait(100)
    project.unready.clear()
    project.settle()
    project.wait(59)
    project.add()
    assert project.testing() == []
    project.wait(1)
    assert project.testing() == [[1, 2]]


@pytest.mark.parametrize("urgent", ["hotfix", "trial"])
def test_a_hotfix_and_a_trial_do_not_wait(urgent):
    project = with_units(1, batch_wait=60)
    project.add(**{urgent: True})
    assert project.testing()[0] == [2]


def test_what_a_hotfix_needs_does_not_wait():
    project = FakeProject(slots=1, batch_wait=60)
    project.add(hotfix=True, needs=[project.add(LIB)])
    assert project.testing()[0][0] == 1


def test_a_bisection_and_what_is_left_of_it_do_not_wait():
    project = FakeProject(slots=1, batch_size=4, batch_wait=60)
    pulls = [project.add(bad=not at) for at in range(4)]
    project.drain()
    assert project.landed() == set(pulls[1:])


def test_a_batch_that_nothing_can_join_does_not_wait():
    project = with_units(1, batch_wait=60)
    project.add(plan="plan")
    assert project.testing() == [[1], [1, 2]]


async def test_the_wait_survives_a_restart_and_ends_with_no_webhook(world):
    pull = await (await one_repo(world, batch_wait="10m")).open_pull("It")
    await queue(world, pull)
    assert stable(await world.status_comment(pull)) == snapshot("""\
**merge-train:** this is queued.

**Train:** queued, first in line, in a batch that waits for more until <time>.

`/merge-train help`\
""")
    await world.advance(400)
    await world.restart(crash=True)
    assert not builds(world)
    await world.advance(201)
    assert await state(pull) == "merged"
