"""A few seeds, and proof that the simulation can fail. `python -m tests.simulation` plays more."""

import re
from pathlib import Path

import pytest

from tests.simulation.bugs import BUGS
from tests.simulation.playing import play
from tests.simulation.script import write


@pytest.mark.parametrize("seed", [213, 584])
def test_a_seeded_story_keeps_the_guarantees_and_ends_with_true_checks(seed):
    outcome = play(write(seed))
    if outcome.breaches:
        replay = f"Replay it with `python -m tests.simulation {seed}`."
        pytest.fail("\n".join([outcome.story, *outcome.breaches, replay]), pytrace=False)
    assert outcome.tally["times that every check was compared"]


def test_a_planted_bug_is_caught():
    bug = BUGS["twins"]
    with bug.planted():
        breaches = play(write(bug.seed)).breaches
    assert any(breach.startswith(bug.breach) for breach in breaches)


@pytest.mark.parametrize("module", ["truth", "journal", "guarantees", "people", "script"])
def test_the_oracle_imports_nothing_of_the_product_but_the_sandbox(module):
    source = Path(__file__).with_name(f"{module}.py").read_text()
    assert not re.findall(r"(?m)^(?:from|import) (?:rules|bot(?!\.sandbox))\b.*", source)
