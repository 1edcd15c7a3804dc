"""What adopting, signing and closing do to a plan, and how words get into its graph."""

import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.report.markdown import printable
from bot.report.plans.graph import escape_label
from rules.findings import RuleSource, SourceKind
from rules.keys import Branch, PullKey
from rules.plans.adoption import adopt_plan, close_plan
from rules.plans.record import (
    ChecklistSignOff,
    LandedCommit,
    PlanRecord,
    PlanResult,
    ResolvedPlan,
    ResolvedStep,
)
from rules.rulebook.rule import Rule
from rules.vocabulary import RuleKind

ONE, TWO = PullKey(1, 1), PullKey(1, 2)
NEED = Rule(RuleKind.NEEDS, TWO, ONE, RuleSource(SourceKind.PLAN, 1, 9))
HOLD = replace(NEED, kind=RuleKind.HOLD, target=None)
TERMS = ResolvedPlan(
    "a", "main", "maintainer", (ResolvedStep(ONE), ResolvedStep(TWO)), (NEED, HOLD), ("image",)
)


def result(commit):
    return PlanResult(
        (LandedCommit(Branch(1, "main"), commit, "tree"),), datetime(2030, 1, 1, tzinfo=UTC)
    )


LANDED = PlanRecord(TERMS, result=result("a"))
SIGNED = (ChecklistSignOff("image", result("a").identity, "maintainer"),)
COMPLETE = replace(LANDED, signatures=SIGNED, complete=True)


@pytest.mark.parametrize(
    ("record", "binding"),
    [
        pytest.param(PlanRecord(TERMS), (NEED, HOLD), id="adopted"),
        pytest.param(LANDED, (NEED, HOLD), id="landed"),
        pytest.param(COMPLETE, (NEED,), id="complete"),
        pytest.param(close_plan(LANDED), (NEED,), id="closed once landed"),
        pytest.param(close_plan(PlanRecord(TERMS)), (), id="given up"),
        pytest.param(adopt_plan(close_plan(LANDED), TERMS), (NEED, HOLD), id="taken up again"),
        pytest.param(adopt_plan(COMPLETE, None), (), id="withdrawn"),
    ],
)
def test_what_binds(record, binding):
    assert record.binding == binding


@pytest.mark.parametrize(
    ("edit", "keeps_result", "complete"),
    [
        pytest.param({"rules": ()}, True, True, id="a rule"),
        pytest.param({"steps": TERMS.steps[::-1]}, True, True, id="the order"),
        pytest.param({"checklist": ("image", "speed")}, True, False, id="a new item"),
        pytest.param({"checklist": ("another image",)}, True, False, id="a reworded item"),
        pytest.param({"steps": TERMS.steps[:1]}, False, False, id="the steps"),
        pytest.param({"channel": "beta"}, False, False, id="the channel"),
    ],
)
def test_an_edit_undoes_only_what_it_concerns(edit, keeps_result, complete):
    edited = adopt_plan(COMPLETE, replace(TERMS, text="b", **edit))
    assert (edited.result is not None, edited.complete) == (keeps_result, complete)


def test_a_signature_is_for_its_commits():
    assert COMPLETE.unsigned == []
    assert replace(COMPLETE, result=result("b")).unsigned == ["image"]


@given(st.text() | st.text('"`<>[]#;:%$&\\\n fa-x'))
def test_a_label_has_no_syntax_and_decodes_to_the_words(words):
    label = escape_label(words)
    assert not set(re.sub(r"#\d+;", "", label)) & set('"`<>[]{}()#;:%$&*_|\\\n')
    decoded = re.sub(r"#(\d+);", lambda found: chr(int(found[1])), label)
    assert not re.search(r"\$\$|\\n|fa:fa", decoded)
    assert decoded.replace("\u2060", "") == printable(" ".join(words.split())).replace("\u2060", "")


def test_a_title_sets_no_direction():
    assert escape_label("Change direction TB") == "Change direction#32;TB"
