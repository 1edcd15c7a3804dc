import json
import sys
from pathlib import Path

import jsonschema
import pytest
from inline_snapshot import snapshot
from ruamel.yaml import YAML

from bot.cli import main
from bot.report.help import help_text
from bot.report.markdown import plain
from bot.report.problems import explain_problem
from bot.report.schema import config_schema
from rules.config.parser import parse_config
from rules.language.comments import contains_command
from rules.problems import Problem, ProblemCode
from tests.language.test_config import FULL

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def lint(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["merge-train", "lint", *arguments])
        with pytest.raises(SystemExit) as exit_:
            main()
        printed = capsys.readouterr()
        return exit_.value.code, printed.out + printed.err

    return run


def test_lint_finds_a_config_under_either_name(lint):
    Path(".github").mkdir()
    Path(".github/merge-train.yaml").write_text(FULL, encoding="utf-16")
    assert lint() == (
        0,
        ".github/merge-train.yaml is valid: 3 repositories, 2 channels, 3 rules.\n",
    )


def test_lint_gives_each_problem_its_line_cause_and_fix(lint):
    Path("c.yml").write_text(
        "mode: enforced\n"
        "repos: {vllm: acme/vllm}\n"
        "channels:\n"
        "  beta: {branches: {vlm: beta}, promotes_to: stable}\n"
        "train: {slot: 2, timeout: 30, approvals: 99}\n"
        "mode: report\n"
        "rules:\n"
        "  - pr: vllm#1\n"
        "    needs: #12\n"
        "    after: [b12x#456, '#461']\n"
    )
    assert lint("c.yml") == (
        1,
        snapshot("""\
c.yml:1: `enforced` is not a choice for `mode`. Did you mean `enforce`?
c.yml:4: `vlm` in `channels.beta.branches` is not a key under `repos:`. Did you mean `vllm`?
c.yml:4: There is no channel `stable`, which `channels.beta.promotes_to` names. Use `beta`.
c.yml:5: Unknown key `slot` in `train`. Did you mean `slots`?
c.yml:5: `train.timeout` takes a time with its unit, such as `90s`, `30m` or `2h`. Replace `30`.
c.yml:5: `train.approvals` cannot be `99`. Use a value from `0` to `10`.
c.yml:6: `mode` is repeated; it is also on line 1. Keep one, or join their values.
c.yml:9: YAML takes `#12` for the start of a comment. Quote the value, as in `"#12"`, or write `repo#12` with no space. If it is a comment, put a space after the `#`.
c.yml:10: Which repository does `#461` mean in `rules.after`? Another repository is named beside it. Write `b12x#461`, or put this repository's name before it.
"""),
    )


def test_lint_gives_json(lint):
    Path("c.yml").write_text("train:\n\tslots: 1")
    status, printed = lint("c.yml", "--json")
    assert (status, json.loads(printed)) == (
        1,
        snapshot(
            {
                "valid": False,
                "problems": [
                    {
                        "code": "bad_yaml",
                        "line": 2,
                        "message": "This is not valid YAML (found character '\\t' that cannot start any token). Indent with spaces, not tabs.",
                    }
                ],
            }
        ),
    )


def test_a_missing_file_is_bad_input(lint):
    assert lint("c.yml") == (
        2,
        snapshot(
            "merge-train: cannot read c.yml: no such file or directory. Give the path of a config file.\n"
        ),
    )


def test_an_endless_file_is_refused(lint):
    assert lint("/dev/zero") == (
        1,
        snapshot("/dev/zero: This is larger than the limit of 524,288 bytes. Shorten it.\n"),
    )


def test_the_published_schema_is_current(lint):
    """To renew it: merge-train lint --schema > docs/merge-train.schema.json"""
    assert lint("--schema") == (0, (DOCS / "merge-train.schema.json").read_text())


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        (FULL, True),
        ("project: acme/vllm", True),
        ("channels: {lts: {branches: 3.10}}\ntrain: {required_checks: ci}", True),
        ("mode: enforced", False),
        ("train: {slot: 1}", False),
        ("train: {timeout: 30}", False),
        ("rules: [{pr: a#1}]", False),
        ("rules:\n- pr: a#1\n  needs: #2", False),
        ("channels: {a: {branches: a..b}}", False),
    ],
)
def test_the_schema_agrees_with_lint(text, valid):
    schema = json.loads(config_schema())
    jsonschema.Draft7Validator.check_schema(schema)
    assert jsonschema.Draft7Validator(schema).is_valid(YAML(typ="safe").load(text)) == valid
    assert (not parse_config(text).problems) == valid


@pytest.mark.parametrize("code", ProblemCode)
def test_every_problem_is_worded_and_what_was_written_stays_text(code):
    hostile = "` <b>@maintainer\n# [a](b)"
    words = explain_problem(Problem(code, 1, hostile, hostile, hostile, ("text",), 5))
    assert words.endswith((".", "?"))
    assert "\n" not in words
    assert plain(words).count("[a](b)") == words.count("[a](b)")


def test_help_runs_no_command():
    assert not contains_command(help_text())
