"""Quotes someone's description so that nothing in it acts again."""

import re

from bot.report.markdown import code_block
from rules.train.messages import QUOTE_MARKER

_LONGEST = 10_000
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ACTS = re.compile(
    r"@(?=\w)|#(?=\d)|\bGH-(?=\d)|/(?:issues|pull|discussions)/(?=\d)"
    r"|\[(?=(?:skip|ci|no|actions) )|\bskip-(?=checks)|\*\*\*(?=NO_CI)|/(?=merge-train)"
    r"|<!(?=--)",
    re.IGNORECASE,
)
"""What GitHub or CI reads even in a commit's message, which has no code blocks. Also the
start of a marker, which is left where one comment was written inside another."""
_WORD_JOINER = "\u2060"


def quote_description(body: str) -> str:
    """A quoted code block, under the marker at which the train ends a commit's message."""
    shown = "\n".join(_COMMENT.sub("", body).strip().splitlines())
    if not shown:
        return ""
    shown = shown if len(shown) <= _LONGEST else f"{shown[:_LONGEST]}…"
    lines = code_block(_ACTS.sub(rf"\g<0>{_WORD_JOINER}", shown), "text").split("\n")
    return "\n".join([QUOTE_MARKER, "", *(f"> {line}".rstrip() for line in lines)])
