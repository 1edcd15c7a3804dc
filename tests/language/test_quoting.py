"""A message quotes a value so that the reader sees what is wrong with it."""

import pytest

from bot.report.fragment_problems import explain_fragment_problem
from bot.report.markdown import code, plain
from bot.report.problems import explain_problem
from rules.config.parser import parse_config
from rules.fragments.problems import wrong_value


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("bug fix", "bug fix"),
        (" feature ", '" feature "'),
        ("feature ", '"feature "'),
        ("bug  fix", "bug␣␣fix"),
        ("", '""'),
        (" ", '" "'),
        ("feature\n", r"feature\n"),
        ("\tfeature", r"\tfeature"),
        ("bug\xa0fix", r"bug\xa0fix"),
        ("fea\u200bture\u200d", r"fea\u200bture\u200d"),
        ("feature\u3164", r"feature\u3164"),
        ("\x1b[2J\u202e\ud800", r"\x1b[2J\u202e�"),
        ("`a` ", '"`a` "'),
        ("Größe ⚠️ 👩\u200d💻", "Größe ⚠️ 👩\u200d💻"),
    ],
)
def test_every_character_shows_once_markdown_is_rendered(value, shown):
    assert plain(code(value)) == f"`{shown}`"


def test_a_fragments_value_differs_visibly_from_the_suggestion():
    problem = wrong_value("a.json", 1, "category", " feature ", ("feature", "fix"))
    assert explain_fragment_problem(problem) == (
        '`category` cannot be `" feature "`. Use `feature` or `fix`. Did you mean `feature`?'
    )


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("mo  de: report", "Unknown key `mo␣␣de`. Did you mean `mode`?"),
        (
            'mode: "re\\tport"',
            r"`re\tport` is not a choice for `mode`. Did you mean `report`?",
        ),
        (
            "policies: [{when: {files: [docs/]}, queue: true}]",
            "Unknown key `files` in `policies.when`. Did you mean `paths`?",
        ),
    ],
)
def test_a_config_gets_a_suggestion_that_helps(config, said):
    (problem,) = parse_config(f"version: 1\n{config}\n".encode()).problems
    assert explain_problem(problem) == said
