"""Parses YAML into a tree of text with line numbers, for configs, plans and fragments.

No value is converted, so `3.10` stays `3.10`. The tree is built from the parser's events, so that
a limit stops it before aliases multiply.
"""

import warnings
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import Reader, ReaderError

CORE_TAG = "tag:yaml.org,2002:"
YAML_ERRORS = (YAMLError, ValueError, AssertionError, OverflowError)
"""The library asserts on `%YAML 1.3`, and hands any `\\U` escape to `chr`."""

_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True, slots=True)
class YamlScalar:
    """A single value, as text."""

    text: str
    line: int
    plain: bool = False
    """Neither quoted nor tagged as text, so it may stand for a number, a boolean or null."""


@dataclass(frozen=True, slots=True)
class YamlList:
    """A sequence of values."""

    items: tuple["Node", ...]
    line: int


@dataclass(frozen=True, slots=True)
class YamlMapping:
    """Keys with their values. Repeated keys are kept, and what `<<` merges in comes last."""

    pairs: tuple[tuple[YamlScalar, "Node"], ...]
    line: int

    def find(self, key: str) -> "tuple[YamlScalar, Node] | None":
        return next((pair for pair in self.pairs if pair[0].text == key), None)


Node = YamlScalar | YamlList | YamlMapping


class YamlSize(NamedTuple):
    """How large a tree has grown, with its aliases written out."""

    depth: int = 0
    values: int = 0
    characters: int = 0
    aliased_characters: int = 0


class ComplexKeyError(MarkedYAMLError):
    """A list or a mapping stands where a key should."""


def is_null(node: Node) -> bool:
    return isinstance(node, YamlScalar) and node.plain and node.text in _NULLS


class _Decoder(Reader):
    def check_printable(self, data: Any) -> None:
        """Left to the parser, as callers clean the text first."""


def decode_yaml(content: bytes) -> str:
    """The text that the YAML library reads in these bytes. Raises `UnicodeDecodeError`."""
    try:
        return str(_Decoder(content).prefix(len(content) + 1))[:-1]  # It appends a NUL.
    except ReaderError as error:
        raise UnicodeDecodeError("", content, error.position, len(content), error.reason) from None


class YamlBuilder:
    """Builds one document's tree. `check_size` gets each value's line, and raises at a limit."""

    def __init__(
        self,
        first_line: int,
        check_size: Callable[[YamlSize, int], None],
        clean: Callable[[str], str] = str,
        allowed_tags: Collection[str] | None = None,
    ) -> None:
        self.spans: list[tuple[int, int]] = []
        """Where each scalar starts and ends in the text."""
        self._first_line = first_line
        self._check_size = check_size
        self._clean = clean
        self._allowed_tags = allowed_tags
        self._size = YamlSize()
        self._anchors: dict[str, Node | None] = {}

    def build(self, text: str) -> Node:
        """Raises one of `YAML_ERRORS`, or whatever `check_size` does."""
        root: Node = YamlScalar("", self._first_line, plain=True)
        with warnings.catch_warnings(action="ignore"):
            self._events = YAML(typ="safe", pure=True).parse(text)
            starts = (each for each in self._events if isinstance(each, events.DocumentStartEvent))
            for count, start in enumerate(starts):
                if count:
                    raise _error(start, "but found another document", "---")
                root = self._node(next(self._events), 0)
        return root

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + self._first_line
        if isinstance(event, events.AliasEvent):
            return self._alias(event, line, depth)
        if event.tag and self._allowed_tags and event.tag not in self._allowed_tags:
            raise _error(event, event.tag.replace(CORE_TAG, "!!"))
        self._anchors[event.anchor] = None  # Not finished yet.
        node: Node
        if isinstance(event, events.ScalarEvent):
            self._count(line, depth, len(event.value))
            self.spans.append((event.start_mark.index, event.end_mark.index))
            plain = event.tag not in ("!", f"{CORE_TAG}str") if event.tag else not event.style
            node = YamlScalar(self._clean(event.value), line, plain)
        elif isinstance(event, events.SequenceStartEvent):
            self._count(line, depth + 1)
            node = YamlList(tuple(self._node(each, depth + 1) for each in self._members()), line)
        else:
            self._count(line, depth + 1)
            node = self._mapping(line, depth + 1)
        self._anchors[event.anchor] = self._anchors[event.anchor] or node
        return node

    def _alias(self, event: Any, line: int, depth: int) -> Node:
        if event.anchor not in self._anchors:
            raise _error(event, f"found undefined alias {event.anchor!r}", f"*{event.anchor}")
        while (node := self._anchors[event.anchor]) is None:  # Inside itself, it nests for ever.
            self._count(line, depth := depth + 1)
        self._count_again(node, node.line, depth)
        return node

    def _count_again(self, node: Node, line: int, depth: int) -> None:
        if isinstance(node, YamlScalar):
            self._count(line, depth, len(node.text), aliased=True)
            return
        self._count(line, depth + 1)
        for members in [node.items] if isinstance(node, YamlList) else node.pairs:
            for member in members:
                self._count_again(member, line, depth + 1)

    def _count(self, line: int, depth: int, length: int = 0, aliased: bool = False) -> None:
        _, values, characters, repeated = self._size
        self._size = YamlSize(depth, values + 1, characters + length, repeated + length * aliased)
        self._check_size(self._size, line)

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield event

    def _mapping(self, line: int, depth: int) -> YamlMapping:
        pairs: list[tuple[YamlScalar, Node]] = []
        merged: list[YamlMapping] = []
        for event in self._members():
            key, value = self._node(event, depth), self._node(next(self._events), depth)
            if not isinstance(key, YamlScalar):
                raise ComplexKeyError(None, None, "found unhashable key", event.start_mark)
            if is_null(value):
                value = YamlScalar("", key.line, plain=True)  # The library marks the next token.
            sources = value.items if isinstance(value, YamlList) else (value,)
            mappings = [each for each in sources if isinstance(each, YamlMapping)]
            if key.plain and key.text == "<<" and len(mappings) == len(sources):
                merged += mappings
            else:
                pairs.append((key, value))
        taken = {key.text for key, _ in pairs}
        for mapping in merged:
            pairs += [pair for pair in mapping.pairs if pair[0].text not in taken]
            taken.update(key.text for key, _ in mapping.pairs)
        return YamlMapping(tuple(pairs), line)


def _error(event: Any, problem: str, written: str | None = None) -> MarkedYAMLError:
    return MarkedYAMLError(problem=problem, problem_mark=event.start_mark, note=written)
