"""Reads YAML as the JSON values that it stands for, so a date stays text and `no` stays `no`."""

import re
from dataclasses import replace
from typing import Any

from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from rules import yaml_tree
from rules.fragments.documents import (
    MAX_VALUES,
    DataFile,
    JsonPath,
    check_bounds,
    decode,
    syntax_error,
    to_json,
)
from rules.fragments.problems import FragmentCode, file_error
from rules.fragments.trees import too_large

MAX_YAML = 64 * 1024
"""Lower than the limit on files, as the parser is slow."""

_TAGS = {
    "!",
    *(yaml_tree.CORE_TAG + tag for tag in ("str", "int", "float", "bool", "null", "map", "seq")),
}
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


def read_yaml(path: str, content: bytes, most_values: int = MAX_VALUES) -> DataFile:
    text, warnings = decode(path, content, yaml_tree.decode_yaml)
    return replace(parse_yaml(path, text, 1, most_values), warnings=warnings)


def parse_yaml(
    path: str, text: str, first_line: int = 1, most_values: int = MAX_VALUES
) -> DataFile:
    def check_size(size: yaml_tree.YamlSize, line: int) -> None:
        check_bounds(path, line, size.depth, size.values, most_values)
        if size.aliased_characters > MAX_YAML:
            raise too_large(path, size.aliased_characters, MAX_YAML)

    if (length := len(text.encode(errors="replace"))) > MAX_YAML:
        raise too_large(path, length, MAX_YAML)
    if "\t" in text:  # YAML allows tabs round a colon and at a line's end; this parser does not.
        text = _KEY.sub(lambda key: key[1] + key[2].replace("\t", " "), text)
        text = _TRAILING_SPACE.sub("", text)
    try:
        root = yaml_tree.YamlBuilder(first_line, check_size, allowed_tags=_TAGS).build(text)
        lines: dict[JsonPath, int] = {}
        return DataFile(path, _value(path, root, (), lines), lines)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = min(mark.line, text.rstrip().count("\n"))
        problem = error.note or error.problem or error.context  # Stored overrides name this text.
    except ReaderError as error:
        line, problem = text.count("\n", 0, error.position), error.reason
    except yaml_tree.YAML_ERRORS as error:
        # An escape beyond Unicode, or an unknown `%YAML` version, comes with no position.
        line, problem = 0, str(error)
    raise syntax_error(FragmentCode.BAD_YAML, path, text, first_line + line, problem, first_line)


def _value(path: str, node: yaml_tree.Node, place: JsonPath, lines: dict[JsonPath, int]) -> Any:
    """Converts a node, and notes in `lines` where each value in it is written."""
    lines.setdefault(place, node.line)
    if isinstance(node, yaml_tree.YamlScalar):
        return _scalar(node.text) if node.plain else node.text
    if isinstance(node, yaml_tree.YamlList):
        return [_value(path, item, (*place, n), lines) for n, item in enumerate(node.items)]
    members: dict[str, Any] = {}
    for name, member in node.pairs:
        written = _scalar(name.text) if name.plain else name.text
        key = written if isinstance(written, str) else to_json(written)
        if key in members:
            raise file_error(FragmentCode.REPEATED_KEY, path, name.line, key)
        if name.plain and key == "<<":  # The builder has merged every one that holds mappings.
            raise file_error(FragmentCode.BAD_YAML, path, name.line, found=key)
        lines[*place, key] = name.line
        members[key] = _value(path, member, (*place, key), lines)
    return members


def _scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _DECIMAL.fullmatch(text):
        return int(text)
    if _PREFIXED.fullmatch(text):
        return int(text, 0)
    return float(text) if _FLOAT.fullmatch(text) else text
