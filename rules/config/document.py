"""Reads the YAML of a config or a plan, within limits, and finds each `#12` lost as a comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from rules.language.text import normalize_text
from rules.problems import ParseError, Problem, ProblemCode
from rules.yaml_tree import YAML_ERRORS, ComplexKeyError, Node, YamlBuilder, YamlSize, decode_yaml

MAX_CONFIG_BYTES = 512 * 1024
MAX_DEPTH = 20
MAX_EXPANDED = 2 * MAX_CONFIG_BYTES
"""Characters, counted again wherever an alias repeats them."""
_VALUE_COST = 10
"""Each value counts as so many characters more, since parsing costs most for each value."""

_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_COMMENT = re.compile(r"(?<![^\s\[{,])#")
_NUMBERS_ALONE = re.compile(r"[#0-9,\]} -]*")
_HASH_STAND_IN = "\ue000"


@dataclass(frozen=True, slots=True)
class YamlDocument:
    """A parsed config or plan."""

    root: Node
    unquoted_hashes: tuple[Problem, ...]
    """Each `#12` that YAML took for the start of a comment."""


def oversized_config() -> bytes:
    """Stands in for a file that was too large to fetch, and is refused as that would be."""
    return b"#" * (MAX_CONFIG_BYTES + 1)


def decode_config(content: bytes | str) -> str:
    if len(content) > MAX_CONFIG_BYTES:
        raise ParseError(Problem(ProblemCode.TOO_LARGE, limit=MAX_CONFIG_BYTES))
    try:
        text = content if isinstance(content, str) else decode_yaml(content)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ParseError(Problem(ProblemCode.BAD_ENCODING, line)) from None
    if (nul := text.find("\0")) >= 0:
        raise ParseError(Problem(ProblemCode.BAD_ENCODING, text.count("\n", 0, nul) + 1))
    return normalize_text(text)


def parse_document(text: str, *, first_line: int = 1, bare_numbers: bool = False) -> YamlDocument:
    """Raises `ParseError`. With `bare_numbers`, `#12` starts a comment only at a line's start."""

    def clean(value: str) -> str:
        return normalize_text(value.replace(_HASH_STAND_IN, "#") if bare_numbers else value).strip()

    if bare_numbers:
        text = "\n".join(map(_hide_hashes, text.split("\n")))
    builder = YamlBuilder(first_line, _check_size, clean)
    try:
        root = builder.build(text)
    except ComplexKeyError as error:
        line = error.problem_mark.line + first_line
        raise ParseError(Problem(ProblemCode.WRONG_SHAPE, line, expected=("key",))) from None
    except YAML_ERRORS as error:
        raise ParseError(_syntax_problem(error, text, first_line)) from None
    return YamlDocument(root, tuple(_unquoted_hashes(text, builder.spans, first_line)))


def _hide_hashes(line: str) -> str:
    return line if line.lstrip().startswith("#") else re.sub("#(?=[0-9])", _HASH_STAND_IN, line)


def _check_size(size: YamlSize, line: int) -> None:
    if size.depth > MAX_DEPTH:
        raise ParseError(Problem(ProblemCode.TOO_DEEP, line, limit=MAX_DEPTH))
    if size.values * _VALUE_COST + size.characters > MAX_EXPANDED:
        raise ParseError(Problem(ProblemCode.TOO_MANY_VALUES, line, limit=MAX_EXPANDED))


def _unquoted_hashes(text: str, spans: list[tuple[int, int]], first_line: int) -> Iterator[Problem]:
    """Masks the scalars at `spans`, so that each `#` that is left starts a comment."""
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], re.sub("[^\n]", "x", text[max(start, position) : end])]
        position = max(position, end)
    for number, line in enumerate("".join([*pieces, text[position:]]).split("\n"), first_line):
        before, _, comment = line.partition("#")
        before = before.strip()
        if not comment[:1].isdigit() or before.endswith(("}", "]")):
            continue
        if before or _NUMBERS_ALONE.fullmatch(comment):
            yield _unquoted_hash(comment, number)


def _unquoted_hash(comment: str, line: int) -> Problem:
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
            return _unquoted_hash(comment[0], index + first_line)
    cause = str(error.problem or "")
    # What is never closed is noticed only further down, or at the end of the file.
    if error.context_mark and ("flow" in str(error.context) or "quoted" in str(error.context)):
        last = error.context_mark.line
    found = lines[last].replace(_HASH_STAND_IN, "#")
    return Problem(ProblemCode.BAD_YAML, last + first_line, found=found, expected=(cause[:200],))
