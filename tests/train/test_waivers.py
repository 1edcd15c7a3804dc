"""Who may lift a hold, and who may read why something was waived."""

from dataclasses import replace

import pytest

from bot.report.names import Names
from bot.report.train.causes import explain
from rules.checks.holds import Held
from rules.facts import Facts
from rules.findings import RuleSource, SourceKind
from rules.keys import Branch
from rules.rulebook.rule import Rule
from rules.train import questions as q
from rules.train.causes import Cause, ReasonCode
from rules.train.gate_input import GateInput
from rules.train.state import Train
from rules.train.waivers import may_lift, may_waive
from rules.twins.branches import PORT_PREFIX
from rules.vocabulary import RuleKind
from tests.checks.model import REPO, Model, key
from tests.train.fake_project import NOW
from tests.train.test_may_land import Answers

SNAPSHOT = Model([], numbers=[1, 2, 3]).snapshot
ORIGINAL = replace(SNAPSHOT.pulls[key(1)], author="Ann")
PORT = replace(
    SNAPSHOT.pulls[key(2)], author="merge-train[bot]", head_branch=Branch(REPO, f"{PORT_PREFIX}x/1")
)
PULLS = {**SNAPSHOT.pulls, key(1): ORIGINAL, key(2): PORT}
GIVEN = GateInput(replace(SNAPSHOT, pulls=PULLS), Train(), {}, NOW, {}, {})

CASES = {
    "their own pull request": ("ann", "bob", 1, {}, False),
    "a hold in the config": ("ann", "", 1, {}, False),
    "the bot's twin of theirs": ("ann", "bob", 2, {}, False),
    "a twin of nobody knows whose": ("cat", "bob", 2, {q.OriginalOf: None}, False),
    "an admin": ("ann", "bob", 2, {q.IsAdmin: True}, True),
    "their own hold": ("ann", "ANN", 1, {}, True),
    "a third person": ("cat", "bob", 2, {}, True),
}


@pytest.mark.parametrize("case", CASES)
def test_who_may_lift_a_hold_or_waive_it_on_what_carries_the_change(case):
    user, holder, held, answers, allowed = CASES[case]
    facts = Facts(Answers({q.IsAdmin: False, q.OriginalOf: ORIGINAL} | answers))
    rule = Rule(RuleKind.HOLD, key(held), None, RuleSource(SourceKind.COMMAND, REPO, author=holder))
    assert may_lift(GIVEN, user, [rule], facts) == allowed
    assert may_waive(GIVEN, user, key(3), [Held(rule=rule)], facts) == allowed


@pytest.mark.parametrize("code", ["forced", "passed_freeze", "override", "rule"])
def test_a_reason_is_shown_only_to_those_who_may_read_where_it_was_written(code):
    names = Names(SNAPSHOT, "https://github.test", REPO)
    cause = Cause(ReasonCode(code), names=("hold", "x"), changes=(key(1),), detail="a secret")
    assert "a secret" in explain(replace(cause, written_in=REPO), names)
    assert "a secret" not in explain(replace(cause, written_in=999), names)
