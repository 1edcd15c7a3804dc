"""Words that may mean a need are asked about, and plain prose is not."""

import pytest

from rules.language.descriptions import parse_description
from tests.language.scopes import VLLM, brief

NOTES = "<details><summary>Changelog</summary>\n\n"


def read(body):
    found = parse_description(body, VLLM)
    assert found.problems == ()
    return [*map(brief, found.rules), *(f"{it.target}?" for it in found.possible_needs)]


@pytest.mark.parametrize(
    "body",
    [
        *("Uses #1 to parse it", "I'd like to get this merged after #1", "Follow-up to #1"),
        *("CI stays red until #1 is in.", "Draft, pending #1", "The tests require #1"),
        *("Once #1 lands I will rebase", "#1 has to go in beforehand", "#1 blocks this"),
        *("#1 is a prerequisite", "It calls the hook that was\nintroduced in #1.", "Based on #1"),
        *(
            "The first two commits are from #1",
            "This won't work until #1",
            "See #1, which this needs",
        ),
        *(
            "Let us wait for these:\n\n- The parser: #1",
            "| Part | Depends on |\n|-|-|\n| API | #1 |",
        ),
        *(
            "Fixes #2 once #1 is merged",
            "- Drop the hack (blocked by #1)",
            "We can't merge before #1",
        ),
        *("Not blocked by #2, but the docs still need #1", "It will not pass without #1"),
        *(f"{NOTES}Depends-On: #1\n</details>", f"{NOTES}Take-With: #1\n</details>"),
        f"{NOTES}Blocked by #1",
    ],
)
def test_a_loose_wording_is_asked_about_until_it_is_answered(body):
    assert read(body) == ["#1?"]
    assert read(f"Depends-On: #1\n\n{body}") == ["needs #1"]
    assert read(f"Does not depend on vllm#1\n\n{body}") == []
    assert parse_description(body, VLLM, keys_only=True).possible_needs == ()


@pytest.mark.parametrize(
    "body",
    [
        *("No longer depends on #1", "This is not blocked by #1", "It doesn't need #1"),
        *("#5 depends on this", "Blocks #5", "Needed for #5", "A prerequisite of #5"),
        *("#5 should be merged after this", "Merge this before #5", "#2 depends on #1"),
        *("It was blocked by #1", "See #1", "Needs tests. Related to #1", "Similar to #1"),
        *("We need a lock, which fixes #1", "Use `a, requires #1`", 'Write "Requires #1"'),
        *("~~Waits on #1~~", "> Pending #1", "<!-- after #1 -->", "Merge #1 into this"),
        *(
            "## Dependencies\n- #5 depends on this",
            "## Dependencies\n- [ ] #5 (blocked by this PR)",
        ),
        *("## Dependencies\nNone\n\n## Related\n- #1", "Depends on #1? No.", "Independent of #1"),
        *("Depends on #1 (no longer)", "Blocked by: none (was #1)"),
        f"{NOTES}- Faster (#1)\n- Depends on: Node 20\n</details>",
    ],
)
def test_plain_prose_is_no_need_and_no_question(body):
    assert read(body) == []


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        (f"{NOTES}- Faster\n\nDepends-On: #1", "needs #1"),
        (f"{NOTES}{NOTES}</details>\n\nTake-With: #1", "take_with #1"),
        (f"{NOTES}Do-Not-Merge: slow\n</details>", "hold (slow)"),
        ("<details><summary>Upstream work</summary>\n\nRequires #1\n</details>", "needs #1"),
        ("<details><summary>Why no changelog</summary>\n\nAfter: #1\n</details>", "after #1"),
    ],
)
def test_what_only_looks_like_release_notes_hides_no_rule(body, rule):
    assert read(body) == [rule]
