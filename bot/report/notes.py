"""Release notes in Markdown, for a GitHub release and for `merge-train notes` alike."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import indent

from bot.report.fragment_problems import explain_fragment_problem
from bot.report.markdown import code, code_block, one_line, text
from rules.fragments.formats import Fragment
from rules.fragments.notes import Note
from rules.problems import Problem

NO_NOTES = "No release fragment was added."
NO_FORMAT = "no format is set. Pass --format, or set `fragments:` in .github/merge-train.yml."
NO_PATTERN = (
    "the custom format needs --pattern, or `pattern` under `fragments:` in .github/merge-train.yml."
)
ONLY_FOR_CUSTOM = "--pattern, --schema and --changelog are for --format custom. Leave them out."
BACKWARDS = "--to is an ancestor of --from, so the range is empty. Swap them."
SHALLOW = "this clone lacks the history since --from. Run `git fetch --unshallow` in it."

_HEADINGS = {
    "breaking": "Breaking changes",
    "major": "Major changes",
    "security": "Security",
    "removal": "Deprecations and removals",
    "compatibility": "Compatibility",
    "feature": "Features",
    "minor": "Minor changes",
    "performance": "Performance",
    "fix": "Fixes",
    "bugfix": "Bug fixes",
    "patch": "Patch changes",
    "doc": "Documentation",
}
"""In this order. Any other kind follows under its own name, and those without one come last."""
_LONGEST = 10_000
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`)(.{1,300}?)(?<!`)\1(?!`)")
_FENCE = re.compile(r"\s*+(?:```|~~~)[^`]*+")
_ITEM = re.compile(r"\s*+[-*] ")


def render_notes(notes: Sequence[Note]) -> str:
    fragments = sorted((note.fragment for note in notes), key=_place)
    sections = (
        "\n".join([f"### {_heading(kind)}\n", *map(_entry, group)])
        for kind, group in groupby(fragments, lambda fragment: fragment.kind)
    )
    return "\n\n".join(sections) or NO_NOTES


def bad_settings(problem: Problem) -> str:
    return f"{code(problem.path)}: {explain_fragment_problem(problem)}"


def _place(fragment: Fragment) -> tuple[int, bool, str]:
    kind = fragment.kind
    return [*_HEADINGS, kind].index(kind), not kind, kind


def _heading(kind: str) -> str:
    return _HEADINGS.get(kind) or text(kind.capitalize(), 100) or "Other changes"


def _entry(fragment: Fragment) -> str:
    first, *rest = list(_blocks(fragment.summary)) or [code(fragment.id)]
    numbers = [str(number) for number, _ in fragment.pull_requests]
    about = [_subject(each) for each in (*fragment.about, *numbers)]
    if about and first.startswith("```"):
        first, rest = ", ".join(about), [first, *rest]
    elif about:
        first += f" ({', '.join(about)})"
    lines = [first, *rest, *(f"- {_inline(detail)}" for detail in fragment.details)]
    joined = first + "".join(("\n" if it.startswith("- ") else "\n\n") + it for it in lines[1:])
    return "- " + indent(joined, "  ").removeprefix("  ")


def _subject(name: str) -> str:
    return f"#{name}" if name.isascii() and name.isdigit() else code(name)


def _blocks(written: str) -> Iterator[str]:
    """Keeps paragraphs, list items and code. All else is text, so that it mentions nobody."""
    lines = iter(written[:_LONGEST].splitlines())
    bullet, words = "", ""
    for line in lines:
        item, fenced = _ITEM.match(line), _FENCE.fullmatch(line)
        if words and (item or fenced or not line.strip()):
            yield bullet + _inline(words)
            bullet, words = "", ""
        if fenced:
            yield code_block("\n".join(_until_fence(lines)))
        elif item:
            bullet, words = "- ", line[item.end() :]
        elif line.strip():
            words += f" {line}"
    if words:
        yield bullet + _inline(words)


def _until_fence(lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        if _FENCE.fullmatch(line):
            return
        yield line


def _inline(written: str) -> str:
    pieces = _CODE_SPAN.split(" ".join(written[:_LONGEST].split()))
    shown = [_spaced(pieces[0])]
    for content, after in zip(pieces[2::3], pieces[3::3], strict=True):
        shown += [code(one_line(content)), _spaced(after)]
    return "".join(shown)


def _spaced(words: str) -> str:
    """`text` drops the spaces at both ends, which set a code span apart."""
    if not words.strip():
        return words
    return " " * words.startswith(" ") + text(words, _LONGEST) + " " * words.endswith(" ")
