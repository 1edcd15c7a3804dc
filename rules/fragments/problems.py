"""What can be wrong with a fragment, or with what a change does to fragments."""

from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from typing import Any

from rules.problems import ParseError, Problem, ProblemLevel, closest_match


class FragmentCode(StrEnum):
    """The public codes of problems with fragments."""

    # The file
    STRAY = "stray"
    SUBFOLDER = "subfolder"
    SECTION_NOT_IGNORED = "section_not_ignored"
    TOO_LARGE = "too_large"
    BINARY = "binary"
    DANGLING_LINK = "dangling_link"
    ESCAPING_LINK = "escaping_link"
    ENCODING = "encoding"
    ODD_ENCODING = "odd_encoding"
    # Its syntax
    BAD_JSON = "bad_json"
    BAD_YAML = "bad_yaml"
    BAD_TOML = "bad_toml"
    CODE_FENCE = "code_fence"
    ODD_SPACE = "odd_space"
    ODD_LINE_ENDS = "odd_line_ends"
    TOO_DEEP = "too_deep"
    TOO_MANY_VALUES = "too_many_values"
    REPEATED_KEY = "repeated_key"
    NO_FRONT_MATTER = "no_front_matter"
    # Its fields
    UNKNOWN_FIELD = "unknown_field"
    MISSING_FIELD = "missing_field"
    WRONG_TYPE = "wrong_type"
    WRONG_VALUE = "wrong_value"
    BLANK = "blank"
    EMPTY_LIST = "empty_list"
    REPEATED_ITEM = "repeated_item"
    BAD_ID = "bad_id"
    ID_NOT_NAME = "id_not_name"
    NO_CREDIT = "no_credit"
    UNKNOWN_TYPE = "unknown_type"
    BAD_ISSUE = "bad_issue"
    UNKNOWN_PACKAGE = "unknown_package"
    MIXED_PACKAGES = "mixed_packages"
    SCHEMA = "schema"
    # What it names
    DUPLICATE_ID = "duplicate_id"
    NOT_A_PULL = "not_a_pull"
    TOO_MANY_PULLS = "too_many_pulls"
    REQUIRES_ABSENT = "requires_absent"
    REQUIRES_OUTSIDE = "requires_outside"
    # The change
    MISSING = "missing"
    EDITED = "edited"
    DELETED = "deleted"
    DROPPED = "dropped"
    TAKEN = "taken"
    # What the format needs
    NO_SETTINGS = "no_settings"
    BAD_SETTING = "bad_setting"
    LONG_SETTING = "long_setting"
    SLOW_EXPRESSION = "slow_expression"
    SLOW_KEYWORDS = "slow_keywords"
    SLOW_SCHEMA = "slow_schema"
    OUTSIDE_REF = "outside_ref"
    UNREADABLE = "unreadable"


class ValueType(StrEnum):
    """What a value should have been."""

    OBJECT = "object"
    TEXT = "text"
    LIST = "list"
    PULL_NUMBER = "pull_number"


def file_problem(
    code: FragmentCode,
    path: str,
    line: int = 1,
    key: str = "",
    found: str = "",
    expected: tuple[str, ...] = (),
    suggestion: str = "",
) -> Problem:
    """A problem in a fragment or in its tool's settings. One of the whole file is on line 1."""
    path, key, found, suggestion, *choices = (
        text.encode(errors="replace").decode().replace("\0", "\ufffd")  # Must be storable.
        for text in (path, key, found, suggestion, *expected)
    )
    return Problem(code, line, key, found, suggestion, tuple(choices), path=path)


def file_error(code: FragmentCode, path: str, *details: Any, **named: Any) -> ParseError:
    """A `file_problem` to raise."""
    return ParseError(file_problem(code, path, *details, **named))


def wrong_value(path: str, line: int, key: str, found: str, choices: tuple[str, ...]) -> Problem:
    meant = closest_match(found, choices)
    return file_problem(FragmentCode.WRONG_VALUE, path, line, key, found, choices, meant)


def as_warning(problem: Problem) -> Problem:
    return replace(problem, level=ProblemLevel.WARNING)


def sort_problems(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    return tuple(sorted(dict.fromkeys(problems), key=lambda each: (each.path, each.line)))
