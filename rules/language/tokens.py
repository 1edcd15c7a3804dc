"""Tokenizes Markdown in linear time, even when the text is hostile."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote, table
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from rules.language.text import normalize_text
from rules.problems import ParseError, Problem, ProblemCode

MAX_CHARACTERS = 262_144
"""Four times what GitHub accepts in a description or a comment."""
MAX_NESTING = 40
"""Each level of a list takes two."""
MAX_CELLS = 50_000
"""Of all tables together. A line that a quote looks at and leaves counts as one too."""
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


def _count_cells(state: StateBlock, line: int, cells: int) -> None:
    state.env["cells"] = state.env.get("cells", 0) + cells
    if state.env["cells"] > MAX_CELLS:
        raise ParseError(Problem(ProblemCode.TOO_INTRICATE, line + 1, limit=MAX_CELLS))


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The library fills short rows up, so a table can cost the square of its text."""
    opens = table(state, start, end, True)
    if silent or not opens:
        return opens
    columns = len(re.findall("-+", state.src[state.bMarks[start + 1] : state.eMarks[start + 1]]))
    table(state, start, min(end, start + 2 + MAX_CELLS // columns), False)
    _count_cells(state, start, columns * (state.line - start - 1))
    return True


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """For each quote, the library looks ahead through all the lines that might run on from it."""
    opens = blockquote(state, start, end, silent)
    if silent or not opens or state.line >= end or state.isEmpty(state.line):
        return opens
    closers = state.md.block.ruler.getRules("blockquote")
    if not any(closes(state, state.line, end, True) for closes in closers):
        blank = next((line for line in range(state.line, end) if state.isEmpty(line)), end)
        _count_cells(state, start, blank - state.line)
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
    # `alt` names the blocks that each may interrupt, as in the library.
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    parser.block.ruler.at(
        "blockquote", _quote, {"alt": ["paragraph", "reference", "blockquote", "list"]}
    )
    parser.core.ruler.at("inline", parse_spans)
    return parser


def tokenize(body: str) -> list[Token]:
    if len(body) > MAX_CHARACTERS:
        raise ParseError(Problem(ProblemCode.TOO_LONG, limit=MAX_CHARACTERS))
    tokens = _parser().parse(normalize_text(body))
    for token in tokens:
        # The library skips the rest of a text that nests deeper, and a rule may stand there.
        if token.nesting > 0 and token.level >= MAX_NESTING - 1:
            line = token.map[0] + 1 if token.map else None
            raise ParseError(Problem(ProblemCode.TOO_DEEP, line, limit=MAX_NESTING // 2 - 1))
    # One long address can be defined once, and used by thousands of links.
    spans = (child for token in tokens for child in token.children or ())
    if sum(len(str(span.attrs.get("href", ""))) for span in spans) > MAX_CHARACTERS:
        raise ParseError(Problem(ProblemCode.TOO_LONG, limit=MAX_CHARACTERS))
    return tokens
