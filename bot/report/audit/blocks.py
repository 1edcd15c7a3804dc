"""Lays out a report's blocks for GitHub or for a terminal. Their text is inline Markdown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from bot.report.markdown import code_block, plain, printable, table

_WIDEST_COLUMN = 60


@dataclass(frozen=True, slots=True)
class Heading:
    """A section's title."""

    level: int
    words: str


@dataclass(frozen=True, slots=True)
class Bullets:
    """A bulleted list."""

    items: Sequence[str]


@dataclass(frozen=True, slots=True)
class TableBlock:
    """A table with a header row."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def without_empty_columns(self) -> "TableBlock":
        used = [at for at in range(len(self.header)) if any(row[at] for row in self.rows)]
        header, *rows = ([row[at] for at in used] for row in (self.header, *self.rows))
        return TableBlock(header, rows)


@dataclass(frozen=True, slots=True)
class CodeBlock:
    """A fenced block of code."""

    language: str
    content: str


Block = str | Heading | Bullets | TableBlock | CodeBlock
"""A string is a paragraph."""


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_markdown, blocks))


def _markdown(part: Block) -> str:
    match part:
        case Heading(level, words):
            return f"{'#' * level} {words}"
        case Bullets(items):
            return "\n".join(f"- {item}" for item in items)
        case TableBlock(header, rows):
            return table(header, rows)
        case CodeBlock(language, content):
            return code_block(content, language)
    return part


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_text, blocks))


def _text(part: Block) -> str:
    match part:
        case Heading(level, words):
            return f"{plain(words)}\n{('=' if level < 3 else '-') * len(plain(words))}"
        case Bullets(items):
            return "\n".join(f"  {plain(item)}" for item in items)
        case TableBlock(header, rows):
            bare = cache(lambda cell: plain(cell).replace("`", ""))
            return _columns([list(map(bare, row)) for row in (header, *rows)])
        case CodeBlock(_, content):
            return "\n".join(f"  {line}" for line in printable(content).splitlines())
    return plain(part)


def _columns(rows: Sequence[Sequence[str]]) -> str:
    """A long cell pushes its own row aside, rather than every row."""
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  " + "  ".join(c.ljust(width) for c, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    )
