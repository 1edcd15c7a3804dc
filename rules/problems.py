"""Problems in what people wrote: a comment, a description, a config, a fragment or a lock."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from itertools import islice

MAX_PROBLEMS = 50
"""The most that are reported for one text."""

# Quotes are part of the identities that overrides store, so these lengths cannot change.
_LONGEST_QUOTE = 200
_LONGEST_QUOTE_WITH_PATH = 300
_MOST_OPTIONS = 30
_SYNONYMS = {"files": "paths", "users": "authors"}
"""What other bots' configs call our keys. Spelling alone would suggest `title` for `files`."""


class ProblemCode(StrEnum):
    """What can be wrong in a comment, a description, a config or a plan."""

    # Any text
    TOO_LARGE = "too_large"
    TOO_LONG = "too_long"
    TOO_INTRICATE = "too_intricate"
    TOO_MANY_RULES = "too_many_rules"
    TOO_DEEP = "too_deep"
    # References and rules
    BAD_REFERENCE = "bad_reference"
    MISSING_REFERENCE = "missing_reference"
    AMBIGUOUS_REFERENCE = "ambiguous_reference"
    BACKWARD_RANGE = "backward_range"
    RANGE_TOO_LONG = "range_too_long"
    NOT_A_COMMIT = "not_a_commit"
    MISSING_REASON = "missing_reason"
    MISSPELT_RULE = "misspelt_rule"
    UNKNOWN_CHANNEL = "unknown_channel"
    # Commands
    UNKNOWN_COMMAND = "unknown_command"
    BAD_ARGUMENT = "bad_argument"
    MISSING_ARGUMENT = "missing_argument"
    REPEATED_ARGUMENT = "repeated_argument"
    TOO_MANY_COMMANDS = "too_many_commands"
    # YAML
    BAD_ENCODING = "bad_encoding"
    BAD_YAML = "bad_yaml"
    TOO_MANY_VALUES = "too_many_values"
    TOO_MANY_ENTRIES = "too_many_entries"
    UNQUOTED_HASH = "unquoted_hash"
    REPEATED_KEY = "repeated_key"
    UNKNOWN_KEY = "unknown_key"
    MISSING_KEY = "missing_key"
    EMPTY_VALUE = "empty_value"
    WRONG_SHAPE = "wrong_shape"
    BAD_CHOICE = "bad_choice"
    OUT_OF_RANGE = "out_of_range"
    # Config
    UNKNOWN_REPO = "unknown_repo"
    REPEATED_REPO = "repeated_repo"
    EMPTY_RULE = "empty_rule"
    PROMOTION_CYCLE = "promotion_cycle"
    NOT_ONE_CHANNEL = "not_one_channel"
    NOT_FOR_FORMAT = "not_for_format"
    POINTER_WITH_SETTINGS = "pointer_with_settings"
    EMPTY_POLICY = "empty_policy"
    QUEUE_FALSE = "queue_false"
    TITLE_ALLOWS = "title_allows"
    UNKNOWN_PLACEHOLDER = "unknown_placeholder"
    UNQUOTED_TEMPLATE = "unquoted_template"
    # Plans
    SECOND_PLAN = "second_plan"
    REPEATED_STEP = "repeated_step"
    EXCLUDED_STEP = "excluded_step"
    UNEXPLAINED_EXCLUSION = "unexplained_exclusion"
    # Membership
    HOME_NOT_LISTED = "home_not_listed"
    HOME_UNREACHABLE = "home_unreachable"
    NOT_INVITED = "not_invited"
    NOT_JOINED = "not_joined"
    REPO_UNREACHABLE = "repo_unreachable"


class ProblemLevel(StrEnum):
    """Whether a problem blocks, and who is to blame. Only fragments have any but errors."""

    ERROR = "error"
    WARNING = "warning"
    """The format's own tool accepts it."""
    INHERITED = "inherited"
    """An error that the base has too, so the change is not blamed."""
    RESTORED = "restored"
    """An error of a deleted fragment that is put back as it was, which is always allowed."""
    OBSTACLE = "obstacle"
    """Fragments cannot be checked, through no fault of the change."""


@dataclass(frozen=True, slots=True)
class Problem:
    """One thing that is wrong in a text or a file, and where. `bot.report` puts it into words."""

    code: StrEnum
    """A `ProblemCode`, a `FragmentCode` or a `LockCode`."""
    line: int | None = None
    """Counted from 1."""
    key: str = ""
    """The setting, field, rule or command in which it lies."""
    found: str = ""
    """What was written."""
    suggestion: str = ""
    """What was probably meant."""
    expected: tuple[str, ...] = ()
    """What would be valid here."""
    limit: int | None = None
    path: str = ""
    """Set by parsers that read several files."""
    level: ProblemLevel = ProblemLevel.ERROR

    def __post_init__(self) -> None:
        # Many problems may quote one long text, and each of them is stored.
        longest = _LONGEST_QUOTE_WITH_PATH if self.path else _LONGEST_QUOTE
        for name in ("key", "found", "suggestion"):
            object.__setattr__(self, name, getattr(self, name)[:longest])

    @property
    def blocks(self) -> bool:
        return self.level in (ProblemLevel.ERROR, ProblemLevel.OBSTACLE)


class ParseError(Exception):
    """Stops a parser at a problem. Its entry point catches this, and returns the problem."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


def closest_match(word: str, options: Iterable[str], cutoff: float = 0.6) -> str:
    """The option that `word` most likely misspells, or nothing."""
    by_lower = {option.lower(): option for option in options}
    matches = get_close_matches(word[:60].strip().lower(), by_lower, n=1, cutoff=cutoff)
    return by_lower[matches[0]] if matches else ""


def unknown_choice(
    code: ProblemCode, word: str, options: Iterable[str], key: str = "", line: int | None = None
) -> Problem:
    """The problem that `word` is none of the options, with the closest one as a suggestion."""
    shown = tuple(islice(options, _MOST_OPTIONS))
    synonyms = {other: ours for other, ours in _SYNONYMS.items() if ours in shown}
    meant = closest_match(word, [*shown, *synonyms])
    return Problem(code, line, key, word, synonyms.get(meant, meant), shown)
