"""The pure rules. Pull requests 1-9 are for main, 11-19 for beta, and 21-29 for next."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rules.checks.merge_order import merge_order, units_of
from rules.findings import Severity
from tests.checks.model import Model, base_of, key

RULE_CODES = {
    *("needs", "after", "held", "superseded", "cycle", "inherited_fault"),
    *("unit", "unit_incomplete", "unit_urgent"),
}

CASES = {
    "a need waits": ("1 needs 2", {}, "needs 2"),
    "a merged need is met": ("1 needs 2", {"merged": [2]}, ""),
    "a need merged elsewhere is not": ("1 needs 11", {"merged": [11]}, "needs"),
    "a rule limited to another channel": ("1 needs 2 in:beta", {}, ""),
    "a limited rule reaches its channel's twin": (
        "11 needs 2 in:canonical, 1 twins 11",
        {},
        "needs 2",
    ),
    "after ends when the other closes": ("1 after 2", {"closed": [2]}, ""),
    "after ignores another channel": ("1 after 11", {}, ""),
    "after follows a twin": ("1 after 11, 2 twins 11", {}, "after 2"),
    "all twins here are needed": ("1 needs 11, 2 twins 11, 3 twins 11", {"merged": [2]}, "needs 3"),
    "all twins here meet it": ("1 needs 11, 2 twins 11, 3 twins 11", {"merged": [2, 3]}, ""),
    "a partial twin meets no need": ("1 needs 11, 2 twins 11 partial", {"merged": [2]}, "needs"),
    "a twin that git sees is half": (
        "1 needs 11, 2 twins 11",
        {"merged": [2], "partly": [11]},
        "needs",
    ),
    "an adapted twin is whole": (
        "1 needs 11, 2 twins 11 adapted",
        {"merged": [2], "partly": [11]},
        "",
    ),
    "twins of twins": ("1 needs 21, 11 twins 21, 2 twins 11", {"merged": [2]}, ""),
    "twins are not each other's evidence": ("1 needs 11, 11 twins 21", {}, "needs"),
    "two originals of one twin are a self-edge": ("1 twins 11, 1 twins 12, 12 needs 11", {}, ""),
    "siblings do not share rules": ("11 twins 1, 11 twins 2, 2 hold", {}, ""),
    "several twins only warn": ("11 needs 3, 1 twins 11, 2 twins 11", {}, "needs?"),
    "an abandoned twin softens nothing": (
        "11 needs 3, 1 twins 11, 2 twins 11",
        {"closed": [2]},
        "needs 3",
    ),
    "several twins share the unit": (
        "11 take_with 12, 1 twins 11, 2 twins 11, 3 twins 12",
        {},
        "unit",
    ),
    "a hold follows a twin": ("11 hold, 1 twins 11", {}, "held"),
    "an untrusted need does not spread": ("11 needs 2 untrusted, 1 twins 11", {}, ""),
    "a twin inherits a faulty line": ("1 twins 11", {"faulty": ["11 needs"]}, "inherited_fault"),
    "and from a merged original's twin": (
        "1 twins 11, 11 twins 21",
        {"faulty": ["21 needs"], "merged": [11, 21]},
        "inherited_fault",
    ),
    "so does a successor": ("1 supersedes 2", {"faulty": ["2 needs"]}, "inherited_fault"),
    "so does an includer": ("1 includes 2", {"faulty": ["2 needs"]}, "inherited_fault"),
    "an untrusted fault does not spread": ("1 twins 11", {"faulty": ["11 needs untrusted"]}, ""),
    "a need's fault is its own": ("1 needs 2", {"faulty": ["2 needs"], "merged": [2]}, ""),
    "a successor inherits needs": ("2 needs 3, 1 supersedes 2", {}, "needs 3"),
    "an includer inherits needs": ("2 needs 3, 1 includes 2", {}, "needs 3"),
    "an includer does not wait for what it includes": ("1 needs 2, 1 includes 2", {}, ""),
    "a need passes along successors": ("1 needs 2, 3 supersedes 2, 4 supersedes 3", {}, "needs 4"),
    "supersession follows a twin": ("12 supersedes 11, 1 twins 11", {}, "superseded"),
    "a twin of both is the successor's": ("12 supersedes 11, 1 twins 11, 1 twins 12", {}, ""),
    "a pair never blocks": ("1 pairs_with 2", {}, ""),
    "needs inside a unit do not deadlock": ("1 take_with 2, 1 needs 2, 2 needs 1", {}, "unit"),
    "a closed member blocks its unit": ("1 take_with 2", {"closed": [2]}, "unit_incomplete"),
    "an includer of a whole unit is free": ("2 take_with 3, 1 includes 2, 1 includes 3", {}, ""),
    "a landed part frees the rest": (
        "1 take_with 2, 2 take_with 3",
        {"merged": [3]},
        "unit_urgent",
    ),
    "the rest keeps its order": (
        "1 take_with 2, 2 take_with 3, 1 needs 2",
        {"merged": [3]},
        "needs 2, unit_urgent",
    ),
    "a cycle through a unit": ("1 needs 2, 2 take_with 3, 3 needs 1", {}, "cycle, needs 2"),
    "a cycle through twins": (
        "11 needs 12, 1 twins 11, 2 twins 12, 2 after 1",
        {},
        "cycle, needs 2",
    ),
    "behind a cycle is only waiting": ("1 needs 2, 2 needs 3, 3 needs 2", {}, "needs 2"),
}


def brief(judgement):
    return ", ".join(
        " ".join(
            [f.code + "?" * (f.severity is Severity.WARNING), *(str(k.number) for k in f.awaits)]
        )
        for f in judgement.findings
        if f.code in RULE_CODES
    )


@pytest.mark.parametrize(("rules", "state", "expected"), CASES.values(), ids=CASES)
def test_what_the_first_pull_request_is_told(rules, state, expected):
    assert brief(Model(rules.split(", "), **state).judge_all()[key(1)]) == expected


@pytest.mark.parametrize(
    ("rules", "order"),
    [
        ("2 take_with 1, 3 take_with 2", [1, 2, 3]),
        ("1 take_with 2, 1 needs 2", [2, 1]),
        ("1 take_with 2, 2 take_with 3, 1 after 3", [2, 3, 1]),
        ("12 take_with 11, 1 twins 12, 2 twins 11", [2, 1]),
    ],
)
def test_a_units_landing_order(rules, order):
    assert units_of(Model(rules.split(", ")).judge_all())[key(1)] == tuple(map(key, order))


NUMBERS = [1, 2, 3, 4, 5, 11, 12, 13, 21]
numbers = st.sampled_from(NUMBERS)
kinds = st.sampled_from(["needs", "after", "take_with", "twins", "supersedes", "includes"])
books = st.lists(st.builds("{} {} {}".format, numbers, kinds, numbers), max_size=8)
histories = st.sets(numbers, max_size=4)


@settings(max_examples=100)
@given(books, histories, books, histories)
def test_a_verdict_changes_only_if_something_that_it_read_has(rules, merged, more, later):
    before = Model(rules, merged, numbers=NUMBERS)
    after = Model(rules + more[:1], merged | set(sorted(later)[:1]), numbers=NUMBERS)
    changed = after.snapshot.changes_since(before.snapshot)
    now = after.judge_all()
    for pull, old in before.judge_all().items():
        if old.read.isdisjoint(changed):
            kept, new = (
                [f for f in each.findings if f.code != "cycle"] for each in (old, now[pull])
            )
            assert kept == new


@settings(max_examples=100)
@given(books, histories)
def test_the_merge_order_lists_everything_once_and_after_what_it_waits_for(rules, merged):
    judged = Model(rules, merged).judge_all()
    order = merge_order(judged)
    assert sorted(pull for unit in order for pull in unit) == sorted(judged)
    if not any(f.code == "cycle" for each in judged.values() for f in each.findings):
        place = {pull: index for index, unit in enumerate(order) for pull in unit}
        assert all(place[other] <= place[pull] for pull in judged for other in judged[pull].follows)


@settings(max_examples=100)
@given(st.lists(st.tuples(numbers, numbers), max_size=8), histories)
def test_plain_needs_pass_exactly_when_they_are_merged_there(needs, merged):
    judged = Model([f"{a} needs {b}" for a, b in needs], merged).judge_all()
    for pull, judgement in judged.items():
        own = [b for a, b in needs if a == pull.number and a != b]
        met = all(b in merged and base_of(b) == base_of(pull.number) for b in own)
        assert (not any(f.code == "needs" for f in judgement.blockers)) == met
