"""What the queueing label's history means, and what the gate makes of it."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot.report.problems import explain_problem
from rules.config.parser import parse_config
from rules.pulls import LabelEvent
from rules.train import questions as q
from rules.train import queue_label, queueing
from rules.train.causes import ReasonCode
from rules.train.gate import Proceed
from rules.train.queue_label import QUEUE_LABEL, LabelPin
from rules.train.state import Train
from tests.train.fake_project import NOW, FakeProject
from tests.train.test_may_land import PULL, decide

LABELLED = replace(PULL, labels=frozenset(["Merge-Train"]))


def history(story, seconds=0):
    """`+ann -bot`: ann adds it, and the bot removes it. Ids count from 1."""
    at = NOW + timedelta(seconds=seconds)
    return tuple(
        LabelEvent(number, QUEUE_LABEL, word[0] == "+", word[1:], at)
        for number, word in enumerate(story.split(), 1)
    )


@pytest.mark.parametrize(
    ("story", "standing"),
    [("+ann", [1]), ("+ann -bob", []), ("+ann -bob +cy", [3]), ("+ann -bot +cy -bot", [1, 3])],
)
def test_only_someone_elses_removal_takes_a_labelling_back(story, standing):
    assert [it.id for it in queue_label.standing_requests(history(story), "bot")] == standing


@pytest.mark.parametrize(
    ("story", "seconds", "labelling", "by"),
    [
        ("+ann -bob", 0, 1, "bob"),
        ("+ann -bob +ann", 0, 1, "bob"),
        ("+ann -bob +ann", 0, 3, None),
        ("+ann -bot", 0, 1, None),
        ("+ann -bob", 0, None, None),
        ("+ann -bob", -1, None, None),
        ("+ann -bob", 1, None, "bob"),
    ],
)
def test_a_removal_cancels_only_the_requests_before_it(story, seconds, labelling, by):
    events = history(story, seconds)
    pin = queue_label.pin_label(PULL, events, NOW, labelling)
    assert queue_label.removed_by(events, pin, "bot") == by


@pytest.mark.parametrize(
    ("pull", "story", "vanished"),
    [(PULL, "+ann", True), (LABELLED, "+ann", False), (PULL, "+ann -bot", False)],
)
def test_a_label_that_is_gone_with_no_event_counts_as_removed(pull, story, vanished):
    assert queue_label.has_vanished(pull, history(story), LabelPin(NOW, 1, True)) == vanished


def test_the_gate_drops_an_entry_that_an_older_release_stored_but_no_trial():
    removed = {q.LabelEventsOf: history("+ann -bob", 1), q.OwnLogin: "bot"}
    assert decide(removed)[0].cause.code is ReasonCode.LABEL_REMOVED
    assert isinstance(decide(removed, trial=True)[0], Proceed)


@pytest.mark.parametrize(
    ("old", "shown", "new", "number"), [(1, True, 3, 2), (1, False, 3, 1), (3, True, 1, 1)]
)
def test_a_request_makes_a_new_entry_only_if_the_old_one_has_lost_its_label(
    old, shown, new, number
):
    project = FakeProject()
    entry = project.unit(next(iter(project.targets)))

    def pinned(*pin):
        return replace(entry, members=(replace(entry.members[0], label=LabelPin(NOW, *pin)),))

    (queued,) = queueing.add(Train(), [pinned(old, shown), pinned(new, True)]).train.entries
    assert (queued.id, queued.members[0].label.event) == (number, 3)


@pytest.mark.parametrize("written", ["[renovate]", "[renovate[bot]]"])
def test_a_badly_named_app_gets_the_line_and_the_fix(written):
    (problem,) = parse_config(f"version: 1\napps: {written}\n").problems
    assert problem.line == 2
    assert '`"renovate[bot]"`' in explain_problem(problem)
