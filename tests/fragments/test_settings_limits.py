"""A pull request can bring its own settings, so none may cost more than its length."""

import json

import pytest

from tests.fragments import test_changesets
from tests.fragments.repository import flaws, judge
from tests.fragments.test_towncrier import PLAIN, project


@pytest.mark.parametrize(
    ("settings", "flaw"),
    [
        ("a." * 50_000 + "a = 1", "too_deep"),
        ("[" + "'a' . " * 50_000 + "a]", "too_deep"),
        ("issue_pattern = '(?=1)(1+)+2'", "slow_expression"),
        (f"ignore = ['{'[' * 50_000}']", "long_setting"),
        (f"ignore = {[f'a{n}' for n in range(101)]}", "long_setting"),
        ("package =\xa0'a'", "odd_space"),
    ],
    ids=lambda value: value[:20],
)
def test_towncrier(settings, flaw):
    edits = {"pyproject.toml": project(settings)["pyproject.toml"]}
    assert flaws(judge(PLAIN, edits, "towncrier", required=False).faults) == [flaw]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("packages/{a,b}" + "{,x}" * 8, []), ("{a,b}" * 50, ["long_setting"])],
    ids=["512 alternatives", "too many"],
)
def test_a_workspaces_braces_are_all_written_out_or_refused(pattern, expected):
    edits = {"package.json": json.dumps({"workspaces": [pattern]})}
    assert (
        flaws(judge(test_changesets.PLAIN, edits, "changesets", required=False).faults) == expected
    )


def test_line_ends_that_the_tool_cannot_read_are_named():
    edits = {".changeset/new.md": "---\r---\rText\r"}
    assert flaws(judge(test_changesets.PLAIN, edits, "changesets").faults) == ["odd_line_ends"]
