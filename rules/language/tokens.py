"""Markdown's tokens, in time that grows with the text alone, whoever wrote it."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from rules.language.problems import Code, Problem, Unreadable
from rules.language.typed import tidy

MAX_CHARACTERS = 262_144
"""Four times what GitHub accepts in a description or a comment."""
MAX_NESTING = 40
"""Each level of a list takes two."""
_BRACKET_NESTING = 5
"""Each `[` is scanned once for each level. An image inside a link needs three."""

TAG = re.compile(r"<(/?)([A-Za-z][A-Za-z0-9-]*+)(?:[\s/][^<>]*)?>")


def _line_end(state: StateInline, silent: bool) -> bool:
    """Unlike the library's line breaks, these keep their place: a code span may hide some."""
    if not state.src.startswith(("\n", "\\\n"), state.pos):
        return False
    state.pos = state.src.index("\n", state.pos) + 1
    if not silent:
        state.push("line_end", "", 0).meta["next"] = state.pos
    return True


def _inline_html(state: StateInline, silent: bool) -> bool:
    """The library's rule searches to the end of the paragraph for every unclosed comment."""
    start = state.pos
    if state.src.startswith("<!--", start):
        closers = state.env.setdefault("last_closers", {})
        if state.src not in closers:
            closers[state.src] = state.src.rfind("-->")
        if closers[state.src] < start + 2:
            return False
        end = state.src.index("-->", start + 2) + 3
    elif tag := TAG.match(state.src, start):
        end = tag.end()
    else:
        return False
    if end > state.posMax:
        return False
    if not silent:
        state.push("html_inline", "", 0).content = state.src[start:end]
    state.pos = end
    return True


@cache
def _parser() -> MarkdownIt:
    spans = MarkdownIt("commonmark", {"maxNesting": _BRACKET_NESTING}).enable("strikethrough")
    spans.inline.ruler.at("newline", _line_end)
    spans.inline.ruler.at("html_inline", _inline_html)

    def parse_spans(state: StateCore) -> None:
        for token in state.tokens:
            if token.type == "inline":
                token.children = spans.inline.parse(token.content, spans, state.env, [])

    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).enable("table")
    parser.core.ruler.at("inline", parse_spans)
    return parser


def tokens_of(body: str) -> list[Token]:
    """Raises `Unreadable` past a limit."""
    if len(body) > MAX_CHARACTERS:
        raise Unreadable(Problem(Code.TOO_LARGE, limit=MAX_CHARACTERS))
    tokens = _parser().parse(tidy(body))
    for token in tokens:
        # The library skips the rest of a text that nests deeper, and a rule may stand there.
        if token.level >= MAX_NESTING - 1:
            line = token.map[0] + 1 if token.map else None
            raise Unreadable(Problem(Code.TOO_DEEP, line, limit=MAX_NESTING // 2 - 1))
    return tokens
