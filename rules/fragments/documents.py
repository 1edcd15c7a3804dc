"""Decodes fragments and their tools' settings, and parses JSON with the line of each value."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rules.fragments.problems import FragmentCode, as_warning, file_error, file_problem
from rules.json_text import decode_json
from rules.problems import ParseError, Problem

MAX_DEPTH = 64
MAX_VALUES = 10_000

JsonPath = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]\n]|[^\s"{}\[\],:]++')
_NOT_JSON = ("NaN", "Infinity", "-Infinity")
_LEFTOVERS = {
    FragmentCode.CODE_FENCE: re.compile(r"\A```"),
    FragmentCode.ODD_SPACE: re.compile(r"""(?m)^[-\w@/"' ]*+[:=]\xa0"""),
    FragmentCode.ODD_LINE_ENDS: re.compile(r"\A[^\r\n]*+\r[^\n]++\Z"),
}


@dataclass(frozen=True, slots=True)
class DataFile:
    """A parsed JSON or YAML file, with the line of each value."""

    path: str
    value: Any
    lines: Mapping[JsonPath, int]
    warnings: tuple[Problem, ...] = ()

    def line(self, *pointer: str | int) -> int:
        """Where a value is written, or else the nearest value that holds it."""
        while pointer and pointer not in self.lines:
            pointer = pointer[:-1]
        return self.lines.get(pointer, 1)


def to_json(value: object) -> str:
    """A value as JSON would write it."""
    return json.dumps(value, ensure_ascii=False)


def decode(
    path: str, content: bytes, decoder: Callable[[bytes], str] = bytes.decode
) -> tuple[str, tuple[Problem, ...]]:
    """A file's text, with a warning unless it is saved as UTF-8 with no byte order mark."""
    try:
        text = decoder(content).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        if b"\0" in content:
            raise file_error(FragmentCode.BINARY, path) from None
        line = content.count(b"\n", 0, error.start) + 1
        raise file_error(FragmentCode.ENCODING, path, line) from None
    if "\0" in text:
        raise file_error(FragmentCode.BINARY, path)
    if text.encode(errors="surrogatepass") == content:
        return text, ()
    return text, (as_warning(file_problem(FragmentCode.ODD_ENCODING, path)),)


def syntax_error(
    code: FragmentCode, path: str, text: str, line: int = 1, found: str = "", first_line: int = 1
) -> ParseError:
    """The parser's error, unless a code fence, an odd space or a line end explains it better."""
    for cause, pattern in _LEFTOVERS.items():
        if match := pattern.search(text):
            return file_error(cause, path, first_line + text.count("\n", 0, match.start()))
    return file_error(code, path, line, found=found)


def read_json(path: str, content: bytes, most_values: int = MAX_VALUES) -> DataFile:
    text, warnings = decode(path, content, decode_json)
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise file_error(FragmentCode.BAD_JSON, path, error.lineno, found=error.msg) from None
    except RecursionError:
        raise ParseError(too_deep(path, 1)) from None
    except ValueError as error:  # A number with thousands of digits.
        raise file_error(FragmentCode.BAD_JSON, path, found=str(error).partition(":")[0]) from None
    lines, repeats = _locate(path, text, most_values)
    return DataFile(path, value, lines, (*warnings, *repeats))


@dataclass(slots=True)
class _OpenValue:
    """An object or an array that has not been closed yet."""

    pointer: JsonPath
    keys: set[str] | None
    key: str | None = None
    length: int = 0


def _locate(path: str, text: str, most_values: int) -> tuple[dict[JsonPath, int], list[Problem]]:
    """The line of each value in valid JSON, which `json` does not keep, and the repeated keys."""
    lines: dict[JsonPath, int] = {}
    repeats: list[Problem] = []
    stack: list[_OpenValue] = []
    line, values = 1, 0
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token == "\n":
            line += 1
        elif token in ("}", "]"):
            stack.pop()
        elif stack and (keys := stack[-1].keys) is not None and stack[-1].key is None:
            key = stack[-1].key = json.loads(token)
            if key in keys:
                repeats.append(as_warning(file_problem(FragmentCode.REPEATED_KEY, path, line, key)))
            keys.add(key)
            lines[*stack[-1].pointer, key] = line
        else:
            values += 1
            if token in _NOT_JSON:
                raise file_error(FragmentCode.BAD_JSON, path, line, found=token)
            pointer = _next_pointer(stack)
            if not pointer or isinstance(pointer[-1], int):
                lines[pointer] = line
            if token in ("{", "["):
                stack.append(_OpenValue(pointer, set() if token == "{" else None))
            check_bounds(path, line, len(stack), values, most_values)
    return lines, repeats


def _next_pointer(stack: list[_OpenValue]) -> JsonPath:
    if not stack:
        return ()
    parent = stack[-1]
    step = parent.length if parent.key is None else parent.key
    parent.key, parent.length = None, parent.length + 1
    return (*parent.pointer, step)


def too_deep(path: str, line: int) -> Problem:
    return file_problem(FragmentCode.TOO_DEEP, path, line, expected=(str(MAX_DEPTH),))


def check_bounds(path: str, line: int, depth: int, values: int, most_values: int) -> None:
    if depth > MAX_DEPTH:
        raise ParseError(too_deep(path, line))
    if values > most_values:
        raise file_error(FragmentCode.TOO_MANY_VALUES, path, line, expected=(str(most_values),))
