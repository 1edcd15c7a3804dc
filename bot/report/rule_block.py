"""The lines that the bot keeps current in its own pull request's description."""

import re

_START, _END = "<!-- merge-train:rules -->", "<!-- merge-train:rules end -->"
_BLOCK = re.compile(rf"{_START}.*?{_END}\s*", re.DOTALL)


def with_rule_block(body: str, rules: str) -> str:
    """The description with these rules in place of the bot's last. People's words stay."""
    rest = _BLOCK.sub("", body)
    # It goes first, where nothing that is left open can hide it.
    return f"{_START}\n\n{rules}\n\n{_END}\n\n{rest}" if rules else rest
