"""The rules of a ruleset that look at commits: their metadata, and code scanning's results."""

import re
from collections.abc import Iterator
from operator import attrgetter

from bot.sandbox.state import Json, Repo

PATTERNS = {
    "commit_message_pattern": attrgetter("message"),
    "commit_author_email_pattern": attrgetter("author.email"),
    "committer_email_pattern": attrgetter("committer.email"),
}
_OPERATORS = {"starts_with": r"\A{}", "ends_with": r"{}$", "contains": "{}"}


def unmet_patterns(repo: Repo, old: str, new: str, rules: dict[str, Json]) -> Iterator[str]:
    for kind in sorted(PATTERNS.keys() & rules.keys()):
        operator, pattern = rules[kind]["operator"], rules[kind]["pattern"]
        if operator != "regex":
            pattern = _OPERATORS[operator].format(re.escape(pattern))
        for commit in repo.git.between([old], new):
            if bool(re.search(pattern, PATTERNS[kind](commit))) == rules[kind].get("negate", False):
                yield f"Commit {commit.sha} does not meet the rule {kind}."


def unmet_scanning(repo: Repo, sha: str, rules: dict[str, Json]) -> Iterator[str]:
    """A green check run of a tool's name stands for its results."""
    runs = [run for suite in repo.suites.get(sha, []) for run in suite.latest]
    for each in rules.get("code_scanning", {}).get("code_scanning_tools", []):
        if not any((run.name, run.conclusion) == (each["tool"], "success") for run in runs):
            yield f"Code scanning is waiting for results from {each['tool']}."
