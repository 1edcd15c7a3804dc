"""Our verdicts beside those of Changesets 3, and how a project's version is known."""

import json
import subprocess
from pathlib import Path

import pytest

from bot.git.repository import GitRepository
from bot.git.runner import Git
from bot.query.notes import read_notes
from tests.fragments.repository import component, faults_of, flaws, judge
from tests.fragments.test_changesets import CODE, MIXED, NEW, OLD, TEXT, adds, bumps, workspace
from tests.fragments.tools import branched, commit

MODULES = (Path(__file__).parents[2] / ".cache/changesets3/node_modules").resolve()
NODE, CLI = MODULES / "node/bin/node", MODULES / "@changesets/cli"
PRIVATE = {"packages/private/index.js": "new"}
PRE = {".changeset/pre.json": '{"mode": "pre", "tag": "rc"}'}


def project(version="^3.0.0", root=None, **config):
    manifest = {"workspaces": ["packages/*"], "devDependencies": {"@changesets/cli": version}}
    files = workspace(manifest | (root or {}))
    settings = json.dumps({"baseBranch": "main", "format": False} | config)
    return files | {".changeset/config.json": settings, "package-lock.json": "{}"}


PLAIN = project()
CASES = {
    "a changeset": (PLAIN, NEW, []),
    "none": (PLAIN, CODE, ["missing"]),
    "a private package": (PLAIN, PRIVATE, []),
    "a private package that is only tagged by version 2": (project(privatePackages={}), PRIVATE, []),
    "private packages are asked for": (project(privatePackages=True), PRIVATE, ["missing"]),
    "their versions are asked for": (project(privatePackages={"version": True}), PRIVATE, ["missing"]),
    "mixed with a private one": (PLAIN, MIXED, ["mixed_packages"]),
    "files for agents": (PLAIN, NEW | {f".changeset/{name}.md": "x" for name in ("AGENTS", "CLAUDE", "pre/GEMINI")}, []),
    "one for agents is no changeset": (PLAIN, adds(TEXT, "AGENTS.md"), ["missing"]),
    "in another case": (PLAIN, adds("x", "agents.md"), ["no_front_matter"]),
    "a subfolder": (PLAIN, NEW | {".changeset/drafts/a.md": "x", ".changeset/pre/b/c.md": "x"}, []),
    "a subfolder holds no changeset": (PLAIN, adds(TEXT, "drafts/a.md"), ["missing"]),
    "in pre/": (PLAIN, adds(TEXT, "pre/new.md"), []),
    "in pre/, in pre mode": (PLAIN | PRE, adds(TEXT, "pre/new.md"), ["missing"]),
    "a bad one in pre/": (PLAIN | PRE, NEW | {".changeset/pre/bad.md": "x"}, ["no_front_matter"]),
    "other data": (PLAIN, bumps("a: patch\n_: {issue: 7}"), []),
    "a merge key": (PLAIN, bumps("<<: {a: patch}"), ["unknown_package"]),
    "a package twice": (PLAIN, bumps("a: patch\na: minor"), ["repeated_key"]),
    "empty front matter": (PLAIN, adds("---\n---\n"), []),
}  # fmt: skip


def node(root, *arguments):
    assert NODE.exists(), "Run scripts/test-tools/changesets3 first."
    return subprocess.check_output([NODE, *arguments], cwd=root)


def test_changeset_status_agrees_with_every_verdict(tmp_path):
    folders = [tmp_path / str(number) for number in range(len(CASES))]
    for folder, (base, edits, expected) in zip(folders, CASES.values(), strict=True):
        assert flaws(judge(base, edits, "changesets").faults) == expected, edits
        branched(folder, base, edits)
    runner = Path(__file__).with_name("changesets3_status.mjs")
    theirs = json.loads(node(tmp_path, runner, CLI / "dist/index.mjs", *folders))
    assert dict(zip(CASES, theirs, strict=True)) == {name: not CASES[name][2] for name in CASES}


def files_in(root):
    found = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(root)): path.read_text() for path in found}


async def test_a_real_pre_release_and_its_release_pass_and_list_each_note_once(tmp_path):
    branched(tmp_path, PLAIN | PRE, NEW)
    for moved, *commands in ((True, ["version"]), (False, ["pre", "exit"], ["version"])):
        before = files_in(tmp_path)
        for command in commands:
            node(tmp_path, CLI / "bin.js", *command)
        after = files_in(tmp_path)
        assert (".changeset/pre/new.md" in after) is moved
        assert judge(before, dict.fromkeys(before) | after, "changesets").faults == ()
        assert faults_of(after, "changesets") == ()
        commit(tmp_path, {}, "Version")
        repository = GitRepository(Git(), tmp_path / ".git")
        since, until = await repository.resolve(["main", "topic"])
        notes = await read_notes(repository, component("changesets"), since, until)
        assert [note.fragment.summary for note in notes] == ["Something new."]


SCHEMA = "https://example.com/@changesets/config@%s/schema.json"
CATALOG = "catalog%s '@changesets/cli': 3.2.0\n"


@pytest.mark.parametrize(
    ("files", "is_3"),
    [
        (project("^2.31.1", **{"$schema": SCHEMA % "4.0.0"}), False),
        (project("3.0.0-next.2", **{"$schema": SCHEMA % "3.1.4"}), True),
        (project("latest", **{"$schema": SCHEMA % "4.1.0"}), True),
        (project("^2 || ^3"), False),
        (project("catalog:") | {"pnpm-workspace.yaml": CATALOG % ":\n"}, True),
        (project("catalog:dev") | {".yarnrc.yml": CATALOG % "s:\n dev:\n "}, True),
        (project("catalog:dev") | {"pnpm-workspace.yaml": CATALOG % ":\n"}, False),
        (project("catalog:", {"catalog": {"@changesets/cli": "~3.1"}}), True),
    ],
)
def test_the_version_is_the_project_s(files, is_3):
    assert flaws(judge(files, PRIVATE, "changesets").faults) == ([] if is_3 else ["missing"])


def test_an_upgrade_may_move_changesets_but_excuses_no_private_package():
    moved = {".changeset/old.md": None, ".changeset/pre/old.md": OLD}
    upgrade = moved | {"package.json": PLAIN["package.json"]}
    assert judge(project("^2.31.1"), upgrade, "changesets").faults == ()
    assert flaws(judge(project("^2.31.1"), upgrade | PRIVATE, "changesets").faults) == ["missing"]
