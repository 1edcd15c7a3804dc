"""Undoes the odd spaces, hyphens and line ends that editors and clipboards leave in text."""

import re

_ODD_SPACE = re.compile("[\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_ODD_HYPHEN = re.compile("[\u2010\u2011]")
_LINE_END = re.compile("\r\n?")
_ODD_BREAK = re.compile("[\x0b\x0c\x85\u2028\u2029]")
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def normalize_text(text: str) -> str:
    """The text that its author saw, with the same line numbers."""
    text = _LINE_END.sub("\n", _INVISIBLE.sub("", text))
    text = _ODD_BREAK.sub(" ", _ODD_SPACE.sub(" ", text))
    return UNSTORABLE.sub("\ufffd", _ODD_HYPHEN.sub("-", text))
