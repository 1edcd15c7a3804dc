"""Our verdicts beside those of the real towncrier, on the same inputs."""

import pytest
from click.testing import CliRunner
from towncrier._shell import cli

from rules.facts import Facts
from rules.fragments.verdicts import ignored_globs
from rules.globs import matches_any
from tests.fragments.repository import Link, Memory, applied, component, faults_of, flaws, judge
from tests.fragments.tools import branched, git

CODE = {"src/cache.py": "new"}
TABLE = '[tool.towncrier]\nname = "app"\n'
SECTIONS = '[[tool.towncrier.section]]\nname = ""\npath = ""\n[[tool.towncrier.section]]\nname = "Web"\npath = "web"\n'


def project(settings="", folder='directory = "news"\n'):
    return {
        "pyproject.toml": TABLE + folder + settings,
        "news/1.feature.rst": "Old.\n",
        "src/cache.py": "old",
    }


def adds(*names, text="Something new.\n"):
    return CODE | {f"news/{name}": text for name in names}


@pytest.fixture
def towncrier(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(cli, arguments).exit_code == 0


PLAIN = project()
ARRAY = project(
    '[[tool.towncrier.type]]\nname = "Security"\n[[tool.towncrier.type]]\ndirectory = "chore"\nname = "Chores"\ncheck = false\n'
)
PATTERN = project("issue_pattern = '(?i)gh-\\d+|1'\n")
CASES = {
    **{name: (PLAIN, adds(name), []) for name in (
        "2.bugfix", "2.bugfix.md", "1.feature.1.rst", "+orphan.misc", "fix-1.2.3.feature", "é b.doc.rst",
        ".removal", "2.feature.rst.orig", "1.feature.bugfix",
    )},
    **{name: (PLAIN, adds("2.doc", name), ["unknown_type"]) for name in (
        "3.bugfx.rst", "3.Feature", "feature", "feature.rst", "3", "notes.txt", ".DS_Store", "².feature",
    )},
    **{name: (PLAIN, adds(name), ["duplicate_id"]) for name in ("1.feature.md", "001.feature", "1.feature.0")},
    "orphans never clash": (PLAIN, adds("+a.doc", "+a.doc.rst"), []),
    "no orphan prefix": (project('orphan_prefix = ""\n'), adds("+a.doc", "+a.doc.rst"), ["duplicate_id"] * 2),
    "no fragment": (PLAIN, CODE, ["missing"]),
    "no change": (PLAIN, {}, []),
    "only ignored files": (PLAIN, adds("README.md", ".gitkeep"), ["missing"]),
    "ignored by pattern": (project('ignore = ["NOTES*", "drafts"]\n'), adds("2.doc", "Notes.txt", "drafts/x"), []),
    "the template": (project('template = "news/t.j2"\n') | {"news/t.j2": ""}, adds("2.doc") | {"news/t.j2": "x"}, []),
    "a subfolder": (PLAIN, adds("2.doc", "old/3.doc"), ["subfolder"]),
    "empty": (PLAIN, adds("2.misc", text=""), []),
    "CRLF": (PLAIN, adds("2.doc", text="One.\r\nTwo.\r\n"), []),
    "BOM": (PLAIN, adds("2.doc", text="\ufeffText."), ["~odd_encoding"]),
    "UTF-16": (PLAIN, adds("2.doc", text="Text.".encode("utf-16")), ["~binary"]),
    "Latin-1": (PLAIN, adds("2.doc", text="Größe".encode("latin-1")), ["~encoding"]),
    "binary": (PLAIN, adds("2.doc", text=b"\x89PNG\0\0\xff"), ["~binary"]),
    "a link to a sibling": (PLAIN, adds("2.feature.rst", text=Link("1.feature.rst")), []),
    "a dangling link": (PLAIN, adds("2.doc", text=Link("3.doc")), ["dangling_link"]),
    "listed types": (ARRAY | {"news/1.feature.rst": None}, adds("2.security"), []),
    "listed types replace the defaults": (ARRAY | {"news/1.feature.rst": None}, adds("2.security", "3.doc"), ["unknown_type"]),
    "an unchecked type": (ARRAY | {"news/1.feature.rst": None}, adds("2.chore"), ["missing"]),
    "types as tables": (project("[tool.towncrier.fragment.feature]\n[tool.towncrier.fragment.perf]\n"), adds("2.perf"), []),
    "issue pattern": (PATTERN, adds("GH-2.doc", "+free.doc"), []),
    "issue pattern in Python's syntax": (project("issue_pattern = '\\w[^[]{,9}\\Z'\n"), adds("é2.doc"), []),
    "issue pattern broken": (PATTERN, adds("gh-2x.doc"), ["bad_issue"]),
    "sections": (project('ignore = ["web"]\n' + SECTIONS), adds("web/1.feature.rst"), []),
    "a section that is not ignored": (project("ignore = []\n" + SECTIONS), adds("web/2.doc"), ["section_not_ignored"]),
    "in a package": (project(folder='package = "app"\npackage_dir = "src"\n'), {"src/app/newsfragments/2.doc": "x"}, []),
    "in a package's section": (project(SECTIONS, 'package = "app"\n'), {"app/web/newsfragments/2.doc": "x"}, []),
    "named by the project": ({"pyproject.toml": '[project]\nname = "app"\n'}, {"app/newsfragments/2.doc": "x"}, []),
    "outside the folder": (project(folder=""), adds("2.doc"), ["missing"]),
    "towncrier.toml wins": (PLAIN | {"towncrier.toml": TABLE + 'directory = "other"\n'}, {"other/2.doc": "x"}, []),
    "an old one edited beside a new one": (PLAIN, adds("2.doc") | {"news/1.feature.rst": "Reworded."}, []),
    "an old one dropped beside a new one": (PLAIN, adds("2.doc") | {"news/1.feature.rst": None}, ["~dropped"]),
    "an old one deleted": (PLAIN, CODE | {"news/1.feature.rst": None}, ["missing", "~dropped"]),
    "the news file edited": (project('filename = "CHANGES.md"\n'), {"CHANGES.md": "x"}, []),
    "a type in use is removed": (PLAIN, adds("2.doc") | project("[tool.towncrier.fragment.doc]\n"), ["unknown_type"]),
    "settings broken": (PLAIN, adds("2.doc") | {"pyproject.toml": "[tool.towncrier\n"}, ["bad_toml"]),
    "a setting of the wrong type": (project("single_file = 1\n"), adds("2.doc"), ["bad_setting"]),
    "settings with a BOM": (PLAIN | {"pyproject.toml": "\ufeff" + TABLE}, adds("2.doc"), ["encoding"]),
    "no settings": ({"a": "x"}, adds("2.doc"), ["no_settings"]),
}  # fmt: skip


@pytest.mark.parametrize(("base", "edits", "expected"), CASES.values(), ids=CASES)
def test_we_agree_with_towncrier_check(towncrier, tmp_path, base, edits, expected):
    base = applied(base, {})
    branched(tmp_path, base, edits)
    git(tmp_path, "config", "core.quotePath", "false")
    faults = judge(base, edits, "towncrier").faults
    assert flaws(faults) == expected
    assert towncrier("check", "--compare-with", "main") == (not any(f.blocks for f in faults))


@pytest.mark.parametrize(
    "edits",
    [
        {"news/1.feature.rst": "Reworded."},
        {"news/1.feature.rst": None, "news/2.feature.rst": "Old.\n"},
        {"news/1.feature.rst": None, "news/1.feature.md": "Reworded too."},
    ],
    ids=["edited", "renamed", "renamed and edited"],
)
def test_we_are_stricter_about_old_fragments(towncrier, tmp_path, edits):
    branched(tmp_path, PLAIN, CODE | edits)
    assert towncrier("check", "--compare-with", "main")
    assert flaws(judge(PLAIN, CODE | edits, "towncrier").faults) == ["missing"]


def test_where_build_and_check_disagree_about_a_section_we_warn(towncrier, tmp_path):
    base, edits = project(SECTIONS), adds("web/2.doc")
    branched(tmp_path, base, edits)
    assert towncrier("build", "--draft", "--version", "1")
    assert not towncrier("check", "--compare-with", "main")
    assert flaws(judge(base, edits, "towncrier").faults) == ["~section_not_ignored"]


@pytest.mark.parametrize(("ignore", "expected"), [("", []), ("ignore = []", ["unknown_type"])])
def test_a_template_with_capitals_is_judged_as_build_judges_it(
    towncrier, tmp_path, ignore, expected
):
    files = project(f'template = "news/.TEMPLATE.rst"\n{ignore}') | {"news/.TEMPLATE.rst": "x"}
    branched(tmp_path, files, {})
    assert towncrier("build", "--draft", "--version", "1") == (not expected)
    assert flaws(faults_of(files, "towncrier")) == expected


@pytest.mark.parametrize(
    ("settings", "notes"),
    [("", "NEWS.rst"), ('single_file = false\nfilename = "{version}.rst"\n', "2.0.rst")],
)
def test_a_real_release_needs_no_fragment(towncrier, tmp_path, settings, notes):
    branched(tmp_path, project(settings), {})
    assert towncrier("build", "--yes", "--version", "2.0")
    assert not (tmp_path / "news/1.feature.rst").exists()
    release = CODE | {"news/1.feature.rst": None, notes: (tmp_path / notes).read_text()}
    assert judge(project(settings), release, "towncrier").faults == ()


@pytest.mark.parametrize(
    ("base", "path"),
    [
        (PLAIN, "news/12.bugfix.rst"),
        (PLAIN | {"news/12.bugfix": "x"}, "news/12.bugfix.1.rst"),
        (PATTERN, "news/+fix-the-cache-s-keys.bugfix.rst"),
    ],
)
def test_towncrier_takes_our_draft(towncrier, tmp_path, base, path):
    draft = judge(base, CODE, "towncrier").draft
    assert (draft.path, draft.text) == (path, "Fix the cache's keys\n")
    branched(tmp_path, base, CODE | {draft.path: draft.text})
    assert towncrier("check", "--compare-with", "main")


def test_settings_come_from_the_base():
    lenient = {
        "pyproject.toml": project(
            "[tool.towncrier.fragment.anything]\n[tool.towncrier.fragment.feature]\n"
        )["pyproject.toml"]
    }
    assert flaws(judge(PLAIN, adds("2.anything") | lenient, "towncrier").faults) == [
        "missing",
        "unknown_type",
    ]


def test_broken_settings_on_the_base_hold_back_all_but_their_repair():
    broken = PLAIN | {"pyproject.toml": TABLE + "directory = 7\n"}
    (fault,) = judge(broken, adds("2.doc"), "towncrier").faults
    assert (fault.level, fault.path, fault.line, fault.key) == (
        "obstacle",
        "pyproject.toml",
        3,
        "directory",
    )
    assert (
        judge(
            broken, adds("2.doc") | {"pyproject.toml": PLAIN["pyproject.toml"]}, "towncrier"
        ).faults
        == ()
    )


def test_a_link_may_not_leave_the_folder_or_lose_its_target():
    assert flaws(faults_of(PLAIN | {"news/2.doc": Link("../src/cache.py")}, "towncrier")) == [
        "escaping_link"
    ]
    linked = PLAIN | {"news/2.doc": Link("1.feature.rst")}
    faults = judge(linked, {"news/1.feature.rst": None}, "towncrier", required=False).faults
    assert flaws(faults) == ["~dropped", "dangling_link"]


def test_the_project_may_lie_in_a_subfolder():
    base = {f"py/{path}": text for path, text in PLAIN.items()}
    assert judge(base, {"py/news/2.doc": "x"}, "towncrier", directory="py").faults == ()
    globs = ignored_globs(Facts(Memory(tip=base)), component("towncrier", directory="py"), "tip")
    assert [path for path in [*base, "py/news/README.md"] if matches_any(globs, path)] == [
        "py/news/1.feature.rst"
    ]
