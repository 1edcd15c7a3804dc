import subprocess

import pytest
from inline_snapshot import snapshot

from bot.cli.init import init
from bot.cli.output import BadInput
from rules.config.parser import parse_config
from rules.survey import read_workflow
from tests.support.repos import Repo

CI = """\
on: {pull_request: , push: {branches: [trunk]}}
jobs:
  lint: {name: "Lint: all, fast"}
  build: {}
  test: {strategy: {matrix: {python: ["3.11"]}}}
"""


def drafted(where, capsys):
    init(str(where))
    text = capsys.readouterr().out
    reading = parse_config(text)
    assert reading.problems == ()
    return text, reading.value


def test_a_clone_gives_a_valid_config_with_its_lines_checks_and_fragments(tmp_path, capsys):
    origin = Repo(tmp_path / "origin")
    files = {
        ".github/workflows/ci.yml": CI,
        ".github/workflows/deploy.yml": "on: push\njobs: {deploy: {}}",
        "pyproject.toml": "[tool.towncrier]\n",
    }
    origin.commit("trunk", files, "Start")
    for name in ("integration/x-beta", "3.10", "fix-beta-typo"):
        origin.branch(name, "trunk")
    origin.git("symbolic-ref", "HEAD", "refs/heads/trunk")
    clone = tmp_path / "clone"
    subprocess.run(["git", "clone", "-q", origin.url, clone], check=True)
    for command in ("checkout -qb next", "remote set-url origin git@127.0.0.1:acme/.app.git"):
        subprocess.run(["git", "-C", clone, *command.split()], check=True)
    text, config = drafted(clone, capsys)
    assert (config.mode, config.repos) == ("report", {"app": "acme/.app"})
    assert {name: [*it.branches.values()] for name, it in config.channels.items()} == {
        "stable": ["trunk"],
        "beta": ["integration/x-beta"],
    }
    assert config.defaults.fragments.format == "towncrier"
    assert config.defaults.train.required_checks == ("Lint: all, fast", "build")
    assert text == snapshot("""\
version: 1

# The same findings as `enforce`, but nothing is blocked and nothing lands.
# Switch once the checks say what you expect.
mode: report

# To add a repository, list it here, and commit to it a file of this name that holds
# `project: acme/.app`.
repos:
  app: acme/.app

channels:
  stable:
    branches: trunk
  beta:  # Guessed from the branch's name.
    branches: integration/x-beta
    promotes_to: stable
  # These look like release lines too:
  # line-3-10: {branches: "3.10"}

fragments:
  format: towncrier
  # To have each pull request add one:
  # required_in: [beta]

train:
  # The jobs that run on pull requests. Keep those that must pass before a landing.
  required_checks: ["Lint: all, fast", build]
  # In .github/workflows/ci.yml, GitHub names these jobs as they run: test.
  # Add them as a pull request's list of checks shows them.
  # .github/workflows/ci.yml would not run on the train's candidates.
  # Add "merge-train/**" to its `on.push.branches`.
""")
    uncommented = parse_config(
        text.replace("# line-", "line-").replace("# required_in", "required_in")
    )
    assert [*uncommented.value.channels["line-3-10"].branches.values()] == ["3.10"]


def test_a_bare_start_gives_a_valid_config_too(tmp_path, capsys):
    repo = Repo(tmp_path / "repo")
    with pytest.raises(BadInput, match="no commit"):
        init(str(tmp_path / "repo"))
    repo.commit("main", {".github/workflows/broken.yml": "on: [", "a": "b"}, "Start")
    _, config = drafted(tmp_path / "repo", capsys)
    assert (list(config.channels), config.defaults.train.required_checks) == (["stable"], None)


@pytest.mark.parametrize(
    ("on", "runs"),
    [
        ("pull_request", False),
        ("[push, pull_request]", True),
        ("{pull_request: , push: {branches: ['*']}}", False),
        ("{pull_request: , push: {branches: ['**']}}", True),
        ("{pull_request: , push: {branches: ['**', '!merge-train/**']}}", False),
        ("{pull_request: , push: {branches: 'merge-train/**'}}", True),
        ("{pull_request: , push: {branches-ignore: [docs]}}", True),
        ("{pull_request: , push: {tags: ['v*']}}", False),
    ],
)
def test_whether_a_workflow_would_run_on_candidates(on, runs):
    assert read_workflow("ci.yml", f"on: {on}".encode()).runs_on_candidates is runs
