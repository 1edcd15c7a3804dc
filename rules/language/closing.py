"""Finds the issues that a description closes by GitHub's keywords, as in `Fixes #7`."""

import re

from rules.language.prose import prose_lines
from rules.language.references import FULL_NAME
from rules.problems import ParseError
from rules.vocabulary import Reference

MOST_ISSUES = 50

_KEYWORD = r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b"
_CODE = re.compile("`[^`]*`")
_IN_MESSAGE = re.compile(
    rf"{_KEYWORD}[:\s]+(\S{{0,200}}?(?:#|gh-|/issues/|/pull/)[0-9]+)|^[ \t]*([\w-]+-by[ \t]*:.*)",
    re.I | re.M,
)


def keywords_in_message(text: str) -> set[str]:
    """What it might close in a commit message, which has no Markdown, and its `-by:` trailers."""
    found = _IN_MESSAGE.findall(text.replace("\0", "").replace("\r", "\n"))
    return {(issue or trailer).strip().lower() for issue, trailer in found}


def closing_references(body: str, github_url: str) -> tuple[Reference, ...]:
    """Each needs a keyword of its own, outside quotes, code and HTML comments."""
    if not re.search(_KEYWORD, body, re.I):
        return ()
    try:
        lines = prose_lines(body)
    except ParseError:
        return ()
    target = rf"({FULL_NAME})?#|{re.escape(github_url)}/({FULL_NAME})/issues/"
    closing = re.compile(rf"{_KEYWORD}(?:: ?| )(?:{target})([1-9][0-9]{{0,8}})\b", re.I)
    found = (
        Reference((named or linked).lower() or None, int(number))
        for line in lines
        for named, linked, number in closing.findall(_CODE.sub("`", line.text))
    )
    return tuple(dict.fromkeys(found))[:MOST_ISSUES]
