"""Needs in plain words, unfilled templates, and quoted release notes."""

import pytest

from rules.language.descriptions import parse_description
from tests.language.scopes import VLLM, brief

URL = "https://github.com/acme/b12x/pull/7"
WORDINGS = [
    *("Blocked by", "Blocked on", "blocked-by:", "This PR depends on", "Requires", "Needs:"),
    *("Stacked on", "This is stacked on top of", "Built on top of", "Relies on", "Waiting for"),
    *(":warning: Depends on", "> [!IMPORTANT]\n> Depends-On:", "Dependencies:", "Merge after"),
    *("Do not merge until", "Fixes #9, but it is dependent on", "Note: this also needs"),
    *("Should wait for", "I built this PR on top of"),
]
FORMS = {
    "{} #1.": "#1",
    "{} #1, #2 and b12x #3": "#1 #2 b12x#3",
    "{} #420–#422": "#420 #421 #422",
    f"{{}} {URL}/files": "acme/b12x#7",
    f"{{}} [the kernel]({URL})": "acme/b12x#7",
}


def needs(body, **options):
    description = parse_description(body, VLLM, **options)
    assert description.problems == ()
    assert {rule.kind for rule in description.rules} <= {"needs"}
    return " ".join(str(rule.target) for rule in description.rules)


@pytest.mark.parametrize("words", WORDINGS)
def test_each_wording_is_a_need_in_every_form(words):
    assert {form: needs(form.format(words)) for form in FORMS} == FORMS
    assert needs(f"{words} #1", keys_only=True) == ""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("**Blocked by:** #1", "#1"),
        ("- [ ] Requires #1", "#1"),
        ("Adds a flag\nblocked by #1", "#1"),
        ("It is small. This depends on\n#1 and\n#2.", "#1 #2"),
        ("This adds a flag and requires #1.", "#1"),
        ("Needs the fix from #1 to build", "#1"),
        ("#1 must be merged first. Please merge #2 before this one.", "#1 #2"),
        ("Blocked by:\n- #1\n- #2\n\nText about #3", "#1 #2"),
        ("This PR depends on the following PRs:\n\n1. #1\n2. #2", "#1 #2"),
        ("## Dependencies\n\n- #1\n- [ ] b12x#2 (the kernel)\n\n## Related\n- #3", "#1 b12x#2"),
        ("### Dependencies (if any)\nList them here.\n#1, #2", "#1 #2"),
        ("## :link: Prerequisites\n- The kernel: b12x #2\n- Blocks #3\n- Node 20", "b12x#2"),
        ("## Dependencies\n| PR | Why |\n|-|-|\n| #1 | the API |", "#1"),
        ("**Dependencies**\n- #1\n\n**Related**\n- #2", "#1"),
        ("| a | b |\n|-|-|\n| Blocked by | #1 |", "#1"),
        ("> [!WARNING]\n> Requires:\n> - #1\n>\n> > Requires #2\n\n> Requires #3", "#1"),
        ("> **Note**\n> Blocked by #1", "#1"),
        ("Depends on #3, which fixes #4.", "#3"),
        ("Depends-On: #3, which fixes #4 and #5.", "#3"),
        ("Depends on #3 to get round #4", "#3"),
        ("Requires #3, fixes #4", "#3"),
        ("Depends on #3, fixes #4 and needs #5", "#3 #5"),
        ("Depends on #1 and is blocked by #2", "#1 #2"),
        ("Depends-On: #1. It also requires #2.", "#1 #2"),
        ("<details><summary>Changelog</summary>\n\nRequires #1\n</details>\n\nRequires #2", "#2"),
        ("<details><summary>More</summary>\n\nBlocked by #1\n</details>", "#1"),
        ("## Release notes\n\nNone.\n\nDepends-On: #1", "#1"),
    ],
)
def test_needs_are_read_where_people_put_them(body, expected):
    assert needs(body) == expected


def test_an_alert_or_an_emoji_may_hold_any_rule_and_a_key_keeps_its_channel():
    body = "> [!CAUTION]\n> Do-Not-Merge: slow\n\n:link: Take-With: #2\n\nDepends-On: #1 in beta\n"
    rules = parse_description(f"{body}\nThis needs #1.\nRequires #3 (in beta)", VLLM).rules
    assert [(brief(rule), rule.line) for rule in rules] == [
        ("hold (slow)", 2),
        ("take_with #2", 4),
        ("needs #1 in beta", 6),
        ("needs #3 in beta", 9),
    ]


@pytest.mark.parametrize(
    "body",
    [
        *("Blocked by the freeze", "Requires: Node 20", "Requires C#7", "Needs #000 behind it"),
        *("This no longer depends on #1", "This is not\nblocked by #1", "It was blocked by #1"),
        *("#2 depends on #1", "- #2: blocked by #1", "The next step requires #1", "Required by #1"),
        *("- Drop the hack (blocked by #1)", "Example: depends on #1", 'Write "Requires #1"'),
        *(
            "Use `a, requires #1`",
            "~~Blocked by #1~~",
            "~Blocked by #1~",
            "I need #1 elsewhere",
            "> Blocked by #1",
            "Merge #1 into this",
        ),
        *("> > [!NOTE]\n> > Requires #1", "Replaces #1\n\nBased on #1.", "Based on #1, but small"),
        *("## Dependencies\n- Bump yaml (#1)", "## Dependencies\nNone\n\nFixes #1"),
        *("Depends on: #", "Depends-On: #(issue)", "Depends on: #PR_NUMBER", "Twin: #xxx"),
        *("Depends-On:\n- #\n- #", "Blocked by #", f"- {URL} “A” fix. Requires #1”"),
    ],
)
def test_prose_and_unfilled_templates_are_nothing(body):
    assert needs(body) == ""


@pytest.mark.parametrize(
    "opening",
    [
        "<details>\n<summary>Release notes</summary>\n",
        "<details><summary><b>Changelog</b></summary>\n\n<details><summary>x</summary></details>\n",
        "<details>\n<summary>acme/yaml (yaml)</summary>\n",
        "### Release Notes\n\n<details>\n<summary>yaml</summary>\n",
    ],
)
def test_quoted_release_notes_give_no_rule_and_no_error(opening):
    notes = "### v2\n\n- Depends on: Node 20 or later\n- Requires #5\n\nTake-With: #6\n"
    body = f"Bumps yaml.\n\n{opening}\n{notes}\n</details>\n\nDepends-On: #1"
    assert needs(body) == needs(body, keys_only=True) == "#1"


def test_under_another_summary_a_line_that_names_no_change_is_prose():
    assert needs("<details><summary>More</summary>\n\nDepends on: Node 20 or later") == ""


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("Blocked by b12x#1, #2", "ambiguous_reference"),
        ("Requires #1 in the b12x repo.", "ambiguous_reference"),
        ("## Dependencies\n- b12x#1\n- #2", "ambiguous_reference"),
        ("Requires #1 or #2", "bad_reference"),
        ("Requires #1 for the API and #2", "bad_reference"),
        ("Depends on #1, which fixes #4, and #2", "bad_reference"),
        ("Stacked on #9-2", "backward_range"),
        ("Depends on: # 12", "bad_reference"),
        ("Depends on: Node 20 or later", "bad_reference"),
        ("<details><summary>More</summary>\n\nDepends on: the kernel PR", "bad_reference"),
        (
            "Requires #1-100. " * 3 + "".join(f"Needs #{n}01-{n}99. " for n in range(1, 7)),
            "too_many_rules",
        ),
    ],
    ids=lambda value: value[:40],
)
def test_a_need_that_is_unclear_is_asked_about(body, code):
    assert [problem.code for problem in parse_description(body, VLLM).problems] == [code]
