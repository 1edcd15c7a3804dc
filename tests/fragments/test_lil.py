import json

import pytest

from bot.report.fragment_problems import explain_fragment_problem
from tests.fragments.repository import Link, faults_of, flaws, lil

PATH = ".lil/changes/app-1.json"
TEXT = lil()[PATH]


@pytest.mark.parametrize(
    "files",
    [
        lil(),
        lil("app-450-moe-routing"),
        lil("app-no-number"),
        lil(pull_requests=[7], without=["authors"]),
        lil(pull_requests=[7, 8], authors=[]),
        lil(pull_requests=[], details=[], requires=[], evidence=[]),
        lil(authors=["Not a handle"], models=["Any model at all"], evidence=["a note"]),
        lil(requires=["lib-1", "app-2"]) | lil("app-2"),
        *(
            lil(category=each)
            for each in ("breaking", "compatibility", "feature", "internal", "performance")
        ),
        {PATH: TEXT.replace("\n", "\r\n")},
        {PATH: json.dumps(json.loads(TEXT) | {"summary": "Größe\u00a0— 速い"}, ensure_ascii=False)},
    ],
)
def test_what_the_publisher_takes_is_valid(files):
    assert faults_of(files) == ()


@pytest.mark.parametrize(
    ("files", "flaw", "line", "words"),
    [
        (lil(without=["authors"]), "no_credit", 1, "no pull request and no author"),
        (lil(authors=[], pull_requests=[]), "no_credit", 11, "`authors`"),
        (lil(models=[]), "empty_list", 6, '`["all"]`'),
        (lil(requires=[887]), "wrong_type", 14, 'Write `"app-887"`'),
        (lil("lib-816"), "bad_id", 3, "Use `app-816`"),
        (lil("apple-1"), "bad_id", 3, "must be `app`"),
        (lil("app"), "bad_id", 3, "`app-123`"),
        (lil("app-Cache_Keys"), "bad_id", 3, "Use `app-cache-keys`"),
        (lil("app--1"), "bad_id", 3, "Use `app-1`"),
        (lil(id="app-1\n"), "bad_id", 3, "Use `app-1`"),
        (lil(id="app-2"), "id_not_name", 3, "name says `app-1`"),
        (lil(category="bugfix"), "wrong_value", 4, "Did you mean `fix`?"),
        (lil(category="Feature"), "wrong_value", 4, "Did you mean `feature`?"),
        (lil(schema="local-inference-release-change/v2"), "wrong_value", 2, "change/v1`"),
        (lil(summary=" \t"), "blank", 5, "`summary`"),
        (lil(compatibility=None), "wrong_type", 9, "needs text"),
        (lil(without=["models"]), "missing_field", 1, "`models` is missing"),
        (lil(detail=["x"]), "unknown_field", 13, "Did you mean `details`?"),
        (lil(details=None), "wrong_type", 13, "needs a list"),
        (lil(models="all"), "wrong_type", 6, 'Write `["all"]`'),
        (lil(models=["a", "a"]), "repeated_item", 8, "twice"),
        (lil(evidence=[""]), "blank", 14, "`evidence`"),
        (lil(pull_requests=["7"]), "wrong_type", 14, "Write `7`"),
        (lil(pull_requests=[7.0]), "wrong_type", 14, "Write `7`"),
        (lil(pull_requests=[True]), "wrong_type", 14, "positive whole number"),
        (lil(pull_requests=[0]), "wrong_type", 14, "positive whole number"),
        (lil(pull_requests=[7, 7]), "repeated_item", 15, "twice"),
        (lil(pull_requests=[404]), "not_a_pull", 14, "not a pull request"),
        (lil(requires=["lib-2"]), "requires_absent", 14, "`lib-2`"),
        ({PATH: "[]"}, "wrong_type", 1, "an object"),
        ({PATH: ""}, "bad_json", 1, "an empty file"),
        ({PATH: "// Why\n" + TEXT}, "bad_json", 1, "a comment"),
        ({PATH: f"```json\n{TEXT}```"}, "bad_json", 1, "a code fence"),
        ({PATH: TEXT.replace('"fix",', '"fix"')}, "bad_json", 5, "missing comma"),
        ({PATH: TEXT.replace('"fix"', "NaN")}, "bad_json", 4, "NaN"),
        ({PATH: "9" * 5000}, "bad_json", 1, "not valid JSON"),
        ({PATH: TEXT.replace("Fix", "Größe").encode("latin-1")}, "encoding", 5, "UTF-8"),
        ({PATH: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"}, "binary", 1, "binary"),
        ({PATH: TEXT + " " * 2**20}, "too_large", 1, "the limit is 1,048,576"),
        ({PATH: "[" * 100_000}, "too_deep", 1, "64 deep"),
        ({PATH: "[\n" * 70 + "]" * 70}, "too_deep", 65, "64 deep"),
        (lil(details=[0] * 20_000), "too_many_values", 10_003, "10,000"),
        ({PATH: Link("gone.json")}, "dangling_link", 1, "`gone.json`"),
        ({PATH: Link("app-1.json")}, "dangling_link", 1, "leads to no file"),
        ({PATH: Link("../../app-1.json"), "app-1.json": TEXT}, "escaping_link", 1, "outside"),
        ({PATH: Link("/etc/hostname")}, "escaping_link", 1, "outside"),
        ({".lil/changes/README.md": "x"}, "stray", 1, "`.lil/changes/<id>.json`"),
        ({".lil/changes/.gitkeep": ""}, "stray", 1, "move it out"),
        ({".lil/changes/app-1.JSON": TEXT}, "stray", 1, "Rename"),
        ({".lil/changes/old/app-1.json": TEXT}, "stray", 1, "move it out"),
        ({".lil/changes": Link("../elsewhere")}, "stray", 1, "move it out"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_has_its_line_and_its_fix(files, flaw, line, words):
    (fault,) = faults_of(files)
    assert (flaws([fault]), fault.line) == ([flaw], line)
    assert words in explain_fragment_problem(fault)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_other_unicode_encodings_only_warn_and_keep_their_lines(encoding):
    assert flaws(faults_of({PATH: TEXT.encode(encoding)})) == ["~odd_encoding"]
    _, fault = faults_of({PATH: lil(models=[])[PATH].replace("\n", "\r\n").encode(encoding)})
    assert (fault.code, fault.line) == ("empty_list", 6)


def test_a_repeated_key_warns_and_the_last_value_counts():
    first_wrong = TEXT.replace('  "category"', '  "category": "nonsense",\n  "category"')
    last_wrong = TEXT.replace('  "summary"', '  "category": "nonsense",\n  "summary"')
    assert flaws(faults_of({PATH: first_wrong})) == ["~repeated_key"]
    assert [(f.code, f.line) for f in faults_of({PATH: last_wrong})] == [
        ("repeated_key", 5),
        ("wrong_value", 5),
    ]


def test_a_component_outside_the_project_only_warns():
    assert flaws(faults_of(lil(requires=["kernel-3"]))) == ["~requires_outside"]


def test_every_fault_of_every_file_is_reported_at_once():
    files = lil(category="perf", models=[], without=["authors"], requires=[887]) | lil("lib-2")
    assert flaws(faults_of(files)) == [
        "no_credit",
        "wrong_value",
        "empty_list",
        "wrong_type",
        "bad_id",
    ]
