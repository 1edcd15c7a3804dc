"""The labels and titles that block a pull request with no config."""

import re

from rules.pulls import Pull

_LABEL = re.compile(r"(?<![^\W_])do[\W_]*not[\W_]*merge(?![^\W_])", re.IGNORECASE)
_WIP = r"(?:wip|work[ -]in[ -]progress)"
_START = r"^(?:\[[^\[\]]*\]|\([^()]*\)|[^\w\[(])*+"
"""With what may stand first: an emoji, `[core]`, or the channel's name that a twin gets."""
_TYPE = r"(?:\([^()]*\))?!?:"
"""What follows the type in `fix(core)!: ...`."""
_MARKS = (
    rf"(?:\[|(?<!\w)\()(?:\w+\s*[,/|]\s*)?\s*{_WIP}\s*(?:[,/|]\s*\w+)?[\])]",
    rf"{_START}{_WIP}(?:\W*$|{_TYPE}|\s*[,!|/*\u2013\u2014]|\s+-)",
    rf"{_START}wip\W?\s",
    rf"{_START}\w+{_TYPE}\s*{_WIP}(?:\s*$|\s*:|\s+-)",
    rf"\s[-:|\u2013\u2014]\s*{_WIP}\W*(?:\[[^\[\]]*\])?$",  # A twin's title may end in `[beta]`.
)
_TITLE = re.compile("|".join(_MARKS), re.IGNORECASE)


def blocking_labels(pull: Pull) -> list[str]:
    """`do-not-merge` in any case and with any separators, also as a part of a label."""
    return sorted(filter(_LABEL.search, pull.labels))


def is_marked_wip(title: str) -> bool:
    """Whether the title is marked as work in progress, and does not only speak of that."""
    return bool(_TITLE.search(title))
