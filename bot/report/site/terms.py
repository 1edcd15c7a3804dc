"""Links each of our own words, where a page first uses it, to its meaning at the page's foot."""

import re

from markupsafe import Markup, escape

from bot.report.glossary import MEANINGS

_TAG = re.compile(r"(<[^>]*>)")
_NAME = re.compile(r"<(/?)(\w+)")
_TERM = re.compile(
    rf"“[^“”]*”|(?<![\w/-])({'|'.join(MEANINGS)})s?(?![\w/-]| test)", flags=re.IGNORECASE
)
_NOT_OURS = {"bdi", "code", "pre", "td"}
_HOLDS_NO_LINK = {"a", "button", "select", "summary", "svg"}
_MAY_BE_HIDDEN = {"details", "thead"}


def link_terms(html: str) -> tuple[Markup, dict[str, str]]:
    """The HTML with those links, and the meanings of the words that it uses.

    It must come from our templates, where `<` and `>` stand only in tags.
    """
    pieces = _TAG.split(html)
    depth = dict.fromkeys((*_NOT_OURS, *_HOLDS_NO_LINK, *_MAY_BE_HIDDEN), 0)
    used: set[str] = set()
    linked: set[str] = set()

    def link(found: re.Match[str]) -> str:
        if not found[1] or any(depth[name] for name in _NOT_OURS):
            return found[0]
        used.add(term := found[1].lower())
        if term in linked or any(depth[name] for name in _HOLDS_NO_LINK):
            return found[0]
        if not any(depth[name] for name in _MAY_BE_HIDDEN):
            linked.add(term)
        meaning = escape(f"A {term} is {MEANINGS[term]}.")
        return f'<a class="term" href="#word-{term}" title="{meaning}">{found[0]}</a>'

    for at, piece in enumerate(pieces):
        if at % 2 == 0:
            pieces[at] = piece if piece.isspace() else _TERM.sub(link, piece)
        elif (tag := _NAME.match(piece)) and tag[2] in depth:
            depth[tag[2]] += -1 if tag[1] else 1
    return Markup("".join(pieces)), {term: MEANINGS[term] for term in sorted(used)}
