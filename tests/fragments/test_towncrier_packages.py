"""Monorepos, beside the real towncrier run for each package."""

import pytest
from click.testing import CliRunner
from towncrier._shell import cli

from bot.git.repository import GitRepository
from bot.git.runner import Git
from bot.query.notes import read_notes
from bot.report.notes import render_notes
from tests.fragments.repository import component, faults_of, flaws, judge
from tests.fragments.tools import branched, commit
from tests.support.commands import merge_train  # noqa: F401

TABLE = '[tool.towncrier]\nname = "app"\n'
CODE = {"client/code.py": "new"}
BOTH = {"client/code.py": "old", "server/code.py": "old"}
SHARED = BOTH | {"towncrier.toml": TABLE, "server/newsfragments/1.feature": "Served."}
NAMED = BOTH | {
    "towncrier.toml": TABLE + 'directory = "news"\n',
    "NEWS.rst": "",
    "client/news/.gitkeep": "",
    "site/news/launch.md": "",
}
OWN = BOTH | {
    "client/pyproject.toml": TABLE + 'directory = "changes"\n[tool.towncrier.fragment.ui]\n',
    "server/towncrier.toml": TABLE,
    "tests/fixtures/towncrier.toml": "[",
}
CASES = {
    "shared": (SHARED, "client/newsfragments/1.feature", []),
    "shared, of no type": (SHARED, "client/newsfragments/1.feat", ["missing", "unknown_type"]),
    "shared with the top": (NAMED, "client/news/2.doc", []),
    "shared with the top, of no type": (NAMED, "client/news/2.docs", ["missing", "unknown_type"]),
    "its own": (OWN, "client/changes/2.ui", []),
    "another package's type": (OWN, "client/changes/2.doc", ["missing", "unknown_type"]),
    "another package's folder": (OWN, "client/newsfragments/2.ui", ["missing"]),
    "in another package": (OWN, "server/newsfragments/2.doc", ["missing"]),
    "shared, in another package": (
        NAMED | {"server/news/.gitkeep": ""},
        "server/news/2.doc",
        ["missing"],
    ),
    "its own, below others": (OWN | {"towncrier.toml": TABLE}, "client/changes/2.ui", []),
}


def towncrier(base, *arguments, package="client"):
    config = [] if "client/pyproject.toml" in base else ["--config", "towncrier.toml"]
    return CliRunner().invoke(cli, [*arguments, "--dir", package, *config]).exit_code == 0


@pytest.mark.parametrize(("base", "path", "expected"), CASES.values(), ids=CASES)
def test_we_agree_with_towncrier_check(tmp_path, monkeypatch, base, path, expected):
    edits = CODE | {path: "New."}
    assert flaws(judge(base, edits, "towncrier").faults) == expected
    assert flaws(faults_of(base | edits, "towncrier")) == expected[1:]
    branched(tmp_path, base, edits)
    monkeypatch.chdir(tmp_path)
    assert towncrier(base, "check", "--compare-with", "main") == (not expected)


@pytest.mark.parametrize(
    ("base", "edits", "draft"),
    [
        (SHARED, {"server/code.py": "new"}, "server/newsfragments/12.bugfix.rst"),
        (NAMED, CODE, "client/news/12.bugfix.rst"),
        (NAMED, {"server/news/2.doc": "In no package."}, "news/12.bugfix.rst"),
        (OWN | {"client/changes/12.ui": ""}, CODE, "client/changes/12.ui.1.rst"),
        (OWN, {"lib/towncrier.toml": TABLE, "lib/newsfragments/2.doc": "A new package."}, None),
        (OWN | {"lib/a": ""}, {"lib/towncrier.toml": TABLE, "lib/newsfragments/2.doc": ""}, "client/changes/12.ui.rst"),
    ],
)  # fmt: skip
def test_the_draft_is_for_the_package_that_changes(base, edits, draft):
    found = judge(base, edits, "towncrier").draft
    assert (found and found.path) == draft


async def test_a_package_s_release_and_its_notes(tmp_path, monkeypatch):
    added = {"client/newsfragments/1.feature": "Shown."}
    branched(tmp_path, SHARED, added)
    monkeypatch.chdir(tmp_path)
    assert towncrier(SHARED, "build", "--yes", "--version", "2")
    release = dict.fromkeys(added) | {"client/NEWS.rst": (tmp_path / "client/NEWS.rst").read_text()}
    assert judge(SHARED | added, release, "towncrier").faults == ()
    commit(tmp_path, {"server/newsfragments/2.feature": "Cached."})
    repository = GitRepository(Git(), tmp_path / ".git")
    notes = await read_notes(
        repository, component("towncrier"), *await repository.resolve(["main", "topic"])
    )
    assert (
        render_notes(notes) == "### Features\n\n- Shown. (`client`, #1)\n- Cached. (`server`, #2)"
    )


@pytest.mark.parametrize("folder", ["", "client"])
def test_the_command_finds_a_package_s_fragments(tmp_path, monkeypatch, merge_train, folder):  # noqa: F811
    files = {"client/pyproject.toml": '[project]\nname = "x"\n', "client/newsfragments/1.feat": ""}
    branched(tmp_path, SHARED | files, {})
    monkeypatch.chdir(tmp_path / folder)
    found = merge_train("fragments", "--format", "towncrier", "--json").json
    assert (len(found["files"]), [it["code"] for it in found["findings"]]) == (2, ["unknown_type"])


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (CODE | {"uv.lock": "new"}, []),
        ({"server/code.py": "new"}, ["missing"]),
        (CODE | {"server/code.py": "new", "uv.lock": "new"}, ["missing"]),
        ({"server/code.py": "new", "server/newsfragments/2.doc": "New."}, []),
        ({"server/code.py": "new", "server/NEWS.rst": "2"}, []),
        ({"server/code.py": "new", "NEWS.rst": "2"}, []),
        ({"server/newsfragments/1.feature": None}, ["missing", "~dropped"]),
    ],
)
def test_a_release_excuses_no_other_package(edits, expected):
    base = SHARED | {"client/newsfragments/1.feature": "Shown."}
    release = {"client/newsfragments/1.feature": None, "client/NEWS.rst": "2"}
    assert flaws(judge(base, release | edits, "towncrier").faults) == expected


def test_a_release_excuses_no_package_inside_it():
    inner = {"client/plugin/NEWS.rst": "1", "client/plugin/newsfragments/1.feature": "Shown."}
    edits = {"client/NEWS.rst": "2", "client/plugin/code.py": "new"}
    assert flaws(judge(SHARED | inner, edits, "towncrier").faults) == ["missing"]
