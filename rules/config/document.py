"""YAML as a tree of text that knows its lines. No value is converted, so `3.10` stays `3.10`."""

import codecs
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode
from ruamel.yaml.reader import ReaderError

from rules.language.text import normalize_text
from rules.problems import ParseError, Problem, ProblemCode

MAX_CONFIG_BYTES = 512 * 1024
MAX_DEPTH = 20
MAX_EXPANDED = 2 * MAX_CONFIG_BYTES
"""Characters, counted again wherever an alias repeats them."""
_VALUE_COST = 10
"""Each value counts as so many characters more, since parsing costs most for each value."""

_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NULLS = ("", "~", "null", "Null", "NULL")
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_COMMENT = re.compile(r"(?<![^\s\[{,])#")
_NUMBERS_ALONE = re.compile(r"[#0-9,\]} -]*")
_HASH_IN_DISGUISE = "\ue000"


@dataclass(frozen=True, slots=True)
class Scalar:
    text: str
    line: int
    null: bool = False


@dataclass(frozen=True, slots=True)
class Sequence:
    items: tuple["Node", ...]
    line: int


@dataclass(frozen=True, slots=True)
class Mapping:
    pairs: tuple[tuple[Scalar, "Node"], ...]
    line: int

    def get(self, key: str) -> "Node | None":
        return next((value for name, value in self.pairs if name.text == key), None)


Node = Scalar | Sequence | Mapping


@dataclass(frozen=True, slots=True)
class YamlDocument:
    root: Node
    eaten: tuple[Problem, ...]
    """Each `#12` that YAML took for the start of a comment."""


def is_null(node: Node | None) -> bool:
    return node is None or (isinstance(node, Scalar) and node.null)


def oversized_config() -> bytes:
    """Stands in for a file that was too large to fetch, and is refused as that would be."""
    return b"#" * (MAX_CONFIG_BYTES + 1)


def decode(content: bytes | str) -> str:
    if len(content) > MAX_CONFIG_BYTES:
        raise ParseError(Problem(ProblemCode.TOO_LARGE, limit=MAX_CONFIG_BYTES))
    if isinstance(content, str):
        return normalize_text(content)
    encoding = next((name for mark, name in _ENCODINGS if content.startswith(mark)), "utf-8")
    if encoding == "utf-8" and 0 in content[:2]:
        encoding = "utf-16-be" if content[0] == 0 else "utf-16-le"
    try:
        return normalize_text(content.decode(encoding))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ParseError(Problem(ProblemCode.BAD_ENCODING, line)) from None


def read_document(text: str, *, first_line: int = 1, bare_numbers: bool = False) -> YamlDocument:
    """Raises `ParseError`. With `bare_numbers`, `#12` starts a comment only at a line's start."""
    if bare_numbers:
        text = "\n".join(map(_disguise_hashes, text.split("\n")))
    try:
        root = _compose(text)
        builder = _Builder(first_line, bare_numbers)
        tree = builder.build(root, 0) if root else Scalar("", first_line, null=True)
    except _TooDeep as error:
        raise ParseError(
            Problem(ProblemCode.TOO_DEEP, error.line + first_line, limit=MAX_DEPTH)
        ) from None
    except (YAMLError, ValueError, AssertionError, OverflowError) as error:
        # The library asserts on `%YAML 1.3`, and hands any `\U` escape to `chr`.
        raise ParseError(_syntax_problem(error, text, first_line)) from None
    return YamlDocument(tree, tuple(_eaten_numbers(text, builder.spans, first_line)))


def _disguise_hashes(line: str) -> str:
    if line.lstrip().startswith("#"):
        return line
    return re.sub("#(?=[0-9])", _HASH_IN_DISGUISE, line)


class _TooDeep(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


class _BoundedComposer(Composer):
    nesting = values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.nesting += 1
        self.values += 1
        if self.values * _VALUE_COST > MAX_EXPANDED:
            raise ParseError(Problem(ProblemCode.TOO_MANY_VALUES, limit=MAX_EXPANDED))
        if self.nesting > MAX_DEPTH:
            raise _TooDeep(self.parser.peek_event().start_mark.line)
        node = super().compose_node(parent, index)
        self.nesting -= 1
        return node


def _compose(text: str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer = _BoundedComposer
    with warnings.catch_warnings(action="ignore"):  # An anchor may be defined again.
        return yaml.compose(text)


class _Builder:
    def __init__(self, first_line: int, disguised: bool) -> None:
        self.spans: set[tuple[int, int]] = set()
        self._first_line = first_line
        self._disguised = disguised
        self._budget = MAX_EXPANDED
        self._built: dict[tuple[int, int], tuple[Node, int]] = {}

    def build(self, node: Any, depth: int) -> Node:
        """An alias is built once, and paid for each time."""
        if known := self._built.get((id(node), depth)):
            self._pay(known[1], known[0].line)
            return known[0]
        budget = self._budget
        built = self._build(node, depth)
        if node.anchor:
            self._built[id(node), depth] = built, budget - self._budget
        return built

    def _pay(self, cost: int, line: int) -> None:
        self._budget -= cost
        if self._budget < 0:
            raise ParseError(Problem(ProblemCode.TOO_MANY_VALUES, line, limit=MAX_EXPANDED))

    def _build(self, node: Any, depth: int) -> Node:
        line = node.start_mark.line + self._first_line
        if depth > MAX_DEPTH:
            raise _TooDeep(node.start_mark.line)
        self._pay(_VALUE_COST + (len(node.value) if isinstance(node, ScalarNode) else 0), line)
        if isinstance(node, ScalarNode):
            self.spans.add((node.start_mark.index, node.end_mark.index))
            text = node.value.replace(_HASH_IN_DISGUISE, "#") if self._disguised else node.value
            return Scalar(normalize_text(text).strip(), line, not node.style and text in _NULLS)
        if isinstance(node, MappingNode):
            return self._mapping(node, line, depth + 1)
        return Sequence(tuple(self.build(item, depth + 1) for item in node.value), line)

    def _mapping(self, node: Any, line: int, depth: int) -> Mapping:
        pairs: list[tuple[Scalar, Node]] = []
        merged: dict[str, tuple[Scalar, Node]] = {}
        for key_node, value_node in node.value:
            key, value = self.build(key_node, depth), self.build(value_node, depth)
            if not isinstance(key, Scalar):
                raise ParseError(Problem(ProblemCode.WRONG_SHAPE, key.line, expected=("key",)))
            if is_null(value):
                value = Scalar("", key.line, null=True)  # The library marks the next token.
            sources = value.items if isinstance(value, Sequence) else (value,)
            mappings = [each for each in sources if isinstance(each, Mapping)]
            if key.text == "<<" and len(mappings) == len(sources):
                for pair in (pair for mapping in mappings for pair in mapping.pairs):
                    merged.setdefault(pair[0].text, pair)
            else:
                pairs.append((key, value))
        own = {key.text for key, _ in pairs}
        return Mapping((*pairs, *(pair for key, pair in merged.items() if key not in own)), line)


def _eaten_numbers(text: str, spans: set[tuple[int, int]], first_line: int) -> Iterator[Problem]:
    pieces, position = [], 0
    for start, end in sorted(spans):
        pieces += [text[position:start], re.sub("[^\n]", "x", text[max(start, position) : end])]
        position = max(position, end)
    for number, line in enumerate("".join([*pieces, text[position:]]).split("\n"), first_line):
        before, _, comment = line.partition("#")
        before = before.strip()
        if not comment[:1].isdigit() or before.endswith(("}", "]")):
            continue
        if before or _NUMBERS_ALONE.fullmatch(comment):
            yield _eaten(comment, number)


def _eaten(comment: str, line: int) -> Problem:
    return Problem(ProblemCode.UNQUOTED_HASH, line, found="#" + re.split(r"\D", comment)[0])


def _syntax_problem(error: Exception, text: str, first_line: int) -> Problem:
    if isinstance(error, ReaderError):
        return Problem(ProblemCode.BAD_ENCODING, text.count("\n", 0, error.position) + first_line)
    if not isinstance(error, MarkedYAMLError) or error.problem_mark is None:
        return Problem(ProblemCode.BAD_YAML, first_line)
    lines = text.split("\n")
    last = min(error.problem_mark.line, len(lines) - 1)
    for index, line in enumerate(lines[: last + 1]):
        before, *comment = _COMMENT.split(_QUOTED.sub("x", line), maxsplit=1)
        unclosed = sum(map(before.count, "[{")) > sum(map(before.count, "]}"))
        if comment and comment[0][:1].isdigit() and (unclosed or before.rstrip().endswith(",")):
            return _eaten(comment[0], index + first_line)
    cause = str(error.problem or "")
    # What is never closed is noticed only further down, or at the end of the file.
    if error.context_mark and ("flow" in str(error.context) or "quoted" in str(error.context)):
        last = error.context_mark.line
    found = lines[last].replace(_HASH_IN_DISGUISE, "#")
    return Problem(ProblemCode.BAD_YAML, last + first_line, found=found, expected=(cause[:200],))
