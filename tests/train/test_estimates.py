"""When a unit should land, and how seldom that is said anew."""

from collections import Counter
from datetime import timedelta

import pytest

from rules.train import builds
from rules.train.ci_history import FinishedRun, usual_seconds
from rules.train.estimates import update_estimates
from tests.train.fake_project import APP, LIB, NOW, FakeProject


class TimedProject(FakeProject):
    """Its first run took half an hour."""

    def __init__(self, **target):
        super().__init__(**target)
        self.edits = Counter()
        self.add()
        self.tick(0)
        self.tick(30)
        self.round()
        self.start = self.now

    def tick(self, minutes):
        self.now += timedelta(minutes=minutes)
        self.settle()
        for candidate in builds.find_unpushed(self.train, self.targets):
            self.keep(builds.record_push(self.train, candidate.id, self.now))
        before = self.train.entries
        self.keep(update_estimates(self.train, self.targets, self.now))
        self.edits.update(it.id for it in self.train.entries if it not in before)

    def minutes(self):
        self.tick(0)
        times = (entry.estimate for entry in self.train.entries)
        return [it and (it - self.start) / timedelta(minutes=1) for it in times]


def test_with_no_history_there_is_no_estimate():
    project = FakeProject()
    project.add()
    project.settle()
    assert update_estimates(project.train, project.targets, NOW).train.entries[0].estimate is None


@pytest.mark.parametrize(
    ("target", "minutes"),
    [
        pytest.param({"slots": 1, "batch_size": 1}, [30, 65, 105], id="one by one"),
        pytest.param({"slots": 3}, [30, 35, 35], id="side by side"),
    ],
)
def test_an_estimate_counts_the_rounds_ahead_and_is_rounded_up(target, minutes):
    project = TimedProject(**target)
    project.add(), project.add(), project.add()
    assert project.minutes() == minutes


def test_an_estimate_includes_the_wait_for_a_batch():
    project = TimedProject()
    project.target["batch_wait"] = 1200
    project.add()
    assert project.minutes() == [50]


def test_none_is_given_where_people_decide_or_no_run_has_passed():
    project = TimedProject()
    project.unready.add(project.add())
    project.add(LIB), project.add()
    assert project.minutes() == [None, None, 30]
    project.gated = [APP]
    assert project.minutes() == [None, None, None]


def test_a_run_that_hangs_for_six_hours_moves_the_estimate_only_a_few_times():
    project = TimedProject()
    project.add()
    for _ in range(72):
        project.tick(5)
        assert project.train.entries[0].estimate > project.now - timedelta(hours=1.5)
    assert project.edits[2] <= 5


def test_the_estimates_of_a_long_queue_seldom_change_as_it_moves():
    project = TimedProject(slots=1, batch_size=1)
    for _ in range(30):
        project.add()
    while project.train.entries:
        for minutes in (0, 15, 15):
            project.tick(minutes)
        project.round()
    assert max(project.edits.values()) <= 3


def test_a_scope_goes_by_its_own_runs_and_without_any_by_those_of_its_branch():
    times = [("docs", 60), ("backend", 900), ("backend", 900)]
    runs = [
        FinishedRun(0, "", frozenset([APP]), seconds=it, scopes=frozenset([name]))
        for name, it in times
    ]
    units = (FakeProject().unit(scopes=frozenset([(APP, name)])) for name in ("docs", "web"))
    assert [usual_seconds(runs, unit) for unit in units] == [60, 900]
