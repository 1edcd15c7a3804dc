"""A few seeds, and proof that the simulation can fail. `python -m tests.simulation` plays more."""

import re
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

from bot import report
from tests.simulation.bugs import BUGS
from tests.simulation.oracle import phrases
from tests.simulation.playing import play
from tests.simulation.variations import story_of


@pytest.mark.impure
@pytest.mark.parametrize("seed", [96, 35], ids=["by-api-under-protection", "two-replicas"])
def test_a_seeded_story_keeps_the_guarantees_and_ends_with_true_checks(seed):
    outcome = play(story_of(seed))
    if outcome.breaches:
        replay = f"Replay it with `python -m tests.simulation {seed}`."
        pytest.fail("\n".join([outcome.story, *outcome.breaches, replay]), pytrace=False)
    assert outcome.tally["times that every check was compared"]
    assert any(name.startswith("status: ") for name in outcome.tally)


@pytest.mark.impure
@pytest.mark.parametrize("name", ["twins", "ready"])
def test_a_planted_bug_is_caught(name):
    bug = BUGS[name]
    with bug.planted():
        breaches = play(bug.story).breaches
    assert any(breach.startswith(bug.breach) for breach in breaches)


def test_each_planted_bug_still_has_its_place():
    assert all(callable(resolve_name(bug.target)) for bug in BUGS.values())


def test_the_oracle_imports_nothing_but_itself_and_the_standard_library():
    source = "\n".join(path.read_text() for path in Path(phrases.__file__).parent.glob("*.py"))
    imported = re.findall(r"(?m)^\s*(?:from|import) (?!tests\.simulation\.oracle\b)(\w+)", source)
    assert imported
    assert set(imported) <= sys.stdlib_module_names


def test_the_words_that_the_oracle_goes_by_are_still_the_bots():
    wording = "".join(path.read_text() for path in Path(report.__file__).parent.rglob("*.py"))
    named = (value for name, value in vars(phrases).items() if name.isupper())
    known = [words for value in named for words in ([value] if isinstance(value, str) else value)]
    assert [words for words in known if words not in wording] == []
