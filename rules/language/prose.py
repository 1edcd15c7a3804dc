"""The lines of a Markdown text that are its author's own words.

Quotes, code and HTML comments are left out, as GitHub would render them. Emphasis is dropped, a
code span keeps its backticks, and a link to a pull request or a commit becomes its address.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from markdown_it.token import Token

from rules.language.references import is_reference_url
from rules.language.text import normalize_text
from rules.language.tokens import TAG, tokenize

_HTML = re.compile(rf"<!--|{TAG.pattern}|\n")
_HREF = re.compile(r"""href=["']([^"']*)""")
_QUOTING_BLOCKS = ("blockquote", "pre")
_CODE_CLOSER = re.compile(r"</(code|kbd|samp|tt)>", re.I)
_CELL_END = "\x00"
_ALERT = re.compile(
    r"\[!(?:note|tip|important|warning|caution)\]|\*\*(?:note|important|warning)\*\* *(?:\n|$)",
    re.I,
)
_MOST_SUMMARIES = 4
_CHECKBOX = re.compile(r"\[([ xX])\](?: |$)")


@dataclass(frozen=True, slots=True)
class ProseLine:
    """One line of the author's own words, with its place in the Markdown structure."""

    number: int
    text: str
    """With single spaces, and without its list marker and check box."""
    block: int
    """Lines of one paragraph share it."""
    depth: int = 0
    """How many lists it lies in."""
    opens_item: bool = False
    checked: bool | None = None
    heading: int = 0
    """The level, for a heading."""
    cells: tuple[str, ...] = ()
    """For a row of a table, whose rows share a block."""
    summaries: tuple[str, ...] = ()
    """Of the outermost `<details>` that it lies in."""
    unclosed: bool = False
    """It lies in a `<details>` that is never closed."""


@dataclass(frozen=True, slots=True)
class FencedBlock:
    """A fenced code block."""

    info: str
    content: str
    line: int
    """Of the opening fence."""


def prose_lines(body: str, *, alerts: bool = False) -> list[ProseLine]:
    """The lines outside quotes, code and HTML comments. Raises `ParseError` past a limit.

    With `alerts`, `> [!IMPORTANT]` and its like are no quotes.
    """
    return _ProseExtractor(body, alerts).lines


def fenced_blocks(body: str) -> list[FencedBlock]:
    """The fenced blocks outside quotes and comments. Raises `ParseError` past a limit."""
    return _ProseExtractor(body).fences


class _ProseExtractor:
    def __init__(self, body: str, alerts: bool = False) -> None:
        self.lines: list[ProseLine] = []
        self.fences: list[FencedBlock] = []
        # Prose that mentions `<code>` and never closes it must not hide the rules below.
        self._quoting = {*_QUOTING_BLOCKS, *map(str.lower, _CODE_CLOSER.findall(body))}
        self._words: list[str] = []
        self._own: bool | None = None
        """Whether the current line opens with the author's own words. None while it is blank."""
        self._number = self._block = self._depth = self._heading = 0
        self._quotes = self._tags = self._struck = 0
        self._opens_item = self._in_comment = self._in_table = self._in_link = False
        self._details: list[str] = []
        self._summaries: tuple[str, ...] = ()
        self._in_summary = False
        self._folded_from = 0
        tokens = tokenize(body)
        for index, token in enumerate(tokens):
            self._block += not self._in_table
            if not (alerts and _opens_alert(tokens[index : index + 3])):
                self._read_block(token)
        if self._details:
            start = self._folded_from
            self.lines[start:] = [replace(it, unclosed=True) for it in self.lines[start:]]

    def _read_block(self, token: Token) -> None:
        if token.type.startswith("blockquote"):
            self._quotes = max(0, self._quotes + token.nesting)  # An alert opened none.
        elif self._quotes:
            return
        elif token.type.startswith("list_item"):
            self._depth += token.nesting
            self._opens_item = token.nesting > 0
        elif token.type.startswith("heading"):
            self._heading = int(token.tag[1]) if token.nesting > 0 else 0
        elif token.type.startswith("table"):
            self._in_table = token.nesting > 0
        elif token.type == "tr_close":
            self._end_line()
        elif token.map:
            self._number = token.map[0] + 1
            self._read_leaf(token)

    def _read_leaf(self, token: Token) -> None:
        if token.type == "html_block":
            self._read_html(token.content)
        elif self._in_comment:
            self._in_comment = "-->" not in token.content
        elif token.type == "fence" and not self._tags:
            self.fences.append(FencedBlock(token.info.strip(), token.content, self._number))
        elif token.type == "inline":
            self._read_inline(token)
            if self._in_table:
                self._words.append(_CELL_END)
        if not self._in_table:
            self._end_line()

    def _read_inline(self, token: Token) -> None:
        counted = 0
        for child in token.children or ():
            if child.type == "line_end":
                self._end_line()
                self._number += token.content.count("\n", counted, child.meta["next"])
                counted = child.meta["next"]
            elif child.type in ("s_open", "s_close"):
                self._struck += child.nesting
            elif child.type == "link_open":
                self._open_link(str(child.attrs["href"]))
            elif child.type == "link_close":
                self._in_link = False
            elif child.type == "html_inline":
                self._read_tag(TAG.match(child.content))
            elif child.type == "code_inline":
                self._write(f"`{child.content}`")
            elif child.type == "text":
                self._write(child.content)
        self._in_link = False

    def _read_html(self, html: str) -> None:
        for piece in self._html_pieces(html):
            if isinstance(piece, str):
                self._write(piece)
            elif piece[0] == "\n":
                self._end_line()
                self._number += 1
            else:
                self._read_tag(piece)
                self._number += piece[0].count("\n")
        self._in_link = False

    def _html_pieces(self, html: str) -> Iterator[str | re.Match[str]]:
        start = 0
        while start < len(html):
            if self._in_comment:
                end = html.find("-->", start)
                if end < 0:
                    return
                self._number += html.count("\n", start, end)
                self._in_comment, start = False, end + 3
                continue
            found = _HTML.search(html, start)
            yield html[start : found.start() if found else None]
            if found is None:
                return
            if found[0] == "<!--":
                self._in_comment, start = True, found.start() + 2
            else:
                yield found
                start = found.end()

    def _read_tag(self, tag: re.Match[str] | None) -> None:
        name, closes = (tag[2].lower(), bool(tag[1])) if tag else ("", False)
        if name == "details":
            self._folded_from = self._folded_from if self._details else len(self.lines)
            self._details[len(self._details) - closes :] = [] if closes else [""]
        if name in ("details", "summary"):
            self._in_summary = name == "summary" and not closes and bool(self._details)
        if name in self._quoting:
            self._tags = max(0, self._tags + (-1 if closes else 1))
        elif name in ("br", "p", "li", "summary") and self._in_table:
            self._write(" ")
        elif name in ("br", "p", "li", "summary"):
            self._end_line()
        elif name == "a" and closes:
            self._in_link = False
        elif name == "a" and tag and (href := _HREF.search(tag[0])):
            self._open_link(href[1])

    def _open_link(self, url: str) -> None:
        # A label such as `#393` may hide another repository, so the address wins.
        if is_reference_url(url):
            self._write(f" {url} " if self._words and self._words[-1][-1:].isalnum() else url)
            self._in_link = True

    def _write(self, text: str) -> None:
        if self._in_link or self._struck:
            return
        if self._own is None and text.strip():
            self._own, self._summaries = not self._tags, tuple(self._details[:_MOST_SUMMARIES])
        if self._in_summary:
            self._details[-1] = (self._details[-1] + text)[:200]
        self._words.append(text)

    def _end_line(self) -> None:
        raw = "".join(self._words).split(_CELL_END)
        cells = [" ".join(normalize_text(cell).split()) for cell in raw]
        text = " | ".join(filter(None, cells))
        own, self._own, self._words = self._own, None, []
        if own is None:
            return
        box = _CHECKBOX.match(text) if self._opens_item else None
        checked = box[1] != " " if box else None
        text = text[box.end() :] if box else text
        if own:
            place = self._block, self._depth, self._opens_item, checked, self._heading
            line = ProseLine(self._number, text, *place, tuple(cells[:-1]), self._summaries)
            self.lines.append(line)
        self._opens_item = False


def _opens_alert(tokens: list[Token]) -> bool:
    """One inside a quote is quoted."""
    opens = tokens[0].type == "blockquote_open" and tokens[0].level == 0
    return opens and tokens[-1].type == "inline" and _ALERT.match(tokens[-1].content) is not None
