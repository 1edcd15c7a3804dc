"""The few words of our own, and the footnote that explains those that a text uses."""

import re

from bot.report.markdown import GITHUB_TEXT_BYTES

MEANINGS = {
    "candidate": "the temporary branch on which queued pull requests are merged and tested",
    "channel": "a release line, such as beta or stable, with one branch in each repository",
    "fragment": "a small file in a pull request that holds its release note",
    "twin": "the same change on another branch, such as a backport",
    "unit": "a set of pull requests that land together or not at all",
}
"""Plain text. Each completes “A unit is …”."""

_TERM = re.compile(rf"(?<![\w/-])({'|'.join(MEANINGS)})s?(?![\w/-])", re.IGNORECASE)
_NOT_OUR_PROSE = re.compile(
    r"\\."  # An escaped character opens nothing.
    r"|(`++).*?(?<!`)\1(?!`)"  # A code span or a fenced block.
    r"|“[^\n“”]*”"
    r"|<!--.*?-->"
    r"|\]\([^\s)]*\)",  # A link's address.
    re.DOTALL,
)
_HIDDEN_LAST_LINE = re.compile(r"\n\n<!--[^\n]*-->\Z")


def terms_in(markdown: str) -> list[str]:
    """The words of `MEANINGS` that the text uses, in order. Code and quotations do not count."""
    found = _TERM.findall(_NOT_OUR_PROSE.sub(" ", markdown))
    return list(dict.fromkeys(term.lower() for term in found))


def with_glossary(markdown: str, title: str = "") -> str:
    """The finished text, with a footnote that explains our words in it and in its title.

    A hidden last line, such as a receipt, stays last. Nothing is cut to make room.
    """
    terms = dict.fromkeys([*terms_in(title), *terms_in(markdown)])
    if not terms:
        return markdown
    sentences = " ".join(f"A **{term}** is {MEANINGS[term]}." for term in terms)
    hidden = _HIDDEN_LAST_LINE.search(markdown)
    end = hidden.start() if hidden else len(markdown)
    explained = f"{markdown[:end]}\n\n<sub>{sentences}</sub>{markdown[end:]}"
    return explained if len(explained.encode()) <= GITHUB_TEXT_BYTES else markdown
