"""Parses a container image's labels into locks: three labels give a base, a tree and pins."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rules.locks.lock import MAX_PINS, Lock, LockBase, LockResult, PinnedPull
from rules.locks.parser import LABEL_PREFIX, LockCode, decode_lock, parse_json
from rules.problems import ParseError, Problem

_FIELDS = ("base_commit", "tree", "prs")
_NAME = rf"{re.escape(LABEL_PREFIX)}([\w.-]{{1,100}}?)\.integration\.({'|'.join(_FIELDS)})"
_LABEL = re.compile(_NAME)
# A label file, a Dockerfile's LABEL, `--label` flags, YAML, or the map that Go prints.
_WRITTEN = re.compile(
    _NAME + r"""["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|"""
    r"""((?![\w.-]{1,300}[=:])(?:,[ \t]*(?=#?\d)|[^\s"'\]\\])*+))"""
)
_COMMENT = re.compile(r"^[ \t]*#.*$", re.MULTILINE)
_OBJECT_ID = re.compile(r"[0-9a-f]{40}")
_PIN = re.compile(r"#?([1-9][0-9]{0,8})@([0-9a-f]{7,40})")

LocksByComponent = dict[str, Lock | list[Problem]]
"""By component. One component's bad labels do not spoil another's."""


def parse_labels(content: bytes) -> LocksByComponent | list[Problem]:
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    try:
        for component, field, value in _labels(decode_lock(content)):
            if found[component].setdefault(field, value.strip()) != value.strip():
                return [Problem(LockCode.REPEATED, None, _name(component, field))]
    except ParseError as error:
        return [error.problem]
    # A Dockerfile labels every component, with empty values for those that it did not compose.
    locks = {name: _lock(name, fields) for name, fields in found.items() if any(fields.values())}
    return locks or [Problem(LockCode.NO_LABELS)]


def _name(component: str, field: str) -> str:
    return f"{LABEL_PREFIX}{component}.integration.{field}"


def _labels(text: str) -> Iterator[tuple[str, str, str]]:
    if text.lstrip().startswith(("{", "[")):
        for name, value in _members(parse_json(text)):
            if not (label := _LABEL.fullmatch(name)):
                continue
            if not isinstance(value, str):
                raise ParseError(Problem(LockCode.WRONG_VALUE, None, name, type(value).__name__))
            yield label[1], label[2], value
    else:
        for label in _WRITTEN.finditer(_COMMENT.sub("", text)):
            yield label[1], label[2], label[3] or label[4] or label[5] or ""


def _members(document: Any) -> Iterator[tuple[str, Any]]:
    """Every key and value at any depth, as Docker, Podman, Skopeo and OCI each nest labels."""
    unseen = [document]
    while unseen:
        value = unseen.pop()
        if isinstance(value, list):
            unseen += value
        elif isinstance(value, dict):
            yield from value.items()
            # That one describes the container in which the last layer was built.
            unseen += (inner for key, inner in value.items() if key != "ContainerConfig")


def _lock(component: str, fields: dict[str, str]) -> Lock | list[Problem]:
    problems = []
    for field in _FIELDS:
        name, value = _name(component, field), fields.get(field)
        if value is None:
            problems.append(Problem(LockCode.MISSING, None, name))
        elif field != "prs" and not _OBJECT_ID.fullmatch(value.lower()):
            problems.append(Problem(LockCode.WRONG_VALUE, None, name, f'"{value[:100]}"'))
    try:
        pins = _pins(_name(component, "prs"), fields.get("prs", ""))
    except ParseError as error:
        return [*problems, error.problem]
    if problems:
        return problems
    base, tree = fields["base_commit"].lower(), fields["tree"].lower()
    return Lock(LockBase(base), LockResult(tree), pins, name=component)


def _pins(name: str, value: str) -> tuple[PinnedPull, ...]:
    entries = value.lower().replace(",", " ").split()
    if len(entries) > MAX_PINS:
        raise ParseError(Problem(LockCode.TOO_MANY, None, name))
    pins: dict[int, PinnedPull] = {}
    for entry in entries:
        if not (written := _PIN.fullmatch(entry)):
            raise ParseError(Problem(LockCode.BAD_PIN, None, name, entry[:100]))
        number = int(written[1])
        if number in pins:
            raise ParseError(Problem(LockCode.REPEATED, None, name, f"#{number}"))
        pins[number] = PinnedPull(number=number, head=written[2])
    return tuple(pins.values())
