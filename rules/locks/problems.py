"""Why a lock or a set of labels cannot be read."""

from dataclasses import dataclass
from enum import StrEnum


class Flaw(StrEnum):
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


@dataclass(frozen=True, slots=True)
class LockProblem:
    code: Flaw
    field: str = ""
    """Such as `pull_requests[2].head`, or a label's name. Empty for the whole file."""
    found: str = ""
    line: int | None = None
