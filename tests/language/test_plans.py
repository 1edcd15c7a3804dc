from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.report.markdown import code_block
from rules.language.clauses import collapse_spaces
from rules.language.references import NameScope
from rules.language.text import normalize_text
from rules.plans.parser import ParsedPlan, parse_plan
from rules.plans.plan import FENCE, Exclusion, Plan, PlanStep, plan_to_yaml
from rules.plans.record import ResolvedPlan
from rules.vocabulary import Declaration, Likeness, Reference, RuleKind
from tests.language.scopes import VLLM, brief

ISSUE = """\
The next release.

```merge-train
channel: canonical
prs:
  - #108
  - #97@4BACD509 - fix: the sampler   # a comment about #1
  - b12x#28-29 (kernels)
  - vllm@83925ac7
rules:
  - {pr: #108, needs: [#97, b12x #28], why: see #5}
exclude:
  - #96: too slow since #90
  - vllm#94, vllm#95 (experiments)
  - {pr: b12x#33, why: a draft}
checklist:
  - gpu: run the smoke test
  - Rebuild the image.
  - Rebuild the wheels
```
"""


def problems_of(yaml):
    reading = parse_plan(f"Text\n```merge-train\n{yaml}\n```", VLLM)
    assert reading.plan is None
    return [(each.code, each.line, each.suggestion) for each in reading.problems]


def test_a_block_is_read_with_bare_numbers_and_the_lines_of_its_issue():
    plan = parse_plan(ISSUE.replace("\n", "\r\n"), VLLM).plan
    assert plan.channel == "canonical"
    assert [(str(step.change), step.head, step.note, step.line) for step in plan.steps] == [
        ("#108", None, "", 6),
        ("#97", "4bacd509", "fix: the sampler", 7),
        ("b12x#28", None, "kernels", 8),
        ("b12x#29", None, "kernels", 8),
        ("vllm@83925ac7", None, "", 9),
    ]
    assert [brief(rule) for rule in plan.rules] == [
        "#108 needs #97 (see #5)",
        "#108 needs b12x#28 (see #5)",
    ]
    assert [(str(each.change), each.why) for each in plan.exclusions] == [
        ("#96", "too slow since #90"),
        ("vllm#94", "experiments"),
        ("vllm#95", "experiments"),
        ("b12x#33", "a draft"),
    ]


@pytest.mark.parametrize(
    ("name", "index"),
    [("GPU", 0), ("2", 1), ("rebuild the image", 1), ("rebuild", None), ("gp", None), ("4", None)],
)
def test_a_sign_off_names_one_checklist_item(name, index):
    plan = parse_plan(ISSUE, VLLM).plan
    resolved = ResolvedPlan("", plan.channel, "maintainer", checklist=plan.checklist)
    assert resolved.checklist_item(name) == (None if index is None else plan.checklist[index])


@pytest.mark.parametrize(
    "body",
    [
        "Ask merge-train",
        "> ```merge-train\n> prs: []\n> ```",
        "<!--\n```merge-train\nprs: []\n```\n-->",
        "````\n```merge-train\nprs: []\n```\n````",
    ],
)
def test_a_quoted_block_is_no_plan(body):
    assert parse_plan(body, VLLM) == ParsedPlan()


def test_the_only_channel_need_not_be_named():
    assert parse_plan("```merge-train\nprs: #1\n```", NameScope(("main",))).plan.channel == "main"


@pytest.mark.parametrize(
    ("yaml", "expected"),
    [
        ("prs: []", ("missing_key", 3, "")),
        ("channel: canonicl\nprs: []", ("unknown_channel", 3, "canonical")),
        ("channel: beta\npr: [#1]", ("unknown_key", 4, "prs")),
        ("channel: beta\nprs:\n- b12x#1\n- #2", ("ambiguous_reference", 6, "b12x#2")),
        ("channel: beta\nprs:\n- #2\n- VLLM#2", ("repeated_step", 6, "")),
        ("channel: beta\nprs:\n- #2 or #3", ("bad_reference", 5, "")),
        ("channel: beta\nprs:\n- #2@abc", ("bad_reference", 5, "")),
        ("channel: beta\nprs:\n  #2\n  #3", ("empty_value", 4, "")),
        ("channel: beta\nprs: [#2]\nexclude: [#2 (slow)]", ("excluded_step", 5, "")),
        ("channel: beta\nprs: []\nexclude: [#2]", ("unexplained_exclusion", 5, "")),
        ("channel: beta\nprs: [#1", ("bad_yaml", 4, "")),
        ("channel: beta\nprs: []\nchecklist: [a, b, a]", ("repeated_step", None, "")),
        ("channel: beta\nprs: []\n```\n```merge-train", ("second_plan", 6, "")),
        ("channel: beta\nprs:\n" + "- #1-100\n" * 51, ("too_many_entries", 55, "")),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_block_that_cannot_be_read_gives_the_line(yaml, expected):
    assert problems_of(yaml)[0] == expected


words = (
    st.text(
        st.characters(exclude_categories=["Co"]) | st.sampled_from("#:'\"`{}[],\\ 1a"), max_size=20
    )
    .map(lambda text: collapse_spaces(normalize_text(text)))
    .filter(bool)
)
repos = st.sampled_from(["vllm", "b12x", "other/lib"])
commits = st.builds(Reference, repos, commit=st.sampled_from(["1234567", "4bacd509"]))
pulls = st.builds(Reference, repos, st.integers(1, 999))
channels = st.sampled_from([(), ("beta",), ("beta", "canonical")])
linking = st.sampled_from(
    [kind for kind in RuleKind if kind not in (RuleKind.HOLD, RuleKind.LANDED_AS)]
)
rules = st.one_of(
    st.builds(Declaration, linking, pulls | commits, pulls | commits, words, channels=channels),
    st.builds(Declaration, st.just(RuleKind.TWINS), pulls, pulls, words, st.sampled_from(Likeness)),
    st.builds(Declaration, st.sampled_from([RuleKind.HOLD, RuleKind.TWINS]), pulls, why=words),
    st.builds(Declaration, st.just(RuleKind.LANDED_AS), pulls, commits),
)
steps = st.builds(PlanStep, commits) | st.builds(
    PlanStep, pulls, st.sampled_from([None, "4bacd509"]), st.sampled_from(["", "fix: see #1, #2"])
)
plans = st.builds(
    Plan,
    st.sampled_from(VLLM.channels),
    st.lists(steps, max_size=4, unique_by=lambda step: step.change).map(tuple),
    st.lists(rules, max_size=4).map(tuple),
    st.lists(st.builds(Exclusion, st.just(Reference("b12x", 1000)), words), max_size=1).map(tuple),
    st.lists(words, max_size=3, unique=True).map(tuple),
)


@given(plans)
def test_a_written_plan_reads_back_the_same(plan):
    reading = parse_plan(code_block(plan_to_yaml(plan), FENCE), VLLM)
    assert reading.problems == ()
    parts = {
        name: tuple(replace(each, line=None) for each in getattr(reading.plan, name))
        for name in ("steps", "rules", "exclusions")
    }
    assert replace(reading.plan, **parts) == plan
