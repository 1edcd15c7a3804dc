"""What adopting, signing and closing do to a plan, and how words get into its graph."""

import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.report.markdown import printable
from bot.report.plans.graph import literal
from rules.findings import Origin, Source
from rules.keys import Branch, PullKey
from rules.plans.adopting import adopted, closed
from rules.plans.record import Listed, Reached, Record, Result, Signature, Terms
from rules.rulebook.rule import Rule
from rules.vocabulary import Kind

ONE, TWO = PullKey(1, 1), PullKey(1, 2)
NEED = Rule(Kind.NEEDS, TWO, ONE, Source(Origin.PLAN, 1, 9))
HOLD = replace(NEED, kind=Kind.HOLD, target=None)
TERMS = Terms("a", "main", "maintainer", (Listed(ONE), Listed(TWO)), (NEED, HOLD), ("image",))


def result(commit):
    return Result((Reached(Branch(1, "main"), commit, "tree"),), datetime(2030, 1, 1, tzinfo=UTC))


LANDED = Record(TERMS, result=result("a"))
SIGNED = (Signature("image", result("a").identity, "maintainer"),)
COMPLETE = replace(LANDED, signatures=SIGNED, complete=True)


@pytest.mark.parametrize(
    ("record", "binding"),
    [
        pytest.param(Record(TERMS), (NEED, HOLD), id="adopted"),
        pytest.param(LANDED, (NEED, HOLD), id="landed"),
        pytest.param(COMPLETE, (NEED,), id="complete"),
        pytest.param(closed(LANDED), (NEED,), id="closed once landed"),
        pytest.param(closed(Record(TERMS)), (), id="given up"),
        pytest.param(adopted(closed(LANDED), TERMS), (NEED, HOLD), id="taken up again"),
        pytest.param(adopted(COMPLETE, None), (), id="withdrawn"),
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
    edited = adopted(COMPLETE, replace(TERMS, text="b", **edit))
    assert (edited.result is not None, edited.complete) == (keeps_result, complete)


def test_a_signature_is_for_its_commits():
    assert COMPLETE.unsigned == []
    assert replace(COMPLETE, result=result("b")).unsigned == ["image"]


@given(st.text() | st.text('"`<>[]#;:%$&\\\n fa-x'))
def test_a_label_has_no_syntax_and_decodes_to_the_words(words):
    label = literal(words)
    assert not set(re.sub(r"#\d+;", "", label)) & set('"`<>[]{}()#;:%$&*_|\\\n')
    decoded = re.sub(r"#(\d+);", lambda found: chr(int(found[1])), label)
    assert not re.search(r"\$\$|\\n|fa:fa", decoded)
    assert decoded.replace("\u2060", "") == printable(" ".join(words.split())).replace("\u2060", "")


def test_a_title_sets_no_direction():
    assert literal("Change direction TB") == "Change direction#32;TB"
