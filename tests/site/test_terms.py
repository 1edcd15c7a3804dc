"""Where a page links our own words to their meanings."""

import re

import pytest

from bot.report.glossary import MEANINGS
from bot.report.site.terms import link_terms


@pytest.mark.parametrize("term", MEANINGS)
def test_each_word_is_linked_once_to_its_meaning(term):
    html, meanings = link_terms(f"<p>{term.capitalize()}s, and a {term}.</p>")
    assert re.findall(r'href="#word-(\w+)"[^>]*>(\w+)</a>', html) == [
        (term, f"{term.capitalize()}s")
    ]
    assert meanings == {term: MEANINGS[term]}


@pytest.mark.parametrize(
    "html", ["<bdi>a unit</bdi>", "<code>unit</code>", "“a unit”", "unit tests", '<p id="unit">']
)
def test_other_peoples_words_are_left_alone(html):
    assert link_terms(html) == (html, {})


@pytest.mark.parametrize("tag", ["details", "thead"])
def test_a_use_that_may_be_hidden_does_not_count_as_the_first(tag):
    html, _ = link_terms(f"<{tag}>twin</{tag}><p>twin</p>")
    assert html.count("#word-twin") == 2
