"""What people read about the lock of a landing."""

from collections.abc import Sequence

from bot.report.markdown import GITHUB_TEXT_BYTES, code_block, link
from bot.report.names import Names
from rules.keys import Branch, Sha

CHECK = "merge-train lock"


def check(lock: str, repo_url: str) -> tuple[str, str, str]:
    """The check run's title, summary and text."""
    command = code_block(f"merge-train verify integration.lock.json --repo {repo_url}", "sh")
    summary = (
        "The train landed this commit. Its lock names the base, each pull request's head, and the "
        f"tree. To rebuild the tree, save the lock as `integration.lock.json` and run:\n\n{command}"
    )
    shown = code_block(lock, "json")
    if len(shown.encode()) > GITHUB_TEXT_BYTES:
        shown = "The lock is longer than GitHub allows. It is in the status site's history."
    return "What this landing is made of", summary, shown


def links(locks: Sequence[tuple[Branch, Sha, str | None]], names: Names, *, own: bool) -> str:
    lines = [
        f"- {names.branch(branch)} at {names.commits(branch.repo, [commit])}: "
        + link("integration.lock.json", url or names.url(branch.repo, "commit", commit, "checks"))
        for branch, commit, url in locks
    ]
    heading = "### Locks of this landing" if own else "### Locks of the latest landings"
    return "\n\n".join([heading, "\n".join(lines)]) if lines else ""
