"""Runs untrusted regular expressions in linear time, as any pull request can bring its own."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import lru_cache

from rules.fragments.problems import FragmentCode, file_error
from rules.globs import MAX_GLOB_LENGTH

MAX_ENTRIES = 100

_TOKEN = re.compile(
    r"\\[pPux]\{[^{}]*\}|\\."
    r"|\[(?P<negated>\^?+)(?P<members>\]?+(?:\\.|[^\\\]])*+)\]"
    r"|\{(?:[0-9]+\}|[0-9]*,[0-9]*\})?",
    re.DOTALL,
)
_MEMBER = re.compile(r"\\?.", re.DOTALL)
_IN_CLASS = {"[": r"\[", "&": r"\&", "~": r"\~", r"\b": r"\x08"}
_ESCAPES = {r"\Z": r"\z", r"\<": "<", r"\>": ">"}
_ASCII_ESCAPES = _ESCAPES | {
    r"\w": "[0-9A-Za-z_]",
    r"\W": "[^0-9A-Za-z_]",
    r"\d": "[0-9]",
    r"\D": "[^0-9]",
    r"\b": r"(?-u:\b)",
}


def check_setting_size(
    path: str, key: str, entries: Collection[str], most: int = MAX_ENTRIES
) -> None:
    if len(entries) > most or any(len(entry) > MAX_GLOB_LENGTH for entry in entries):
        raise file_error(
            FragmentCode.LONG_SETTING, path, key=key, expected=(str(most), str(MAX_GLOB_LENGTH))
        )


@lru_cache(maxsize=256)
def compile_linear(expression: str, unicode: bool = False) -> Callable[[str], bool]:
    """A test of whether the expression occurs in a text. Raises `re.error` if it cannot be run.

    Python's engine can take exponential time, so this uses pydantic's linear one. Words and digits
    are ASCII, as in JSON Schema. `unicode` widens them as Python does, where the engine has room.
    """
    from pydantic_core import SchemaError, SchemaValidator, core_schema  # Slow to import.

    for escapes in (_ESCAPES, _ASCII_ESCAPES) if unicode else (_ASCII_ESCAPES,):
        with suppress(SchemaError, UnicodeError):
            pattern = _translate(expression, escapes)
            linear = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
            return SchemaValidator(linear).isinstance_python
    raise re.error("not linear", expression)


def _translate(expression: str, escapes: Mapping[str, str]) -> str:
    """Rewrites it for Rust's engine, which gives a meaning to signs that others take literally."""
    in_class = {**escapes, **_IN_CLASS}

    def respell(token: re.Match[str]) -> str:
        if members := token["members"]:
            inner = _MEMBER.sub(lambda it: in_class.get(it[0], it[0]), members)
            return f"[{token['negated']}{inner}]"
        if token[0].startswith("{,"):
            return "{0" + token[0][1:]
        return r"\{" if token[0] == "{" else escapes.get(token[0], token[0])

    return _TOKEN.sub(respell, expression)
