"""A text is explained only by an unbroken line of edits."""

from itertools import permutations

import pytest

from rules.plans.record import EditHistory, version_of
from tests.plans.stories import fenced

A, B, C = map(fenced, "abc")


def heard(edits, history=None):
    history = history or EditHistory()
    for before, after in edits:
        history = history.with_edit("maintainer", version_of(before), version_of(after))
    return history


@pytest.mark.parametrize(
    ("edits", "now", "explained"),
    [
        pytest.param([("", A), (A, B), (B, C)], C, True, id="all heard"),
        pytest.param([("", A), (A, B), (B, A)], A, True, id="taken back"),
        pytest.param([("Prose.", A)], A, True, id="block added to prose"),
        pytest.param([("", A), (A, "Prose."), ("Prose.", "More.")], "More.", True, id="taken out"),
        pytest.param([], A, False, id="none heard"),
        pytest.param([("", A)], B, False, id="last lost"),
        pytest.param([("", A), (B, C)], C, False, id="middle lost"),
        pytest.param([(A, B)], B, False, id="first lost"),
        pytest.param([("", A), (A, B)], A, False, id="lost return to an old text"),
        pytest.param([("", A), ("Prose.", "More.")], "More.", False, id="lost removal"),
    ],
)
def test_in_any_order_edits_explain_a_text_only_if_none_is_lost(edits, now, explained):
    assert {heard(order).accounts_for(now) for order in permutations(edits)} == {explained}


def test_adopting_closes_the_gaps_before_it():
    assert heard([(B, C)], heard([(A, B)]).with_adoption(B)).accounts_for(C)
