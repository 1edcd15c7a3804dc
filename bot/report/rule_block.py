"""The lines that the bot keeps current in its own pull request's description."""

import re
from collections.abc import Mapping, Sequence

from rules.keys import PullKey
from rules.pulls import Pull

HOLD = "Do-Not-Merge: the rest of its unit is not open yet"

_START, _END = "<!-- merge-train:rules -->", "<!-- merge-train:rules end -->"
_BLOCK = re.compile(rf"{_START}.*?{_END}\s*", re.DOTALL)


def with_rule_block(body: str, rules: str) -> str:
    """The description with these rules in place of the bot's last. People's words stay."""
    rest = _BLOCK.sub("", body)
    # It goes first, where nothing that is left open can hide it.
    return f"{_START}\n\n{rules}\n\n{_END}\n\n{rest}" if rules else rest


def has_rule_block(body: str) -> bool:
    return _BLOCK.search(body) is not None


def unit_rules(others: Mapping[PullKey, str], first: Sequence[PullKey], only_in: str) -> str:
    """`others` has the full name of each one's repository."""
    limit = f" (in: {only_in})" if only_in else ""
    rules = [*(("Take-With", key) for key in others), *(("After", key) for key in first)]
    return "\n".join(f"{kind}: {others[key]}#{key.number}{limit}" for kind, key in rules)


def not_the_bots(pull: Pull) -> str:
    return f"{pull.author} has opened #{pull.key.number} from the bot's branch. Close that first."
