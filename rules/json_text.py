"""Lets the JSON library decode a file, for parsers that need its text as well as its values."""

import json
from typing import Any


class _TextOnly(json.JSONDecoder):
    def decode(self, s: str, *_: Any) -> str:
        return s


def decode_json(content: bytes) -> str:
    """The text that `json.loads` reads in these bytes. Raises `UnicodeDecodeError`."""
    return str(json.loads(content, cls=_TextOnly))
