"""Whatever a file holds, the result is findings that can be stored and worded."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pydantic_core import to_json

from bot.report.findings.fragments import render_draft
from bot.report.fragment_problems import explain_fragment_problem
from rules.fragments.documents import read_json
from rules.fragments.problems import FragmentCode, ValueType, file_problem
from rules.fragments.yaml_documents import parse_yaml
from rules.globs import escape, folder_of, matches
from tests.fragments import test_changesets, test_custom, test_towncrier
from tests.fragments.repository import Link, as_bytes, faults_of, judge, lil

PIECES = st.sampled_from(
    [
        *"{}[]:,\"'\\\n\r\t #&*!|>?%@`-=.\0\x85\u2028\ufeff",
        *("---", "null", "true", "1e999", "\\ud800", "\\u0000", "&a ", "*a", "<<: ", "!!", "%YAML 9.9\n"),
    ]
).map(str.encode) | st.binary(max_size=3)  # fmt: skip
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)
LIL = lil(pull_requests=[1], requires=["lib-1"])
TOWNCRIER = test_towncrier.project(
    "ignore = ['x']\nissue_pattern = '\\d+'\n[[tool.towncrier.type]]\nname = 'Feature'\n"
)
CUSTOM = test_custom.BASE | {"changes/a.yaml": test_custom.YAML}
SUBJECTS = [
    ("lil", LIL, ".lil/changes/app-1.json"),
    ("towncrier", TOWNCRIER, "news/1.feature.rst"),
    ("towncrier", TOWNCRIER, "pyproject.toml"),
    ("changesets", test_changesets.PLAIN, ".changeset/old.md"),
    ("changesets", test_changesets.PLAIN, "package.json"),
    ("custom", CUSTOM, "changes/a.yaml"),
    ("custom", CUSTOM, "changes/schema.json"),
]


def survives(format_, files):
    settings = test_custom.SETTINGS if format_ == "custom" else {}
    judgement = judge(files, {"packages/a/code": "new"}, format_, **settings)
    if judgement.draft:
        render_draft(judgement.draft, None).encode()
    faults = (*faults_of(files, format_, **settings), *judgement.faults)
    assert to_json(faults)  # It refuses text that is not valid Unicode.
    for fault in faults:
        assert fault.line >= 1
        assert "\n" not in explain_fragment_problem(fault)


@pytest.mark.parametrize(("format_", "files", "path"), SUBJECTS, ids=[each[2] for each in SUBJECTS])
@given(
    edits=st.lists(
        st.tuples(st.integers(0, 999), st.integers(0, 4), PIECES), min_size=1, max_size=4
    )
)
def test_a_damaged_file_never_crashes(format_, files, path, edits):
    content = as_bytes(files[path])
    for place, length, piece in edits:
        at = place % (len(content) + 1)
        content = content[:at] + piece + content[at + length :]
    survives(format_, files | {path: content})


@pytest.mark.parametrize(
    ("format_", "files", "path", "keys"),
    [
        (*SUBJECTS[0], ["id", "category", "models", "pull_requests", "requires", "authors", "x"]),
        (*SUBJECTS[4], ["workspaces", "name", "version", "bolt"]),
        (
            *SUBJECTS[4][:2],
            ".changeset/config.json",
            ["ignore", "privatePackages", "changedFilePatterns"],
        ),
        (
            *SUBJECTS[6],
            ["$schema", "$id", "$ref", "$defs", "properties", "required", "enum", "const"],
        ),
    ],
    ids=["lil", "manifest", "changesets", "schema"],
)
@given(data=st.data())
def test_any_value_in_any_field_never_crashes(format_, files, path, keys, data):
    fields = data.draw(st.dictionaries(st.sampled_from(keys), VALUES, min_size=1, max_size=2))
    survives(format_, files | {path: json.dumps(json.loads(files[path]) | fields)})


@given(st.sampled_from([(0, ".lil/changes"), (1, "news"), (3, ".changeset"), (5, "changes")]), st.lists(st.sampled_from(["a", ".", "1", "²", " ", "\n", "*", "é", "\udcff", "/x", ".doc", ".feature", ".md", ".json"]), max_size=5), st.text("./a\0", max_size=6), st.booleans())  # fmt: skip
def test_any_name_or_link_never_crashes(place, name, text, is_link):
    format_, files, _ = SUBJECTS[place[0]]
    survives(format_, files | {f"{place[1]}/x{''.join(name)}": Link(text) if is_link else text})


@given(VALUES.filter(lambda value: json.dumps(value, ensure_ascii=False).isprintable()))
def test_json_and_yaml_give_the_same_values_and_lines(value):
    text = json.dumps({"value": value}, indent=1, ensure_ascii=False)
    as_json, as_yaml = read_json("a", text.encode()), parse_yaml("a", text)
    assert as_yaml.value == as_json.value
    assert {pointer: as_yaml.line(*pointer) for pointer in as_json.lines} == as_json.lines


@pytest.mark.parametrize("flaw", FragmentCode)
def test_every_flaw_has_words_in_which_a_files_text_stays_text(flaw):
    hostile = "`<b>@maintainer</b>\n# [x](y)"
    numeric = flaw in (
        FragmentCode.TOO_LARGE,
        FragmentCode.TOO_DEEP,
        FragmentCode.TOO_MANY_VALUES,
        FragmentCode.TOO_MANY_PULLS,
    )
    numeric |= flaw in (FragmentCode.LONG_SETTING, FragmentCode.SLOW_SCHEMA)
    found = "1" if numeric else hostile
    wanted = (ValueType.LIST,) if flaw is FragmentCode.WRONG_TYPE else (found, found)
    suggestion = "1" if flaw is FragmentCode.NOT_A_PULL else hostile
    words = explain_fragment_problem(file_problem(flaw, "a", 1, hostile, found, wanted, suggestion))
    for token in MarkdownIt().parseInline(words)[0].children:
        assert token.type == "code_inline" or (
            token.type == "text" and "@maintainer" not in token.content
        )


@pytest.mark.parametrize(
    ("glob", "folder", "matching", "other"),
    [
        ("*.md", "", "a.md", "docs/a.md"),
        ("docs/**", "docs", "docs/a/b", "docsy/a"),
        ("docs/", "docs", "docs/a/b", "a/docs/b"),
        ("./a/**/*.y[a]ml", "a", "a/b.yaml", "a/b.yml"),
        ("**/test_?.py", "", "a/b/test_c.py", "a/b/test_cd.py"),
        ("a/b.toml", "a", "a/b.toml", "a/B.toml"),
        (escape("[a]*"), "", "[a]*", "ab"),
        ("**/" * 50 + "*a" * 50 + "b", "", "a" * 50 + "b", "a/" * 200 + "a" * 200),
    ],
)
def test_globs(glob, folder, matching, other):
    assert (folder_of(glob), matches(glob, matching), matches(glob, other)) == (folder, True, False)
