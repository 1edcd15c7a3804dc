"""Reads towncrier's settings, naming the line of one that is wrong."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from rules.fragments.documents import MAX_DEPTH, decode, syntax_error, too_deep
from rules.fragments.problems import FragmentCode, file_error
from rules.problems import ParseError

Value = TypeVar("Value")

_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_KEY_PART})[ \t]*+){{{MAX_DEPTH}}}")
"""The library's time and memory grow with the square of a dotted key's length."""


@dataclass(frozen=True, slots=True)
class TomlTable:
    """A TOML table that refuses values of the wrong type."""

    path: str
    text: str
    values: Mapping[str, Any]

    @classmethod
    def parse(cls, path: str, content: bytes) -> Self:
        text, odd = decode(path, content)
        if odd:
            raise file_error(FragmentCode.ENCODING, path)
        if deep := _DEEP_KEY.search(text):
            raise ParseError(too_deep(path, text.count("\n", 0, deep.start()) + 1))
        try:
            return cls(path, text, tomllib.loads(text))
        except RecursionError:
            raise ParseError(too_deep(path, 1)) from None
        except ValueError as error:
            problem, _, place = str(error).partition(" (at ")
            line = re.match(r"line (\d+)", place)
            at = int(line[1]) if line else text.rstrip().count("\n") + 1
            raise syntax_error(FragmentCode.BAD_TOML, path, text, at, problem) from None

    def error(
        self, key: str, code: FragmentCode = FragmentCode.BAD_SETTING, value: str = ""
    ) -> ParseError:
        start = max(self.text.find("towncrier"), 0)
        found = re.compile(rf"(?m)^[ \t]*+{re.escape(key)}\b").search(self.text, start)
        line = self.text.count("\n", 0, found.start() if found else start) + 1
        return file_error(code, self.path, line, key, value)

    def get(self, key: str, default: Value) -> Value:
        value = self.values.get(key, default)
        if not isinstance(value, type(default)):
            raise self.error(key)
        return value

    def is_on(self, key: str) -> bool:
        return bool(self.values.get(key, True))

    def required(self, key: str) -> str:
        if key not in self.values:
            raise self.error(key)
        return self.get(key, "")

    def table(self, key: str) -> Self:
        return replace(self, values=self.get(key, {}))

    def items(self, key: str, of: type) -> list[Any]:
        items: list[Any] = self.get(key, [])
        if not all(isinstance(item, of) for item in items):
            raise self.error(key)
        return items

    def tables(self, key: str) -> list[Self]:
        return [replace(self, values=item) for item in self.items(key, dict)]
