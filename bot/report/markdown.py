"""Markdown in which users' text stays text.

Findings are worded once, in Markdown. `plain` gives the same words to titles and terminals.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

GITHUB_TEXT_BYTES = 65_535
"""GitHub documents this limit in characters, but counts bytes."""

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&$]")
_BLOCK_START = re.compile(r"^(\d*)([-+#=]|(?<=\d)[.)])")
_PING = re.compile(r"[@#](?=\w)")
_WORD_JOINER = "\u2060"
_UNUSUAL = re.compile(r"(?<=[^\x00-\x7f])(?P<joiner>[\u200c\u200d\ufe0e\ufe0f]+)|[^ -~]")
"""A joiner is a normal part of an emoji, and of a word in some scripts."""
_UNDECODED = re.compile("[\ud800-\udfff]")
_BLANK = re.compile("[\u034f\u115f\u1160\u2800\u3164\ufe00-\ufe0f\uffa0]")
"""Python calls these printable, and they show nothing."""
_FENCE = re.compile(r"\s*(`{3,})([^`]*)")


def printable(value: str) -> str:
    """The text without what could steer a terminal, or could not be encoded."""
    return _UNPRINTABLE.sub("\ufffd", value)


def one_line(value: str) -> str:
    return printable(" ".join(value.split()))


def visible(value: str) -> str:
    """A value on one line, with every character to be seen.

    What shows nothing is escaped, and a run of spaces is marked, as browsers collapse it. Quotes
    show a space at either end, which Markdown would strip.
    """

    def escaped(found: re.Match[str]) -> str:
        shows = found["joiner"] or (found[0].isprintable() and not _BLANK.match(found[0]))
        return found[0] if shows else found[0].encode("unicode_escape").decode()

    shown = _UNUSUAL.sub(escaped, _UNDECODED.sub("\ufffd", value))
    shown = re.sub("  +", lambda run: "␣" * len(run[0]), shown)
    return shown if value and value == value.strip(" ") else f'"{shown}"'


def _clipped(line: str, longest: int) -> str:
    return line if len(line) <= longest else line[: longest - 1] + "…"


def text(value: str, longest: int = 500) -> str:
    """Escapes a user's words onto one line, so that they format nothing and mention nobody."""
    escaped = _SYNTAX.sub(r"\\\g<0>", _clipped(one_line(value), longest))
    return _PING.sub(rf"\g<0>{_WORD_JOINER}", _BLOCK_START.sub(r"\1\\\2", escaped))


def _longest_backticks(value: str) -> int:
    return max(map(len, re.findall("`+", value)), default=0)


def code(value: str, longest: int = 300) -> str:
    """A code span that shows a value exactly, and that the value cannot close."""
    line = _clipped(visible(value[: longest + 1]), longest)
    ticks = "`" * (_longest_backticks(line) + 1)
    padding = " " if "`" in (line[0], line[-1]) else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


def code_block(value: str, language: str = "") -> str:
    """A fenced block that its content cannot close."""
    fence = "`" * max(3, _longest_backticks(value) + 1)
    body = printable(value.replace("\r\n", "\n")).rstrip("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def link(label: str, url: str) -> str:
    """A link. `label` is Markdown already."""
    safe = re.sub(r"[\s()<>\\|]", lambda found: f"%{ord(found[0]) & 0xFF:02X}", url)
    return f"[{label}]({safe})"


def listed(items: Sequence[str], joiner: str = "and") -> str:
    """`a`, `a and b`, or `a, b and c`."""
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {joiner} {items[-1]}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of cells that are Markdown already. Escapes bars, which split even a code span."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in line) + " |"
        for line in lines
    )


def truncate(markdown: str, rest_url: str | None = None, limit: int = GITHUB_TEXT_BYTES) -> str:
    """Fit a report into `limit` bytes, keeping its head, where the verdict is."""
    encoded = markdown.encode()
    if len(encoded) <= limit:
        return markdown
    notice = "\n\n*Cut here: the report is longer than GitHub allows.*"
    if rest_url:
        notice += f" {link('Read all of it', rest_url)}."
    room = limit - len(notice.encode())
    while True:
        head = encoded[: max(room, 0)].decode(errors="ignore")
        head = head.rpartition("\n")[0] or head
        closed = head + _closing_fence(head) + notice
        excess = len(closed.encode()) - limit
        if excess <= 0 or room <= 0:
            return closed
        room -= excess


def _closing_fence(markdown: str) -> str:
    opened = ""
    for line in markdown.split("\n"):
        found = _FENCE.fullmatch(line)
        if found and not opened:
            opened = line[: found.end(1)]
        elif found and not found[2].strip() and len(found[1]) >= len(opened.strip()):
            opened = ""
    return f"\n{opened}" if opened else ""


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Slow to import, and most commands never need it.

    return MarkdownIt("commonmark", {"html": False})


def plain(markdown: str) -> str:
    """Inline Markdown as bare text. Code spans keep their backticks, as quotation marks."""
    words = []
    for token in _parser().parseInline(markdown)[0].children or ():
        if token.type == "code_inline":
            words.append(f"`{token.content}`")
        else:
            words.append("\n" if token.type.endswith("break") else token.content)
    return "".join(words).replace(_WORD_JOINER, "")


def mention(login: str) -> str:
    """An @-mention that notifies a person. An App cannot be notified, so it is only named."""
    return text(login) if login.endswith("[bot]") else f"@{login}"


def copy_to(logins: Sequence[str]) -> str:
    """The line that brings a comment to these people. Empty for nobody."""
    return f"cc {' '.join(map(mention, logins))}" if logins else ""


def describe_share(part: int, whole: int, noun: str) -> str:
    """Such as “2 of the last 40 runs (5.0%)”."""
    return f"{part:,} of the last {counted(whole, noun)} ({part / whole:.1%})"
