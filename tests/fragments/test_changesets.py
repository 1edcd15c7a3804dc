"""Our verdicts beside those of the real changesets, on the same inputs."""

import json
import subprocess
from pathlib import Path

import pytest

from bot.report.fragment_problems import explain_fragment_problem
from tests.fragments.repository import Link, applied, faults_of, flaws, judge
from tests.fragments.tools import branched, git

CLI = Path(__file__).parents[2] / ".cache/changesets/node_modules/@changesets/cli"
CODE = {"packages/a/index.js": "new"}
OLD = '---\n"a": minor\n---\n\nOld.\n'


def package(name, **fields):
    return json.dumps({"name": name, "version": "1.0.0"} | fields)


def workspace(root=None, **config):
    return {
        "package.json": package(
            "root", private=True, **({"workspaces": ["packages/*"]} if root is None else root)
        ),
        ".changeset/config.json": json.dumps({"baseBranch": "main", "prettier": False} | config),
        ".changeset/old.md": OLD,
        "packages/a/package.json": package("a"),
        "packages/b/package.json": package("@acme/b"),
        "packages/private/package.json": package("private", private=True),
        "packages/a/fixtures/package.json": package("fixture"),
    }


def adds(text, name="new.md"):
    return CODE | {f".changeset/{name}": text}


def bumps(front_matter):
    return adds(f"---\n{front_matter}\n---\n\nSomething new.\n")


PLAIN = workspace()
NEW = bumps("a: patch")
TEXT = NEW[".changeset/new.md"]
FILES = {
    "two packages": (bumps("'a': major\n\"@acme/b\": none"), []),
    "flow style, comments and anchors": (bumps('# why\n{a: &b "patch", "@acme/b": *b} # so'), []),
    "a merge key": (bumps("<<: {a: patch}"), []),
    "indented": (bumps("  a: patch\n\n"), []),
    "tabs": (bumps('"a"\t: \tpatch\t'), []),
    "empty front matter": (adds("---\n---\n"), []),
    "no summary": (adds("---\na: patch\n---"), []),
    "a rule in the summary": (adds(TEXT + "\n---\nMore.\n"), []),
    "text above": (adds("A title\n\n" + TEXT), []),
    "spaces round the fences": (adds(" --- \na: patch\n  ---\u00a0\nText"), []),
    "CRLF": (adds(TEXT.replace("\n", "\r\n")), []),
    "BOM": (adds("\ufeff" + TEXT), []),
    "Latin-1": (adds((TEXT + "Größe").encode("latin-1")), []),
    "a link to a sibling": (adds(Link("old.md")), []),
    "other files": (
        NEW | {".changeset/Readme.md": "x", ".changeset/.x.md": "x", ".changeset/a.txt": "x"},
        [],
    ),
    "UTF-16": (adds(TEXT.encode("utf-16")), ["binary"]),
    "binary": (adds(b"\x89PNG\0\0\xff"), ["binary"]),
    "an empty file": (adds(""), ["no_front_matter"]),
    "no front matter": (adds("Just text.\n"), ["no_front_matter"]),
    "never closed": (adds("---\na: patch\n--- Text\n"), ["no_front_matter"]),
    "old Mac line ends": (adds(TEXT.replace("\n", "\r")), ["odd_line_ends"]),
    "an unquoted scope": (bumps("@acme/b: patch"), ["bad_yaml"]),
    "no space after the colon": (bumps("a:patch"), ["wrong_type"]),
    "no space after a quoted name": (bumps('"a":patch'), ["bad_yaml"]),
    "an unknown tag": (bumps("a: !bump patch"), ["bad_yaml"]),
    "a package twice": (bumps("a: patch\na: minor"), ["repeated_key"]),
    "a list": (bumps("- a"), ["wrong_type"]),
    "an empty list": (bumps("[]"), ["wrong_type"]),
    "another case": (bumps("a: Patch"), ["wrong_value"]),
    "no bump": (bumps("a:"), ["wrong_value"]),
    "an unknown package": (bumps("b: patch"), ["unknown_package"]),
    "the root": (bumps("root: patch"), ["unknown_package"]),
    "a manifest outside the patterns": (bumps("fixture: patch"), ["unknown_package"]),
    "a dangling link": (adds(Link("gone.md")), ["dangling_link"]),
    "no changeset": (CODE, ["missing"]),
    "no package changed": ({"README.md": "x"}, []),
    "a new package": (bumps("c: minor") | {"packages/c/package.json": package("c")}, []),
    "an old one edited beside a new one": (NEW | {".changeset/old.md": OLD + "More."}, []),
    "an old one deleted": (CODE | {".changeset/old.md": None}, ["missing", "~dropped"]),
}
MIXED = bumps("a: patch\nprivate: patch")
CASES = {name: (PLAIN, *case) for name, case in FILES.items()} | {
    "private packages are versioned": (PLAIN, MIXED, []),
    "mixed with a private one": (workspace(privatePackages=False), MIXED, ["mixed_packages"]),
    "mixed with an ignored one": (workspace(ignore=["@acme/*"]), bumps("a: patch\n'@acme/b': patch"), ["mixed_packages"]),
    "mixed with one of no version": (PLAIN | {"packages/private/package.json": '{"name": "private"}'}, MIXED, ["mixed_packages"]),
    "only an ignored package changed": (workspace(ignore=["a"]), CODE, []),
    "changed file patterns": (workspace(changedFilePatterns=["**", "!*.js"]), CODE, []),
    "one package": (workspace({}) | {".changeset/old.md": None}, bumps("root: patch"), []),
    "one package and no changeset": (workspace({}) | {".changeset/old.md": None}, {"README.md": "x"}, ["missing"]),
    "pnpm": (workspace({}) | {"pnpm-workspace.yaml": "packages:\n  - 'packages/**'\n  - '!**/b'\n"}, bumps("fixture: patch\n'@acme/b': patch"), ["unknown_package"]),
    "lerna": (workspace({}) | {"lerna.json": "{}"}, NEW, []),
    "braces": (workspace({"workspaces": {"packages": ["./packages/{a,private}/"]}}), MIXED, []),
    "broken settings": (PLAIN | {".changeset/config.json": "{"}, NEW, ["bad_json"]),
}  # fmt: skip
STRICTER = {
    "edited": CODE | {".changeset/old.md": OLD + "More."},
    "renamed": CODE | {".changeset/old.md": None, ".changeset/new.md": OLD},
}


def changeset(root, *arguments):
    assert CLI.exists(), "Run scripts/test-tools/changesets first."
    return (
        subprocess.run(
            ["node", CLI / "bin.js", *arguments], cwd=root, capture_output=True
        ).returncode
        == 0
    )


def statuses(root, changes):
    """Whether `changeset status` passes each change."""
    assert CLI.exists(), "Run scripts/test-tools/changesets first."
    folders = [root / str(number) for number in range(len(changes))]
    for folder, (base, edits) in zip(folders, changes, strict=True):
        branched(folder, applied(base, {}), edits)
    runner = Path(__file__).with_name("changesets_status.cjs")
    return json.loads(
        subprocess.check_output(["node", runner, CLI / "dist/changesets-cli.cjs.js", *folders])
    )


@pytest.mark.parametrize(("base", "edits", "expected"), CASES.values(), ids=CASES)
def test_our_verdict(base, edits, expected):
    assert flaws(judge(applied(base, {}), edits, "changesets").faults) == expected


def test_changeset_status_agrees_with_every_verdict(tmp_path):
    theirs = statuses(tmp_path, [case[:2] for case in CASES.values()])
    ours = {
        name: not any(
            fault.blocks for fault in judge(applied(base, {}), edits, "changesets").faults
        )
        for name, (base, edits, _) in CASES.items()
    }
    assert dict(zip(CASES, theirs, strict=True)) == ours


def test_we_are_stricter_about_old_changesets(tmp_path):
    assert statuses(tmp_path, [(PLAIN, edits) for edits in STRICTER.values()]) == [True, True]
    for edits in STRICTER.values():
        assert flaws(judge(PLAIN, edits, "changesets").faults) == ["missing"]


@pytest.mark.parametrize(
    ("edits", "flaw"),
    [
        ({"packages/a/package.json": None}, "unknown_package"),
        ({".changeset/old/notes.md": TEXT}, "subfolder"),
    ],
    ids=["a bumped package is removed", "a subfolder"],
)
def test_a_change_may_not_break_the_next_release(tmp_path, edits, flaw):
    branched(tmp_path, PLAIN, edits)
    assert not changeset(tmp_path, "version")
    assert flaws(judge(PLAIN, edits, "changesets", required=False).faults) == [flaw]


@pytest.mark.parametrize("pre", [{}, {".changeset/pre.json": '{"mode": "pre", "tag": "rc", "initialVersions": {}, "changesets": []}'}], ids=["release", "pre-release"])  # fmt: skip
def test_a_real_release_needs_no_changeset(tmp_path, pre):
    branched(tmp_path, PLAIN | pre, {})
    assert changeset(tmp_path, "version")
    git(tmp_path, "add", "--all")
    changed = subprocess.check_output(
        ["git", "diff", "--cached", "--name-only", "--no-renames"], cwd=tmp_path, text=True
    )
    release = {
        p: (tmp_path / p).read_text() if (tmp_path / p).exists() else None for p in changed.split()
    }
    assert "packages/a/CHANGELOG.md" in release
    assert judge(PLAIN | pre, release, "changesets").faults == ()


def test_changesets_takes_our_draft_for_the_packages_that_changed(tmp_path):
    edits = CODE | {"packages/b/lib/x.js": "new", "README.md": "x"}
    draft = judge(PLAIN, edits, "changesets").draft
    assert draft.path == ".changeset/fix-the-cache-s-keys.md"
    assert draft.text == '---\n"@acme/b": patch\n"a": patch\n---\n\nFix the cache\'s keys\n'
    assert statuses(tmp_path, [(PLAIN, edits | {draft.path: draft.text})]) == [True]


def test_faults_name_their_line_in_the_file_and_a_fix():
    files = PLAIN | adds('\n\n---\na: patch\n"@acme/bb": minr\n---\n')
    assert [
        (fault.line, explain_fragment_problem(fault).rpartition(". ")[2])
        for fault in faults_of(files, "changesets")
    ] == [
        (5, "Did you mean `@acme/b`?"),
        (5, "Did you mean `minor`?"),
    ]
