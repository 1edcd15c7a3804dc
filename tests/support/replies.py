"""The bot's words in a form that a snapshot can hold."""

import re

MENTIONS = r"\n\ncc((?: @[\w-]+)+)(?=\s*$|\n\n<sub>|\n\n<!-- merge-train)"
"""The last line of a notice that needs someone. tests/train/test_mentions.py shows whom."""
GLOSSARY = r"\n\n<sub>A \*\*.*</sub>"
"""The footnote that explains our own words. tests/checks/test_glossary.py shows it."""
_REPLACEMENTS = (
    (MENTIONS, ""),
    (GLOSSARY, ""),
    (r"<!-- merge-train.*?-->\n?|\u2060", ""),
    (r"(?<!\\)\[((?:[^\]\\]|\\.)*)\]\([^)]*\)", r"\1"),
    (r"http://127\.0\.0\.1:\d+", "<url>"),
    (r"\b(?:[0-9a-f]{40}|[0-9a-f]{12}|[0-9a-f]{8})\b", "<sha>"),
    (r"\b(?:\d{4}-\d\d-\d\dT[\d:.]+Z|\d\d? \w{3} \d{4}, \d\d:\d\d UTC)", "<time>"),
    (r"(?<=\| )\d{4}-\d\d-\d\d(?= \|)", "<time>"),
)


def without_glossary(text):
    return re.sub(GLOSSARY, "", text)


def stable(text):
    """The text as a person sees it, and the same on every run.

    Markers, receipts, mentions and the glossary go, and a link becomes its label. Commit ids, times
    and the addresses of the sandbox and the bot become `<sha>`, `<time>` and `<url>`.
    """
    for pattern, replacement in _REPLACEMENTS:
        text = re.sub(pattern, replacement, text)
    return text.strip()
