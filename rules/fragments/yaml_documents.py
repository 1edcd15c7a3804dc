"""YAML as the JSON values that it stands for, so a date stays text and `no` stays `no`.

Values are built from the parser's events, to stop at a limit before aliases multiply.
"""

import re
import warnings
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from rules.fragments.documents import (
    MAX_VALUES,
    DataFile,
    JsonPath,
    check_bounds,
    syntax_error,
    to_json,
)
from rules.fragments.problems import FragmentCode, file_problem
from rules.fragments.trees import too_large
from rules.problems import ParseError

MAX_YAML = 64 * 1024
"""Lower than the limit on files, as the parser is slow."""

_CORE = "tag:yaml.org,2002:"
_TAGS = {"!", *(_CORE + name for name in ("str", "int", "float", "bool", "null", "map", "seq"))}
_WORDS = {
    spelling: value
    for word, value in (("", None), ("~", None), ("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_DECIMAL = re.compile(r"[-+]?[0-9]{1,300}")
_PREFIXED = re.compile(r"0o[0-7]{1,300}|0x[0-9a-fA-F]{1,300}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?")
_KEY = re.compile(r"(?m)^([ \t]*+)([^\n:#]*+:[ \t]++)")
_TRAILING_SPACE = re.compile(r"(?m)(?<![ \t])[ \t]++(?=\r?$)")


def read_yaml(path: str, text: str, first_line: int = 1, most_values: int = MAX_VALUES) -> DataFile:
    if (size := len(text.encode(errors="replace"))) > MAX_YAML:
        raise ParseError(too_large(path, size, MAX_YAML))
    if "\t" in text:  # YAML allows tabs round a colon and at a line's end; this parser does not.
        text = _KEY.sub(lambda key: key[1] + key[2].replace("\t", " "), text)
        text = _TRAILING_SPACE.sub("", text)
    try:
        with warnings.catch_warnings(action="ignore"):
            stream = YAML(typ="safe", pure=True).parse(text)
            return _Builder(path, stream, first_line, most_values).document()
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line, problem = min(mark.line, text.rstrip().count("\n")), error.problem or error.context
    except ReaderError as error:
        line, problem = text.count("\n", 0, error.position), error.reason
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        # An escape beyond Unicode, or an unknown `%YAML` version, comes with no position.
        line, problem = 0, str(error)
    fault = file_problem(FragmentCode.BAD_YAML, path, first_line + line, found=problem)
    raise syntax_error(fault, text, first_line)


def _scalar(event: events.ScalarEvent) -> Any:
    text = event.value
    if event.tag in ("!", f"{_CORE}str") or (event.style and not event.tag):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if _DECIMAL.fullmatch(text):
        return int(text)
    if _PREFIXED.fullmatch(text):
        return int(text, 0)
    return float(text) if _FLOAT.fullmatch(text) else text


class _Builder:
    def __init__(self, path: str, stream: Iterator[Any], first_line: int, most_values: int) -> None:
        self._path = path
        self._stream = stream
        self._first_line = first_line
        self._most_values = most_values
        self._lines: dict[JsonPath, int] = {}
        self._anchors: dict[str, Any] = {}
        self._values = 0
        self._characters = 0

    def document(self) -> DataFile:
        value = None
        starts = (event for event in self._stream if isinstance(event, events.DocumentStartEvent))
        for count, start in enumerate(starts):
            if count:
                raise self._refusal(start, "---")
            value = self._value(next(self._stream), ())
        return DataFile(self._path, value, self._lines)

    def _line(self, event: Any) -> int:
        return int(event.start_mark.line) + self._first_line

    def _refusal(self, event: Any, found: str) -> ParseError:
        return ParseError(
            file_problem(FragmentCode.BAD_YAML, self._path, self._line(event), found=found)
        )

    def _value(self, event: Any, pointer: JsonPath) -> Any:
        self._lines.setdefault(pointer, self._line(event))
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refusal(event, f"*{event.anchor}")
            self._count(event, self._anchors[event.anchor], len(pointer))
            return self._anchors[event.anchor]
        if event.tag and event.tag not in _TAGS:
            raise self._refusal(event, event.tag.replace(_CORE, "!!"))
        self._count(event, None, len(pointer))
        value: Any
        if isinstance(event, events.MappingStartEvent):
            value = self._mapping(pointer)
        elif isinstance(event, events.SequenceStartEvent):
            value = [self._value(item, (*pointer, n)) for n, item in enumerate(self._members())]
        else:
            value = _scalar(event)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _count(self, event: Any, value: Any, depth: int) -> None:
        """An alias costs as much as writing its value out."""
        self._values += 1
        depth += isinstance(value, dict | list) or isinstance(event, events.CollectionStartEvent)
        check_bounds(self._path, self._line(event), depth, self._values, self._most_values)
        if isinstance(value, str):
            self._characters += len(value)
            if self._characters > MAX_YAML:
                raise ParseError(too_large(self._path, self._characters, MAX_YAML))
        elif isinstance(value, dict | list):
            for member in [*value, *value.values()] if isinstance(value, dict) else value:
                self._count(event, member, depth)

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            yield event

    def _mapping(self, pointer: JsonPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._members():
            written = self._value(event, (*pointer, -1))
            key = written if isinstance(written, str) else to_json(written)
            if key in own:
                raise ParseError(
                    file_problem(FragmentCode.REPEATED_KEY, self._path, self._line(event), key)
                )
            self._lines[*pointer, key] = self._line(event)
            value = self._value(next(self._stream), (*pointer, key))
            if key != "<<" or getattr(event, "style", None):
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise self._refusal(event, key)
                merged |= {name: each for name, each in source.items() if name not in merged}
        return merged | own
