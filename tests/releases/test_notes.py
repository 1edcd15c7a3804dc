"""`merge-train notes`: which fragments a range brought, and how they are shown."""

import json

import pytest
from inline_snapshot import snapshot

from bot.report.notes import render_notes
from rules.fragments.formats import Fragment
from rules.fragments.notes import Note
from tests.support.commands import merge_train  # noqa: F401
from tests.support.repos import Repo

TOWNCRIER = {"towncrier.toml": '[tool.towncrier]\ndirectory = "news"\n', "NEWS.rst": ""}
RELEASE = {"NEWS.rst": "Released\n"}


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "app")


@pytest.fixture
def notes(merge_train, repo):  # noqa: F811
    return lambda line: merge_train("notes", "--repo", repo.path, *line.split())


def paths(ran):
    assert ran.status == 0, ran.err
    return [note["path"] for note in ran.json["notes"]]


def fix(number, text=""):
    return {f"news/{number}.bugfix": None if text is None else text or f"Fix {number}.\n"}


HISTORIES = {
    "added, and an old one edited": ([fix(2), fix(1, "Reworded.\n")], [2]),
    "consumed, with an old one": ([fix(2), fix(1, None) | fix(2, None) | RELEASE, fix(3)], [2, 3]),
    "reverted": ([fix(2), fix(3), fix(2, None)], [3]),
    "reverted, and landed again": ([fix(2), fix(2, None), fix(2)], [2]),
    "an old one moved": ([fix(1, None) | fix(5, "Fix 1.\n")], []),
    "a new one moved": ([fix(2), fix(2, None) | fix(5, "Fix 2.\n")], [5]),
    "an old one put back": ([fix(1, None), fix(1)], []),
    "a name used again": ([fix(2), fix(2, None) | RELEASE, fix(2, "More.\n")], [2, 2]),
    "an old name used again": ([fix(1, None) | RELEASE, fix(1, "More.\n")], [1]),
    "a release undone": ([fix(2), fix(2, None) | RELEASE, fix(2) | {"NEWS.rst": ""}], [2]),
    "a release that adds an empty one": (
        [fix(2, "\n"), fix(2, None) | fix(3, "\n") | RELEASE],
        [2, 3],
    ),
    "files that are no fragments": ([{"news/README": "Hello\n", "news/2.typo": "Fix.\n"}], []),
    "the folder moved": (
        [
            fix(2),
            {"towncrier.toml": '[tool.towncrier]\ndirectory = "log"\n'}
            | fix(1, None)
            | fix(2, None)
            | {"log/1.bugfix": "Fix 1.\n", "log/2.bugfix": "Fix 2.\n"},
        ],
        [2],
    ),
}


@pytest.mark.parametrize(("commits", "expected"), HISTORIES.values(), ids=HISTORIES)
def test_which_fragments_are_notes(repo, notes, commits, expected):
    repo.branch("last", repo.commit("main", TOWNCRIER | fix(1)))
    for files in commits:
        repo.commit("main", files)
    found = paths(notes("--format towncrier --from last --to main --json"))
    assert [path.partition("/")[2] for path in found] == [f"{n}.bugfix" for n in expected]


def test_a_merge_brings_what_its_branch_consumed_and_not_what_it_reverted(repo, notes):
    repo.branch("last", repo.commit("main", TOWNCRIER))
    repo.commit("side", fix(2), on="main")
    release = repo.commit("side", fix(2, None) | RELEASE)
    repo.commit("side", fix(3) | {"NEWS.rst": "A typo\n"})
    repo.revert("side", "side", f"Revert\n\nThis reverts commit {repo['side']}.")
    repo.commit("main", fix(4))
    repo.commit("main", RELEASE | fix(5), merging=["side"])
    found = notes("--format towncrier --from last --json").json["notes"]
    assert [(it["id"], it["consumed_by"]) for it in found] == [
        ("2.bugfix", release),
        ("4.bugfix", None),
        ("5.bugfix", None),
    ]


def test_changesets_that_were_versioned(repo, notes):
    def package(version):
        return {"package.json": json.dumps({"name": "app", "version": version})}

    def changeset(name, bump):
        return {f".changeset/{name}.md": f'---\n"app": {bump}\n---\n\nThe {name} change\n'}

    repo.commit("main", package("1.0.0") | {".changeset/config.json": "{}"})
    repo.commit("main", changeset("first", "patch") | changeset("bad", "major"))
    repo.commit("main", {".changeset/bad.md": None})
    repo.commit("main", package("1.0.1") | {".changeset/first.md": None})
    repo.commit("main", changeset("second", "minor"))
    assert notes("--format changesets").out == snapshot("""\
### Minor changes

- The second change (`app`)

### Patch changes

- The first change (`app`)
""")


def test_lil_and_custom_fragments_are_shown_even_if_they_are_invalid(repo, notes):
    fragment = {
        "category": "breaking",
        "summary": "Drop `--old`",
        "details": ["It did nothing."],
        "compatibility": "Remove the option.",
        "pull_requests": [7],
    }
    files = {".lil/changes/app-7.json": json.dumps(fragment), ".lil/changes/app-8.json": "{"}
    files |= {"changes/9.yml": "type: fix\ntitle: Close it\n"}
    repo.commit("main", files | {".github/merge-train.yml": "fragments: {format: lil}\n"})
    repo.commit("main", {"changes/9.yml": None, "LOG.md": "Close it\n"})
    assert notes("").out == snapshot("""\
### Breaking changes

- Drop `--old` (#7)
  - It did nothing.
  - Remove the option.

### Other changes

- `app-8`
""")
    custom = notes("--format custom --pattern changes/*.yml --changelog LOG.md")
    assert custom.out == snapshot("""\
### Fixes

- Close it
""")


def test_a_note_keeps_its_shape_and_mentions_nobody():
    summary = (
        "Thanks @ann, see <b>#1</b> and `@x`\nagain\n\n- one\n- two\n\n```js\n@y\n\nz\n```\n# End"
    )
    assert render_notes([Note(Fragment("a", "a", summary))]) == snapshot("""\
### Other changes

- Thanks @\u2060ann, see \\<b\\>#\u20601\\</b\\> and `@x` again
  - one
  - two

  ```
  @y

  z
  ```

  \\# End\
""")


def test_bad_input_gets_its_cause(repo, notes):
    repo.branch("last", repo.commit("main", {"a": "1"}))
    repo.commit("main", {"a": "2"})
    lines = ["", "--format custom", "--format lil --pattern x", "--format towncrier"]
    lines += ["--format lil --from main --to last", "--format lil --from lost"]
    runs = [notes(line) for line in lines]
    (repo.path / "shallow").write_text(f"{repo['main']}\n")
    runs.append(notes("--format lil --from last"))
    assert {ran.status for ran in runs} == {2}
    assert "".join(ran.err for ran in runs) == snapshot("""\
merge-train: no format is set. Pass --format, or set `fragments:` in .github/merge-train.yml.
merge-train: the custom format needs --pattern, or `pattern` under `fragments:` in .github/merge-train.yml.
merge-train: --pattern, --schema and --changelog are for --format custom. Leave them out.
merge-train: `pyproject.toml`: The fragments' format needs `towncrier.toml` or `pyproject.toml`, which does not exist. Add it.
merge-train: --to is an ancestor of --from, so the range is empty. Swap them.
merge-train: --from lost names no commit in the repository. Did you mean last?
merge-train: this clone lacks the history since --from. Run `git fetch --unshallow` in it.
""")
