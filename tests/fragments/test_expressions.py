import re

import pytest

from rules.fragments.regexes import compile_linear

TEXTS = ("", "a-b", "a, b.", "12", "x12", "é", "٣", "a[", "]", "{}", "{a}", "&", "<a>", "a" * 256)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "expression",
    [
        *(r"^[\w .,-]{1,255}$", r"^[\w-]{1,214}$", r"^[^\W\d]+$", r"\D", r"\bb", r"\\w", r"\d+\Z"),
        *("^[^[]+$", "[][]", "^[^]]$", r"[\]\[]", "[a&&b]", "[{]", r"\<a\>"),
        *("^{.*}$", "{}", r"^\{a}", "^[0-9]{2}", "^a{,3}$", "a{2,}"),
    ],
)
def test_an_ordinary_expression_finds_what_python_finds_in_ascii_mode(expression):
    expected = [text for text in TEXTS if re.search(expression, text, re.ASCII)]
    assert list(filter(compile_linear(expression), TEXTS)) == expected


def test_a_unicode_property_keeps_its_braces():
    assert list(filter(compile_linear(r"^\p{L}$"), TEXTS)) == ["é"]


def test_words_may_be_unicode_and_a_long_repeat_still_runs():
    assert compile_linear(r"^\w+\Z", unicode=True)("é")
    assert compile_linear(r"^[\w-]{1,255}$", unicode=True)("a-b")
