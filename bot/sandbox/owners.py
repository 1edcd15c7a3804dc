"""CODEOWNERS."""

import re

from bot.sandbox.state import Pull

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def _matches(pattern: str, path: str) -> bool:
    anywhere = "" if "/" in pattern.rstrip("/") else "(?:.*/)?"
    body = re.sub(
        r"\*\*/|\*\*|.", lambda part: WILDCARDS.get(part[0], re.escape(part[0])), pattern.strip("/")
    )
    below = "/.*" if pattern.endswith("/") else "" if pattern.endswith("/*") else "(?:/.*)?"
    return re.fullmatch(anywhere + body + below, path) is not None


def owners_of_changes(pull: Pull, branch: str) -> list[tuple[str, ...]]:
    """Groups of logins, from each of which one must approve. The file is read from the base."""
    git, tip = pull.repo.git, pull.repo.branches[branch]
    entry = next(filter(None, (git.find(git.commit(tip).tree, place) for place in PLACES)), None)
    text = git.content(entry.sha).decode(errors="replace") if entry else ""
    lines = [words for line in text.splitlines() if (words := line.partition("#")[0].split())]
    groups = set()
    for change in git.changes(git.merge_base(tip, pull.head_sha), pull.head_sha):
        last = next((line for line in reversed(lines) if _matches(line[0], change.path)), [])
        groups.add(tuple(owner.removeprefix("@").lower() for owner in last[1:]))
    return sorted(groups - {()})
