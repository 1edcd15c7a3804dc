"""Awkward inputs for each parser. A shape makes a text of about so many characters."""

import json
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from math import isqrt

from benchmarks import readers
from bot.git import output
from bot.git.errors import GitError
from bot.git.hunks import parse_patches

Shape = Callable[[int], str]

_SHA = "0123456789" * 4


def _repeating(*patterns: str) -> dict[str, Shape]:
    """What stands between `«` and `»` is repeated, and `№` in it counts up."""

    def shape(pattern: str) -> Shape:
        parts = pattern.replace("»", "«").split("«")

        def make(size: int) -> str:
            share = size // (len(parts) // 2)
            return "".join(_fill(part, share) if n % 2 else part for n, part in enumerate(parts))

        return make

    return {pattern: shape(pattern) for pattern in patterns}


def _fill(unit: str, size: int) -> str:
    numbers = count(10_000)
    times = size // len(unit.replace("№", "10000"))
    return "".join(unit.replace("№", str(next(numbers))) for _ in range(times))


def _sparse_table(size: int) -> str:
    side = size // 7
    return "After:\n\n" + "|a" * side + "\n" + "|-" * side + "\n" + "a\n" * side


def _sparse_tables(size: int) -> str:
    return _sparse_table(700).join(["\n"] * (size // 700 + 2))


def _doubling_aliases(size: int) -> str:
    return "a0: &a0 [x, x]\n" + "".join(
        f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, size // 32)
    )


def _doubling_references(keyword: str) -> Shape:
    def make(size: int) -> str:
        levels = isqrt(size) // 4
        parts = {f"{n}": {keyword: [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(levels)}
        last = {f"{levels}": {"type": "object" if keyword == "allOf" else "null"}}
        root = {"$ref": "#/$defs/0", "unevaluatedProperties": True}
        return json.dumps(root | {"$defs": parts | last})

    return make


def _git(parse: Callable[[bytes], object]) -> readers.Reader:
    def read(text: str) -> str:
        with suppress(GitError):
            parse(text.encode())
        return ""

    return read


_MARKDOWN = _repeating(
    *(f"After:\n\n«{unit}»" for unit in ("[", "[a](", "![[]()", "*a _", "a**b", "~~a", "`a``")),
    *(f"After:\n\n«{unit}»" for unit in ("a <!--", "<a ", "<a>", "&", "\\", "a\n", "> a\nb\n")),
    *(
        f"After:\n\n«{unit}»"
        for unit in ("- a\n", "> ", "- ", "[a]: b\n", "[a]: b '\n", "[a]: b (\n")
    ),
    *(
        "After:\n\n«[»a«]»",
        "After:\n\n«*a »«b* »",
        "After:\n\n|a|\n|-|\n«|b|\n»",
        "After:\n\n# a« »b",
    ),
    *(
        "After:\n\n«>\na\n»",
        "After:\n\n«> # a\nb\n»",
        "After:\n\n«> ```\nb\n»",
        "After:\n\n«[a](b (»",
    ),
    *(
        "After:\n\n«[a](<b»",
        'After:\n\n«[a](b "»',
        "After:\n\n«<div>\n<a »",
        "After:\n\n[a]: b '«c\n»",
    ),
    "After:\n\n[a]: https://github.com/a/b/pull/1?«b»\n\n«[a] »",
    "After:\n\n[a]: https://«é.»com\n\n<https://«é»>",
) | {"a sparse table": _sparse_table, "sparse tables": _sparse_tables}
_CLAUSES = _repeating(
    *(f"Depends-On: #1«{unit}»" for unit in (", #№", " (", " (a)", ".", "1", " `", ";./a", " and")),
    *("Depends-On: #1 in «a, »", "Depends-On: #1 - «,a»", "Depends-On: #1 («.»!)", "Twin: «-»a"),
    *(
        "Depends-On:«\n#1-99»",
        "Depends-On:«\n- #№»",
        "«After:\n- a\n»",
        "«Twin: #1-99 (adapted)\n»",
    ),
    *("«Twins: #1\n»", "«Supercedes: a\n»", "Depends-On: «see »", "Depends-On: #1 (and «a»)"),
    *("Depends-On: #1-99 because «a »", "Twin: #1-99 (adapted: «a »)", "Twin: «#1 »because «a »"),
)
_COMMANDS = _repeating(
    *("«/merge-train\n»", "«/merge-trail x\n»", "/merge-train «#1 »needs #2", "/merge-train «a»"),
    *("/merge-train add «priority »", "/merge-train hold «(»", "/merge-train «<»", "« »/m«\n»"),
)
_YAML = _repeating(
    *("«[»", "«- »", "«? »", "«a№: b\n»", "a: [«b, »]", "a: [«[[[[[[[[b]]]]]]]], »]", "a: «b »"),
    *(
        "a: «b\n »",
        "a: |\n« b\n»",
        "a: '«b\n»",
        'a: "«\\n»"',
        "«# a\n»",
        "«\n»",
        "a:«\t»b",
        "«&a »",
    ),
    *(
        "a: &a {«b№: c, »}\nb: {<<: [«*a, »]}",
        "a: &a «b»\nb: [«*a, »]",
        "«---\n»",
        "«%TAG !a№! b\n»",
    ),
    *("a: !«%41» b", "«a: '\"\n»", "a: [«\"'»", "a: «1»", "«a\t: b \t\n»", "«\t»:"),
) | {"doubling aliases": _doubling_aliases}
_CONFIG = _repeating(
    *("rules:«\n- {pr: a#№, needs: b#1}»", "rules:\n- pr: [«a#1, »]", "rules:«\n- #1»"),
    *("rules:«\n- {pr: a#1-99, x: a}»", "rules:«\n- {pr: a#1-99, hold: no}»", "project: «a/»"),
    *("channels: {a: {branches: «a/»}}", "fragments: {exempt_paths: [«a№/**, »]}"),
    *("overrides:«\n a№: {}»", "rules:\n- {pr: a#1-99, hold: a, in: [«a, »]}"),
    "a: &a [«a#1-99, »]\nrules:«\n- {pr: a#1, needs: *a}»",
)
_PLANS = _repeating(
    *("prs:«\n- #№»", "prs:«\n- #1-99»", "prs: [#1]\nchecklist:«\n- a»", "prs:\n- #1-99 («a »)"),
    *("prs: [#1]\nexclude:«\n- #№ (a)»", "prs: [#1]\nexclude:\n- #2-99 («a »)"),
)
_PROSE = _repeating(
    *("# «.»", "«.»:", "«to a .»", "«- #№\n»", "«#№ needs #1. »", "- «#№, »", "«a »#1", "«1a »"),
    *("«#1 a »", "- «then »#1", "«merge »#1", "«#1 needs the the the the »", "- #1« »«. »"),
    *("«needs »#1", "«needs #1 »«a »", "«#1 and #2 land together »", "#1«, »#2", "«#1-99 »"),
    *(
        "# «a »\n«- #№\n»",
        "|«a »|\n|-|\n«|#1|\n»",
        "# Excluded\n- «#№ »«a »",
        "- #1-99. «excluded. »",
    ),
    *("- «#№ ». «Excluded. »", "# Excluded «a »\n«- #№\n»", "«# a\n»", "«a:\n\n»"),
)
_JSON = _repeating(
    *("«[»", '«{"a":»', "[«1,»1]", "«1»", '"«\\\\»"', '{«"a№":1,»"a":1}', '{«"a":1,»"a":1}', "« »"),
    "[" * 60 + "«1,»1" + "]" * 60,
)
_LOCK = _repeating(
    '{"base": 1, "pull_requests": [«1,»1]}',
    '{"base": 1, "pull_requests": [«{"commits": [1, 1, 1, 1, 1, 1, 1, 1, 1]},»1]}',
    '{"base": {"commit": "« »"}}',
    "«```\n»",
)
_LABELS = _repeating(
    *("«local-inference.»", "«local-inference.a№.integration.prs=1\n»", "« \n»a", "« »a"),
    *("local-inference.a.integration.prs=«1,»", '«local-inference.a.integration.prs="»'),
    *("local-inference.a.integration.prs=«, »", "local-inference.a.integration.prs« »a"),
)
_TOML = _repeating(
    *("«a.»a = 1", "[«a.»a]", "[«a.»a]\n«b№ = 1\n»", "a = {«a.»a = 1}", "a = «[»", "«[a№]\n»"),
    *('«"a".»a = 1', "a = '''«'a»", 'a = "«\\n»"', "template = '«a»'", "ignore = [«'*a№*', »]"),
    "section = [«{name = 'a№', path = 'a№'}, »]\ntype = [«{name = 'a№'}, »]",
    *("issue_pattern = '«(»'", "issue_pattern = '«a|»'", "issue_pattern = '(?=1)(1+)+2' «#»"),
    *("ignore = ['«*1»2']", "ignore = ['«[»']", "directory = '«a/»'"),
)
_WORKSPACES = _repeating(
    *('["«{a,b}»"]', '["{«a,»}«a»"]', '[«"{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}№", »"a"]', '["«**/»"]'),
    *('["«{»"]', '["«{a,»"]', '[«"a№/*", »"a"]', '["packages/«[»"]', '["packages/«*a»"]'),
    '[], "a": ' + "[" * 60 + "«1,»1" + "]" * 60,
)
_SCHEMAS = _repeating(
    *('{"enum": [«{"a": №}, »1]}', '{"required": [«"a№", »"a"]}', '{"anyOf": [«false, »false]}'),
    *('{"properties": {«"a№": {"$ref": "#"}, »"a": {}}}', '{"$ref": "#", "title": "«a»"}'),
    '{"$schema": "http://json-schema.org/draft-04/schema#", "enum": [«{"a": №}, »1]}',
    '{"type": [«{"a": №}, »1]}',
    '{"$defs": {«"a№": {"$anchor": "a№", "$ref": "#a№"}, »"a": {}}}',
    '{"patternProperties": {"^(a+)+$": {}}, "additionalProperties": false, "title": "«a»"}',
    '{"patternProperties": {"^(a+)+$": {}}, "unevaluatedProperties": false, "title": "«a»"}',
    '{"additionalProperties": {"pattern": "^(?=a)(a+)+$"}, "title": "«a»"}',
    '{"additionalProperties": {"$schema": "http://json-schema.org/draft-07/schema#", '
    '"pattern": "^(a+)+$"}, "title": "«a»"}',
) | {f"doubling {each}": _doubling_references(each) for each in ("allOf", "anyOf")}
_GIT_OUTPUT = {
    output.parse_refs: [f"«{_SHA}\trefs/heads/№\n»"],
    output.parse_parents: [f"«{_SHA} »{_SHA}\n"],
    output.parse_headers: [f"«{_SHA} blob 1\n»", f"{_SHA} blob «1»\n"],
    output.parse_tree: [f"«100644 №\0{_SHA[:20]}»", "«100644 »"],
    output.parse_listing: [f"«100644 blob {_SHA}\t№\0»"],
    output.parse_changes: [f"{_SHA}\0«:100644 100644 {_SHA} {_SHA} M\0№\0»"],
    output.parse_renames: [f"{_SHA}\0«:100644 100644 {_SHA} {_SHA} R090\0a\0№\0»"],
    parse_patches: [
        "a b\ndiff --git a/1 b/1«\n@@ -1 +1 @@\n-a\n+b»",
        "a b\ndiff --git a/1 b/1«\n@@ -1»",
    ],
    output.parse_merges: [f"0\0{_SHA}\0«№\0»\0"],
}

TRIALS: list[tuple[str, readers.Reader, int, dict[str, Shape]]] = [
    ("descriptions", readers.description, 65_000, _MARKDOWN | _CLAUSES),
    ("commands", readers.comment, 65_000, _COMMANDS),
    ("config", readers.config, 40_000, _YAML | _CONFIG),
    ("plans", readers.plan, 40_000, _PLANS),
    ("plans' prose", readers.draft, 65_000, _PROSE),
    ("fragments", readers.custom_fragment, 40_000, _YAML),
    ("fragments", readers.custom_json, 500_000, _JSON),
    (
        "fragments",
        readers.lil,
        100_000,
        _repeating('«, "a№": 1»', ', "requires": [«1, »1]', ', "id": "«a-»"'),
    ),
    ("fragments", readers.changeset, 40_000, _repeating("---\n«a№: b\n»---", "---«\n»---", "«-»")),
    ("fragments' settings", readers.towncrier_settings, 200_000, _TOML),
    ("fragments' settings", readers.workspaces, 200_000, _WORKSPACES),
    ("fragments' settings", readers.custom_schema, 50_000, _SCHEMAS),
    ("locks", readers.lock, 500_000, _JSON | _LOCK),
    ("locks", readers.labels, 500_000, _JSON | _LABELS),
    *(
        ("git's output", _git(parse), 1_000_000, _repeating(*each))
        for parse, each in _GIT_OUTPUT.items()
    ),
    (
        "git's output",
        _git(lambda data: output.parse_commit(_SHA, data)),
        1_000_000,
        _repeating(
            f"tree {_SHA}\n«parent {_SHA}\n»",
            f"tree {_SHA}\nauthor «<»> «1» +0100",
            f"tree {_SHA}\nencoding punycode\n\n«a»-«b»",
        ),
    ),
    (
        "git's output",
        _git(lambda data: output.parse_contents(data, [b"a"] * (len(data) // 50))),
        1_000_000,
        _repeating(f"«{_SHA} blob 1\na\n»"),
    ),
]
"""The name, the reader, the larger of the two sizes, and the shapes."""
