"""Templates for commit messages: text with plain placeholders, such as `{title}`."""

import re
from collections.abc import Mapping

from rules.problems import ParseError, ProblemCode, unknown_choice

PLACEHOLDERS = (
    *("title", "number", "body", "url", "author", "branch", "approvers"),
    *("commit_title", "commits", "co_authors"),
)
# Any brace counts, so that another bot's `{{ title }}` is an error and never lands as text.
_BRACES = re.compile(r"\{+[^{}\n]*\}*|\}+")


def check_template(template: str) -> str:
    """Raises `ParseError` at the first brace that is no placeholder's."""
    known = [f"{{{name}}}" for name in PLACEHOLDERS]
    for written in _BRACES.findall(template):
        if written not in known:
            raise ParseError(unknown_choice(ProblemCode.UNKNOWN_PLACEHOLDER, written, known))
    return template


def placeholders_in(template: str) -> set[str]:
    return {written[1:-1] for written in _BRACES.findall(template)}


def fill_template(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that braces in a value stay text."""
    return _BRACES.sub(lambda found: values[found[0][1:-1]], template)
