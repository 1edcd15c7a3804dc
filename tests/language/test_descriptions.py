import pytest

from rules.language.descriptions import parse_description
from tests.language.scopes import VLLM, brief

URL = "https://github.com/acme/b12x/pull/7"


def rules_of(body):
    description = parse_description(body, VLLM)
    assert description.problems == ()
    return [brief(rule) for rule in description.rules]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Depends-On: b12x#454", ["needs b12x#454"]),
        ("After: #97", ["after #97"]),
        ("Take-With: #928", ["take_with #928"]),
        ("Twin: #962", ["twins #962"]),
        ("Supersedes: #105-106", ["supersedes #105", "supersedes #106"]),
        ("Includes: #829", ["includes #829"]),
        ("Pairs-With: acme/docker#116", ["pairs_with acme/docker#116"]),
        ("Do-Not-Merge: a snapshot of #12, #13", ["hold (a snapshot of #12, #13)"]),
        ("Do-Not-Merge:", ["hold"]),
        ("DO NOT MERGE: in review", ["hold (in review)"]),
        ("Do-Not-Merge: in beta: too slow", ["hold in beta (too slow)"]),
        ("Do-Not-Merge: in beta testing", ["hold (in beta testing)"]),
        ("Do-Not-Merge: no tests yet", ["hold (no tests yet)"]),
        ("Depends-On: b12x@4BACD509", ["needs b12x@4bacd509"]),
        ("Twin: #9 (adapted: older API (v1))", ["twins #9 adapted (older API (v1))"]),
        ("Twin: #9 (partial: no docs), #10", ["twins #9 partial (no docs)", "twins #10"]),
        ("Twin: #9 - partial: no docs", ["twins #9 partial (no docs)"]),
        ("Twin: #9 partial port", ["twins #9 partial (port)"]),
        ("Twin: none (beta only)", ["twins (beta only)"]),
        ("Twin: none (in beta only by design)", ["twins (in beta only by design)"]),
        ("Depends-On: #1 in beta", ["needs #1 in beta"]),
        ("Depends-On: #1 (in: [beta, Canonical])", ["needs #1 in beta+canonical"]),
        ("Depends-On: #1 in beta because of #2", ["needs #1 in beta (of #2)"]),
        ("Depends-On: #1 (in review)", ["needs #1 (in review)"]),
        ("Depends-On: #1 (merged), #2 (see #3)", ["needs #1 (merged)", "needs #2 (see #3)"]),
        ("Depends on #1 in beta.", ["needs #1 (in beta.)"]),
        ("Depends on #1 (in beta)", ["needs #1 in beta"]),
        ("Depends-On: no-op#1\nTwin: none-lib#2", ["needs no-op#1", "twins none-lib#2"]),
        ("Twin: none, a trial", ["twins (a trial)"]),
        ("Uses Foo<Q>, <script> and <code>.\n\nDepends-On: #1", ["needs #1"]),
        ("Depends-On: vllm#1, #2", ["needs vllm#1", "needs #2"]),
        ("Depends-On: #1\nDepends-On: #1", ["needs #1"]),
    ],
)
def test_the_vocabulary_is_read(body, expected):
    assert rules_of(body) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("depends on #1, #2 and b12x #3", "#1 #2 b12x#3"),
        ("Depends on PR #1 and also #2.", "#1 #2"),
        ("Depends on #1 in order to build", "#1"),
        ("Depends on #1, which adds the API", "#1"),
        ("Depends on #1. Fixes #9", "#1"),
        ("**Depends-On:** #1", "#1"),
        ("**Depends-On**: #1 #2", "#1 #2"),
        ("**Depends-On:**#1", "#1"),
        ("### Depends on: #1", "#1"),
        ("⚠️ Depends on #1", "#1"),
        ("- [ ] Depends-On: #1", "#1"),
        ("1. [x] depends_on : #1", "#1"),
        ("Depends-On: `b12x#1`, `b12x#2`", "b12x#1 b12x#2"),
        ("Depends-On: #420–#422", "#420 #421 #422"),
        ("Depends-On: b12x#420 - #421", "b12x#420 b12x#421"),
        ("Depends-On: #1 - 2 fixes", "#1"),
        (f"Depends-On: {URL}/files", "acme/b12x#7"),
        (f"Depends-On: {URL}#issuecomment-12, b12x#8.", "acme/b12x#7 b12x#8"),
        (f"Depends-On: <{URL}>", "acme/b12x#7"),
        (f"Depends-On: [#7]({URL})", "acme/b12x#7"),
        (f"Depends-On: [the kernel fix][1]\n\n[1]: {URL}", "acme/b12x#7"),
        (f'<p>Depends-On: <a href="{URL}">#7</a></p>', "acme/b12x#7"),
        ("Depends-On: http://127.0.0.1:8000/acme/b12x/commit/4bacd509", "acme/b12x@4bacd509"),
        ("Depends-On:\n- #1\n- [ ] #2 the kernel\n\nText about #3", "#1 #2"),
        ("Depends-On:\n\n1. #1\n\n2. #2", "#1 #2"),
        ("## Depends on\n\n* #1\n* #2", "#1 #2"),
        ("- Depends-On:\n  - #1\n- #2 is unrelated", "#1"),
        ("Depends-On: #1,\n#2 (the kernel)\n#3 is unrelated", "#1 #2"),
        ("Depends-On: #1\n- #2", "#1 #2"),
        ("Depends-On:\n#1\n#2", "#1 #2"),
        ("Depends-On: ~~#1~~ #2", "#2"),
        ("Depends-On: ~~#1~~, #2", "#2"),
        ("Depends-On: #1 <!-- , #2 -->", "#1"),
        ("<!-- say what it needs -->Depends-On: #1", "#1"),
        ('<img src="a.png">\nDepends-On: #1', "#1"),
        ("<details>\n<summary>More</summary>\n\nDepends-On: #1\n</details>", "#1"),
        ("Text<br>Depends-On: #1", "#1"),
        ("Depends-On: #1\n---", "#1"),
        ("| a | b |\n|-|-|\n| Depends-On: | #1 |", "#1"),
    ],
)
def test_rules_are_read_as_people_type_them(body, expected):
    description = parse_description(body, VLLM)
    assert description.problems == ()
    assert " ".join(str(rule.target) for rule in description.rules) == expected


@pytest.mark.parametrize(
    "body",
    [
        "After: 12 ms",
        "After: 12 ms (30 ms in #12)",
        "Before: ![a](a.png)\nAfter: ![b](b.png)",
        "Includes: tests",
        "Includes:\n- tests\n- a fix for #12",
        "Depends on the weather",
        "Depends on whether #1 lands",
        "After #1 landed, it broke",
        "Supersedes #1",
        "Superseded-By: #1",
        "Depends-On:",
        "Depends-On: none",
        "Depends-On: N/A",
        "Twin: none yet",
        "Depends-On: <!-- #12 -->\nTwin: none\nDo-Not-Merge: no",
        "Depends-On:\n\n- [ ] Tests pass",
        "Depends-On:\n- none",
        "Depends-On:\nFixes #12",
        "- [ ] Do-Not-Merge:",
        "~~Depends-On: #1~~",
    ],
)
def test_prose_and_empty_templates_are_nothing(body):
    assert rules_of(body) == []


@pytest.mark.parametrize(
    "body",
    [
        "> Depends-On: #1",
        "> quoted\nDepends-On: #1",
        "- > Depends-On: #1",
        "```\nDepends-On: #1\n```",
        "~~~\nDepends-On: #1",
        "    Depends-On: #1",
        "`Depends-On: #1`",
        "`a\nDepends-On: #1\nb`",
        "<!--\nDepends-On: #1\n\nDepends-On: #2\n-->",
        "Text <!--\nDepends-On: #1\n-->",
        "<div><!--\n\nDepends-On: #1\n\n-->",
        "<pre>\nDepends-On: #1\n</pre>",
        "<code>Depends-On: #1</code>",
        "<code>\n\nDepends-On: #1\n\n</code>",
        "[![a](b)](c) `a\nDepends-On: #1` [[[[[[[[ `a\nDepends-On: #1`",
        "<blockquote>\n\nDepends-On: #1\n\n</blockquote>",
    ],
)
def test_quotes_code_and_comments_declare_nothing(body):
    assert rules_of(body) == []


@pytest.mark.parametrize(
    ("body", "code", "suggestion"),
    [
        ("Depends-On: the kernel PR", "bad_reference", ""),
        ("Depends-On: 12", "bad_reference", "#12"),
        ("Depends-On: #1, 2", "bad_reference", "#2"),
        ("Depends-On: b12x 454", "bad_reference", "b12x#454"),
        ("Depends-On: #1 or #2", "bad_reference", ""),
        ("Depends-On: #1 for the API and #2", "bad_reference", ""),
        ("Depends-On: #1 - the API, #2 - the docs", "bad_reference", ""),
        ("Depends-On: #1, the docs", "bad_reference", ""),
        ("Depends-On: #1, b12x#", "bad_reference", ""),
        ("Depends-On: #12abc", "bad_reference", ""),
        ("Depends-On: b12x#420-b12x#424", "bad_reference", ""),
        ("Depends-On: #1. #2", "bad_reference", ""),
        ("Depends-On: #1 (and #2)", "bad_reference", ""),
        ("Depends on #1 in the b12x repo.", "ambiguous_reference", "b12x#1"),
        ("Depends-On: #1 (b12x), #2", "ambiguous_reference", "b12x#1"),
        ("Twin: none so far", "missing_reason", ""),
        ("Depends-On: #0", "bad_reference", ""),
        ("Depends-On: #" + "9" * 5000, "bad_reference", ""),
        ("Depends-On: https://example.com/changes/12", "bad_reference", ""),
        ("Depends-On:\n- the kernel PR", "bad_reference", ""),
        ("After: we have merged #12", "bad_reference", ""),
        ("Depends-On: #424-20", "backward_range", ""),
        ("Depends-On: #1-99999999", "range_too_long", ""),
        ("Depends-On: #1-101", "range_too_long", ""),
        ("Depends-On: " + "#1-100, " * 6, "too_many_rules", ""),
        ("Depends-On: #1 in bta", "unknown_channel", "beta"),
        ("Depend-On: #1", "misspelt_rule", "Depends-On"),
        ("Supercedes: #1", "misspelt_rule", "Supersedes"),
        ("Dont-Merge: slow", "misspelt_rule", "Do-Not-Merge"),
        ("Twin: #9 (partal: half)", "misspelt_rule", "partial"),
        ("Twin: #9 (adapted)", "missing_reason", ""),
        ("".join("  " * depth + "- a:\n" for depth in range(30)), "too_deep", ""),
        ("a:" * 140_000, "too_long", ""),
        (f"[a]: https://github.com/a/b/pull/1?{'b' * 3000}\n\n{'[a] ' * 99}", "too_long", ""),
        ("a:\n" + "> # a\nb\n" * 300, "too_intricate", ""),
        ("a:\n\n" + "|a" * 500 + "\n" + "|-" * 500 + "\na" * 500, "too_intricate", ""),
    ],
    ids=lambda value: value[:40],
)
def test_a_keyed_line_that_cannot_be_read_is_an_error(body, code, suggestion):
    description = parse_description(body, VLLM)
    assert description.rules == ()
    assert [(each.code, each.suggestion) for each in description.problems] == [(code, suggestion)]


@pytest.mark.parametrize(
    "body",
    [
        "Depends-On: b12x#456, #461",
        "Depends-On: b12x#456 #461",
        "Depends-On: b12x#456, vllm#2 and #461",
        "Depends-On:\n- b12x#456\n- vllm#2\n- #461",
    ],
)
def test_a_bare_number_after_another_repository_is_an_error(body):
    [problem] = parse_description(body, VLLM).problems
    assert (problem.code, problem.suggestion) == ("ambiguous_reference", "b12x#461")


def test_a_description_reads_the_same_however_it_was_saved():
    clean = "Depends-On: #1, b12x #2\n\nTwin: #3 (adapted: new API)\n"
    saved = "\ufeff" + clean.replace("\n", "\r\n").replace(" ", "\u00a0").replace("-", "\u2011")
    assert parse_description(saved, VLLM) == parse_description(clean, VLLM)
    assert len(parse_description(clean, VLLM).rules) == 3


def test_lines_are_counted_through_code_spans_comments_and_breaks():
    body = "`a\nb` <!-- c\nd --> e\\\nAfter: #1  \nTwin: ?\n\n<div><!-- f\n-->\nIncludes: #2"
    description = parse_description(body, VLLM)
    assert [rule.line for rule in description.rules] == [4, 9]
    assert [problem.line for problem in description.problems] == [5]


def test_rules_past_the_limit_are_refused_and_not_dropped_in_silence():
    body = "\n".join(f"After: #{number}" for number in range(1, 502))
    [problem] = parse_description(body, VLLM).problems
    assert (problem.code, problem.line) == ("too_many_rules", 501)
