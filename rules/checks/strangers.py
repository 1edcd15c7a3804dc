"""Anyone may open a pull request from someone else's branch, or for someone else's commits."""

from rules.asking import Facts
from rules.book.questions import Access, AccessOf
from rules.checks.snapshot import Snapshot
from rules.keys import PullKey
from rules.pulls import Pull


def strangers_in(snapshot: Snapshot, facts: Facts) -> frozenset[PullKey]:
    """Of the open ones that bear on others, those whose authors cannot write."""
    bases = {pull.base for pull in snapshot.open_pulls}
    bases = {base for base in bases if not snapshot.project.channels_of(base)}
    sharing = {key for keys in snapshot.holding_commit.values() if keys[1:] for key in keys}
    doubted = [
        pull
        for pull in snapshot.open_pulls
        if (pull.key in sharing or pull.head_branch in bases) and not _is_an_apps(pull)
    ]
    answers = facts.all(AccessOf(pull.author, pull.key.repo) for pull in doubted)
    pairs = zip(doubted, answers, strict=True)
    return frozenset(pull.key for pull, access in pairs if access is not Access.WRITE)


def _is_an_apps(pull: Pull) -> bool:
    """An installed App is no collaborator, whatever it may do."""
    return pull.author.endswith("[bot]") and not pull.from_fork
