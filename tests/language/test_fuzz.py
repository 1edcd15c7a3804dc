"""No text makes a reader raise, and its work grows no faster than the text."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pydantic_core import to_json

from bot.report.markdown import code_block
from bot.report.problems import explain_problem
from rules.config.parser import parse_config, parse_config_uncached
from rules.language.comments import contains_command, parse_comment
from rules.language.descriptions import KEYS, parse_description
from rules.language.syntax import BY_NAME
from rules.language.tokens import tokenize
from rules.membership import RepoConfigFile, membership_of
from rules.plans.drafts import draft_plan
from rules.plans.parser import parse_plan
from rules.plans.plan import FENCE, plan_to_yaml
from rules.project import Repo
from tests.language.scopes import PROJECT, VLLM
from tests.language.test_config import FULL
from tests.language.test_drafting import RELEASE
from tests.language.test_plans import ISSUE

PIECES = [
    *"#@-–,:;.()[]{}<>|`*_~&!?%'\"\\/= \t\n\r\x00\xa0\u2028\ud800²٣İſ",
    *["#1", "#2-5", "b12x#3", "b12x #4", "@4bacd509", "4bacd509", "99999999999", "0", "none"],
    *["https://github.com/acme/b12x/pull/7", "in beta", "(adapted: ", "because", "with", " and "],
    *["<!--", "-->", "<pre>", "</pre>", "<br>", "```", "~~", "\n\n", "\n- ", "\n  - ", "\n> "],
    *[
        "\n|a|b|\n|-|-|\n",
        "&a ",
        "*a",
        "<<: ",
        "!!int ",
        "null",
        "[]",
        "{}",
        "\n---\n",
        "priority=",
    ],
    *[f"\n{key}: " for key in KEYS.values()],
    *[f" {name} " for name in BY_NAME],
]
soup = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(soup) + text[start + draw(st.integers(0, 20)) :]
    return text


def check(problems):
    assert all(explain_problem(problem).encode() for problem in problems)
    assert to_json(problems)  # It refuses text that is not valid Unicode.


@settings(max_examples=400)
@given(st.sampled_from(list(KEYS.values())), soup)
def test_any_description_is_read_or_refused(key, text):
    description = parse_description(f"{key}: {text}", VLLM)
    check(description.problems)
    assert all(rule.line and set(rule.channels) <= set(VLLM.channels) for rule in description.rules)


@settings(max_examples=400)
@given(st.sampled_from(["", *BY_NAME]), soup)
def test_any_comment_that_holds_a_command_is_run_or_refused(name, text):
    body = f"/merge-train {name} {text}"
    comment = parse_comment(body, VLLM)
    check(comment.problems)
    assert bool(comment.requests) + bool(comment.problems) == contains_command(body)


@given(soup)
def test_nothing_in_a_quote_or_a_fence_counts(text):
    lines = f"{text}\n/merge-train\nDepends-On: #1".replace("\r", "\n")
    for body in (code_block(lines), "> " + lines.replace("\n", "\n> ")):
        assert not contains_command(body)
        assert parse_description(body, VLLM).rules == ()


@settings(max_examples=200)
@given(damaged(FULL) | soup | st.binary(max_size=40))
def test_any_config_gives_a_project_or_problems(content):
    reading = parse_config(content)
    check(reading.problems)
    assert (reading.value is None) == bool(reading.problems)
    membership = membership_of(1, [RepoConfigFile(Repo(1, "acme/vllm", "main"), content)])
    assert membership.project.channels


@settings(max_examples=200)
@given(damaged(ISSUE))
def test_any_plan_is_read_or_refused(body):
    reading = parse_plan(body, VLLM)
    check(reading.problems)
    assert reading.plan is None or not reading.problems


@settings(max_examples=200)
@given(damaged(RELEASE) | soup)
def test_any_prose_gives_a_draft_that_can_be_adopted(body):
    draft = draft_plan(body, PROJECT, 1)
    check(draft.problems)
    assert parse_plan(code_block(plan_to_yaml(draft.plan), FENCE), PROJECT.scope(1)).problems == ()


def calls_made(read, text):
    count = 0

    def tally(frame, event, argument):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        read(text)
    finally:
        sys.setprofile(None)
    return count


READERS = {
    "description": lambda text: parse_description(f"Depends-On: #1{text}", VLLM),
    "comment": lambda text: parse_comment(f"/merge-train needs #1{text}", VLLM),
    "config": lambda text: parse_config_uncached(f"rules:\n- pr: a#1{text}"),
    "plan": lambda text: parse_plan(f"```merge-train\nchannel: beta\nprs:\n- #1{text}", VLLM),
    "draft": lambda text: draft_plan(f"- #1{text}", PROJECT, 1),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    "unit",
    [", #2", "\n- #2", "\n#2", "\nAfter:\n- #2", "\n- #2 needs #3. ", "[a](", " <!--", "*a `"],
)
def test_work_grows_no_faster_than_the_text(reader, unit):
    READERS[reader](unit)
    small, large = (calls_made(READERS[reader], unit * count) for count in (50, 200))
    assert large <= 5.5 * small


BLOCKS = [*"a|\n\n", "> ", "- ", "  ", "\n\n", "|a|b|\n", "|-|-|\n", "# ", "```", "[a]: b"]


@given(st.lists(st.sampled_from(BLOCKS), min_size=5, max_size=20).map("".join))
def test_bounded_tables_and_quotes_end_where_the_librarys_do(text):
    ours, theirs = tokenize(text), MarkdownIt("commonmark").enable("table").parse(text)
    assert [(each.type, each.map) for each in ours] == [(each.type, each.map) for each in theirs]
