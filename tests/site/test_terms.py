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
    ("html", "links", "explained"),
    [
        ("<p>A unit, and more units.</p>", 1, ["unit"]),
        ("<bdi>twin</bdi> <code>unit</code> “the channel” a unit test", 0, []),
        ('<p title="unit">community</p>', 0, []),
        ('<a href="/">twin</a>', 0, ["twin"]),
        ("<details>twin</details> twin twin", 2, ["twin"]),
        ("<thead>twin</thead> twin twin", 2, ["twin"]),
    ],
)
def test_only_our_own_first_use_of_a_word_is_linked(html, links, explained):
    linked, meanings = link_terms(html)
    assert (linked.count('class="term"'), list(meanings)) == (links, explained)
