"""Names the branches from which the bot opens pull requests.

A pull request cannot change its branch, so the name also tells what it was opened for. None is
under `merge-train/`, where branches start CI for the train.
"""

import re

from rules.keys import Branch, ChangeKey, PullKey, RepoId
from rules.pulls import Pull

PORT_PREFIX = "merge-train-port/"
SYNC_PREFIX = "merge-train-sync/"
REVERT_PREFIX = "merge-train-revert/"
RESOLVE_PREFIX = "merge-train-resolve/"
OWN_PREFIXES = (PORT_PREFIX, SYNC_PREFIX, REVERT_PREFIX, RESOLVE_PREFIX)


def sync_branch_for(repo: RepoId, channel: str) -> Branch:
    return Branch(repo, SYNC_PREFIX + re.sub(r"[^A-Za-z0-9_-]", "-", channel))


def revert_branch_for(key: ChangeKey) -> Branch:
    name = key.number if isinstance(key, PullKey) else key.sha[:12]
    return Branch(key.repo, f"{REVERT_PREFIX}{name}")


def resolve_branch_for(key: PullKey) -> Branch:
    return Branch(key.repo, f"{RESOLVE_PREFIX}{key.number}")


def is_own_sync(pull: Pull) -> bool:
    """Whether `sync` opened it."""
    return comes_from(pull, SYNC_PREFIX) and pull.author.endswith("[bot]")


def resolution_trailer(branch: Branch) -> str:
    """Marks a resolution that the bot took. With the branch in it, no copy elsewhere is marked."""
    return f"Resolved-for: {branch.name}"


def comes_from(pull: Pull, *prefixes: str) -> bool:
    """Whether its branch is the repository's own, and has such a name."""
    branch = pull.head_branch
    return branch is not None and not pull.from_fork and branch.name.startswith(prefixes)
