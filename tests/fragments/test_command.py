import json
import os
import shlex
import sys
from pathlib import Path

import pytest
from inline_snapshot import snapshot
from ruamel.yaml import YAML

from bot.cli import main
from tests.fragments import test_changesets, test_custom, test_towncrier
from tests.fragments.repository import Link, lil, write
from tests.fragments.tools import branched, commit

LIL = "--format lil --component app"
CONFIG = ".github/merge-train.yml"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Writes files, runs the command among them, and gives its status and all that it printed."""

    def run(files, arguments, inside="."):
        write(tmp_path, files)
        (tmp_path / ".git").mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / inside)
        monkeypatch.setattr(sys, "argv", ["merge-train", "fragments", *shlex.split(arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        printed = capsys.readouterr()
        return exit_.value.code, printed.out + printed.err

    return run


@pytest.mark.parametrize(
    "paths", ["", ".", ".lil", ".lil/changes/", ".lil/changes/app-1.json .lil/changes/app-2.json"]
)
def test_it_reports_every_fault_with_file_line_and_fix(run, paths):
    files = lil(models=[], requires=[887]) | lil("app-2") | {"other.json": "{}"}
    assert run(files, f"{LIL} {paths}") == (
        1,
        '.lil/changes/app-1.json:6: error: `models` is empty. Name at least one, or write `["all"]`.\n'
        '.lil/changes/app-1.json:12: error: `requires` has `887` where it needs text in quotes. Write `"app-887"`.\n'
        "Checked 2 fragments: 2 errors.\n",
    )


def test_only_the_named_files_are_judged(run):
    files = lil() | lil("app-2", models=[])
    assert run(files, f"{LIL} changes/app-1.json", inside=".lil") == (
        0,
        "Checked 1 fragment: no errors.\n",
    )


@pytest.mark.parametrize("path", ["'é drafts'", "'é drafts/app-1.json'"])
def test_fragments_may_lie_anywhere(run, path):
    status, output = run(
        {"é drafts/app-1.json": lil(models=[])[".lil/changes/app-1.json"]}, f"{LIL} {path}"
    )
    assert (status, output.partition(" error")[0]) == (1, "é drafts/app-1.json:6:")


def test_what_needs_github_or_another_repository_does_not_fail(run):
    status, output = run(lil(pull_requests=[404], requires=["lib-9", "app-9"]), LIL)
    assert status == 0
    assert output == snapshot("""\
.lil/changes/app-1.json:18: warning: It requires `app-9`, which is not here. That must land first.
Checked 1 fragment: no errors, 1 warning.
""")


@pytest.mark.parametrize("written", ["887", "app-887.json", "lib-#7"])
def test_a_requirement_that_can_be_no_id_fails_offline_too(run, written):
    assert run(lil(requires=[written]), LIL)[0] == 1


def test_json_output(run):
    status, output = run(lil(without=["summary"]), f"{LIL} --json")
    path = ".lil/changes/app-1.json"
    finding = {
        "path": path,
        "line": 1,
        "level": "error",
        "code": "missing_field",
        "message": "`summary` is missing. Add it.",
    }
    assert (status, json.loads(output)) == (
        1,
        {"valid": False, "files": [path], "findings": [finding]},
    )


@pytest.mark.parametrize("path", [".lil/changes", ".lil/changes/app-1.json"])
@pytest.mark.parametrize(
    ("content", "words"),
    [(Link("gone"), "leads to no file"), (Link("../.."), "outside its folder"), (b"\0\1\2\xff\xfe", "binary"), (b" " * 2**21, "limit")],
    ids=["dangling", "escaping", "binary", "huge"],
)  # fmt: skip
def test_odd_files_are_findings(run, path, content, words):
    status, output = run({".lil/changes/app-1.json": content}, f"{LIL} {path}")
    assert status == 1
    assert output.startswith(".lil/changes/app-1.json:1: error:")
    assert words in output


def test_a_pipe_is_not_read_and_an_undecodable_name_is_printed(run, tmp_path):
    write(tmp_path, {".lil/changes/\udcff\x1b[2J.json": "{"})
    os.mkfifo(tmp_path / ".lil/changes/app-1.json")
    status, output = run({}, LIL)
    assert (status, output.splitlines()[-1]) == (1, "Checked 2 fragments: 2 errors.")
    assert "\x1b" not in output


def test_tool_settings_are_found_from_a_subfolder(run):
    files = test_towncrier.PLAIN | {"news/1.feature.md": "x", "news/README.md": "x"}
    assert (
        run(files, "--format towncrier --component app ../news/1.feature.md", inside="src")[0] == 1
    )
    _, output = run(files, "--format towncrier 1.feature.md README.md", inside="news")
    assert output == snapshot("""\
1.feature.md:1: error: `1.feature.rst` has the same id, `1.feature`. Give one of them another.
Checked 1 fragment: 1 error.
""")


def test_changesets_know_the_workspace(run):
    files = test_changesets.PLAIN | {"packages/node_modules/package.json": "{"}
    assert run(files, "--format changesets .changeset") == (0, "Checked 1 fragment: no errors.\n")
    assert run(test_changesets.bumps("c: patch"), "--format changesets")[1] == snapshot("""\
.changeset/new.md:2: error: The workspace has no package `c`. Use the `name` from a `package.json`, or remove the line.
Checked 2 fragments: 1 error.
""")


def test_custom_settings_come_from_options_or_the_config(run):
    files = test_custom.BASE | {"changes/a.yaml": test_custom.YAML + "x: 1"}
    by_options = run(
        files, "--format custom --pattern 'changes/*.yaml' --schema changes/schema.json"
    )
    assert by_options[1] == snapshot("""\
changes/a.yaml:4: error: `x` is not a field of a fragment. Remove it: the fields are `id`, `kind`, `summary`, `pr` and `tags`.
Checked 1 fragment: 1 error.
""")
    config = {
        CONFIG: "fragments: {format: custom, pattern: 'changes/*.yaml', schema: changes/schema.json}"
    }
    assert run(config, "--format custom --component app changes") == run({}, "") == by_options


@pytest.mark.parametrize(
    ("files", "arguments", "words"),
    [
        ({}, f"{LIL} gone.json", "gone.json does not exist"),
        ({}, "--format lil", "--component"),
        ({}, "", "--format"),
        ({}, "--format towncrier", "`towncrier.toml` or `pyproject.toml`"),
        (
            {"towncrier.toml": "\n[tool"},
            "--format towncrier",
            "towncrier.toml:2: This is not valid TOML",
        ),
        ({}, f"{LIL} --require", "--base"),
        ({}, f"{LIL} --base main", "not a git repository"),
        ({}, "--format custom", "--pattern and --schema"),
        ({}, f"{LIL} --schema s.json", "only for --format custom"),
        ({CONFIG: "fragmnts: {}"}, "", "merge-train lint"),
    ],
)
def test_bad_input_names_its_cause(run, files, arguments, words):
    status, output = run(files, arguments)
    assert status == 2
    assert words in output


def test_with_a_base_it_judges_the_commits_as_a_pull_request(run, tmp_path):
    branched(
        tmp_path, lil() | lil("app-2", models=[]), {"src/a.py": "", ".lil/changes/app-1.json": None}
    )
    status, output = run({}, f"{LIL} --base main")
    assert status == 1
    assert output == snapshot("""\
.lil/changes/app-1.json:1: error: `app-1` may have been published, so it cannot be deleted or renamed, even by a revert. Restore it byte for byte, and say what changed in a new fragment.
Checked the change: 1 error.
""")

    commit(tmp_path, lil(), "feat: add a cache")
    assert run({}, f"{LIL} --base main") == (0, "Checked the change: no errors.\n")
    assert run({}, f"{LIL} --base main --require")[1] == snapshot("""\
.lil/changes/app-add-a-cache.json:1: error: This change needs a new release fragment. Add one: editing, renaming or deleting an old one does not count.

A draft of .lil/changes/app-add-a-cache.json, from the last commit:

{
  "schema": "local-inference-release-change/v1",
  "id": "app-add-a-cache",
  "category": "feature",
  "summary": "add a cache",
  "models": ["all"],
  "compatibility": "No user action required.",
  "pull_requests": [],
  "authors": ["contributor"]
}

Checked the change: 1 error.
""")
    draft = json.loads(run({}, f"{LIL} --base main --require --json", inside="src")[1])["draft"]
    commit(tmp_path, {draft["path"]: draft["text"]})
    assert run({}, f"{LIL} --base main --require")[0] == 0


def test_the_pre_commit_hook_passes_over_other_files(run):
    (hook,) = YAML(typ="safe").load(Path(__file__).parents[2] / ".pre-commit-hooks.yaml")
    options = hook["entry"].removeprefix("merge-train fragments")
    files = lil() | lil("app-2", models=[]) | {"src/a.json": "{}"}
    assert run(files, f"{options} {LIL} src/a.json .lil/changes/app-1.json")[0] == 0
    assert run(files, f"{options} {LIL} src/a.json")[0] == 0
    assert run(files, f"{options} {LIL} src/a.json .lil/changes/app-2.json")[0] == 1
