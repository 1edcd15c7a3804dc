import pytest
from inline_snapshot import snapshot

from bot.report.markdown import code_block
from rules.plans.drafts import draft_plan
from rules.plans.leftovers import Leftover
from rules.plans.parser import parse_plan
from rules.plans.plan import FENCE, plan_to_yaml
from rules.vocabulary import Reference
from tests.language.scopes import PROJECT

PULL = "https://github.com/acme/{}/pull/{}".format

RELEASE = f"""\
## Objective

Make `dev/next` and B12X master the whole source of the next image. Decoding got slower
after #90, as commit `83925ac7b6` never reached it.

## B12X merge order

Merge these into B12X master first:

1. [B12X PR #28]({PULL("b12x", 28)}) - accept a plain
   callable.
2. #32 - scratch buffers.
3. [B12X PR #34]({PULL("b12x", 34)}) - a new format.
4. [B12X PR #35]({PULL("b12x", 35)}) - prefill. It supersedes draft #33.

## vLLM merge order

| Order | PR | What it gives | Needs |
|---|---|---|---|
| 1 | [#108]({PULL("vllm", 108)}) | Launchers | |
| 2 | #97 | Sampling; does not depend on #108 | none |
| 3 | #103 | Tuning. Merge after #97. | |
| 4 | #104 | The new format | #34 |
| 5 | #109 | Drafting | |

#109 must be merged after #108 and replaces #105, #106
and #107.

## Do not merge

- #96 is superseded by commit `4bacd509`.
- #95: an experiment that lost 5%.
- #105

## Already merged

- #80

## After the merge

- [ ] Build the image from clean checkouts
- [ ] Compare decoding with #90's figures
"""


def draft(body, channel=None):
    return draft_plan(body, PROJECT, 1, channel)


def test_a_release_issue_becomes_a_plan():
    drafted = draft(RELEASE)
    assert (drafted.channel_is_guess, drafted.problems) == (False, ())
    assert [each.line for each in drafted.leftovers] == snapshot([3, 21, 37, 42])
    assert plan_to_yaml(drafted.plan) == snapshot("""\
channel: canonical
prs:
  - b12x#28
  - b12x#32
  - b12x#34
  - b12x#35
  - vllm#108
  - vllm#97
  - vllm#103
  - vllm#104
  - vllm#109
rules:
  - {pr: b12x#35, supersedes: b12x#33, why: "It supersedes draft #33."}
  - {pr: vllm#103, after: vllm#97, why: "Merge after #97."}
  - {pr: vllm#104, needs: b12x#34, why: "Needs: #34"}
  - {pr: vllm#109, after: vllm#108, why: "#109 must be merged after #108 and replaces #105, #106 and #107."}
  - {pr: vllm#109, supersedes: vllm#105, why: "#109 must be merged after #108 and replaces #105, #106 and #107."}
  - {pr: vllm#109, supersedes: vllm#106, why: "#109 must be merged after #108 and replaces #105, #106 and #107."}
  - {pr: vllm#109, supersedes: vllm#107, why: "#109 must be merged after #108 and replaces #105, #106 and #107."}
  - {pr: vllm@4bacd509, supersedes: vllm#96, why: "#96 is superseded by commit `4bacd509`."}
exclude:
  - {pr: vllm#95, why: "an experiment that lost 5%."}
checklist:
  - Build the image from clean checkouts
  - "Compare decoding with #90's figures"
""")
    assert (
        parse_plan(code_block(plan_to_yaml(drafted.plan), FENCE), PROJECT.scope(1)).problems == ()
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#961 needs b12x#454 and #455.", ["vllm#961 needs b12x#454", "vllm#961 needs b12x#455"]),
        ("PR #2 is stacked on #1.", ["vllm#2 needs vllm#1"]),
        ("B12X #4 is required by #2.", ["vllm#2 needs b12x#4"]),
        ("#2 must not be merged without #1.", ["vllm#2 needs vllm#1"]),
        ("#2 must not land before #1.", ["vllm#2 after vllm#1"]),
        ("Merge #1 before #2.", ["vllm#2 after vllm#1"]),
        ("#3 needs #2, which needs #1.", ["vllm#3 needs vllm#2", "vllm#2 needs vllm#1"]),
        ("#3 needs #2, supersedes #1.", ["vllm#3 needs vllm#2", "vllm#3 supersedes vllm#1"]),
        ("#3 needs #2 and #5 needs #4.", ["vllm#3 needs vllm#2", "vllm#5 needs vllm#4"]),
        ("- #3: the kernel\n  - Depends-On: #2", ["vllm#3 needs vllm#2"]),
        ("Take #950 with #928.", ["vllm#950 take_with vllm#928"]),
        ("#950 must go with #928.", ["vllm#950 take_with vllm#928"]),
        ("#928 and #950 must land together.", ["vllm#928 take_with vllm#950"]),
        ("#962 is the canonical twin of #961.", ["vllm#962 twins vllm#961"]),
        ("- #961 (twin: #962)\n- #962, twin of #961", ["vllm#961 twins vllm#962"]),
        ("| Beta PR | Canonical PR |\n|-|-|\n| #961 | #962 |", ["vllm#961 twins vllm#962"]),
        ("#905 includes #829.", ["vllm#905 includes vllm#829"]),
        ("#2 needs other/lib#1.", ["vllm#2 needs other/lib#1"]),
        ("B12X #33 is superseded by #35.", ["b12x#35 supersedes b12x#33"]),
        ("- #35: new. The #33 prototype is superseded by #35.", ["vllm#35 supersedes vllm#33"]),
        ("B12X:\n- #35\n\n#33 is superseded by #35.", ["b12x#35 supersedes b12x#33"]),
        ("#2 supersedes other/lib#1.", []),
        ("#9 replaces the closed #7.", ["vllm#9 supersedes vllm#7"]),
        ("- #2: 5% faster. Merge it after #1.", ["vllm#2 after vllm#1"]),
        ("Merge #2 after #1, as it is 5% slower alone.", ["vllm#2 after vllm#1"]),
        ("- #2: the cache, after #1", ["vllm#2 after vllm#1"]),
        ("- #2: the cache. After #1, decoding is unchanged.", []),
        ("- #2: the cache. Decoding: 120 tok/s, before #1.", []),
        ("- #2: the cache. Measurements taken after #1.", []),
        ("- #2: the cache. Benchmarked on top of #1.", []),
        ("- #2: the cache. Tested together with #1.", []),
        ("- #2: the cache. Unlike #3 this one needs #1.", []),
        ("- #2: the B12X counterpart is b12x#1.", []),
        ("vllm#2 includes b12x#1.", []),
        ("#2 no longer needs #1.", []),
        ("#2 doesn't depend on #1.", []),
        ("#1 and #2 need not land together.", []),
        ("#2 was slower after #1.", []),
        ("#2 conflicts with #1.", []),
        ("> #2 needs #1\n\n```\n#2 needs #1\n```", []),
    ],
)
def test_stated_rules_are_drafted(text, expected):
    rules = draft(text).plan.rules
    assert [f"{rule.subject} {rule.kind} {rule.target}" for rule in rules] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Merge b12x#28, #32, then vllm #108 and #97.", "b12x#28 b12x#32 vllm#108 vllm#97"),
        ("1. #32 → #36 → #65\n2. `4bacd509` by hand", "vllm#32 vllm#36 vllm#65 vllm@4bacd509"),
        (f"- {PULL('b12x', 1)}\n- {PULL('other', 2)}\n- [x] #3 `d6b7377c`", "b12x#1 vllm#3"),
        ("B12X:\n- #1\n\nvLLM:\n- #1", "b12x#1 vllm#1"),
        ("| Repo | PR |\n|-|-|\n| b12x | #1 |\n| vLLM | #2 |", "b12x#1 vllm#2"),
        ("- #1\n- #2 needs #1\n- #3 fixes the build", "vllm#1 vllm#2 vllm#3"),
        ("- #2 needs #1\n\nOrder:\n- #1\n- #2", "vllm#1 vllm#2"),
        ("- #1\n- #2\n\nDo not merge #2 yet.", "vllm#1"),
        ("- #1\n- #2\n\nDo not merge #2 before #1.", "vllm#1 vllm#2"),
        ("We saw #1 fail.", ""),
        ("- #1\n- #2\n\nShip it, but keep #2 out.", "vllm#1"),
        ("- #1\n- #2\n\nDo not keep #2 out. Keep #1 out of draft.", "vllm#1 vllm#2"),
        ("- #1 (merged)\n- #2: the cache, already merged\n- #3: merged weights", "vllm#3"),
        ("- #1\n- #2\n- #3\n\n#1 and #2 have been merged.", "vllm#3"),
        ("- #1\n- #2\n\nMerged: #1", "vllm#2"),
        ("| PR | State |\n|-|-|\n| #1 | Merged |\n| #2 | Not merged |", "vllm#2"),
        ("| Area | Merged PRs |\n|-|-|\n| Cache | #1, #2 |", ""),
        ("## Merged\n- #1\n## To be merged\n- #2\n## Not merged yet\n- #3", "vllm#2 vllm#3"),
        ("- #1\n- #2\n\nOnce #1 is merged, build. #2 needs #1 merged.", "vllm#1 vllm#2"),
        ("Merge into canonical:\n- #1, merged in beta\n- #2, merged in `dev/next`", "vllm#1"),
        ("**B12X**\n\nThe kernels.\n\n- #1\n\n**vLLM**\n\n- #2", "b12x#1 vllm#2"),
        (f"## Cache\n- {PULL('cache', 1)}\n- #2\n## Others\n- Cache #3\n- #4", "vllm#4"),
        ("- #1 and `4bacd509`\n- #2 at `83925ac7`", "vllm#1 vllm@4bacd509 vllm#2"),
    ],
)
def test_listed_changes_become_steps_in_order(text, expected):
    assert " ".join(str(step.change) for step in draft(text).plan.steps) == expected


def test_do_not_merge_before_is_an_order_and_not_its_opposite():
    [rule] = draft("Do not merge #2 before #1.").plan.rules
    assert f"{rule.subject} {rule.kind} {rule.target}" == "vllm#2 after vllm#1"


def test_a_rule_with_no_subject_is_handed_back():
    drafted = draft("Intro.\n\nThe sampler fix needs #12.")
    assert drafted.plan.rules == ()
    named = (Reference("vllm", 12),)
    assert drafted.leftovers == (Leftover(3, "The sampler fix needs #12.", changes=named),)


@pytest.mark.parametrize(
    ("text", "given", "expected"),
    [
        ("Merge into vLLM `integration/beta`, which canonical follows.", None, ("beta", False)),
        ("Beta has these.\n### B12X → master", None, ("canonical", False)),
        ("Merge into beta.", "canonical", ("canonical", False)),
        ("- #1", None, ("canonical", True)),
    ],
)
def test_the_channel_is_where_the_text_merges_into(text, given, expected):
    drafted = draft(text, given)
    assert (drafted.plan.channel, drafted.channel_is_guess) == expected


@pytest.mark.parametrize("text", ["#1-100 needs #101-200", "#1-100 " * 51])
def test_prose_that_expands_past_a_limit_is_refused(text):
    assert [problem.code for problem in draft(text).problems] == ["too_many_rules"]


def test_an_empty_check_box_is_no_checklist_item():
    assert draft("- [ ]\n- [ ] Build it").plan.checklist == ("Build it",)
