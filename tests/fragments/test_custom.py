import json
import socket

import pytest

from bot.report.fragment_problems import explain_fragment_problem
from tests.fragments.repository import faults_of, flaws, judge

SETTINGS = {"pattern": "changes/**/*.*", "schema": "changes/schema.json"}
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "required": ["kind", "summary", "pr"],
    "additionalProperties": False,
    "properties": {
        "id": {"type": "string", "pattern": "^([a-z]+-?)+$"},
        "kind": {"$ref": "#/$defs/kind"},
        "summary": {"type": "string", "minLength": 1},
        "pr": {"type": "integer"},
        "tags": {"type": "array", "uniqueItems": True},
    },
    "$defs": {"kind": {"enum": ["feature", "bugfix"]}},
}
BASE = {"changes/schema.json": json.dumps(SCHEMA, indent=1)}
YAML = "kind: bugfix\nsummary: Fix it\npr: 7\n"
JSON = '{"kind": "bugfix", "summary": "Fix it", "pr": 7}'
CODE = {"src/cache.py": "new"}
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 50))
DOUBLING = json.dumps(
    {
        "$ref": "#/$defs/0",
        "$defs": {n: {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(50)} | {50: {}},
    }
)


def faults(files, **settings):
    return faults_of(BASE | files, "custom", **SETTINGS | settings)


@pytest.mark.parametrize(
    "text",
    [
        YAML,
        JSON,
        "---\n" + YAML + "...\n",
        YAML.replace("\n", "\r\n"),
        YAML.replace(": ", ":\t").replace("\n", "\t\n"),
        YAML.replace("Fix it", "2026-01-31"),
        YAML.replace("Fix it", "no"),
        YAML.replace("Fix it", "'7'"),
        YAML.replace("Fix it", "!!str 7"),
        YAML.replace("Fix it", ">\n  Two\n  lines"),
        YAML + "tags: [1, true, '1', {a: 1}, [1]]\n",
    ],
)
def test_yaml_as_people_write_it_is_valid(text):
    assert faults({"changes/a.yaml": text}) == ()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_other_unicode_encodings_only_warn(encoding):
    files = {"changes/a.yml": YAML.encode(encoding), "changes/b.json": JSON.encode(encoding)}
    assert flaws(faults(files)) == ["~odd_encoding"] * 2


@pytest.mark.parametrize(
    ("text", "flaw", "line", "words"),
    [
        (YAML.replace("bugfix", "bugfx"), "wrong_value", 1, "Did you mean `bugfix`?"),
        (YAML.replace("7", "'7'"), "schema", 3, "`pr` does not fit the schema"),
        (YAML.replace("pr: 7\n", ""), "missing_field", 1, "`pr` is missing"),
        (YAML + "tag: []\n", "unknown_field", 4, "Did you mean `tags`?"),
        (YAML + "tags:\n- {a: 1}\n- b\n- {a: 1.0}\n", "repeated_item", 7, "twice"),
        (YAML + f"id: {'a' * 5000}!\n", "schema", 4, "`id`"),
        (YAML + "pr: 8\n", "repeated_key", 4, "`pr` is given twice"),
        (YAML + "tags: [a\n", "bad_yaml", 4, "YAML"),
        (f"```yaml\n{YAML}```\n", "code_fence", 1, "code fence"),
        (YAML.replace("summary: ", "summary:\xa0"), "odd_space", 2, "no-break space"),
        (YAML + "tags: " + "[" * 64 + "]" * 64, "too_deep", 4, "64 deep"),
        (YAML + "---\n" + YAML, "bad_yaml", 4, "one valid YAML document"),
        (YAML + "tags: !!python/object:builtins.object {}\n", "bad_yaml", 4, "python/object"),
        (YAML + "tags: &self [*self]\n", "too_deep", 4, "64 deep"),
        (YAML + "tags: *gone\n", "bad_yaml", 4, "(\\*gone)"),
        (YAML + "<<: {id: a, id: b}\n", "repeated_key", 4, "`id` is given twice"),
        (YAML + "<<: text\n", "bad_yaml", 4, "YAML"),
        (YAML.encode("utf-32"), "binary", 1, "Save it as UTF-8"),
        (YAML + "id: \x07\n", "bad_yaml", 4, "special characters"),
        (YAML + 'id: "\\UFFFFFFFF"\n', "bad_yaml", 1, "YAML"),
        (YAML + "tags: " + "[" * 30_000, "too_deep", 4, "64 deep"),
        (BOMB, "too_many_values", 11, "10,000"),
        (YAML + "#" * 70_000, "too_large", 1, "65,536"),
        ("", "schema", 1, "object"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_fault_has_its_line_and_its_fix(text, flaw, line, words):
    (fault,) = faults({"changes/a.yaml": text})
    assert (flaws([fault]), fault.line) == ([flaw], line)
    assert words in explain_fragment_problem(fault)


@pytest.mark.parametrize(("more", "quote"), [("tags: *gone\n", "*gone"), ("---\n" + YAML, "---")])
def test_bad_yaml_keeps_the_quote_that_a_stored_override_names(more, quote):
    (fault,) = faults({"changes/a.yaml": YAML + more})
    assert (fault.code, fault.found) == ("bad_yaml", quote)


def test_ids_come_from_the_id_field_or_else_the_name():
    assert flaws(faults({"changes/a.yaml": YAML, "changes/a.json": JSON})) == ["duplicate_id"] * 2
    assert faults({"changes/a.yaml": YAML, "changes/web/a.yaml": YAML}) == ()
    old, new = {"changes/a.yaml": YAML + "id: same"}, {"changes/b.yaml": YAML + "id: same"}
    (fault,) = judge(BASE | old, new, "custom", **SETTINGS).faults
    assert (fault.code, fault.path) == ("duplicate_id", "changes/b.yaml")


@pytest.mark.parametrize(
    "reference", ["http://127.0.0.1:{port}/s.json", "file:///s.json", "other.json", "#/$defs/gone"]
)
def test_a_reference_out_of_the_schema_is_refused_and_never_fetched(reference):
    with socket.create_server(("127.0.0.1", 0)) as server:
        reference = reference.format(port=server.getsockname()[1])
        schema = json.dumps({"properties": {"unused": {"$ref": reference}}}, indent=1)
        (fault,) = faults({"changes/schema.json": schema, "changes/a.yaml": YAML})
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (fault.code, fault.path, fault.line) == ("outside_ref", "changes/schema.json", 4)


@pytest.mark.parametrize(
    ("schema", "flaw"),
    [
        ('{"type": "text"}', "bad_setting"),
        ('{"pattern": "("}', "slow_expression"),
        ('{"pattern": "^(?=a)(a+)+$"}', "slow_expression"),
        ('{"patternProperties": {"(a)\\\\1": {}}}', "slow_expression"),
        ('{"patternProperties": {}, "unevaluatedProperties": false}', "slow_keywords"),
        ('{"$ref": "https://json-schema.org/draft/2020-12/schema"}', "outside_ref"),
        ('{"$ref": "#/const", "const": {"allOf": 1}}', "bad_setting"),
        pytest.param(DOUBLING, "slow_schema", id="doubling"),
        ('{"properties": {"a": {"items": {"required": ["a", "a"]}}}}', "bad_setting"),
        ('{"$schema": "http://json-schema.org/draft-03/schema#", "type": "x"}', "bad_setting"),
        ('{"$schema": []}', "bad_setting"),
        ("[]", "bad_setting"),
        ("{", "bad_json"),
        ('{"$ref": "#"}', "too_deep"),
    ],
)
def test_a_broken_schema_is_a_finding(schema, flaw):
    assert flaws(faults({"changes/schema.json": schema, "changes/a.yaml": YAML})) == [flaw]


@pytest.mark.parametrize("frames", range(12))
def test_an_endless_schema_is_a_finding_wherever_the_stack_runs_out(frames):
    schema = '{"not": {"type": "object", "$ref": "#"}}'

    def deeper(more):
        files = {"changes/schema.json": schema, "changes/a.yaml": f"a: {frames}"}
        return deeper(more - 1) if more else faults(files)

    assert flaws(deeper(frames)) == ["too_deep"]


def test_no_expression_of_a_schema_runs_on_a_backtracking_engine():
    inner = {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": "^(a+)+$"}
    schema = {"patternProperties": {"^(a+)+$": inner}, "additionalProperties": False}
    schema["default"] = {"pattern": "*.py"}
    text = f"a: aa\naa: {'a' * 99}!\n{'a' * 99}!: a"
    found = faults({"changes/schema.json": json.dumps(schema), "changes/a.yaml": text})
    assert [(fault.code, fault.line) for fault in found] == [("schema", 2), ("unknown_field", 3)]


def test_the_schema_may_be_yaml_and_of_an_older_draft():
    schema = "$schema: http://json-schema.org/draft-04/schema#\nproperties: {pr: {maximum: 7, exclusiveMaximum: true}}"
    assert flaws(
        faults({"s.yml": schema, "changes/a.yaml": YAML}, pattern="changes/*.yaml", schema="s.yml")
    ) == ["schema"]


def test_the_schema_comes_from_the_base():
    edits = {"changes/schema.json": "true", "changes/a.yaml": YAML + "extra: 1"}
    assert flaws(judge(BASE, edits, "custom", **SETTINGS).faults) == ["unknown_field"]


def test_fragments_are_frozen_unless_a_release_consumes_them():
    base, release = BASE | {"changes/a.yaml": YAML}, {"changes/a.yaml": None, "NEWS.md": "1.0"}
    assert flaws(judge(base, release, "custom", **SETTINGS).faults) == ["missing", "deleted"]
    consumed = SETTINGS | {"changelog": "NEWS.md"}
    assert judge(base, release, "custom", **consumed).faults == ()
    assert flaws(judge(base, {"NEWS.md": "1.0"}, "custom", **consumed).faults) == ["missing"]


@pytest.mark.parametrize("pattern", ["changes/*.yaml", "changes/**/pr-*.json"])
def test_the_draft_follows_the_schema(pattern):
    settings = SETTINGS | {"pattern": pattern}
    draft = judge(BASE, CODE, "custom", **settings).draft
    for part in ('"bugfix"', '"Fix the cache\'s keys"', ": 12\n"):
        assert part in draft.text
    assert judge(BASE, CODE | {draft.path: draft.text}, "custom", **settings).faults == ()
