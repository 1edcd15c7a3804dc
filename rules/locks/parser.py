"""Parses a lock file, however it was saved or pasted. Unknown fields are ignored."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from rules.json_text import decode_json
from rules.locks.lock import CompositionStrategy, Disposition, Lock
from rules.problems import ParseError, Problem


class LockCode(StrEnum):
    """What can be wrong with a lock, or with an image's labels."""

    EMPTY = "empty"
    TOO_LARGE = "too_large"
    NOT_TEXT = "not_text"
    NOT_JSON = "not_json"
    TOO_DEEP = "too_deep"
    REPEATED = "repeated"
    MISSING = "missing"
    TOO_MANY = "too_many"
    WRONG_VALUE = "wrong_value"
    LABELS_FOR_LOCK = "labels_for_lock"
    NO_LABELS = "no_labels"
    BAD_PIN = "bad_pin"


MAX_LOCK_BYTES = 4 * 2**20
LABEL_PREFIX = "local-inference."

_FENCE = re.compile(r"^```\w*[ \t\r]*$", re.MULTILINE)
"""Comes along when a lock is copied from a check run or an issue."""
_LOCK = TypeAdapter(Lock)
_CODES = {"missing": LockCode.MISSING, "too_long": LockCode.TOO_MANY}


def parse_lock(content: bytes) -> Lock | list[Problem]:
    try:
        text = decode_lock(content)
        document = parse_json(text)
    except ParseError as error:
        return [_labels_problem(content) or error.problem]
    if not (isinstance(document, dict) and "base" in document) and (
        labels := _labels_problem(content)
    ):
        return [labels]
    try:
        lock = _LOCK.validate_python(document)
    except ValidationError as invalid:
        return [_problem(error) for error in invalid.errors()]
    return _contradictions(lock) or lock


def decode_lock(content: bytes) -> str:
    if len(content) > MAX_LOCK_BYTES:
        raise ParseError(Problem(LockCode.TOO_LARGE))
    try:
        text = decode_json(content)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ParseError(Problem(LockCode.NOT_TEXT, line=line)) from None
    if not text.strip():
        raise ParseError(Problem(LockCode.EMPTY))
    return _FENCE.sub("", text.replace("\u00a0", " "))


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_unique_members, parse_int=_integer)
    except json.JSONDecodeError as error:
        raise ParseError(Problem(LockCode.NOT_JSON, found=error.msg, line=error.lineno)) from None
    except RecursionError:
        raise ParseError(Problem(LockCode.TOO_DEEP)) from None


def _integer(digits: str) -> int | float:
    """Python refuses to convert thousands of digits. No field that we read is that large."""
    return int(digits) if len(digits) < 100 else float("inf")


def _unique_members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuses a repeated key: other readers may take its other value, and verify another tree."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members and members[key] != value:
            raise ParseError(Problem(LockCode.REPEATED, None, key))
        members[key] = value
    return {key: value for key, value in members.items() if value is not None}


def _labels_problem(content: bytes) -> Problem | None:
    marks = (LABEL_PREFIX.encode(), b".integration.base_commit")
    if len(content) <= MAX_LOCK_BYTES and b'"schema_version"' not in content:
        return Problem(LockCode.LABELS_FOR_LOCK) if all(m in content for m in marks) else None
    return None


def _problem(error: ErrorDetails) -> Problem:
    code = _CODES.get(error["type"], LockCode.WRONG_VALUE)
    found = _shown(error["input"]) if code is LockCode.WRONG_VALUE else ""
    return Problem(code, None, _field(error["loc"]), found)


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "{…}" if isinstance(value, dict) else "[…]"
    return json.dumps(value)[:100]


def _field(path: Sequence[int | str]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:]


def _contradictions(lock: Lock) -> list[Problem]:
    times = Counter(pin.number for pin in lock.pull_requests if pin.number)
    problems = [
        Problem(LockCode.REPEATED, None, "pull_requests", f"#{number}")
        for number, count in times.items()
        if count > 1
    ]
    problems += (
        Problem(LockCode.MISSING, None, f"pull_requests[{index}].number")
        for index, pin in enumerate(lock.pull_requests)
        if not (pin.number or pin.bare_commit)
    )
    if (lock.result.reproducible or lock.result.published) and not lock.result.commit:
        problems.append(Problem(LockCode.MISSING, None, "result.commit"))
    by_hand = lock.composition_strategy is CompositionStrategy.PINNED_BRANCH or any(
        pin.disposition is Disposition.RECORDED_IN_COMPOSITION for pin in lock.pull_requests
    )
    if by_hand and lock.composition is None:
        problems.append(Problem(LockCode.MISSING, None, "composition"))
    return problems
